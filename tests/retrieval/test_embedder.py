"""sentence-transformers is the plain twin."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

import hojae
from hojae.finetune.starter import STARTER_FILES
from hojae.hub.contents import open_contents
from hojae.inference.compiled import Compiled
from hojae.retrieval.contrast import Contrast, to_batch
from hojae.retrieval.embedder import Embedder, vectors_of
from hojae.retrieval.prompts import Prompt
from hojae.retrieval.stock import load_model
from hojae.retrieval.tuning import title_body_pairs

TEXTS = ["비트코인 급등", "이더리움 급락", "Bitcoin falls as funds leave", "코", "거래소 점검 " * 300]


@pytest.fixture(scope="module")
def articles():
    news = pd.concat(map(hojae.read_labelled, STARTER_FILES)).query("body != ''")[:200]
    return news.assign(body=news.body.str[:40], time=pd.date_range("2020-01-01", periods=200, tz="UTC"))


@pytest.fixture(scope="module")
def tuned(pretrained, articles, tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedder")
    options = {"until": "2020-05-01", "batch_size": 16, "epochs": 3, "learning_rate": 1e-3}
    return folder, hojae.tune_embedder(articles, folder, base=pretrained("bert"), **options)


@pytest.mark.parametrize("arch", ["bert", *(pytest.param(a, marks=pytest.mark.slow) for a in ("roberta", "deberta"))])
def test_vectors_equal_the_stock_ones_and_ignore_their_neighbours(arch, pretrained):
    expected = SentenceTransformer(str(pretrained(arch))).encode(TEXTS, normalize_embeddings=True)
    embedder = Embedder(pretrained(arch))
    together = embedder.embed([*TEXTS, " ", TEXTS[0]])
    np.testing.assert_allclose(together[:5], expected, atol=0.01)
    assert not together[5].any()
    assert np.array_equal(together[6], together[0])
    assert np.array_equal(np.concatenate([embedder.embed([text]) for text in TEXTS]), together[:5])
    if embedder.device == "cpu":
        tokens = Prompt("", 0).tokens(embedder.prepared.tokenizer, [text.strip() for text in TEXTS])
        np.testing.assert_allclose(vectors_of(Compiled(embedder.prepared.folder, "fp32"), tokens), expected, atol=1e-5)


def test_a_model_s_prompts_and_pooling_are_used_and_are_part_of_its_hash(pretrained, tmp_path):
    SentenceTransformer(str(pretrained("bert")), prompts={"query": "질문: "}).save(str(tmp_path))
    assert Embedder.load(tmp_path) is Embedder.load(tmp_path)
    before, pooling = Embedder.load(tmp_path).content_hash, tmp_path / "1_Pooling/config.json"
    pooling.write_text(json.dumps(json.loads(pooling.read_text()) | {"pooling_mode": "max", "include_prompt": False}))
    embedder, stock = Embedder.load(tmp_path), SentenceTransformer(str(tmp_path))
    assert embedder.content_hash != before
    for role, encode in (("query", stock.encode_query), ("document", stock.encode_document)):
        expected = encode(TEXTS[:3], normalize_embeddings=True)
        np.testing.assert_allclose(embedder.embed(TEXTS[:3], role=role), expected, atol=0.005)


def test_a_pickled_module_is_refused(tuned, tmp_path):
    folder = shutil.copytree(tuned[0], tmp_path / "model")
    (folder / "1_Pooling/pytorch_model.bin").write_bytes(b"")
    with pytest.raises(hojae.InputError, match="never unpickles"):
        Embedder(folder)


@pytest.mark.parametrize("arch", ["bert", pytest.param("deberta", marks=pytest.mark.slow)])
def test_the_packed_loss_equals_the_stock_one_taken_both_ways(arch, pretrained, articles):
    model, sides = load_model(pretrained(arch)).eval(), (articles.title[:9].tolist(), articles.body[:9].tolist())
    stock, (titles, bodies) = MultipleNegativesRankingLoss(model), map(model.preprocess, sides)
    expected = (stock([dict(titles), dict(bodies)], None) + stock([dict(bodies), dict(titles)], None)) / 2
    torch.testing.assert_close(Contrast(model, 0.05)(to_batch(model, *sides, 96)) / 9, expected, atol=1e-4, rtol=1e-4)


def test_pairs_are_distinct_and_no_body_quotes_its_title():
    rows = [("급등", "급등 했다"), ("급등", "또 올랐다"), ("급락", "했다"), ("보합", ""), ("", "본문만"), ("", "")]
    pairs = title_body_pairs(pd.DataFrame(rows, columns=["title", "body"]))
    assert pairs.to_numpy().tolist() == [["급등", "했다"], ["보합", "보합"], ["본문만", "본문만"]]


def test_tuning_learns_from_earlier_news_alone_and_saves_a_stock_model(tuned, pretrained, articles):
    folder, figures = tuned
    assert (figures["title_body_pairs"], figures["held_out_pairs"]) == (120, 80)  # a bare date is known at its end
    assert Embedder(folder).provenance.trained_until == "2020-04-29"
    assert "1_Pooling/config.json" in open_contents(folder).names

    def recall(model, rows):
        titles, bodies = (SentenceTransformer(str(model)).encode(list(rows[side])) for side in ("title", "body"))
        cosines = torch.cosine_similarity(torch.tensor(titles)[:, None], torch.tensor(bodies), 2)
        return (cosines.argmax(1).numpy() == np.arange(len(rows))).mean()

    assert recall(folder, articles[:120]) > recall(pretrained("bert"), articles[:120]) + 0.1
    assert figures["recall_after"] == pytest.approx(recall(folder, articles[120:]), abs=0.04)


def test_lone_texts_are_tuned_on_by_dropout_and_too_few_are_refused(pretrained, articles, command):
    articles[["title"]][:16].to_csv("titles.csv", index=False)
    for _ in range(2):  # the second replaces the first, subfolder and all
        figures = command(f"tune titles.csv --base {pretrained('bert')} --epochs 1 --out tuned --json")
    assert (figures["lone_texts"], figures["title_body_pairs"]) == (16, 0)
    assert not np.array_equal(Embedder("tuned").embed(TEXTS), Embedder(pretrained("bert")).embed(TEXTS))
    articles[:3].to_csv("few.csv", index=False)
    assert "3 distinct texts" in command("tune few.csv --out tuned", status=2)
