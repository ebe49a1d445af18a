"""The text of web pages and PDFs, for the crawler and for files."""
