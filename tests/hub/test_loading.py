"""The load test before an upload, and loading by id after it."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file

import hojae
from hojae import InputError
from hojae.hub import load_test
from hojae.hub.cards import Provenance


def change_weights(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "new")
    (folder / "new").replace(folder / "model.safetensors")


def change_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def behead(folder):
    change_weights(folder, lambda weights: {name: weights[name] for name in weights if "classifier" not in name})


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (behead, "lacks weights"),
        (lambda folder: change_weights(folder, lambda w: w | {"classifier.bias": torch.zeros(3) / 0}), "not finite"),
        (lambda folder: change_config(folder, id2label={n: f"LABEL_{n}" for n in range(3)}), "give each a name"),
        (lambda folder: change_config(folder, label2id={"bullish": 0, "bearish": 1, "neutral": 2}), "disagree"),
        (lambda folder: (folder / "probes.json").write_text('{"/": [2, 6, 3]}'), "otherwise than in training"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no vocabulary"),
    ],
)
def test_the_load_test_notices_what_transformers_lets_pass(stock, spoil, complaint):
    folder = stock()
    (folder / "probes.json").write_text('{"/": [2, 7, 3]}')
    load_test.classifier(folder)
    spoil(folder)
    with pytest.raises(load_test.UnfitError, match=complaint):
        load_test.classifier(folder)


def test_a_failed_load_test_uploads_nothing(stock, hub):
    behead(folder := stock())
    with pytest.raises(InputError, match="fails the load test, so nothing was uploaded: it lacks weights"):
        hojae.publish(folder, "team/coin")
    assert hub.repositories == {}


def test_the_load_test_asks_no_hub(model, corpus, hub):
    for folder in (model, corpus):
        hojae.publish(folder, "team/coin", dry_run=True)
    assert hub.asked == []


@pytest.mark.slow
def test_the_chain_from_our_encoder_to_a_score_by_id(pretrained, easy_labelled, python, hub, tmp_path):
    easy_labelled.to_csv(labelled := tmp_path / "labelled.csv", index=False)
    published = json.loads(python("-m", "hojae", "publish", pretrained("bert"), "team/encoder", "--json").stdout)
    assert (published["kind"], published["private"]) == ("encoder", True)
    options = ["--base", "team/encoder", "--batch-size", 8, "--epochs", 8, "--push-to-hub", "team/coin"]
    python("-m", "hojae", "finetune", labelled, "--out", tmp_path / "out", *options)
    assert (len(hub.commits), hub.private) == (2, {"models/team/encoder", "models/team/coin"})
    assert b"base_model: team/encoder" in hub.repositories["models/team/coin"]["README.md"]

    by_id, at_home = hojae.Sentiment.load("team/coin"), hojae.Sentiment.load(tmp_path / "out")
    assert by_id("비트코인 급등").label == "bullish"
    assert by_id("비트코인 급등").score == pytest.approx(at_home("비트코인 급등").score, abs=1e-3)
    assert by_id.classifier.content_hash == at_home.classifier.content_hash
    figures = hojae.evaluate(easy_labelled, by_id)
    assert figures["trained_on_texts"] == figures["in_sample_texts"] == len(easy_labelled)


@pytest.mark.slow
def test_an_embedder_loads_by_id_with_all_its_modules(stock, python, hub, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense

    embedder = SentenceTransformer(str(stock(head="BertModel")), device="cpu").append(Dense(8, 4))
    embedder.save(str(folder := tmp_path / "embedder"))
    (folder / "2_Dense/optimizer.pt").touch()
    hub.asked.clear()
    hojae.publish(folder, "team/embedder", dry_run=True)
    assert hub.asked == []
    result = hojae.publish(folder, "team/embedder", license="mit")
    assert (result["card"], result["left_out"]) == ("generated", ["2_Dense/optimizer.pt"])
    files = hub.repositories["models/team/embedder"]
    assert b'SentenceTransformer("team/embedder")' in files["README.md"]
    assert str(tmp_path).encode() not in b"".join(files.values())
    code = "import sentence_transformers as s; print(s.SentenceTransformer('team/embedder').encode('급등').tolist())"
    assert json.loads(python("-c", code).stdout) == pytest.approx(embedder.encode("급등").tolist(), abs=1e-5)

    (folder / "2_Dense/model.safetensors").rename(folder / "2_Dense/pytorch_model.bin")
    with pytest.raises(InputError, match="fails the load test"):
        hojae.publish(folder, "team/embedder", dry_run=True)


@pytest.mark.slow
def test_a_corpus_and_its_tokenizer_load_by_id(corpus, python, tmp_path):
    hojae.train_tokenizer(corpus, tmp_path / "tokenizer", vocab_size=3000)
    hojae.publish(corpus, "team/text")
    hojae.publish(tmp_path / "tokenizer", "team/pieces")
    code = """
import sys, datasets, huggingface_hub, transformers
datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = datasets.config.USE_PARQUET_EXPORT = False  # these ask other hosts
assert datasets.load_dataset("team/text").keys() == {"train", "validation"}
assert transformers.AutoTokenizer.from_pretrained("team/pieces")("비트코인").input_ids
huggingface_hub.snapshot_download("team/text", repo_type="dataset", local_dir=sys.argv[1])
"""
    python("-c", code, tmp_path / "copy")
    assert Provenance.of(tmp_path / "copy") == Provenance.of(corpus)
