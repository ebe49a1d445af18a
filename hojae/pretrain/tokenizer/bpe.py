"""Byte-level BPE whose merges first build whole characters, and from then on join nothing smaller."""

import json
import math
from collections.abc import Iterator
from itertools import chain

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hojae.pretrain.tokenizer.material import LEAST_COUNT, Material
from hojae.pretrain.tokenizer.rules import BYTES, assemble_over_bytes, in_bytes
from hojae.pretrain.tokenizer.settings import SPECIAL_TOKENS

_COUNTED_IN_FULL = 100
_RUNS_TO_A_TEXT = 200


def learn(material: Material) -> Tokenizer:
    characters, numbers = map(in_bytes, material.characters), map(in_bytes, material.numbers)
    building = ((whole[:cut], whole[cut]) for whole in characters for cut in range(1, len(whole)))
    counting = ((whole[:cut], whole[cut:]) for whole in numbers for cut in range(1, len(whole)))
    vocabulary = {piece: place for place, piece in enumerate([*SPECIAL_TOKENS.values(), *BYTES])}
    merges = []
    for left, right in dict.fromkeys(chain(counting, building, _learned_merges(material))):
        if len(vocabulary) < material.size:
            vocabulary.setdefault(left + right, len(vocabulary))
            merges.append((left, right))
    return assemble_over_bytes(models.BPE(vocabulary, merges), material.digits)


def _learned_merges(material: Material) -> Iterator[tuple[str, str]]:
    # The trainer takes text, not counts. A common run is merged early either way, so it is repeated less.
    repeated = [f"{run}\n" * min(count, math.isqrt(count * _COUNTED_IN_FULL)) for run, count in material.runs.items()]
    texts = ("".join(repeated[start : start + _RUNS_TO_A_TEXT]) for start in range(0, len(repeated), _RUNS_TO_A_TEXT))
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.CharDelimiterSplit("\n")
    trainer = trainers.BpeTrainer(vocab_size=material.size, min_frequency=LEAST_COUNT, show_progress=False)
    learner.train_from_iterator(texts, trainer)
    return ((in_bytes(left), in_bytes(right)) for left, right in json.loads(learner.to_str())["model"]["merges"])
