"""From forecasts to orders. Backtests and the trading loop both decide through this package."""
