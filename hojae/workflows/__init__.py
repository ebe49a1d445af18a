"""What spans stages: the default model, scoring, forecasting from news, and the demo."""
