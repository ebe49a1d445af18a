"""The many-asset study: tomorrow's mean return, as one of eleven ordered classes."""
