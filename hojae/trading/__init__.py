"""From bars and scored news to forecasts and backtests."""
