"""A page, whatever it was read from."""

from datetime import datetime
from typing import NamedTuple


class Page(NamedTuple):
    text: str  # the title, then a line for each paragraph; "" if there is no main text
    time: datetime | None  # of publication
    known_at: datetime | None  # by when this very text surely existed
