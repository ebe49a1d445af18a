"""`text.tidy` for a whole column at once. Spaces are mended in the bytes, and only rare text goes through Python."""

import unicodedata
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.data.strings import STRING, bytes_of, from_bytes, in_parallel
from hojae.data.text import one_line, tidy

_SPACE, _NEWLINE, _PLAIN, _RARE = ord(" "), ord("\n"), 0, 1
_PART = 2**20  # bytes, so that the passes over them stay in the processor's cache


def tidy_all(strings: pa.ChunkedArray, keep_lines: bool) -> pa.ChunkedArray:
    """Each cell as `tidy` gives it, or as `one_line` does."""
    rows = 1 + len(strings) * _PART // (1 + strings.nbytes)
    parts = [chunk[start : start + rows] for chunk in strings.chunks for start in range(0, len(chunk), rows)]
    return pa.chunked_array(in_parallel(partial(_tidy_part, keep_lines=keep_lines), parts, strings.nbytes), STRING)


def _tidy_part(strings: pa.Array, keep_lines: bool) -> pa.Array:
    content, offsets = bytes_of(strings)
    if not len(content):
        return strings
    places, widths, kinds = _unusual(content)
    is_rare = kinds == _RARE
    if (is_space := (kinds >= _NEWLINE) & ((content[places] != _NEWLINE) | (not keep_lines))).any():
        content = content.copy()
        for byte in range(3):
            chosen = is_space & (widths > byte)
            content[places[chosen] + byte] = kinds[chosen] if keep_lines else _SPACE
    tidied = _single_spaced(content, offsets)
    if not is_rare.any():
        return tidied
    rare = np.zeros(len(strings), bool)
    rare[offsets.searchsorted(places[is_rare], "right") - 1] = True
    mended = [(tidy if keep_lines else one_line)(text) for text in strings.filter(rare).to_pylist()]
    return pc.replace_with_mask(tidied, rare, pa.array(mended, STRING))


def _unusual(content: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Place, width and kind of each character that is not printable ASCII, nor among the Hangul and Chinese blocks."""
    lead = content - np.uint8(0xC0)  # the first byte of a longer character; 0xE4 to 0xED start those blocks
    places = np.flatnonzero((content < _SPACE) | (content == 0x7F) | (lead < 0x24) | (content > 0xED))
    first = content[places]
    widths = 1 + (first >= 0xC0).astype(np.uint8) + (first >= 0xE0) + (first >= 0xF0)
    packed = first.astype(np.uint32)
    for byte in range(1, int(widths.max(initial=1))):
        packed = np.where(widths > byte, packed << 8 | content.take(places + byte, mode="clip"), packed)
    distinct = np.unique(packed)
    return places, widths, np.array([*map(_kind, distinct.tolist())], np.uint8)[distinct.searchsorted(packed)]


@cache
def _kind(packed: int) -> int:
    character = (packed.to_bytes(4).lstrip(b"\0") or b"\0").decode()
    is_selector = "\ufe00" <= character <= "\ufe0f"  # of an emoji's style; a mark, but one that joins nothing
    if (unicodedata.category(character)[0] == "M" and not is_selector) or "\u1100" <= character <= "\u11ff":
        return _RARE  # it may join the letter before it
    return {f"0{character}0": _PLAIN, "0 0": _SPACE, "0\n0": _NEWLINE}.get(tidy(f"0{character}0"), _RARE)


def _single_spaced(content: np.ndarray, offsets: np.ndarray) -> pa.Array:
    """Each run of spaces becomes its first, which is a newline if any of them was; and cells lose those at the ends."""
    blank = content <= _SPACE
    surplus = np.flatnonzero(blank[1:] & blank[:-1]) + 1
    if len(surplus):
        run_starts = np.maximum.accumulate(np.where(np.diff(surplus, prepend=-1) > 1, surplus - 1, 0))
        breaks = run_starts[content[surplus] == _NEWLINE]
        content, offsets = np.delete(content, surplus), offsets - surplus.searchsorted(offsets)
        content[breaks - surplus.searchsorted(breaks)] = _NEWLINE
    strings = from_bytes(content, offsets)
    ends = content.take(np.concatenate([offsets, offsets - 1]), mode="clip")
    return pc.ascii_trim(strings, " \n") if (ends <= _SPACE).any() else strings
