"""The fast forward pass over stock transformers weights, and their checkpoints."""
