"""`text.tidy` for a whole column at once. Spaces are mended in the bytes, and only rare text goes through Python."""

import unicodedata
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.data.strings import PART, STRING, bytes_of, from_bytes, in_parallel
from hojae.data.text import one_line, tidy

_SPACE, _NEWLINE, _PLAIN, _RARE = ord(" "), ord("\n"), 0, 1
_FEW = 100  # short cells; Python is done with so many before NumPy has started


def tidy_all(strings: pa.ChunkedArray, keep_lines: bool) -> pa.ChunkedArray:
    """Each cell as `tidy` gives it, or as `one_line` does."""
    rows = 1 + len(strings) * PART // (1 + strings.nbytes)
    parts = [chunk[start : start + rows] for chunk in strings.chunks for start in range(0, len(chunk), rows)]
    return pa.chunked_array(in_parallel(partial(_tidy_part, keep_lines=keep_lines), parts, strings.nbytes), STRING)


def _tidy_part(strings: pa.Array, keep_lines: bool) -> pa.Array:
    content, offsets = bytes_of(strings)
    if not len(content):
        return strings
    places, _, kinds = _unusual(content)
    blank = content <= _SPACE
    is_wrong = (kinds != _PLAIN) & ((content[places] != _NEWLINE) | (not keep_lines))
    faults = np.concatenate([places[is_wrong], np.flatnonzero(blank[1:] & blank[:-1])])
    untidy = (blank.take(offsets[:-1], mode="clip") | blank.take(offsets[1:] - 1)) & (offsets[1:] > offsets[:-1])
    untidy[offsets.searchsorted(faults, "right") - 1] = True
    if not (count := np.count_nonzero(untidy)):
        return strings
    own = strings.filter(chosen := pa.array(untidy))
    is_few = count + own.nbytes // 100 < _FEW
    return pc.replace_with_mask(strings, chosen, (_one_by_one if is_few else _respaced)(own, keep_lines))


def _one_by_one(strings: pa.Array, keep_lines: bool) -> pa.Array:
    return pa.array([(tidy if keep_lines else one_line)(text) for text in strings.to_pylist()], STRING)


def _respaced(strings: pa.Array, keep_lines: bool) -> pa.Array:
    content, offsets = bytes_of(strings)
    places, widths, kinds = _unusual(content)
    content = content.copy()
    for byte in range(3):
        spaces = (kinds >= _NEWLINE) & (widths > byte)
        content[places[spaces] + byte] = kinds[spaces] if keep_lines else _SPACE
    rare = np.zeros(len(strings), bool)
    rare[offsets.searchsorted(places[kinds == _RARE], "right") - 1] = True
    return pc.replace_with_mask(_single_spaced(content, offsets), rare, _one_by_one(strings.filter(rare), keep_lines))


def _unusual(content: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Place, width and kind of each character but printable ASCII; in Korean text, but Hangul and Chinese too."""
    is_unusual = content - np.uint8(_SPACE) >= 0x7F - _SPACE
    if np.count_nonzero(is_unusual) > len(content) // 8:
        # 0x80 to 0xBF continue a character, and 0xE4 to 0xED start those blocks.
        is_unusual &= (content.view(np.int8) >= -0x40) & (content - np.uint8(0xE4) > 0xED - 0xE4)
    places = np.flatnonzero(is_unusual)
    places = places[content[places].view(np.int8) >= -0x40]
    first = content[places]
    widths = 1 + (first >= 0xC0).astype(np.uint8) + (first >= 0xE0) + (first >= 0xF0)
    packed = first.astype(np.uint32)
    for byte in range(1, int(widths.max(initial=1))):
        packed = np.where(widths > byte, packed << 8 | content.take(places + byte, mode="clip"), packed)
    distinct = np.unique(packed)
    return places, widths, np.array([*map(_kind, distinct.tolist())], np.uint8)[distinct.searchsorted(packed)]


@lru_cache(2**16)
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
    return pc.ascii_trim(from_bytes(content, offsets), " \n")
