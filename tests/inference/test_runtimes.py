import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from transformers import AutoModelForSequenceClassification

from hojae import InputError, Sentiment
from hojae.inference import compiled, export
from hojae.inference.classifier import probabilities_of
from hojae.inference.eager import Eager
from hojae.inference.probes import PROBES
from hojae.inference.runtime import Tokens
from hojae.inference.stock import StockClassifier


@pytest.fixture
def copy(classifier, tmp_path):
    return shutil.copytree(classifier, tmp_path / "copy").resolve()


@pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + torch.cuda.is_available()])
def test_padded_batches_give_the_scores_of_single_texts_whatever_their_neighbours(classifier, sentiment, device):
    texts = [Tokens.of(text.encoding) for text in sentiment.classifier.reader.read(PROBES[:30])]
    single = probabilities_of(Eager(StockClassifier(classifier, "stock"), "cpu", "fp32"), texts)
    padded = Eager(StockClassifier(classifier, "stock"), device, "fp32", tokens_at_once=128)
    together = probabilities_of(padded, texts)
    np.testing.assert_allclose(together, single, atol=1e-5)
    np.testing.assert_array_equal(together, [probabilities_of(padded, [text])[0] for text in texts])


@pytest.mark.skipif(not compiled.has_bf16(), reason="needs a CPU with bf16")
def test_in_bf16_the_products_are_halved_and_the_norms_are_not(classifier):
    path = Sentiment.load(classifier, device="cpu").classifier.prepared.folder / compiled.NETWORK
    network = compiled.openvino.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "bf16"}).get_runtime_model()
    facts = [node.get_rt_info() for node in network.get_ops()]
    kinds = {(node["layerType"].astype(str), node["runtimePrecision"].astype(str)) for node in facts}
    assert {("MVN", "f32"), ("FullyConnected", "bf16")} <= kinds
    assert not {("MVN", "bf16"), ("FullyConnected", "f32")} & kinds


def test_a_precision_that_fails_its_check_is_not_used(copy, sentiment, monkeypatch):
    def faulty(folder, precision, spreads=True):
        runtime = compiled.Compiled(folder, "fp32", spreads)
        if precision != "fp32":
            runtime.outputs = lambda *given, right=runtime.outputs: [rows.clip(-1, 1) for rows in right(*given)]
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
        raise RuntimeError("no such operator")

    monkeypatch.setattr(compiled.openvino, "convert_model", refuse)
    score = Sentiment.load(copy, device="cpu")("비트코인 급등")
    assert "no fast path" in capsys.readouterr().err
    assert score.score == pytest.approx(sentiment("비트코인 급등").score, abs=0.03)
    assert Sentiment.load(copy, device="cpu")("비트코인 급등") == score
    assert "Preparing" not in capsys.readouterr().err

    manifest = Sentiment.load(copy, device="cpu").classifier.prepared.folder / "hojae.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"expected": [2, 0, 0]}))
    assert Sentiment.load(copy, device="cpu")("비트코인 급등") == score
    assert "Preparing" in capsys.readouterr().err


def test_an_unsure_text_or_one_that_overflows_is_scored_again_with_care():
    def runtime(scale, careful=None):
        def outputs(batches, count):
            return [scale(np.array([text.ids for text in batch], float)) for batch in batches]

        return SimpleNamespace(group_of=lambda text: (text.ids[1], 2), outputs=outputs, careful=careful)

    rough = runtime(lambda logits: np.where(logits > 8, np.inf, 0.9 * logits), careful=runtime(lambda logits: logits))
    scores = probabilities_of(rough, [Tokens(ids, []) for ids in ([4, 0, 0], [1, 1, 0], [9, 0, 0])])
    np.testing.assert_allclose(scores, softmax([[3.6, 0, 0], [1, 1, 0], [9, 0, 0]], 1))


def test_a_loaded_model_is_untouched_when_its_folder_is_trained_over_and_exported_again(copy):
    titles = ["급등 " * count for count in range(1, 60)]  # enough lengths to need a network not yet compiled
    expected, running = Sentiment.load(copy, device="cpu").score(titles), Sentiment.load(copy, device="cpu")
    model = AutoModelForSequenceClassification.from_pretrained(copy)
    model.classifier.weight.data = -model.classifier.weight.data
    model.save_pretrained(copy)
    assert Sentiment.load(copy, device="cpu")("비트코인 급등").label != "bullish"
    assert running.score(titles).equals(expected)


def test_a_full_gpu_is_an_error_and_is_not_remembered_as_a_model_with_no_fast_path(copy, monkeypatch):
    def full(*arguments):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(export, "_fast_paths", full)
    for _ in range(2):
        with pytest.raises(InputError, match="no room"):
            Sentiment.load(copy)
