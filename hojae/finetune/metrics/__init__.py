"""A local `evaluate` module, so that no metric is fetched from the hub."""
