"""Telegram Desktop's exports, as JSON or as HTML: one chat, or a whole account."""

import json
import re
from typing import Any

import pandas as pd

from hojae.data.errors import InputError

_COLUMNS = ["time", "text", "source"]
_SIGNS = {
    ".json": re.compile(rb'"messages":\s*\[\s*\{\s*"id":[^{]*?"type":\s*"(message|service)"'),
    ".html": re.compile(rb'<div class="message (default|service)[^"]*" id="message'),
}


def is_export(suffix: str, head: bytes) -> bool:
    return suffix in _SIGNS and _SIGNS[suffix].search(head) is not None


def read_export(name: str, suffix: str, content: bytes) -> pd.DataFrame:
    """A row for each post. A reaction can mark a post as edited, so its time is always that of posting."""
    try:
        rows = _from_html(content.decode()) if suffix == ".html" else _from_json(json.loads(content))
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{name} is not a whole Telegram export ({error}); export it again") from None
    return pd.DataFrame(rows, range(1, len(rows) + 1), _COLUMNS, dtype=object)


def _from_json(export: Any) -> list[tuple[Any, ...]]:
    chats = [export] if "messages" in export else []
    chats += [chat for group in ("chats", "left_chats") for chat in export.get(group, {}).get("list", ())]
    return [
        # `date` is the exporter's own clock, with no zone.
        (message.get("date_unixtime", message["date"]), _joined(message.get("text", "")), chat.get("name"))
        for chat in chats
        for message in chat["messages"]
        if message["type"] == "message"
    ]


def _joined(text: str | list[Any]) -> str:
    return text if isinstance(text, str) else "".join(part if isinstance(part, str) else part["text"] for part in text)


def _from_html(markup: str) -> list[tuple[Any, ...]]:
    from lxml import html

    page = html.fromstring(re.sub(r"<br ?/?>", "\n", markup))
    chat = page.xpath("normalize-space(//div[@class='page_header']//div[@class='text bold'])")
    rows = []
    for message in page.xpath("//div[starts-with(@class, 'message default')]"):
        stamp = message.xpath("string(.//div[@class='pull_right date details']/@title)")
        time = re.sub(r"^(\d\d)\.(\d\d)\.(\d{4})", r"\3-\2-\1", stamp)
        rows.append((time, message.xpath("string(.//div[@class='text'])", smart_strings=False), chat))
    return rows
