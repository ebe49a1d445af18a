import pytest
from tokenizers import Tokenizer

from hojae.inference.texts import Reader, sentences

FILLER = " ".join(f"{number}번째 강연은 지갑 사용법을 다뤘다." for number in range(300))
HACK = "거래소는 해킹으로 코인을 도난당했다고 밝혔다."


@pytest.fixture
def reader(classifier):
    tokenizer = Tokenizer.from_file(str(classifier / "tokenizer.json"))
    tokenizer.enable_truncation(96)
    return Reader(tokenizer)


@pytest.mark.parametrize(
    "expected",
    [
        ["3.5% 올랐다.", "내일은 어떨까?", "모른다"],
        ['그는 "더 오른다." 라고 했다.', "U.S. 증시는 2021. 1. 7. 쉬었다."],
        ['"끝났다."', "그가 말했다."],
    ],
)
def test_sentences_end_where_a_reader_ends_them(expected):
    assert sentences(" ".join(expected)) == sentences("\n".join(expected)) == expected


def test_a_korean_sentence_ends_without_a_space():
    assert sentences("급등했다.이더리움은 내렸어요.[사진] 1.5배") == [
        "급등했다.",
        "이더리움은 내렸어요.",
        "[사진] 1.5배",
    ]


def test_what_fits_is_read_whole(reader):
    (text,) = reader.read([("거래소 해킹", f"점검을 마쳤다.\n{HACK}")])
    assert (text.body, text.shortened) == (f"점검을 마쳤다. {HACK}", False)


def test_a_long_article_keeps_the_sentences_nearest_its_title_even_the_last(reader):
    titled, untitled = reader.read([("거래소 해킹", f"{FILLER} {HACK}"), ("", f"거래소 해킹이 났다. {FILLER} {HACK}")])
    assert titled.title == "거래소 해킹"
    assert titled.body.endswith(HACK)
    assert 1 < len(sentences(titled.body)) <= 5
    assert untitled.title.startswith("거래소 해킹이 났다.")
    assert untitled.title.endswith(HACK)
    assert all(text.shortened and not text.encoding.overflowing for text in (titled, untitled))


def test_enormous_text_with_no_sentences_is_cut(reader):
    texts = reader.read([("가나" * 10**6, ""), ("제목", "가 " * 10**6), ("가 " * 10**5, "나 " * 10**5)])
    texts += reader.read([("제목", " " * 10**6 + "본문")])
    assert all(text.shortened and len(text.encoding) <= 96 for text in texts)
