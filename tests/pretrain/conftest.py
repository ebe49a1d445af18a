import pytest
from tokenizers import Tokenizer

from hojae import train_tokenizer
from hojae.pretrain.tokenizer.settings import KINDS


@pytest.fixture(scope="session", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def tokenizer_folder(corpus, kind, tmp_path_factory):
    folder = tmp_path_factory.mktemp(kind)
    train_tokenizer(corpus, folder, kind=kind, vocab_size=8000)
    return folder


@pytest.fixture(scope="session")
def tokenizer(tokenizer_folder):
    return Tokenizer.from_file(str(tokenizer_folder / "tokenizer.json"))
