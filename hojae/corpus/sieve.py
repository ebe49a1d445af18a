"""Which documents to keep, and which to hold out, decided from their text alone."""

import hashlib
from collections import defaultdict

import numpy as np

_HELD_OUT_ONE_IN = 50
_DISTINCTIVE = 16  # characters; excluded text this long is looked for inside other text too


class Sieve:
    def __init__(self, excluded: set[str]) -> None:
        self.dropped = {"empty": 0, "duplicate": 0, "excluded": 0}
        self._seen: set[bytes] = set()
        self._excluded = excluded
        self._by_opening = defaultdict(list)
        for item in excluded:
            if len(item) >= _DISTINCTIVE:
                self._by_opening[item[:_DISTINCTIVE]].append(item)

    def sort(self, texts: list[str], titles: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Which of the texts to keep, and which to hold out."""
        kept, held_out = np.zeros(len(texts), bool), np.zeros(len(texts), bool)
        for place, (text, title) in enumerate(zip(texts, titles, strict=True)):
            key = hashlib.sha256(text.replace("\n", " ").encode()).digest()[:16]
            if not text:
                self.dropped["empty"] += 1
            elif self._excluded and self._is_excluded(text, title):
                self.dropped["excluded"] += 1
            elif key in self._seen:
                self.dropped["duplicate"] += 1
            else:
                self._seen.add(key)
                kept[place], held_out[place] = True, int.from_bytes(key) % _HELD_OUT_ONE_IN == 0
        return kept, held_out

    def _is_excluded(self, text: str, title: str) -> bool:
        if not self._excluded.isdisjoint((title, *text.splitlines())):
            return True
        text = text.replace("\n", " ")
        openings = self._by_opening.keys() & (text[start : start + _DISTINCTIVE] for start in range(len(text)))
        return any(item in text for opening in openings for item in self._by_opening[opening])
