"""The packed forward pass against its plain twin: the stock model, one text at a time."""

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification

from hojae.encoder import forward
from hojae.encoder.attention import flex_of
from hojae.encoder.heads import Classes, MaskedWords
from hojae.encoder.layers import dropout
from hojae.encoder.packing import IGNORED, Batch, fill_rows, is_in_cells, pack
from hojae.pretrain.models import new_model
from hojae.pretrain.settings import MODEL_TYPES, PretrainSettings
from hojae.training.loop import Loop, adamw

VOCABULARY = 500
RANDOM = np.random.default_rng(0)
TEXTS = [RANDOM.integers(5, VOCABULARY, length) for length in (128, 90, 30, 7, 3)]
ROWS = [TEXTS[:1], TEXTS[1:4], TEXTS[4:]]


@pytest.fixture(params=MODEL_TYPES)
def model(request):
    torch.manual_seed(0)
    return lively(new_model(PretrainSettings(arch=request.param), VOCABULARY))


def lively(model):
    """Fresh weights are so small that attention is nearly even, which would hide a wrong score."""
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return model.eval()


def every_token(rows):
    inputs = pack(rows, 128, pad_id=0)
    picks = (inputs.texts.flatten() >= 0).nonzero()[:, 0]
    targets = torch.where(picks % 5 == 0, picks % VOCABULARY, IGNORED)
    return Batch(inputs, picks, targets, len(picks))


def test_logits_loss_and_gradients_equal_the_stock_models(model):
    batch = every_token(ROWS)
    stock = torch.cat([model(torch.tensor(text)[None]).logits[0] for text in TEXTS])
    torch.testing.assert_close(MaskedWords(model).logits(batch), stock, atol=1e-4, rtol=1e-4)

    losses = MaskedWords(model)(batch), cross_entropy(stock, batch.targets, reduction="sum")
    torch.testing.assert_close(*losses)
    gradients = [torch.autograd.grad(loss / 50, list(model.parameters())) for loss in losses]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_bf16_stays_close_to_fp32(model):
    batch, weights = every_token(ROWS), model.get_input_embeddings().weight
    exact = MaskedWords(model)(batch)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = MaskedWords(model)(batch)
    assert rounded.item() == pytest.approx(exact.item(), rel=0.01)
    gradients = [torch.autograd.grad(loss, weights)[0].flatten() for loss in (exact, rounded)]
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99


def test_texts_in_one_row_cannot_see_each_other(model):
    before, after = (
        MaskedWords(model).logits(every_token([[first, TEXTS[2]]])) for first in (TEXTS[1], TEXTS[1][::-1])
    )
    assert torch.equal(before[90:], after[90:])
    assert not torch.allclose(before[:90], after[:90])


def test_class_logits_equal_the_stock_models(model):
    model.config.num_labels = 3
    classifier = lively(AutoModelForSequenceClassification.from_config(model.config))
    segments = [(np.arange(len(text)) > 2).astype(int) for text in TEXTS]
    batch = Batch(pack(ROWS, 128, 0, segments), torch.tensor([0, 128, 218, 248, 256]), torch.zeros(5), 0)
    stock = [
        classifier(torch.tensor(text)[None], token_type_ids=torch.tensor(segment)[None]).logits
        for text, segment in zip(TEXTS, segments, strict=True)
    ]
    torch.testing.assert_close(Classes(classifier).logits(batch), torch.cat(stock), atol=1e-4, rtol=1e-4)


def test_dropout_drops_its_share_everywhere_and_keeps_the_mean():
    module, ones = torch.nn.Dropout(0.1), torch.ones(100_001, 4)
    dropped = dropout(module, ones)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.1] * 4, abs=0.005)
    assert dropped.max().item() == pytest.approx(1 / 0.9)
    assert not torch.equal(dropped, dropout(module, ones))
    assert torch.equal(dropout(module.eval(), ones), ones)


def test_rows_hold_every_text_once_with_little_padding():
    lengths = RANDOM.integers(3, 129, 4000)
    rows = fill_rows(lengths.tolist(), 128)
    assert sorted(np.concatenate(rows)) == list(range(4000))
    assert max(lengths[row].sum() for row in rows) <= 128
    assert lengths.sum() / (128 * len(rows)) > 0.98


@pytest.mark.parametrize("width", [45, 48, 320])
def test_relative_positions_are_the_stock_ones_at_any_width(width):
    model, text = lively(new_model(PretrainSettings(arch="deberta"), VOCABULARY)), RANDOM.integers(5, VOCABULARY, width)
    batch = Batch(pack([[text]], width, 0), torch.arange(width), None, width)
    torch.testing.assert_close(
        MaskedWords(model).logits(batch), model(torch.tensor(text)[None]).logits[0], atol=1e-4, rtol=1e-4
    )


@pytest.mark.filterwarnings("ignore:flex_attention called without")
def test_the_gpus_flex_attention_gives_the_same_logits(monkeypatch):
    network = MaskedWords(lively(new_model(PretrainSettings(), VOCABULARY)))
    with torch.no_grad():
        plain = network.logits(every_token(ROWS))
        monkeypatch.setattr(forward, "attention_of", lambda encoder, texts, dtype: flex_of(texts))
        torch.testing.assert_close(network.logits(every_token(ROWS)), plain, atol=1e-4, rtol=1e-4)


def test_the_gpus_fused_attention_and_loss_give_the_same_loss(model, monkeypatch):
    plain = MaskedWords(model)(every_token(ROWS))
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    torch.testing.assert_close(MaskedWords(model)(every_token(ROWS)), plain, rtol=1e-5, atol=0)


@pytest.mark.slow
def test_the_compiler_takes_a_step_whole_and_once(model):
    loop, network, graphs = Loop(PretrainSettings(precision="fp32")), MaskedWords(model).train(), []
    torch.compiler.reset()
    compiled = torch.compile(network, fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph)
    batch = every_token(ROWS)
    torch.testing.assert_close(compiled(loop.send(batch)), network(batch))
    loop.step(network, compiled, adamw(network), [batch._replace(tokens=1)], 1e-4)
    assert len(graphs) == 1


def test_a_step_reads_nothing_back_from_the_device(model):
    loop, network = Loop(PretrainSettings(precision="fp32")), MaskedWords(model).to("meta")
    loop.device = torch.device("meta")  # whose tensors have no values, so that any attempt raises
    totals = loop.step(network, network, torch.optim.SGD(network.parameters()), [every_token(ROWS)] * 2, 1e-4)
    assert totals.is_meta


def test_accumulated_batches_weigh_every_target_alike(model):
    def gradients(*batches):
        loop, network, taken = Loop(PretrainSettings(precision="fp32")), MaskedWords(model), []
        optimizer = torch.optim.SGD(network.parameters())
        optimizer.register_step_pre_hook(lambda *_: taken.extend(weight.grad for weight in network.parameters()))
        loop.step(network, network, optimizer, batches, rate=0)
        return taken

    article, flash, both = every_token([[TEXTS[0]]]), every_token([[TEXTS[3]]]), every_token([[TEXTS[0]], [TEXTS[3]]])
    both = both._replace(targets=torch.cat([article.targets, flash.targets]))
    nothing = flash._replace(targets=torch.full_like(flash.targets, IGNORED))
    torch.testing.assert_close(gradients(article, nothing, flash), gradients(both), atol=1e-6, rtol=1e-3)


def test_rows_in_cells_give_the_stock_logits_and_gradients(model):
    texts = [RANDOM.integers(5, VOCABULARY, length) for length in (20, 12, 32, 5, 9, 100)]
    batch = every_token([texts[:5], texts[5:]])
    assert is_in_cells(batch.inputs.texts).tolist() == [True, False]
    both = MaskedWords(model).logits(batch), torch.cat([model(torch.tensor(text)[None]).logits[0] for text in texts])
    torch.testing.assert_close(*both, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(logits.square().mean(), list(model.parameters())) for logits in both]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)
