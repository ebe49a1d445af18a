"""Dropping copies, in an order that neither loses a much-copied article nor takes a shared footer for the news.

Copies go first, or the lines of a much-copied article would be stripped as repeated. Documents that then lose repeated
lines are compared once more, since two sites' copies of a story may have differed mostly in their furniture.
"""

import numpy as np

from hojae.corpus.chunks import Chunks
from hojae.corpus.dedupe.lines import repeated_lines, strip_repeated_lines
from hojae.corpus.dedupe.minhash import BAND_COLUMNS, candidates
from hojae.corpus.dedupe.pairs import compare
from hojae.corpus.ledger import Ledger
from hojae.corpus.reasons import Reason
from hojae.corpus.settings import CorpusSettings
from hojae.corpus.work import Work

_COMPARED_AT_ONCE = 2**21  # characters


def deduplicate(ledger: Ledger, settings: CorpusSettings, work: Work) -> dict:
    """Return the report's part on repeated lines."""
    _drop_exact_copies(ledger)
    _drop_near_copies(ledger, ledger.kept, settings.similarity, work)
    changed, report = strip_repeated_lines(ledger, settings.language, work)
    if changed.any():
        _drop_exact_copies(ledger)
        _drop_near_copies(ledger, changed, settings.similarity, work)
    return report


def _drop_exact_copies(ledger: Ledger) -> None:
    documents = ledger.kept_by_time()
    _, first, groups = np.unique(ledger.chunks.column("fingerprint")[documents], return_index=True, return_inverse=True)
    originals = documents[first][groups]
    is_copy = documents != originals
    ledger.drop_copies(documents[is_copy], originals[is_copy], 1.0, Reason.DUPLICATE)


def _drop_near_copies(ledger: Ledger, new: np.ndarray, least: float, work: Work) -> None:
    """Compare the pairs that have a `new` document."""
    documents = ledger.kept_by_time()
    pairs = documents[np.array(candidates(ledger.chunks.column(band)[documents] for band in BAND_COLUMNS))]
    later, earlier = pairs[:, new[pairs].any(0)]
    if not len(later):
        return
    costs = ledger.characters[later].astype(np.int64) + ledger.characters[earlier] + 500
    cuts = np.flatnonzero(np.diff(costs.cumsum() // _COMPARED_AT_ONCE)) + 1
    tasks = [(ledger.chunks, *some, least) for some in zip(np.split(later, cuts), np.split(earlier, cuts), strict=True)]
    verdicts = Chunks.of(work.map("Comparing", compare, tasks))
    similarities, shared_lines = verdicts.column("similarity"), verdicts.column("shared_line")

    under_footer = np.isin(shared_lines, repeated_lines(ledger).keys if shared_lines.any() else [])

    # In order of time, and only for a match that stays: a chain of small edits does not lead back for ever.
    matches: dict[int, int] = {}
    for pair in np.flatnonzero((similarities > 0) & ~under_footer).tolist():
        if earlier[pair] not in matches:
            matches.setdefault(later[pair], pair)
    chosen = list(matches.values())
    ledger.drop_copies(later[chosen], earlier[chosen], similarities[chosen], Reason.NEAR_DUPLICATE)
