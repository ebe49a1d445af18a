"""Bullish, bearish and neutral classifiers, their metrics, and the starter set."""
