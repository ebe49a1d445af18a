import numpy as np
import pandas as pd
import pytest
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

import hojae
from hojae.finetune.starter import STARTER_FILES
from hojae.hub.cards import Provenance
from hojae.workflows import default_model


def stock_probabilities(folder, texts):
    rows = pipeline("text-classification", str(folder), top_k=None)(texts, truncation=True)
    return pd.DataFrame([{entry["label"]: entry["score"] for entry in row} for row in rows])


@pytest.fixture
def base(request, pretrained, tmp_path):
    """One of our encoders, or a stranger's of a family that the packed forward pass does not know."""
    if request.param != "distilbert":
        return pretrained(request.param)
    tokenizer = AutoTokenizer.from_pretrained(pretrained("bert"), model_input_names=["input_ids", "attention_mask"])
    config = AutoConfig.for_model(
        "distilbert", vocab_size=len(tokenizer), dim=128, n_layers=2, n_heads=2, hidden_dim=256
    )
    AutoModel.from_config(config).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    return tmp_path / "base"


@pytest.mark.parametrize("base", ["bert", "roberta", "deberta", "distilbert"], indirect=True)
def test_any_encoder_learns_and_scores_as_the_stock_pipeline_does(base, easy_labelled, tmp_path):
    with_body = easy_labelled[:3].assign(body="오늘의 시세")
    hojae.finetune_classifier([easy_labelled, with_body], tmp_path / "out", base=base, batch_size=8, epochs=12)
    assert hojae.evaluate(easy_labelled, tmp_path / "out")["accuracy"] == 1

    titles, bodies = ["급", "비트코인 급등 뒤 급락", "시황", "시세 " * 300], ["", "", "이더리움 보합", ""]
    stock = stock_probabilities(
        tmp_path / "out",
        [{"text": title.strip(), "text_pair": body or None} for title, body in zip(titles, bodies, strict=True)],
    )
    ours = hojae.Sentiment.load(tmp_path / "out").score(titles, bodies)
    np.testing.assert_allclose(ours[stock.columns], stock, atol=0.03)


def test_the_card_carries_the_last_date_of_any_training_text(classifier, pretrained, easy_labelled, tmp_path):
    assert Provenance.of(classifier) == Provenance("2000-03-01", undated=True)
    assert "up to 2000-03-01" in (classifier / "README.md").read_text("utf-8")
    earlier = easy_labelled.assign(date="1999-01-01")
    starter = hojae.read_labelled(STARTER_FILES[0])[:50]
    hojae.finetune_classifier([earlier, starter], tmp_path / "again", base=classifier, epochs=1)
    assert Provenance.of(tmp_path / "again") == Provenance("2000-03-01", undated=True, hindsight=True)
    assert "model-written and model-labelled" in (tmp_path / "again/README.md").read_text("utf-8")


def test_a_base_with_another_label_order_keeps_what_it_knows(classifier, easy_labelled, tmp_path):
    names = {0: "negative", 1: "neutral", 2: "positive"}
    model = AutoModelForSequenceClassification.from_pretrained(classifier, id2label=names)
    for parameter in model.classifier.parameters():
        parameter.data = parameter.data[[1, 2, 0]]
    model.save_pretrained(tmp_path / "base")
    AutoTokenizer.from_pretrained(classifier).save_pretrained(tmp_path / "base")
    figures = hojae.finetune_classifier(
        easy_labelled, tmp_path / "out", base=tmp_path / "base", epochs=1, learning_rate=1e-8
    )
    assert figures["training_loss"] < 0.5  # chance is 1.1


def test_a_classifier_is_given_only_the_kind_of_text_that_it_learned_from(classifier, sentiment):
    assert AutoTokenizer.from_pretrained(classifier).model_max_length == 64
    assert sentiment("시세 " * 64 + "급등") == sentiment("시세 " * 64 + "급락")
    assert sentiment("비트코인 급등", "긴 본문 " * 200) == sentiment("비트코인 급등") == sentiment("", "비트코인 급등")


def test_only_a_new_head_gets_further_epochs_on_a_small_file(classifier, pretrained, easy_labelled, tmp_path):
    rows = easy_labelled[:18]  # one step
    assert hojae.finetune_classifier(rows, tmp_path / "new", base=pretrained("bert"))["steps"] == 20
    assert hojae.finetune_classifier(rows, tmp_path / "known", base=classifier)["steps"] == 4


def test_the_default_model_can_be_the_base(classifier, easy_labelled, tmp_path, monkeypatch):
    monkeypatch.setattr(default_model, "default_model", lambda: classifier)
    figures = hojae.finetune_classifier(easy_labelled, tmp_path, base="default", epochs=1, learning_rate=1e-8)
    assert figures["training_loss"] < 0.5  # chance is 1.1


def test_a_missing_label_is_refused(easy_labelled, tmp_path):
    with pytest.raises(hojae.InputError, match="no text is labelled bearish"):
        hojae.finetune_classifier(easy_labelled[easy_labelled.label != "bearish"], tmp_path / "out")


def test_the_neutral_bias_moves_that_logit_alone(classifier, easy_labelled, tmp_path):
    hojae.finetune_classifier(easy_labelled, tmp_path, base=classifier, epochs=1, learning_rate=1e-9, neutral_bias=2)
    before, after = (np.log(stock_probabilities(folder, ["급등"]).iloc[0]) for folder in (classifier, tmp_path))
    moved = after - before
    assert [moved.bearish - moved.bullish, moved.neutral - moved.bullish] == pytest.approx([0, 2], abs=1e-3)
