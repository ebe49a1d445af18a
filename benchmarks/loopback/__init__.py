"""Stand-ins for Bybit and Coinness on this machine, for the tests and the `live` benchmark."""
