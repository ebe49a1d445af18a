"""Features. Row t is made from bars closed and news known by the end of bar t."""
