import json
import random
import unicodedata
from collections import Counter
from itertools import chain

import numpy as np
import pytest
from tokenizers import pre_tokenizers
from transformers import AutoConfig, AutoTokenizer

from hojae import InputError, train_tokenizer
from hojae.corpus.shards import read_split
from hojae.pretrain.settings import MODEL_TYPES
from hojae.pretrain.tokenizer import bpe, encoding, unigram, wordpiece
from hojae.pretrain.tokenizer.lattice import Lattice, probabilities
from hojae.pretrain.tokenizer.material import gather, sample
from hojae.pretrain.tokenizer.rules import BYTES, word_starts
from hojae.pretrain.tokenizer.settings import MASK, SPECIAL_TOKENS, UNK

LEARNERS = {"wordpiece": wordpiece.learn, "bpe": bpe.learn, "unigram": unigram.learn}
EVERY_SPACE = "가" + "가".join(chr(code) for code in range(0x3100) if unicodedata.category(chr(code))[0] in "CZ")
AWKWARD = [
    "[속보] 美 SEC, BTC가 1,234.5% 급등…똠방각하 ㅋㅋㅠㅠ 한ㆍ미 10² 🚀👨‍👩‍👧 뷁쀍 𠮷",
    "▁ ▁비트코인 a▁b ▁▁ ## ##코인 코인## <0x41> <0xEA><0xB0><0x80> Ġ Ġa ĉ \x00\x1b\u200b\ufffd",
    "문의 [EMAIL] [PHONE] [RRN] , 끝 . do n't",
    "0x" + "a1F" * 900 + "비트코인" * 900 + "z" * 2000 + "…" * 2000 + "9" * 2000,
    " \n비트코인\u00a0\u3000이\t\t급등 \r\n",
    EVERY_SPACE,
    "가 \u0301나",
    " ",
    "",
]


def ids(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False).ids


def pieces(tokenizer, text):
    return [tokenizer.decode([piece]) for piece in ids(tokenizer, text)]


def test_awkward_text_comes_back_whole(tokenizer):
    for text in AWKWARD:
        assert ids(tokenizer, text) == ids(tokenizer, unicodedata.normalize("NFD", text))
        assert min(ids(tokenizer, text), default=MASK + 1) > MASK
        assert tokenizer.decode(ids(tokenizer, text)) == " ".join(text.split())


def test_no_character_is_unknown(tokenizer):
    assigned = [chr(code) for code in range(0x20000) if unicodedata.category(chr(code))[0] in "LNPS"]
    text = unicodedata.normalize("NFC", "".join(random.Random(0).sample(assigned, 20_000)) + "\U0010ffff")
    assert UNK not in ids(tokenizer, text)
    assert tokenizer.decode(ids(tokenizer, text)) == text


def test_syllables_stay_whole(tokenizer):
    common = [syllable for syllable in map(chr, range(0xAC00, 0xD7A4)) if len(syllable.encode("euc-kr")) == 2]
    assert len(common) == 2350
    common += "ㅋㅋㅠㅠㆍ"
    assert "".join(pieces(tokenizer, "".join(common))) == "".join(common)
    # Only a piece that is no more than part of one character may fail to decode.
    alone = tokenizer.decode_batch([[piece] for piece in range(tokenizer.get_vocab_size())])
    assert {text for text in alone if "\ufffd" in text} == {"\ufffd"}


def test_a_ticker_is_one_piece_whatever_its_particle(tokenizer):
    assert len({ids(tokenizer, text)[0] for text in ("BTC", "BTC가", "BTC는", "BTC,", "BTC2")}) == 1
    assert pieces(tokenizer, "BTC가") == ["BTC", "가"]


@pytest.mark.parametrize(
    ("size", "expected"),
    [(32_000, "- 1 , 234 . 56 % + 987 007 1 원"), (8_000, "- 1 , 23 4 . 56 % + 98 70 07 1 원")],
)
def test_numbers_split_by_rule_whatever_the_corpus(kind, size, expected):
    tokenizer = LEARNERS[kind](gather(["23 원 -1 56% 870 원"] * 50, size))
    assert pieces(tokenizer, "-1,234.56%+9870071원") == expected.split()
    assert all(len(ids(tokenizer, f"{number} 0{number % 10}")) == 2 for number in range(100))


def test_a_word_starts_alike_everywhere(tokenizer):
    word = ids(tokenizer, "비트코인이")
    for before in ("", " ", "\n", "급등\n", "급등 ", "[MASK] ", "급등 [MASK]\n"):
        assert ids(tokenizer, before + "비트코인이") == ids(tokenizer, before) + word
    assert tokenizer.encode("급등", "비트코인이").ids[-len(word) - 1 : -1] == word
    assert word_starts(tokenizer)[ids(tokenizer, "급등 [MASK]이")].tolist() == [True, False, False]


@pytest.mark.parametrize("model_type", [None, *MODEL_TYPES.values()])
def test_auto_tokenizer_gives_the_same_ids(tokenizer, tokenizer_folder, model_type, tmp_path):
    auto = AutoTokenizer.from_pretrained(tokenizer_folder)
    if model_type:
        auto.save_pretrained(tmp_path)
        AutoConfig.for_model(model_type).save_pretrained(tmp_path)
        auto = AutoTokenizer.from_pretrained(tmp_path)
    assert [getattr(auto, f"{role}_id") for role in SPECIAL_TOKENS] == [0, 1, 2, 3, 4]
    assert len(auto) == tokenizer.get_vocab_size() <= 8000
    for text in [*AWKWARD, "비트코인 [MASK] 급등"]:
        plain, loaded = tokenizer.encode(text, "본문"), auto(text, "본문")
        assert (loaded["input_ids"], loaded["token_type_ids"]) == (plain.ids, plain.type_ids)
        assert auto.decode(plain.ids, skip_special_tokens=True) == tokenizer.decode(plain.ids)


def test_remembered_words_give_the_plain_ids(tokenizer, corpus, monkeypatch):
    for limit, value in {"_REMEMBERED_WORDS": 200, "_CHARACTERS_AT_ONCE": 0, "_WORDS_AT_ONCE": 150}.items():
        monkeypatch.setattr(encoding, limit, value)
    batches = [AWKWARD, [""], AWKWARD[::-1], *read_split(corpus, "validation"), AWKWARD]
    for texts, (found, sizes) in zip(batches, encoding.encode(batches, tokenizer), strict=True):
        plain = [ids(tokenizer, text) for text in texts]
        assert (found.tolist(), sizes.tolist()) == (list(chain(*plain)), list(map(len, plain)))


def test_a_special_tokens_name_in_a_corpus_is_plain_text(tokenizer):
    text = " ".join(f"{name} 가{name}나" for name in SPECIAL_TOKENS.values())
    [(found, _)] = encoding.encode([[text]], tokenizer)
    assert found.min() > MASK
    assert tokenizer.decode(found.tolist()) == text


def test_the_lattice_counts_as_a_plain_walk_does():
    def spellings(run):
        return (
            [[]] if not run else [[p, *rest] for p in known if run.startswith(p) for rest in spellings(run[len(p) :])]
        )

    runs = {" 비트코인": 5, " 비트코인이": 2, " 코인이": 1, "코코코": 1, "이": 3}
    lattice = Lattice(runs)
    known = [lattice._spell(number) for number in range(len(lattice._counts))]
    chances = dict(zip(known, probabilities(lattice._counts), strict=True))
    expected, greedy = Counter(), Counter()
    for run, count in runs.items():
        ways = [(way, np.prod([chances[piece] for piece in way])) for way in spellings(run)]
        for way, chance in ways:
            for piece in way:
                expected[piece] += count * chance / sum(chance for _, chance in ways)
        greedy.update(max(spellings(run), key=lambda way: list(map(len, way))) * count)
    assert lattice.expected_uses(lattice._counts) == pytest.approx([expected[piece] for piece in known])
    assert lattice.greedy_uses(lattice._counts).tolist() == [greedy[piece] for piece in known]


def test_the_byte_alphabet_is_the_stock_one():
    assert sorted(BYTES) == sorted(pre_tokenizers.ByteLevel.alphabet())


def test_the_sample_is_bounded_and_even():
    batches = [[letter * 10] * 1000 for letter in "abcd"]
    drawn = Counter("".join(sample(batches, 4000)))
    assert drawn.total() == 4000
    assert all(800 < drawn[letter] < 1200 for letter in "abcd")
    assert sum(map(len, sample([["가" * 1_000_000]], 50_000))) == 50_000


@pytest.mark.parametrize("texts", [[], ["1"], ["가"], ["BTC가 올랐다.", "BTC는 내렸다."], AWKWARD * 2])
@pytest.mark.parametrize("size", [500, 32_000])
def test_any_corpus_however_small_gives_a_tokenizer(kind, texts, size):
    tokenizer = LEARNERS[kind](gather(texts, size))
    assert sorted(tokenizer.get_vocab().values()) == list(range(tokenizer.get_vocab_size()))
    assert tokenizer.get_vocab_size() <= size
    assert [tokenizer.decode(ids(tokenizer, text)) for text in AWKWARD[:3]] == AWKWARD[:3]


def test_a_small_vocabulary_is_filled_exactly(corpus, kind, tmp_path):
    assert train_tokenizer(corpus, tmp_path, kind=kind, vocab_size=500)["vocab_size"] == 500


def test_the_command_gives_the_same_file_again_without_torch(python, corpus, kind, tokenizer_folder, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = sys.modules['transformers'] = None")
    flags = ("--kind", kind, "--vocab-size", 8000, "--out", tmp_path / "out", "--json")
    figures = json.loads(python("-m", "hojae", "corpus", "tokenizer", corpus, *flags, PYTHONPATH=str(tmp_path)).stdout)
    assert figures["characters_per_token"] > 1.5
    assert figures["unknown_tokens"] == 0
    assert (tmp_path / "out/tokenizer.json").read_bytes() == (tokenizer_folder / "tokenizer.json").read_bytes()


@pytest.mark.parametrize("option", [{"kind": "sentencepiece"}, {"vocab_size": 100}])
def test_a_bad_setting_is_refused_before_any_work(tmp_path, option):
    with pytest.raises(InputError, match=f"{next(iter(option))} is"):
        train_tokenizer("nowhere", tmp_path / "out", **option)
