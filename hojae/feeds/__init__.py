"""Clients of exchanges and news feeds, and the files that they fill. Times are milliseconds since 1970, as in ccxt."""
