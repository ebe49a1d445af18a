import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from hojae.corpus.shards import read_split
from hojae.pretrain.batches import Batches
from hojae.pretrain.rows import Rows
from hojae.pretrain.tokenizer.encoding import encode
from hojae.pretrain.tokenizer.settings import CLS, MASK, PAD, SEP
from hojae.pretrain.vocabulary import Vocabulary


@pytest.fixture(scope="module")
def vocabulary(tokenizer_folder):
    return Vocabulary.of(AutoTokenizer.from_pretrained(tokenizer_folder))


@pytest.fixture
def rows_of(tokenizer, vocabulary, tmp_path):
    def write(batches, length=128):
        Rows.write(tmp_path / "rows", encode(batches, tokenizer), vocabulary, length)
        return Rows(tmp_path / "rows", length)

    return write


def unmasked(batch):
    ids, real = batch.inputs.ids.flatten().clone(), batch.targets >= 0
    ids[batch.picks[real]] = batch.targets[real]
    return ids.view_as(batch.inputs.ids)


def test_rows_hold_the_plain_ids_cut_to_length_and_no_mask(rows_of, tokenizer):
    texts = ["", *("비트코인 " * words for words in (1, 1, 5, 6, 7, 12, 13)), " "]
    documents = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    expected = [[CLS, *ids[start : start + 6], SEP] for ids in documents for start in range(0, len(ids), 6)]
    ids = rows_of([texts, [""]], length=8).ids
    passages = np.split(ids[ids != PAD], np.flatnonzero(ids[ids != PAD] == CLS)[1:])
    assert sorted(passage.tolist() for passage in passages) == sorted(expected)
    assert set(ids[:, 0]) == {CLS}
    assert MASK not in rows_of([["비트코인이 [MASK] 급등했다"]]).ids


def test_a_pass_holds_every_token_and_masks_whole_words(rows_of, vocabulary, corpus):
    rows, originals, picked, masks = rows_of(read_split(corpus, "train")), [], 0, 0
    for batch in Batches(rows, vocabulary, 16, 0.15, 0).once(len(rows)):
        ids = unmasked(batch).flatten()
        chosen, ordinary = np.isin(np.arange(len(ids)), batch.picks), vocabulary.is_ordinary[ids]
        continues = (ordinary & ~vocabulary.starts_word[ids])[1:] & ordinary[:-1]
        assert not chosen[~ordinary].any()
        assert (chosen[1:] == chosen[:-1])[continues].all()
        assert batch.tokens == (ids != PAD).sum()
        assert torch.equal(((batch.inputs.positions == 0) & (batch.inputs.texts >= 0)).flatten(), ids == CLS)
        originals.append(ids)
        picked, masks = picked + chosen.sum(), masks + (batch.inputs.ids == MASK).sum().item()
    assert np.array_equal(np.bincount(torch.cat(originals), minlength=len(vocabulary)), rows.counts)
    assert picked / rows.counts[vocabulary.is_ordinary].sum() == pytest.approx(0.15, abs=0.005)
    assert masks / picked == pytest.approx(0.8, abs=0.03)


def test_a_word_is_masked_with_its_particle(rows_of, vocabulary, tokenizer):
    batch = Batches(rows_of([["비트코인이 급등했다"] * 400]), vocabulary, 16, 0.15, 0)(0)
    assert set(tokenizer.decode(batch.targets[batch.targets >= 0].tolist()).split()) == {"비트코인이", "급등했다"}


@pytest.mark.parametrize("count", [1, 5, 64, 65])
def test_each_epoch_has_every_row_once_in_a_new_order(rows_of, count):
    rows = rows_of([[f"{number} {number} {number}" for number in range(count)]], length=5)
    first, second = (rows.shuffled(epoch * count, count, seed=0).tolist() for epoch in (0, 1))
    assert sorted(first) == sorted(second) == sorted(rows.ids.tolist())
    assert first != second or count == 1
    assert rows.shuffled(count - 1, 2, seed=0).tolist() == [first[-1], second[0]]


def test_a_batch_follows_from_the_seed_and_its_number_and_masks_are_fresh(rows_of, vocabulary, corpus):
    rows = rows_of(read_split(corpus, "train"))
    one, again, other = (Batches(rows, vocabulary, len(rows), 0.15, seed) for seed in (1, 1, 2))
    assert torch.equal([one(number) for number in range(3)][2].inputs.ids, again(2).inputs.ids)
    assert not torch.equal(one(2).inputs.ids, other(2).inputs.ids)
    assert sorted(unmasked(one(0)).tolist()) == sorted(unmasked(one(1)).tolist())
    assert len({*map(tuple, one(0).inputs.ids.tolist())} & {*map(tuple, one(1).inputs.ids.tolist())}) < 3


def test_text_without_spaces_is_still_masked(rows_of, vocabulary):
    assert (Batches(rows_of([["비트코인이급등했다" * 99]]), vocabulary, 1, 0.15, 0)(0).targets >= 0).any()
