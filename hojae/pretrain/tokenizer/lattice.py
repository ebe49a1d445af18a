"""Every way to spell the runs with candidate pieces, as arrays, so that a pass over all of them is a few gathers."""

from collections.abc import Callable

import numpy as np

from hojae.pretrain.tokenizer.material import LEAST_COUNT, code_points

_LONGEST_PIECE = 16  # characters
_KEPT_EACH_ROUND = 0.75
_SPREAD = 0.3  # how much a piece's occurrences count beside its uses
_LEAST_USE = 0.5
_END = "\n"
_CODE_BITS = 21


class Lattice:
    """The runs lie end to end. An edge is one occurrence of a candidate: its start, its end and its number."""

    def __init__(self, runs: dict[str, int]) -> None:
        self._text = "".join(run + _END for run in runs)
        codes = code_points(self._text)
        sizes = np.array([len(run) + 1 for run in runs], np.int64)
        self._lasts = sizes.cumsum() - 1
        self._firsts = self._lasts - sizes + 1
        self._weights = np.repeat(np.array(list(runs.values()), float), sizes)

        # A repeated string of n characters extends one of n - 1, so each length looks only where the last one held.
        edges, candidates, total = [], [], 0
        starts = np.arange(len(codes), dtype=np.int32)
        numbers = np.zeros(len(codes), np.int64)
        for length in range(1, _LONGEST_PIECE + 1):
            last = codes[starts + length - 1]
            inside = last != ord(_END)
            starts = starts[inside]
            strings, numbers = np.unique(numbers[inside] << _CODE_BITS | last[inside], return_inverse=True)
            counts = np.bincount(numbers, self._weights[starts], len(strings))
            examples = np.empty(len(strings), np.int32)
            examples[numbers] = starts
            common = (counts >= LEAST_COUNT) | (length == 1)
            starts, numbers = starts[common[numbers]], (common.cumsum() - 1)[numbers[common[numbers]]]
            edges.append(np.stack([starts, starts + length, numbers + total], dtype=np.int32))
            candidates.append((examples[common], np.full(common.sum(), length), counts[common]))
            total += common.sum()
        self._examples, self._lengths, self._counts = map(np.concatenate, zip(*candidates, strict=True))

        # Edges that start equally far into their runs do not depend on each other: such a column is one step.
        into_run = (np.arange(len(codes)) - np.repeat(self._firsts, sizes)).astype(np.uint8)
        depths = [into_run[edge[0]] for edge in edges]
        self._columns = [
            np.hstack([edge.compress(depth == column, 1) for edge, depth in zip(edges, depths, strict=True)])
            for column in range(sizes.max(initial=1) - 1)
        ]

    def prune(self, count_uses: Callable[[np.ndarray], np.ndarray], most: int) -> dict[str, float]:
        """Drop the least used candidates, a share at a time, until `most` remain beside the single characters.

        `count_uses` respells the runs, given the uses so far. Returns each remaining piece's use.
        """
        single = self._lengths == 1
        longer = np.flatnonzero(~single)
        uses = count_uses(self._counts * self._lengths)
        while True:
            # Of two pieces used alike, the one that occurs inside more words is likelier to serve on new text.
            worth = (uses[longer] + 1) * self._counts[longer] ** _SPREAD
            longer = longer[np.argsort(-worth, kind="stable")[: max(most, int(_KEPT_EACH_ROUND * len(longer)))]]
            if done := len(longer) <= most:
                longer = longer[uses[longer] >= _LEAST_USE]
            kept = single.copy()
            kept[longer] = True
            self._columns = [column.compress(kept[column[2]], 1) for column in self._columns]
            uses = count_uses(uses)
            if done:
                return {self._spell(number): uses.item(number) for number in [*np.flatnonzero(single), *longer]}

    def expected_uses(self, uses: np.ndarray) -> np.ndarray:
        """Unigram's step of expectation-maximisation: every spelling of a run counts by its probability."""
        chances = probabilities(uses)
        before, after, expected = np.zeros_like(self._weights), np.zeros_like(self._weights), np.zeros_like(chances)
        before[self._firsts] = 1
        for starts, ends, numbers in self._columns:
            np.add.at(before, ends, before.take(starts) * chances.take(numbers))
        after[self._lasts] = self._weights[self._lasts] / before[self._lasts]
        for starts, ends, numbers in reversed(self._columns):
            onward = chances.take(numbers) * after.take(ends)
            np.add.at(after, starts, onward)
            np.add.at(expected, numbers, before.take(starts) * onward)
        return expected

    def greedy_uses(self, uses: np.ndarray) -> np.ndarray:
        """WordPiece's spelling: always the longest piece that fits."""
        reached, furthest = np.zeros(len(self._weights), bool), np.zeros(len(self._weights), np.int32)
        counted = np.zeros(len(uses))
        reached[self._firsts] = True
        for column in self._columns:
            starts, ends, numbers = column.compress(reached.take(column[0]), 1)
            np.maximum.at(furthest, starts, ends)
            taken = furthest[starts] == ends
            reached[ends[taken]] = True
            np.add.at(counted, numbers[taken], self._weights[starts[taken]])
        return counted

    def _spell(self, number: int) -> str:
        start = self._examples[number]
        return self._text[start : start + self._lengths[number]]


def probabilities(uses: np.ndarray) -> np.ndarray:
    """With a floor, so that a piece that has no use yet can still win one."""
    floored = np.maximum(uses, 0.1)
    return floored / floored.sum()
