"""A polite, resumable crawler for pages, sitemaps and feeds."""
