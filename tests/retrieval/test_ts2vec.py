"""The `ts2vec` package is the plain twin."""

import numpy as np
import pytest
import torch
import ts2vec
from ts2vec.models.losses import hierarchical_contrastive_loss

from hojae import InputError
from hojae.retrieval.settings import TS2VecSettings
from hojae.retrieval.ts2vec.encoder import TS2Vec
from hojae.retrieval.ts2vec.fit import Contrast, crop, fit_ts2vec
from hojae.retrieval.ts2vec.loss import hierarchical_loss

NAMES = {
    "input_fc": "inputs",
    "feature_extractor.net": "blocks",
    "conv1.conv": "first",
    "conv2.conv": "second",
    "projector": "skip",
}


def ours(name):
    for theirs, own in NAMES.items():
        name = name.replace(theirs, own)
    return name


@pytest.fixture
def twins():
    torch.manual_seed(0)
    reference = ts2vec.TS2Vec(3, output_dims=48, device="cpu")
    weights = {ours(name): value.numpy() for name, value in reference._net.state_dict().items()}
    return reference, TS2Vec.from_weights(weights)


def noise(count, length):
    series = np.random.default_rng(length).normal(size=(count, length, 3)).astype(np.float32)
    series[0, length // 2, 1] = np.nan
    return series


@pytest.mark.parametrize("length", [1, 2, 6, 33, 1100])
def test_embeddings_equal_the_reference(twins, length):
    (reference, encoder), series = twins, noise(3, length)
    expected = reference.encode(series.copy(), encoding_window="full_series")
    np.testing.assert_allclose(encoder.embed(series), expected, atol=2e-5)
    np.testing.assert_allclose(encoder.double().embed(series), expected, atol=2e-5)


@pytest.mark.parametrize("lookback", [5, 40])
def test_a_step_equals_the_causal_reference_and_sees_nothing_later(twins, lookback):
    (reference, encoder), series = twins, noise(1, 60)
    expected = reference.encode(series.copy(), causal=True, sliding_length=1, sliding_padding=lookback)[0]
    steps = encoder.embed_steps(series[0], lookback)
    np.testing.assert_allclose(steps, expected, atol=2e-5)
    series[0, 45:] = 9
    changed = (encoder.embed_steps(series[0], lookback) != steps).any(1)
    assert changed.tolist() == [False] * 45 + [True] * 15


@pytest.mark.parametrize("shape", [(4, 7), (1, 9), (3, 1), (2, 130)])
def test_the_loss_and_its_gradient_equal_the_reference(shape):
    views = torch.randn(2, *shape, 8, generator=torch.Generator().manual_seed(0), requires_grad=True)
    loss, expected = hierarchical_loss(views), hierarchical_contrastive_loss(*views)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(value, views) for value in (loss, expected)))


@pytest.mark.parametrize(("length", "seed"), [(6, 0), (6, 1), (6, 2), (50, 0), (50, 1), (300, 3)])
def test_one_pass_over_both_crops_equals_the_reference_on_each(twins, length, seed):
    (reference, encoder), count = twins, 4
    views = crop(noise(count, length), np.random.default_rng(seed))
    loss = Contrast(encoder).eval()(views) / count
    loss.backward()

    shared, network = views.overlap.shape[2], reference._net.eval()
    first, second = (
        network(views.series[rows, :steps].clone(), views.shown[rows, :steps, 0].clone())
        for rows in (slice(count), slice(count, None))
        for steps in [int(views.inside[rows][0].sum())]
    )
    both = views.series.flatten(0, 1)[views.overlap]
    torch.testing.assert_close(*both, equal_nan=True)  # the overlap is the same steps in each crop
    expected = hierarchical_contrastive_loss(first[:, -shared:], second[:, :shared])
    expected.backward()
    torch.testing.assert_close(loss, expected)
    for name, weight in network.named_parameters():
        torch.testing.assert_close(encoder.get_parameter(ours(name)).grad, weight.grad, atol=2e-5, rtol=1e-3)


def test_fitting_lowers_the_loss_repeats_by_seed_and_leaves_torch_s_seed_alone():
    random = np.random.default_rng(0)
    series = np.sin(np.arange(20) * random.uniform(0.2, 1.5, (32, 1)) + random.uniform(0, 6, (32, 1)))[..., None]
    state = torch.random.get_rng_state()
    start, fitted, again = (fit_ts2vec(series, TS2VecSettings(width=32, depth=3, steps=steps)) for steps in (1, 60, 60))
    assert torch.equal(state, torch.random.get_rng_state())
    assert np.array_equal(fitted.embed(series), again.embed(series))
    views = [crop(series.astype(np.float32), random) for _ in range(8)]
    before, after = (sum(Contrast(encoder).eval()(view).item() for view in views) for encoder in (start, fitted))
    assert after < 0.9 * before


def test_a_series_longer_than_the_limit_is_fitted_in_stretches():
    series = noise(1, 101)
    encoder = fit_ts2vec(series, TS2VecSettings(width=8, depth=2, steps=3, longest=20))
    assert np.isfinite(encoder.embed(series)).all()


@pytest.mark.parametrize("series", [np.zeros((4, 6)), np.zeros((4, 1, 2)), np.full((4, 6, 1), np.nan)])
def test_what_is_no_stack_of_series_is_refused(series):
    with pytest.raises(InputError, match="TS2Vec needs"):
        fit_ts2vec(series, TS2VecSettings())
