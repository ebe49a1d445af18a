"""`hojae serve`: one page and its JSON API."""
