import json
import unicodedata

import datasets
import pandas as pd
import pytest

from hojae import InputError, build_corpus
from hojae.corpus import shards


def texts(folder, split="*"):
    return [text for batch in shards.read_split(folder, split) for text in batch]


def numbered(start, stop):
    return pd.DataFrame({"text": [f"문서 {number}" for number in range(start, stop)]})


def test_copies_go_whatever_their_form_and_other_numbers_stay(tmp_path):
    titles = ["비트코인 +5.2%", unicodedata.normalize("NFD", " 비트코인  +5.2%"), "비트코인 -9.8%", ""]
    report = build_corpus(pd.DataFrame({"title": titles, "id": range(4)}), tmp_path)
    assert sorted(texts(tmp_path)) == ["비트코인 +5.2%", "비트코인 -9.8%"]
    assert report["dropped"] == {"empty": 1, "duplicate": 1, "excluded": 0}
    assert report["held_out"] == 1
    assert json.loads((tmp_path / "report.json").read_bytes()) == report


def test_a_folder_of_mixed_files_with_the_corpus_inside_it(tmp_path):
    (tmp_path / "page.md").write_bytes("# 제목\n\n비트코인은 암호화폐입니다.".encode("cp949"))
    (tmp_path / "news.csv").write_bytes("time,title,body\n2024-04-11T10:00Z,속보,내용\n".encode())
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    (tmp_path / "package.json").write_text('{"name": "site"}')
    for _ in range(2):
        report = build_corpus(tmp_path, tmp_path / "corpus")
        assert sorted(texts(tmp_path / "corpus")) == ["# 제목\n비트코인은 암호화폐입니다.", "속보\n내용"]
        assert report["dropped"]["duplicate"] == 0
    assert report["last_date"] == "2024-04-11"
    assert ["package.json" in report["skipped_files"][0], "photo.png" in report["skipped_files"][1]] == [True, True]
    assert build_corpus(tmp_path / "corpus", tmp_path / "again") == report | {"skipped_files": []}


def test_an_article_whose_title_is_evaluation_text_is_left_out(tmp_path):
    news = pd.DataFrame({"title": ["시험용\n제목", "다른 제목"], "body": "본문"})
    report = build_corpus(news, tmp_path, exclude=pd.DataFrame({"title": ["시험용 제목"], "label": "neutral"}))
    assert texts(tmp_path) == ["다른 제목\n본문"]
    assert report["dropped"]["excluded"] == 1


def test_an_article_that_quotes_evaluation_text_is_left_out(tmp_path):
    headline = "비트코인 5000만원 돌파 뒤 하락 후 회복세"
    news = pd.DataFrame({"text": [f"오늘의 뉴스 ◆{headline} 외", f"{headline[:-1]}력", "시험 이야기"]})
    assert build_corpus(news, tmp_path, exclude=pd.DataFrame({"title": [headline, "시험"]}))["dropped"]["excluded"] == 1


def test_shards_load_in_datasets_and_the_split_is_stable(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 50_000)
    build_corpus(numbered(0, 5000), tmp_path / "small")
    build_corpus([numbered(0, 3000), numbered(2000, 9000)], tmp_path / "large")
    assert len(list((tmp_path / "large").glob("train-*"))) > 1
    loaded = datasets.load_dataset(str(tmp_path / "large"), cache_dir=str(tmp_path / "cache"))
    assert sorted([*loaded["train"]["text"], *loaded["validation"]["text"]]) == sorted(numbered(0, 9000).text)
    assert set(texts(tmp_path / "small", "validation")) < set(loaded["validation"]["text"])


def test_no_text_makes_no_folder(tmp_path):
    (tmp_path / "empty.txt").touch()
    with pytest.raises(InputError, match="no text to keep"):
        build_corpus(tmp_path / "empty.txt", tmp_path / "corpus")
    assert [path.name for path in tmp_path.iterdir()] == ["empty.txt"]
