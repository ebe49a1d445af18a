"""What the forecasts would have earned after costs."""
