"""`--from`, on small stock models with the hub's own kinds of tokenizer."""

import json
import re

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoTokenizer

from hojae import InputError, pretrain_encoder
from hojae.corpus.shards import read_split
from hojae.hub.cards import Provenance
from hojae.pretrain.continued import load_base, move_vocabulary
from hojae.pretrain.vocabulary import Vocabulary

TEXT = "비트코인이 급등했다"
FAMILIES = {
    "bert": (models.WordPiece, pre_tokenizers.BertPreTokenizer, trainers.WordPieceTrainer),
    "roberta": (models.BPE, pre_tokenizers.ByteLevel, trainers.BpeTrainer),
    "xlm-roberta": (models.BPE, pre_tokenizers.Metaspace, trainers.BpeTrainer),
    "deberta-v2": (models.BPE, pre_tokenizers.Metaspace, trainers.BpeTrainer),
}
BRIEFLY = {"steps": 2, "batch_size": 4, "vocab_size": 1500, "held_out_tokens": 256}


@pytest.fixture(scope="module")
def stock(corpus, tmp_path_factory):
    def save(family, pad=1, auto_class=AutoModelForMaskedLM, **changes):
        model, words, trainer = FAMILIES[family]
        roles = ["cls", "sep", "unk", "mask"]
        roles.insert(pad, "pad")
        backend = Tokenizer(model(unk_token="<unk>"))
        backend.pre_tokenizer = words()
        learning = trainer(vocab_size=3000, special_tokens=[f"<{role}>" for role in roles], show_progress=False)
        backend.train_from_iterator(read_split(corpus, "train"), learning)
        backend.post_processor = processors.BertProcessing(("<sep>", roles.index("sep")), ("<cls>", roles.index("cls")))
        folder = tmp_path_factory.mktemp(family)
        special = {f"{role}_token": f"<{role}>" for role in roles}
        transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **special).save_pretrained(folder)
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
        places = 40 + (pad + 1) * ("roberta" in family)
        config = AutoConfig.for_model(
            family, vocab_size=3000, pad_token_id=pad, max_position_embeddings=places, **sizes, **changes
        )
        auto_class.from_config(config).save_pretrained(folder)
        return folder

    return save


@pytest.mark.parametrize("family", FAMILIES)
def test_whole_words_are_known_under_any_tokenizer(stock, family):
    tokenizer = AutoTokenizer.from_pretrained(stock(family))
    ids, vocabulary = tokenizer(f"{TEXT} 똑바로", add_special_tokens=False), Vocabulary.of(tokenizer)
    words = ids.word_ids()
    assert len(words) > 3
    assert vocabulary.starts_word[ids["input_ids"]].tolist() == [
        a != b for a, b in zip(words, [None, *words], strict=False)
    ]
    assert not vocabulary.is_ordinary[:5].any()


@pytest.mark.parametrize("tokenizer", [None, "unigram"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_stock_encoder_goes_on_from_its_own_weights(stock, corpus, tmp_path, family, tokenizer):
    base = stock(family, type_vocab_size=1)
    pretrain_encoder(corpus, tmp_path, base=base, tokenizer=tokenizer, **BRIEFLY)
    model, loading = AutoModelForMaskedLM.from_pretrained(tmp_path, output_loading_info=True)
    assert not any(loading.values())
    weights = [
        m.base_model.encoder.layer[0].output.dense.weight for m in (model, AutoModelForMaskedLM.from_pretrained(base))
    ]
    assert 0 < (weights[0] - weights[1]).abs().max() < 0.002
    saved = AutoTokenizer.from_pretrained(tmp_path)
    assert (saved.get_vocab() == AutoTokenizer.from_pretrained(base).get_vocab()) == (tokenizer is None)
    assert model.get_output_embeddings().weight is model.get_input_embeddings().weight
    assert model(**saved(TEXT, TEXT * 30, truncation=True, max_length=40, return_tensors="pt")).logits.shape[:2] == (
        1,
        40,
    )
    assert Provenance.of(tmp_path).undated
    assert model.config.hidden_dropout_prob == 0.1  # the base's own, though this run had none


@pytest.mark.parametrize(("family", "pad"), [("bert", 0), ("roberta", 0), ("xlm-roberta", 1), ("xlm-roberta", 3)])
def test_a_moved_vocabulary_keeps_what_the_old_pieces_and_positions_meant(stock, tokenizer_folder, family, pad):
    base, new = load_base(stock(family, pad), "base", 0), AutoTokenizer.from_pretrained(tokenizer_folder)
    model, old = base.model.eval(), base.tokenizer
    text = " ".join(["비트코인"] * 38)  # with [CLS] and [SEP], exactly as long as the model reads
    before = model.base_model(torch.tensor([old(text)["input_ids"]]))[0]
    table = model.get_input_embeddings().weight.detach().clone()
    assert move_vocabulary(model, old, new) > 0.3
    torch.testing.assert_close(model.base_model(torch.tensor([new(text)["input_ids"]]))[0], before)
    words = {number: new.decode([number]) for number in Vocabulary.of(new).starts_word.nonzero()[0].tolist()}
    spellings = {number: old(word, add_special_tokens=False)["input_ids"] for number, word in words.items()}
    number, pieces = next(
        (number, ids)
        for number, ids in spellings.items()
        if re.fullmatch("[가-힣]+", words[number]) and len(ids) > 2 and old.unk_token_id not in ids
    )
    torch.testing.assert_close(model.get_input_embeddings().weight[number], table[pieces].mean(0))


def test_the_card_says_when_the_head_is_new_or_texts_are_not_kept_apart(stock, corpus, tmp_path):
    pretrain_encoder(corpus, tmp_path, base=stock("deberta-v2", auto_class=AutoModel, conv_kernel_size=3), **BRIEFLY)
    summary = json.loads((tmp_path / "hojae.json").read_bytes())["summary"]
    assert "the head is new" in summary
    assert "see each other" in summary


def test_our_own_encoder_goes_on_from_the_loss_it_had(pretrained, corpus, tmp_path):
    before = json.loads((pretrained("deberta") / "hojae.json").read_bytes())["figures"]["held_out_loss"]
    figures = pretrain_encoder(corpus, tmp_path, base=pretrained("deberta"), steps=1, batch_size=8)
    assert figures["untrained_loss"] == pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize(("options", "message"), [({"size": "base"}, "keeps its arch"), ({"length": 64}, "at most 40")])
def test_what_the_base_cannot_do_is_refused(stock, corpus, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        pretrain_encoder(corpus, tmp_path, base=stock("bert"), **options)
