import numpy as np
import pytest
import torch

from hojae.trading.book import runners
from hojae.trading.networks.shape import NETWORKS, Shape, build


@pytest.mark.parametrize(("name", "features"), [*((name, 11) for name in NETWORKS), ("deeplob", 8)])
def test_a_compiled_network_equals_torch_as_its_window_slides_and_jumps(name, features):
    torch.manual_seed(0)
    network = build(name, Shape(window=24, features=features, width=16, book=8, horizons=2, outputs=4)).eval()
    torch.nn.init.normal_(network.head.weight, std=0.3)
    rows = np.random.default_rng(0).standard_normal((40, features), np.float32)
    window = np.zeros((1, 24, features), np.float32)
    compiled, eager = runners.compiled(network, window), runners.eager(network, window)
    for first in (0, 1, 2, 2, 9, 10):
        window[0] = rows[first : first + 24]
        np.testing.assert_allclose(compiled(), eager(), atol=1e-4, rtol=1e-4)
