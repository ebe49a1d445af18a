import json
import shutil
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from transformers import AutoModelForSequenceClassification

from hojae import InputError, Score, Sentiment, read_labelled
from hojae.finetune.starter import STARTER_FILES

TITLES = read_labelled(STARTER_FILES[-1]).title[:300].tolist()


def test_one_text_gives_a_score(sentiment):
    score = sentiment("비트코인 급등")
    assert score.label == "bullish"
    assert score.bullish + score.bearish + score.neutral == pytest.approx(1)
    assert score.score == score.bullish - score.bearish
    assert score == sentiment(unicodedata.normalize("NFD", " 비트코인\n급등"))


def test_a_score_does_not_depend_on_its_neighbours(sentiment):
    together = sentiment.score([*TITLES, *(" ".join(TITLES[start:]) for start in range(31))])[: len(TITLES)]
    assert together.columns.tolist() == list(Score._fields)
    assert [tuple(sentiment(title)) for title in TITLES] == list(together.itertuples(index=False))


def test_every_input_gets_a_row_under_its_own_index(sentiment):
    titles = pd.Series(["비트코인 급락", None, " ", "", "시세 " * 10**6], index=[9, 7, 5, 3, 1])
    scores = sentiment.score(titles, [None, np.nan, None, "이더리움 급등", ""])
    assert scores.index.tolist() == [9, 7, 5, 3, 1]
    assert scores.label[[9, 3]].tolist() == ["bearish", "bullish"]
    assert scores.isna().all(axis=1).tolist() == [False, True, True, False, False]
    assert sentiment.score([]).shape == (0, 5)
    assert len(sentiment.score("한 문장")) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda sentiment: sentiment(""), "is empty"),
        (lambda sentiment: Sentiment.load(sentiment.classifier.folder, device="tpu"), "device"),
        (lambda sentiment: Sentiment.load(sentiment, labels="0=bearish,1=bullish"), "another label map"),
        (lambda sentiment: sentiment(["a"]), "call .score"),
        (lambda sentiment: sentiment.score({"a": "급등"}), "not a dict"),
        (lambda sentiment: sentiment.score(["a", 3]), "item 1 is 3"),
        (lambda sentiment: sentiment.score(["a"], ["b", "c"]), "one body for each title"),
    ],
)
def test_misuse_is_explained(sentiment, call, message):
    with pytest.raises(InputError, match=message):
        call(sentiment)


def test_threads_share_a_model(sentiment):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sentiment, TITLES)) == list(map(sentiment, TITLES))


def test_a_model_used_before_needs_neither_torch_nor_telemetry(python, sentiment, classifier):
    script = (
        "import sys, hojae; print(hojae.Sentiment.load(sys.argv[1])('비트코인 급락').bearish);"
        "assert not any(map(sys.modules.get, ['torch', 'transformers', 'pandas', 'openvino_telemetry']))"
    )
    assert float(python("-c", script, classifier).stdout) == sentiment("비트코인 급락").bearish


def test_labels_go_by_name_and_a_changed_folder_is_exported_again(classifier, sentiment, tmp_path):
    shutil.copytree(classifier, tmp_path, dirs_exist_ok=True)
    assert Sentiment.load(tmp_path).classifier.content_hash == sentiment.classifier.content_hash

    names = {0: "Negative", 1: "Neutral", 2: "Positive"}
    model = AutoModelForSequenceClassification.from_pretrained(classifier, id2label=names)
    for parameter in model.classifier.parameters():
        parameter.data = parameter.data[[1, 2, 0]]
    model.save_pretrained(tmp_path)
    permuted = Sentiment.load(tmp_path)
    pd.testing.assert_frame_equal(permuted.score(TITLES), sentiment.score(TITLES), atol=1e-5)
    assert permuted.classifier.content_hash != sentiment.classifier.content_hash

    config = json.loads((tmp_path / "config.json").read_text())
    config["id2label"] = {number: f"LABEL_{number}" for number in range(3)}
    (tmp_path / "config.json").write_text(json.dumps(config))
    for labels in (None, "0=bearish,1=neutral", {0: "bear", 1: "bear", 2: "bull"}):
        with pytest.raises(InputError, match=r"LABEL_0.*--model-labels"):
            Sentiment.load(tmp_path, labels=labels)
    mapped = Sentiment.load(tmp_path, labels={0: "악재", "LABEL_1": "neutral", 2: "Bull"})
    pd.testing.assert_frame_equal(mapped.score(TITLES), permuted.score(TITLES))
    inverted = Sentiment.load(tmp_path, labels="0=bullish,1=neutral,2=bearish")
    assert inverted(TITLES[0]).score == -mapped(TITLES[0]).score
    assert inverted.classifier.content_hash != mapped.classifier.content_hash


def test_an_encoder_is_not_scored_with_a_random_head(pretrained):
    with pytest.raises(InputError, match="no trained classifier"):
        Sentiment.load(pretrained("bert"))


def test_the_word_that_gives_the_label_is_named(sentiment, command, classifier):
    words = sentiment.explain("오늘 BTC 급락")
    assert [word for word, _ in words] == ["오늘", "BTC", "급락"]
    assert words[-1].effect == pytest.approx(sentiment("오늘 BTC 급락").score - sentiment("오늘 BTC").score)
    assert sentiment.explain("급등") == [("급등", sentiment("급등").score)]
    assert sentiment.explain("") == []
    shown = command("score --explain --model", classifier, "오늘 BTC 급락")
    assert shown.splitlines()[1].split()[0] == "급락"
    command("score --explain --out why.csv --model", classifier, "오늘 BTC 급락")
    assert pd.read_csv("why.csv").words.tolist() == [shown.splitlines()[1].strip()]


def test_a_file_s_name_is_not_scored_as_a_headline(command, tmp_path):
    (tmp_path / "news.csv").write_text("title")
    assert "write --file news.csv" in command("score news.csv", status=2)


def test_text_that_was_read_in_part_is_flagged(sentiment):
    scores = sentiment.score(["급등", "시세 " * 3000, "급등", "", None], ["", "", "본문", "본문", ""], flags=True)
    assert scores.shortened.tolist() == [False, True, True, False, False]
    assert not scores.uncovered.any()
