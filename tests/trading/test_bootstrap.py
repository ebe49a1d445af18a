import numpy as np
import pytest
from scipy.signal import lfilter

from hojae.trading.bootstrap import block_length, resampled_means


def test_it_equals_plain_circular_blocks():
    values = np.random.default_rng(1).random((500, 2))
    starts = np.random.default_rng(0).integers(500, size=(2_000, 500 // block_length(500)))
    rows = (starts[:, :, None] + np.arange(block_length(500))).reshape(2_000, -1) % 500
    np.testing.assert_allclose(resampled_means(values), values[rows].mean(1))


@pytest.mark.parametrize("rows", [20_000, 300_001])
def test_the_spread_of_a_persistent_series_mean_is_found_at_any_length(rows):
    values = 3 + lfilter([1], [1, -0.5], np.random.default_rng(0).standard_normal(rows))
    means, truth = resampled_means(values), 2 / np.sqrt(rows)
    assert means.std() == pytest.approx(truth, rel=0.15)
    assert means.mean() == pytest.approx(values.mean(), abs=truth / 4)
