"""Running classifiers and embedders. A model that has been used before runs without importing torch."""
