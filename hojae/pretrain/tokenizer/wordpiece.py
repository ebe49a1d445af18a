"""WordPiece. Its model has no fallback to bytes, so pieces learned over whole characters are written in bytes."""

from tokenizers import Tokenizer, models

from hojae.pretrain.tokenizer.lattice import Lattice
from hojae.pretrain.tokenizer.material import Material
from hojae.pretrain.tokenizer.rules import BYTES, assemble_over_bytes, in_bytes
from hojae.pretrain.tokenizer.settings import SPECIAL_TOKENS

_LONGEST_RUN = 1_000  # bytes; the model calls a longer one unknown, and the rules make none near it


def learn(material: Material) -> Tokenizer:
    given = dict.fromkeys([*SPECIAL_TOKENS.values(), *BYTES, *map(in_bytes, material.characters + material.numbers)])
    lattice = Lattice(material.runs)
    learned = lattice.prune(lattice.greedy_uses, material.size - len(given))
    vocabulary = {piece: place for place, piece in enumerate(given | dict.fromkeys(map(in_bytes, learned)))}
    # The leading space already marks where a word begins, and a "##" could not be told from one in the text.
    model = models.WordPiece(vocabulary, continuing_subword_prefix="", max_input_chars_per_word=_LONGEST_RUN)
    return assemble_over_bytes(model, material.digits)
