import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from tokenizers import Tokenizer, normalizers
from transformers import AutoModelForMaskedLM, AutoTokenizer

from hojae import InputError, build_corpus, pretrain_encoder, train_tokenizer
from hojae.data.storage import write_manifest
from hojae.encoder.heads import MaskedWords
from hojae.encoder.packing import Batch, pack
from hojae.hub.cards import Provenance
from hojae.pretrain.models import new_model
from hojae.pretrain.settings import MODEL_TYPES, PretrainSettings

TEXT = "[속보] 美 SEC, BTC가 1,234.5% 급등…똠방각하 ㅋㅋㅠㅠ 10² 🚀"
BRIEFLY = ("--steps", 4, "--batch-size", 4, "--vocab-size", 2000, "--json")


def _plain_tokenizer(folder):
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


@pytest.mark.parametrize("arch", MODEL_TYPES)
def test_the_result_loads_in_stock_transformers_with_the_same_logits(pretrained, arch):
    model, loading = AutoModelForMaskedLM.from_pretrained(pretrained(arch), output_loading_info=True)
    assert not any(loading.values())
    assert model.config.model_type == MODEL_TYPES[arch]
    inputs = AutoTokenizer.from_pretrained(pretrained(arch))(TEXT * 9, truncation=True, return_tensors="pt")
    assert inputs["input_ids"].shape == (1, 128)
    batch = Batch(pack([[np.array(inputs["input_ids"][0].tolist())]], 128, 0), torch.arange(128), None, 128)
    torch.testing.assert_close(MaskedWords(model).logits(batch), model(**inputs).logits[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("arch", MODEL_TYPES)
def test_held_out_loss_falls_below_that_of_guessing_by_frequency(corpus, tmp_path, arch):
    figures = pretrain_encoder(corpus, tmp_path, arch=arch, steps=40, vocab_size=3000)
    lines = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [line["step"] for line in lines] == [0, 10, 20, 30, 40]
    assert figures["untrained_loss"] < np.log(figures["vocab_size"]) - 0.3  # the first weights know the frequencies
    assert lines[-1]["held_out_loss"] < min(figures["untrained_loss"], figures["unigram_loss"])


@pytest.mark.parametrize(("arch", "model"), [("bert", "WordPiece"), ("roberta", "BPE"), ("deberta", "Unigram")])
def test_each_architecture_has_its_usual_tokenizer(pretrained, arch, model):
    tokenizer, plain = AutoTokenizer.from_pretrained(pretrained(arch)), _plain_tokenizer(pretrained(arch))
    assert type(plain.model).__name__ == model
    assert tokenizer(TEXT)["input_ids"] == plain.encode(TEXT).ids


def test_another_kind_of_tokenizer_can_be_chosen(corpus, tmp_path):
    pretrain_encoder(corpus, tmp_path, tokenizer="unigram", steps=1, batch_size=32, vocab_size=600)
    assert type(_plain_tokenizer(tmp_path).model).__name__ == "Unigram"


def test_a_tokenizer_folder_brings_its_vocabulary_and_its_dates(corpus, tmp_path):
    titles = ["비트코인 가격이 사상 최고치를 다시 넘어섰다", "이더리움 거래량은 지난주보다 크게 줄어들었다"]
    build_corpus(pd.DataFrame({"title": titles, "time": "2031-05-06T12:00Z"}), tmp_path / "later")
    train_tokenizer(tmp_path / "later", tmp_path / "tokenizer", kind="bpe", vocab_size=600)
    pretrain_encoder(corpus, tmp_path / "out", tokenizer=tmp_path / "tokenizer", steps=1, batch_size=32)
    assert _plain_tokenizer(tmp_path / "out").get_vocab() == _plain_tokenizer(tmp_path / "tokenizer").get_vocab()
    assert Provenance.of(tmp_path / "out") == Provenance.of(corpus) | Provenance("2031-05-06")

    (tmp_path / "tokenizer/tokenizer.json").write_text("{}")
    with pytest.raises(InputError, match="has changed"):
        pretrain_encoder(corpus, tmp_path / "out", tokenizer=tmp_path / "tokenizer")


@pytest.mark.parametrize(
    "option", [{"arch": "gpt"}, {"size": "huge"}, {"steps": 0}, {"mask_rate": 1.5}, {"tokenizer": "bep"}]
)
def test_a_bad_setting_is_refused_before_any_work(tmp_path, option):
    with pytest.raises(InputError, match=f"{next(iter(option))} is"):
        pretrain_encoder("nowhere", tmp_path / "out", **option)


def test_accelerate_launch_uses_every_core_and_no_extra_package(python, corpus, tmp_path):
    for absent in (
        "pandas",
        "datasets",
        "evaluate",
        "openvino",
        "platformdirs",
        "xgboost",
        "scipy",
        "sklearn",
    ):
        with (tmp_path / "sitecustomize.py").open("a") as file:
            file.write(f"import sys; sys.modules['{absent}'] = None\n")
    config = Path(__file__).parents[2] / "configs/accelerate/cpu.yaml"
    launch = ("-m", "accelerate.commands.launch", "--config_file", config, "-m", "hojae.pretrain")
    done = python(*launch, "--corpus", corpus, "--out", tmp_path / "out", *BRIEFLY, PYTHONPATH=str(tmp_path))
    assert json.loads(done.stdout)["threads"] == min(torch.get_num_threads(), os.cpu_count())
    assert (tmp_path / "out/model.safetensors").exists()


@pytest.mark.parametrize("arch", MODEL_TYPES)
@pytest.mark.parametrize(("size", "millions"), [("tiny", 11), ("small", 36), ("base", 111), ("large", 337)])
def test_each_size_has_the_usual_number_of_weights(arch, size, millions):
    with torch.device("meta"):
        model = new_model(PretrainSettings(arch=arch, size=size), 32_000)
    assert model.num_parameters() / 1e6 == pytest.approx(millions, abs=1)


def test_a_tokenizer_that_now_reads_otherwise_is_refused(pretrained, corpus, tmp_path):
    shutil.copytree(pretrained("roberta"), tmp_path / "base")
    tokenizer = _plain_tokenizer(tmp_path / "base")
    tokenizer.normalizer = normalizers.NFKD()
    tokenizer.save(str(tmp_path / "base/tokenizer.json"))
    with pytest.raises(InputError, match="otherwise than when"):
        pretrain_encoder(corpus, tmp_path / "out", base=tmp_path / "base")


@pytest.mark.slow
def test_push_to_hub_is_checked_first_and_publishes_last(python, hub, corpus, tmp_path):
    command = ("-m", "hojae.pretrain", "--corpus", corpus, "--out", tmp_path / "out", *BRIEFLY, "--push-to-hub")
    assert "step" not in python(*command, "no-owner", status=2, **hub.environment).stderr
    assert json.loads(python(*command, "team/coin", **hub.environment).stdout)["url"].endswith("team/coin")
    assert (
        hub.repositories["models/team/coin"]["model.safetensors"] == (tmp_path / "out/model.safetensors").read_bytes()
    )


def test_the_saved_folder_suits_whoever_takes_it_up(pretrained):
    folder = pretrained("bert")
    config, tokenizer = (json.loads((folder / name).read_bytes()) for name in ("config.json", "tokenizer_config.json"))
    assert (config["hidden_dropout_prob"], config["attention_probs_dropout_prob"]) == (0.1, 0.1)  # for fine-tuning
    assert tokenizer["tokenizer_class"] == "PreTrainedTokenizerFast"
    assert (folder / "model.safetensors").stat().st_mode == (folder / "config.json").stat().st_mode


@pytest.mark.parametrize("arch", MODEL_TYPES)
@pytest.mark.parametrize("dropout", [0, 0.3])
def test_a_run_has_its_own_dropout(arch, dropout):
    network = MaskedWords(new_model(PretrainSettings(arch=arch, dropout=dropout), 500)).train()
    batch = Batch(pack([[np.arange(5, 37)]], 32, 0), torch.arange(32), None, 32)
    assert torch.equal(network.logits(batch), network.logits(batch)) == (dropout == 0)


@pytest.mark.parametrize("train", [pretrain_encoder, train_tokenizer])
def test_text_that_is_not_a_corpus_yet_says_how_to_make_one(tmp_path, train):
    (tmp_path / "news.csv").write_text(f"title\n{TEXT}", "utf-8")
    write_manifest(tmp_path, "crawl")
    for source in (tmp_path / "news.csv", tmp_path):
        with pytest.raises(InputError, match="hojae corpus build"):
            train(source, tmp_path / "out")
