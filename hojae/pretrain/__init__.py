"""Masked-language pretraining of BERT, RoBERTa and DeBERTa."""
