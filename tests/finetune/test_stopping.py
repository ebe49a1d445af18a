import json

import numpy as np
import pandas as pd
import pytest

import hojae
from hojae.encoder.heads import Classes
from hojae.finetune.examples import held_out
from hojae.training import loop
from tests.conftest import LOOPBACK, TONES, TWO

RUN = {"batch_size": 8, "epochs": 3}


@pytest.fixture(scope="module")
def noisy():
    """The last word gives the label, of all but a fifth of the texts."""
    random = np.random.default_rng(0)
    labels = random.choice(list(TONES), 400)
    said = np.where(random.random(400) < 0.3, random.choice(list(TONES), 400), labels)
    titles = [f"{number}번 코인 {TONES[label]}" for number, label in enumerate(said)]
    return pd.DataFrame({"title": titles, "label": labels, "time": pd.date_range("2021", periods=400, tz="UTC")})


def history(folder):
    return pd.read_json(folder / "metrics.jsonl", lines=True).drop(columns="seconds")


def test_a_stopped_run_goes_on_to_the_same_weights(noisy, pretrained, tmp_path, monkeypatch, capsys):
    def save_state(path, network, optimizer, facts, save=loop.save_state):
        if path.exists():
            raise KeyboardInterrupt
        save(path, network, optimizer, facts)

    run = RUN | {"base": pretrained("bert"), "frozen_layers": 2}
    hojae.finetune_classifier(noisy, tmp_path / "unbroken", **run)
    with monkeypatch.context() as patch:
        patch.setattr(loop, "save_state", save_state)
        with pytest.raises(KeyboardInterrupt):
            hojae.finetune_classifier(noisy, tmp_path / "out", **run)
    with pytest.raises(hojae.InputError, match=r"the text's hash was.*--restart"):
        hojae.finetune_classifier(noisy[1:], tmp_path / "out", **run)
    hojae.finetune_classifier(noisy, tmp_path / "out", **run)
    assert "Resuming after step 45" in capsys.readouterr().err
    pd.testing.assert_frame_equal(history(tmp_path / "out"), history(tmp_path / "unbroken"))
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("out", "unbroken")}) == 1


def test_it_stops_early_and_saves_the_best_weights_calibrated(noisy, pretrained, tmp_path, monkeypatch):
    def spoiling(self, batch, forward=Classes.forward):
        steps.append(1)
        return forward(self, batch._replace(targets=(batch.targets + (len(steps) > 90)) % 3))

    steps = []
    monkeypatch.setattr(Classes, "forward", spoiling)
    figures = hojae.finetune_classifier(noisy, tmp_path, base=pretrained("bert"), batch_size=8, epochs=10)
    assert (figures["best_step"], figures["steps"]) == (90, 180)
    latest = noisy[held_out(noisy.assign(body=""), 0.1, 0)]
    scores = hojae.Sentiment.load(tmp_path).score(latest.title)
    loss = -np.mean([np.log(scores.at[row, label]) for row, label in latest.label.items()])
    assert loss == pytest.approx(figures["validation_loss"], abs=0.01)
    assert figures["validation_loss"] < 0.9  # chance is 1.1


@pytest.mark.slow
def test_two_launched_processes_train_one_classifier(python, noisy, pretrained, tmp_path):
    noisy.to_csv(tmp_path / "noisy.csv", index=False)
    flags = "--base", pretrained("bert"), "--batch-size", 4, "--out", tmp_path / "out", "--json"
    figures = json.loads(python(*TWO, "-m", "hojae", "finetune", tmp_path / "noisy.csv", *flags, **LOOPBACK).stdout)
    assert (figures["processes"], figures["held_out_texts"]) == (2, 40)
    assert hojae.Sentiment.load(tmp_path / "out")("7번 코인 급락").label == "bearish"
