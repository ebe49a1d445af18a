"""Finding text that overlaps fine-tuning or evaluation text, whatever its spacing, case and punctuation."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.corpus.letters import letters_of

_RUN = 12  # letters; a shorter item is too common to be looked for inside other text
_SHARE = 0.7  # of an item's runs, so that a headline is found although a feed cut it short
_ENOUGH = 48  # letters in a row, of an item of any length


def index_items(items: pa.Array) -> pa.Table:
    """One row of lists: each run's hash, how long a streak of runs it needs, and the items too short for runs."""
    hashes, needed, is_short = [np.zeros(0, np.uint64)], [np.zeros(0, np.int64)], [np.zeros(0, bool)]
    for letters in letters_of(items):
        runs, counts = letters.runs(_RUN)
        hashes.append(runs)
        needed.append(np.repeat(np.ceil(_SHARE * counts).clip(max=_ENOUGH - _RUN + 1).astype(np.int64), counts))
        is_short.append(counts == 0)
    index = pa.table({"run": np.concatenate(hashes), "needed": np.concatenate(needed).astype(np.int8)})
    index = index.sort_by([("run", "ascending"), ("needed", "ascending")])
    short = _bare(items.filter(np.concatenate(is_short)))
    columns = {name: index[name].combine_chunks() for name in index.column_names}
    columns["short"] = short.filter(pc.not_equal(short, ""))
    return pa.table({name: pa.LargeListArray.from_arrays([0, len(values)], values) for name, values in columns.items()})


def overlaps(texts: pa.Array, index_file: Path) -> np.ndarray:
    index = pa.ipc.open_file(pa.memory_map(str(index_file))).get_batch(0)
    known, needed = (index[name].values.to_numpy() for name in ("run", "needed"))
    found = _has_line(texts, index["short"].values)
    if not len(known):
        return found
    # Few runs get past this table of leading bits to the search, which is slow.
    shift = np.uint64(64 - min(28, len(known).bit_length() + 4))
    may_be_known = np.zeros(2 ** (64 - int(shift)), bool)
    may_be_known[known >> shift] = True

    first = 0
    for letters in letters_of(texts):
        runs, counts = letters.runs(_RUN)
        places = np.flatnonzero(may_be_known[(runs >> shift).view(np.int64)])
        entries = known.searchsorted(runs[places]).clip(max=len(known) - 1)
        is_known = known[entries] == runs[places]
        places, entries = places[is_known], entries[is_known]
        owners = counts.cumsum().searchsorted(places, "right")
        streaks = np.cumsum(np.diff(places + owners, prepend=-2) > 1)  # adding the owner breaks one between texts
        found[first + owners[np.bincount(streaks)[streaks] >= needed[entries]]] = True
        first += len(counts)
    return found


def _has_line(texts: pa.Array, short_items: pa.Array) -> np.ndarray:
    found = np.zeros(len(texts), bool)
    if len(short_items):
        lines = pc.split_pattern(texts, "\n")
        brief = pc.less(pc.binary_length(lines.flatten()), 10 * _RUN)
        owners = pc.list_parent_indices(lines).filter(brief)
        found[owners.filter(pc.is_in(_bare(lines.flatten().filter(brief)), short_items)).to_numpy()] = True
    return found


def _bare(texts: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.replace_substring_regex(texts, r"[^\pL\pN]+", ""))
