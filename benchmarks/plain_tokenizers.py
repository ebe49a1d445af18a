"""The peer: each kind of tokenizer as the tokenizers library trains and runs it, with its usual steps."""

from functools import partial
from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from hojae.corpus.shards import read_split
from hojae.pretrain.tokenizer.settings import SPECIAL_TOKENS

VOCAB_SIZE = 32_000


def train_plain(corpus: Path, file: Path, kind: str) -> None:
    bytes_too = partial(trainers.BpeTrainer, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    model, words, trainer = {
        "wordpiece": (models.WordPiece(), pre_tokenizers.BertPreTokenizer(), trainers.WordPieceTrainer),
        "bpe": (models.BPE(), pre_tokenizers.ByteLevel(), bytes_too),
        "unigram": (models.Unigram(), pre_tokenizers.Metaspace(), partial(trainers.UnigramTrainer, unk_token="[UNK]")),
    }[kind]
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFC(), words
    settings = trainer(vocab_size=VOCAB_SIZE, special_tokens=list(SPECIAL_TOKENS.values()), show_progress=False)
    tokenizer.train_from_iterator(read_split(corpus, "train"), settings)
    tokenizer.save(str(file))
