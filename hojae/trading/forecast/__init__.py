"""Long, short or hold for the next bar, forecast walk-forward."""
