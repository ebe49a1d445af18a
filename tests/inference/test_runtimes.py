import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import softmax

from hojae import Sentiment
from hojae.encoder.checkpoints import load_classifier
from hojae.inference import compiled, export
from hojae.inference.eager import Eager
from hojae.inference.prepared import place_of
from hojae.inference.probes import PROBES
from hojae.inference.runtime import Tokens, probabilities_of


@pytest.fixture
def copy(classifier, tmp_path):
    return shutil.copytree(classifier, tmp_path / "copy").resolve()


@pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + torch.cuda.is_available()])
def test_padded_batches_give_the_scores_of_single_texts_whatever_their_neighbours(classifier, sentiment, device):
    texts = [Tokens.of(text.encoding) for text in sentiment.classifier.reader.read(PROBES[:30])]
    single = probabilities_of(Eager(load_classifier(classifier), "cpu", "fp32"), texts)
    padded = Eager(load_classifier(classifier), device, "fp32", tokens_at_once=128)
    together = probabilities_of(padded, texts)
    np.testing.assert_allclose(together, single, atol=1e-5)
    np.testing.assert_array_equal(together, [probabilities_of(padded, [text])[0] for text in texts])


def test_a_precision_that_fails_its_check_is_not_used(copy, sentiment, monkeypatch):
    def faulty(folder, precision):
        runtime = compiled.Compiled(folder, "fp32")
        if precision != "fp32":
            runtime.logits = lambda batches, right=runtime.logits: [rows.clip(-1, 1) for rows in right(batches)]
        return runtime

    monkeypatch.setattr(export, "has_bf16", lambda: True)
    monkeypatch.setattr(export, "Compiled", faulty)
    careful = Sentiment.load(copy, device="cpu")
    assert careful.classifier.precision == "fp32"
    assert careful.classifier.agreement["largest_gap"] < 1e-4
    assert careful("비트코인 급등").score == pytest.approx(sentiment("비트코인 급등").score, abs=0.03)


def test_what_cannot_be_exported_runs_in_torch_and_stored_probes_are_checked_at_load(
    copy, sentiment, monkeypatch, capsys
):
    def refuse(*arguments, **options):
        raise torch.onnx.OnnxExporterError("no such operator")

    monkeypatch.setattr(torch.onnx, "export", refuse)
    score = Sentiment.load(copy, device="cpu")("비트코인 급등")
    assert "no fast path" in capsys.readouterr().err
    assert score.score == pytest.approx(sentiment("비트코인 급등").score, abs=0.03)
    assert Sentiment.load(copy, device="cpu")("비트코인 급등") == score
    assert "Preparing" not in capsys.readouterr().err

    manifest = place_of(copy, "cpu") / "hojae.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"expected": [2, 0, 0]}))
    assert Sentiment.load(copy, device="cpu")("비트코인 급등") == score
    assert "Preparing" in capsys.readouterr().err


def test_an_unsure_text_is_scored_again_with_care():
    def runtime(factor, careful=None):
        def logits(batches):
            return [np.array([text.ids for text in batch]) * factor for batch in batches]

        return SimpleNamespace(group_of=lambda text: (0, 2), logits=logits, careful=careful)

    texts = [Tokens([4, 0, 0], []), None, Tokens([1, 1, 0], [])]
    scores = probabilities_of(runtime(0.9, careful=runtime(1)), texts)
    np.testing.assert_allclose(scores, softmax([[3.6, 0, 0], [np.nan] * 3, [1, 1, 0]], 1))
