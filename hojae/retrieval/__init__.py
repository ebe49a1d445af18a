"""Similar news and similar charts, found only among what was known at the time."""
