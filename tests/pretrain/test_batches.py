from itertools import islice

import numpy as np
import pytest
import torch

from hojae.corpus.shards import read_split
from hojae.pretrain.batches import Batcher
from hojae.pretrain.tokenizer.rules import word_starts
from hojae.pretrain.tokenizer.settings import CLS, MASK, PAD, SEP
from hojae.pretrain.tokens import Passages


@pytest.fixture(scope="module")
def batcher(tokenizer):
    return Batcher(128, 16, 0.15, word_starts(tokenizer))


@pytest.fixture(scope="module")
def passages(corpus, tokenizer, tmp_path_factory):
    path = tmp_path_factory.mktemp("tokens") / "train"
    Passages.write(path, read_split(corpus, "train"), tokenizer, 128)
    return Passages(path)


def test_a_long_document_loses_nothing_and_holds_no_mask(tokenizer, tmp_path):
    text = "비트코인이 [MASK] 급등했다 " * 100 + "끝"
    Passages.write(tmp_path / "one", [[text]], tokenizer, 128)
    passages = Passages(tmp_path / "one")
    ids = np.concatenate([passages[index][1:-1] for index in range(len(passages))])
    assert passages.lengths.max() == 128
    assert MASK not in ids
    assert tokenizer.decode(ids.tolist()) == text


def test_a_pass_holds_every_token_and_masks_whole_words(batcher, passages):
    originals, picked, masks = [], 0, 0
    for batch in batcher.once(passages):
        ids, real = batch.inputs.ids.flatten().clone(), batch.targets >= 0
        masks += (ids == MASK).sum().item()
        ids[batch.picks[real]] = batch.targets[real]
        chosen = np.isin(np.arange(len(ids)), batch.picks[real])
        ordinary = ~np.isin(ids, [PAD, CLS, SEP])
        continues = (ordinary & ~batcher.word_starts[ids])[1:] & ordinary[:-1]
        assert not chosen[~ordinary].any()
        assert (chosen[1:] == chosen[:-1])[continues].all()
        assert batch.tokens == (ids != PAD).sum()
        originals.append(ids[ids != PAD])
        picked += chosen.sum()
    counts = passages.counts(len(batcher.word_starts))
    assert np.array_equal(np.bincount(torch.cat(originals), minlength=len(counts)), counts)
    assert picked / counts[MASK:].sum() == pytest.approx(0.15, abs=0.005)
    assert masks / picked == pytest.approx(0.8, abs=0.03)


def test_a_word_is_masked_with_its_particle(tokenizer, tmp_path):
    Passages.write(tmp_path / "one", [["비트코인이 급등했다"] * 400], tokenizer, 128)
    batch = next(Batcher(128, 16, 0.15, word_starts(tokenizer)).once(Passages(tmp_path / "one")))
    assert set(tokenizer.decode(batch.targets[batch.targets >= 0].tolist()).split()) == {"비트코인이", "급등했다"}


def test_passages_are_the_plain_ids_cut_to_length(tokenizer, tmp_path):
    texts = ["", *("비트코인 " * words for words in (1, 5, 6, 7, 12, 13)), " "]
    Passages.write(tmp_path / "one", [texts, [""]], tokenizer, 8)
    documents = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    expected = [[CLS, *ids[start : start + 6], SEP] for ids in documents for start in range(0, len(ids), 6)]
    passages = Passages(tmp_path / "one")
    assert [passages[index].tolist() for index in range(len(passages))] == expected


def test_the_seed_decides_the_batches(batcher, passages):
    def ids(seed):
        return torch.stack([batch.inputs.ids for batch in islice(batcher.endless(passages, seed), 60)])

    assert torch.equal(ids(1), ids(1))
    assert not torch.equal(ids(1), ids(2))


def test_text_without_spaces_is_still_masked(tokenizer, batcher, tmp_path):
    Passages.write(tmp_path / "one", [["비트코인이급등했다" * 99]], tokenizer, 128)
    assert all((batch.targets >= 0).any() for batch in batcher.once(Passages(tmp_path / "one")))
