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
    together = sentiment.score(TITLES)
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
    with pytest.raises(InputError, match="set id2label"):
        Sentiment.load(tmp_path)


def test_an_encoder_is_not_scored_with_a_random_head(pretrained):
    with pytest.raises(InputError, match="no trained classifier"):
        Sentiment.load(pretrained("bert"))
