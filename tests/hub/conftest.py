"""Small stock folders, and the hub's client pointed at loopback."""

import shutil

import pytest
import transformers
from huggingface_hub import close_session, constants, get_session, hf_api

from hojae.hub.cards import Provenance, describe

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "비트코인", "급등", "/"]


@pytest.fixture(autouse=True)
def _on_loopback(hub, monkeypatch):
    for name, value in hub.environment.items():
        monkeypatch.setenv(name, value)
    # The client read its environment on import, into all of these.
    monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", hub.environment["HF_HUB_CACHE"])
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", f"{hub.environment['HF_HOME']}/token")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)

    def keep_home(request):
        if request.url.host != "127.0.0.1":
            pytest.fail(f"a request was about to go to {request.url}")

    get_session().event_hooks["request"].append(keep_home)
    yield
    close_session()


@pytest.fixture
def stock(tmp_path):
    """A function that saves a random model as transformers does, and returns its folder."""

    def save(name="stock", head="BertForSequenceClassification", labels=("neutral", "bullish", "bearish"), **options):
        sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
        config = transformers.BertConfig(vocab_size=len(PIECES), id2label=dict(enumerate(labels)), **sizes)
        shutil.rmtree(tmp_path / name, ignore_errors=True)
        getattr(transformers, head)(config).save_pretrained(tmp_path / name, **options)
        transformers.BertTokenizer({piece: id for id, piece in enumerate(PIECES)}).save_pretrained(tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def model(stock, tmp_path):
    """A classifier with hojae's card and manifest."""
    folder = stock("model")
    facts = {"data": {"news.csv": {"bullish": 7}}, "base_model": "team/base"}
    settings = {"tokenizer": tmp_path / "my pieces"}
    describe(folder, "classifier", "A test.", Provenance("2024-05-06"), settings, {"accuracy": 0.75}, **facts)
    return folder
