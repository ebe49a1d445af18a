"""Lines that many documents of one source share: menus, disclaimers, pleas to subscribe."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.corpus.chunks import Chunks, read_chunk
from hojae.corpus.clean.survey import survey
from hojae.corpus.ledger import Ledger
from hojae.corpus.work import Work

FEWEST_DOCUMENTS = 5
_ONE_IN = 2_000  # of a source's documents; in a large one, ordinary sentences recur as well
_CHARACTERS_AT_ONCE = 2**28  # their lines are counted in one pass; more are counted a range of keys at a time
_SAMPLES = 10


def repeated_lines(ledger: Ledger, fewest: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys of the lines that enough kept documents of a source have, and how many have each."""
    kept = ledger.kept
    needed = (np.bincount(ledger.sources[kept], minlength=len(ledger.source_names)) // _ONE_IN).clip(fewest)
    passes = int(ledger.characters[kept].sum(dtype=np.int64)) // _CHARACTERS_AT_ONCE + 1
    found = []
    for number in range(passes):
        keys, sources = [], []
        for path, span in ledger.chunks:
            own, owners = _lines_of(path)
            chosen = kept[span][owners] & (own % np.uint64(passes) == number)
            own, owners = own[chosen], owners[chosen]
            _, once = np.unique(own + owners.view(np.uint64), return_index=True)  # a document counts once
            keys.append(own[once])
            sources.append(ledger.sources[span][owners[once]])
        distinct, first, counts = np.unique(np.concatenate(keys), return_index=True, return_counts=True)
        enough = counts >= needed[np.concatenate(sources)[first]]
        found.append((distinct[enough], counts[enough]))
    repeated, counts = map(np.concatenate, zip(*found, strict=True))
    return np.sort(repeated), counts[repeated.argsort()]


def strip_repeated_lines(ledger: Ledger, spared: np.ndarray, language: str, work: Work) -> tuple[np.ndarray, dict]:
    """Rewrite the chunks without such lines. Return which documents changed, and the report's part on it."""
    repeated, counts = repeated_lines(ledger, FEWEST_DOCUMENTS)
    changed, eligible = np.zeros(len(spared), bool), ledger.kept & ~spared
    commonest = repeated[np.argsort(-counts, kind="stable")[:_SAMPLES]]
    tasks, samples, removed = {}, Counter[str](), 0
    for path, span in ledger.chunks if len(repeated) else ():
        keys, owners = _lines_of(path)
        goes = np.isin(keys, repeated) & eligible[span][owners]
        goes &= (np.bincount(owners, ~goes) > 0)[owners]  # a headline that others quote is still a document
        if goes.any():
            tasks[path] = (path, goes, language)
            changed[span.start + owners[goes]], removed = True, removed + int(goes.sum())
            samples.update(_lines_at(path, owners, goes & np.isin(keys, commonest)))

    rewritten = dict(zip(tasks, work.map("Stripping repeated lines", _strip, list(tasks.values())), strict=True))
    ledger.chunks = Chunks(tuple(rewritten.get(path, path) for path in ledger.chunks.paths), ledger.chunks.starts)
    ledger.characters = ledger.chunks.column("characters")
    ledger.reasons[changed] = ledger.chunks.column("reason")[changed]
    return changed, {"removed": removed, "samples": dict(samples.most_common(_SAMPLES))}


def _lines_of(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The key of each line of a chunk, and the row that it is in."""
    lines = read_chunk(path)["lines"].chunk(0)
    return lines.flatten().to_numpy(), pc.list_parent_indices(lines).to_numpy()


def _lines_at(path: Path, owners: np.ndarray, chosen: np.ndarray) -> list[str]:
    rows = np.unique(owners[chosen])
    lines = pc.split_pattern(read_chunk(path)["text"].chunk(0).take(rows), "\n").flatten()
    return lines.filter(chosen[np.isin(owners, rows)]).to_pylist()


def _strip(path: Path, goes: np.ndarray, language: str) -> pa.Table:
    chunk, (_, owners) = read_chunk(path), _lines_of(path)
    rows = np.unique(owners[goes])
    lines = pc.split_pattern(chunk["text"].chunk(0).take(rows), "\n").flatten().filter(~goes[np.isin(owners, rows)])
    ends = np.bincount(owners, ~goes)[rows].cumsum().astype(np.int64)
    texts = pc.binary_join(pa.LargeListArray.from_arrays([0, *ends], lines), pa.scalar("\n", lines.type))
    order = np.arange(len(chunk))
    order[rows] = len(chunk) + np.arange(len(rows))
    for name, values in survey(texts, chunk["source"].chunk(0).take(rows), language).items():
        merged = pa.concat_arrays([chunk[name].chunk(0), values]).take(order)
        chunk = chunk.set_column(chunk.column_names.index(name), name, merged)
    return chunk
