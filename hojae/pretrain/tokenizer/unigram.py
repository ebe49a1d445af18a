"""Unigram, with readable pieces. A rare character falls back to its bytes."""

import numpy as np
from tokenizers import Tokenizer, decoders, models, normalizers

from hojae.pretrain.tokenizer.lattice import Lattice, probabilities
from hojae.pretrain.tokenizer.material import Material
from hojae.pretrain.tokenizer.rules import assemble
from hojae.pretrain.tokenizer.settings import SPECIAL_TOKENS, UNK

_SPACE = "▁"
_STAND_IN = "\t"  # for a ▁ in the text itself; no tab is left once white space is collapsed
_SPELLING = str.maketrans({" ": _SPACE, _SPACE: _STAND_IN})
_RESERVED = [*SPECIAL_TOKENS.values(), *(f"<0x{byte:02X}>" for byte in range(256))]


def learn(material: Material) -> Tokenizer:
    # Numbers all score alike, so a group of digits always beats its parts.
    given = dict.fromkeys(_RESERVED + material.characters + material.numbers, 0.0)
    lattice = Lattice(material.runs)
    uses = given | lattice.prune(lattice.expected_uses, material.size - len(given))
    # Rounded scores come back from JSON exactly, so a saved tokenizer breaks ties as this one does.
    scores = np.log(probabilities(np.array(list(uses.values())))).round(4).tolist()
    pieces = [(piece.translate(_SPELLING), score) for piece, score in zip(uses, scores, strict=True)]
    model = models.Unigram(pieces, UNK, byte_fallback=True)
    decoding = [decoders.Replace(_SPACE, " "), decoders.ByteFallback(), decoders.Replace(_STAND_IN, _SPACE)]
    return assemble(model, material.digits, _SPACE, [normalizers.Replace(_SPACE, _STAND_IN)], [], decoding)
