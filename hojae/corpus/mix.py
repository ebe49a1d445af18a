"""Thinning inputs and sources until their characters stand in the ratio of their weights."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hojae.corpus.ledger import Ledger
from hojae.corpus.reasons import Reason
from hojae.data.errors import InputError
from hojae.data.formats import Source
from hojae.data.storage import as_path


def mix(ledger: Ledger, weights: Mapping[str, float], inputs: Sequence[Source]) -> dict[str, float]:
    """Nothing is repeated, so the scarcest part sets the size. Return each part's share of the corpus."""
    parts, numbers = np.full(len(ledger.ids), -1), ledger.chunks.column("input")
    for part, name in enumerate(weights):
        parts[np.isin(numbers, [number for number, source in enumerate(inputs) if _is_named(source, name)])] = part
    for part, name in enumerate(weights):  # a source is narrower than an input, so it has the last word
        if name in ledger.source_names and not any(_is_named(source, name) for source in inputs):
            parts[ledger.sources == ledger.source_names.index(name)] = part

    members = {name: np.flatnonzero((parts == part) & ledger.kept) for part, name in enumerate(weights)}
    for name, documents in members.items():
        if not len(documents):
            sources = ", ".join(ledger.source_names[:10])
            raise InputError(f"the weight for {name} applies to no kept text; name an input, or a source: {sources}")
    unit = min(ledger.characters[documents].sum() / weights[name] for name, documents in members.items())
    for name, documents in members.items():
        # In the order of their ids, so that a larger share keeps all that a smaller one did.
        documents = documents[ledger.ids[documents].argsort()]
        before = ledger.characters[documents].cumsum() - ledger.characters[documents]
        ledger.reasons[documents[before >= unit * weights[name]]] = Reason.MIX
    kept = ledger.characters * ledger.kept
    return {name: float(kept[documents].sum() / kept.sum()) for name, documents in members.items()}


def _is_named(source: Source, name: str) -> bool:
    if isinstance(source, pd.DataFrame):
        return False
    return name == as_path(source).name or as_path(name).resolve() == as_path(source).resolve()
