"""Everything that later stages need to know about a text without reading it again."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.corpus.chunks import hashes_of
from hojae.corpus.clean.quality import is_crypto, judge
from hojae.corpus.dedupe.minhash import BAND_COLUMNS, sketch
from hojae.corpus.letters import letters_of


def survey(texts: pa.Array, sources: pa.Array, language: str) -> dict[str, pa.Array]:
    bands, reasons = [], []
    for letters in letters_of(texts):
        keys, variety = sketch(letters)
        bands.append(keys)
        reasons.append(judge(letters.scripts, variety, language))
    return {
        "text": texts,
        "reason": pa.array(np.concatenate(reasons)),
        "fingerprint": pa.array(hashes_of(pc.replace_substring(texts, "\n", " "))),
        "characters": pc.utf8_length(texts).cast(pa.int32()),
        "crypto": is_crypto(texts),
        "lines": line_keys(texts, sources),
        **dict(zip(BAND_COLUMNS, map(pa.array, np.concatenate(bands).T), strict=True)),
    }


def line_keys(texts: pa.Array, sources: pa.Array) -> pa.Array:
    """For each text, a key for each line, which equal lines of the same source share."""
    lines = pc.split_pattern(texts, "\n")
    named = sources.dictionary_encode()
    salts = hashes_of(named.dictionary)[named.indices.to_numpy()]
    keys = hashes_of(lines.flatten()) + salts[pc.list_parent_indices(lines).to_numpy()]
    return pa.ListArray.from_arrays(lines.offsets, keys)
