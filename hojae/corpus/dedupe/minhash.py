"""MinHash with one permutation, and the pairs that it proposes.

Classic MinHash hashes each run of letters once for every slot of the signature. Here one hash picks a slot and competes
for it ("One Permutation Hashing"), so a signature costs what a single slot did.
"""

from collections.abc import Iterable

import numpy as np

from hojae.corpus.letters import Letters

RUN = 4  # letters, or a little over a Korean word
_SLOT_BITS = 7
_SLOTS, _BANDS, _BAND_SLOTS = 2**_SLOT_BITS, 21, 6  # a pair shares a band 93% of the time at 0.7, and 99.8% at 0.8
BAND_COLUMNS = [f"band_{band}" for band in range(_BANDS)]
_EMPTY = np.uint32(2**32 - 1)
_MOST_CANDIDATES = 3  # for one document, besides the earliest; a thousand reports from one template all look alike


def sketch(letters: Letters) -> tuple[np.ndarray, np.ndarray]:
    """For each text, a key for each band, and an estimate of the share of its runs that are distinct."""
    runs, counts = letters.runs(RUN)
    slots = np.repeat(np.arange(len(counts)) * _SLOTS, counts) + (runs >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
    least = np.full(len(counts) * _SLOTS, _EMPTY)
    np.minimum.at(least, slots, (runs >> np.uint64(25)).astype(np.uint32))
    least = least.reshape(-1, _SLOTS)
    filled = least != _EMPTY
    # The more distinct runs compete for a slot, the lower its winner.
    distinct = _SLOTS * filled.sum(1) / (least.sum(1, np.float64) / 2**32)

    # An empty slot borrows from the last full one, so a band's slots lie far apart to draw on different ones.
    places = np.arange(_SLOTS, dtype=np.int16)
    lenders = np.maximum.accumulate(np.where(filled, places, np.int16(-1)), axis=1)
    lenders = np.where(lenders < 0, lenders[:, -1:], lenders)
    signature = np.take_along_axis(least, lenders[:, : _BANDS * _BAND_SLOTS], 1).reshape(-1, _BAND_SLOTS, _BANDS)
    keys = np.zeros((len(counts), _BANDS), np.uint32)
    for slot in range(_BAND_SLOTS):
        keys = (keys ^ signature[:, slot]) * np.uint32(0x9E3779B1)
    keys[counts == 0] = 0
    return keys, np.where(counts > 0, distinct / counts.clip(1), 1.0)


def candidates(bands: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Later and earlier places of documents that may be copies, given each band's keys in order of time."""
    pairs = []
    for keys in bands:
        places = np.flatnonzero(keys)
        packed = np.sort(keys[places].astype(np.uint64) << np.uint64(32) | places.view(np.uint64))
        keys, places = packed >> np.uint64(32), packed.astype(np.uint32).astype(np.int64)
        opens = np.ones(len(keys), bool)
        opens[1:] = keys[1:] != keys[:-1]
        earliest = places[opens][opens.cumsum() - 1]
        pairs.append(places[~opens] << 32 | earliest[~opens])
    distinct, votes = np.unique(np.concatenate(pairs), return_counts=True)
    later, earlier = distinct >> 32, distinct & (2**32 - 1)
    is_earliest = np.diff(later, prepend=-1) > 0
    best_first = np.lexsort((-votes, ~is_earliest, later))  # which leaves each document's pairs where they were
    standing = np.arange(len(later)) - later.searchsorted(later)
    chosen = np.sort(best_first[standing <= _MOST_CANDIDATES])
    return later[chosen], earlier[chosen]
