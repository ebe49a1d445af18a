"""The model of "TS2Vec: Towards Universal Representation of Time Series" (Yue et al., 2022)."""
