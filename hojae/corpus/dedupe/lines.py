"""Lines that many documents of one source share: menus, disclaimers, pleas to subscribe."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.corpus.chunks import Chunks, read_chunk
from hojae.corpus.clean.survey import survey
from hojae.corpus.ledger import Ledger
from hojae.corpus.work import Work

_FEWEST_DOCUMENTS = 5
_ONE_IN = 2_000  # of a source's documents; in a large one, ordinary sentences recur as well
_CHARACTERS_AT_ONCE = 2**28  # their lines are counted in one pass; more are counted a range of keys at a time
_STORY = 150  # characters
_SAMPLES = 10


class Repeated(NamedTuple):
    keys: np.ndarray
    counts: np.ndarray  # of the documents that have each
    earliest: np.ndarray  # of those documents


def repeated_lines(ledger: Ledger) -> Repeated:
    """The lines that enough kept documents of a source have."""
    kept, ranks = ledger.kept, ledger.by_time.argsort()
    needed = (np.bincount(ledger.sources[kept], minlength=len(ledger.source_names)) // _ONE_IN).clip(_FEWEST_DOCUMENTS)
    passes = int(ledger.characters[kept].sum(dtype=np.int64)) // _CHARACTERS_AT_ONCE + 1
    found = []
    for number in range(passes):
        parts = []
        for path, span in ledger.chunks:
            keys, rows = _lines_of(path)
            chosen = np.flatnonzero(kept[span][rows] & (keys % np.uint64(passes) == number))
            _, once = np.unique(keys[chosen] + rows[chosen].view(np.uint64), return_index=True)  # for each document
            parts.append((keys[chosen[once]], ranks[span][rows[chosen[once]]]))
        keys, holders = map(np.concatenate, zip(*parts, strict=True))
        order = holders.argsort()
        distinct, first, counts = np.unique(keys[order], return_index=True, return_counts=True)
        earliest = ledger.by_time[holders[order[first]]]
        enough = counts >= needed[ledger.sources[earliest]]
        found.append((distinct[enough], counts[enough], earliest[enough]))
    return Repeated(*map(np.concatenate, zip(*found, strict=True)))


def strip_repeated_lines(ledger: Ledger, language: str, work: Work) -> tuple[np.ndarray, dict]:
    """Rewrite the chunks without such lines. Return which documents changed, and the report's part on it."""
    repeated, changed, eligible = repeated_lines(ledger), np.zeros(len(ledger.ids), bool), ledger.kept
    eligible[list(_originals(ledger.chunks, repeated))] = False
    commonest = repeated.keys[np.argsort(-repeated.counts, kind="stable")[:_SAMPLES]]
    tasks, samples, removed = {}, Counter[str](), 0
    for path, span in ledger.chunks if len(repeated.keys) else ():
        keys, owners = _lines_of(path)
        goes = np.isin(keys, repeated.keys) & eligible[span][owners]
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


def _originals(chunks: Chunks, repeated: Repeated) -> Iterator[int]:
    """The documents that were first to have a long text and have little else: it is their story, which others quote."""
    firsts = dict(zip(repeated.keys.tolist(), repeated.earliest.tolist(), strict=True))
    documents = np.unique(repeated.earliest)
    rows = (row for part in chunks.parts(documents, ["text", "lines"]) for row in part.to_pylist())
    for document, row in zip(documents.tolist(), rows, strict=True):
        lines = zip(row["text"].split("\n"), row["lines"], strict=True)
        if sum(len(line) for line, key in lines if firsts.get(key) == document) >= max(_STORY, 0.75 * len(row["text"])):
            yield document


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
