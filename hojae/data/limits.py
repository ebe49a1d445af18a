"""The largest input that hojae takes. Each is far above real use, and docs/limits.md states them."""

LARGEST_TEXT = 2**26  # one line, row or page: characters of text, or bytes of a file
MOST_COLUMNS = 16_384  # as in Excel
MOST_SHEET_CELLS = 2**25  # a sheet is held as a full rectangle, however few of its cells are filled

# An archive or workbook may grow to this many times its size, or to ALWAYS_UNPACKED bytes if that is more.
LARGEST_EXPANSION = 200
ALWAYS_UNPACKED = 2**28

SCORED_CHARACTERS = 1_000_000  # of a title or a body; what follows is not looked at
SEARCHED_CHARACTERS = 4_000  # of a news item or a query; what follows is neither embedded nor indexed
MOST_RESULTS = 1_000  # of a search or a match
LARGEST_REQUEST, MOST_REQUEST_TEXTS, MOST_REQUEST_RESULTS = 2**20, 256, 100  # to the HTTP API; the first is in bytes

# What a corpus build or a crawl takes as one document.
LARGEST_DOCUMENT = 2**24  # bytes of text in UTF-8
LARGEST_PDF = 2**28  # bytes
MOST_ELEMENTS = 100_000  # of a web page
LARGEST_CHAT_EXPORT = 2**30  # bytes of a Telegram export, which is read whole
DEEPEST_ARCHIVE = 3  # archives, one inside the other
LARGEST_FEED = 20_000_000  # bytes of one reply from Coinness or an RSS feed

MOST_MISSING_MINUTES = 2**21  # of one market, about four years; each is filled in, so a stray date would cost gigabytes
