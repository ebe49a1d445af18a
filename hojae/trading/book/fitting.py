"""Training any of the networks, in the shared loop. Only a batch's own windows are ever copied."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hojae.trading.book.labels import classes_of, fit_margins, outcomes
from hojae.trading.book.model import WINDOWS_AT_ONCE, Model, Prepared
from hojae.trading.book.ticks import Splits, batches_of, spaced
from hojae.trading.networks.fitting import Rows, fit_best, shuffled
from hojae.trading.networks.shape import NETWORKS
from hojae.training.loop import Loop
from hojae.training.settings import TrainingSettings

_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 2, 300, 50_000
_VALIDATED = 2_048, 20_000  # ticks at each of the twelve checks: a twelfth of all that are trained on, within these
_RATE_TIMES_WIDTH = 0.064  # 1.25e-4 at the transformers' published width, near the paper's
_TOGETHER = 4  # windows of one stretch, for a network that shares its work among them


def fit(model: Model, data: Prepared, splits: Splits, quiet: bool = False) -> None:
    """Keep the weights that do best on the validation ticks; perhaps the first, which add nothing to the rule."""
    settings, size = model.settings, batch_size(model)
    steps = settings.steps or int(np.clip(_EPOCHS * len(splits.train) // size, _FEWEST_STEPS, _MOST_STEPS))
    checked = spaced(splits.validation, int(np.clip(steps * size // 12, *_VALIDATED)))
    held_out = [_rows(model, data, batch[:, None]) for batch in batches_of(checked, WINDOWS_AT_ONCE)]
    shuffle = batches(model, data, splits.train, steps)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        fit_best(loop_for(model, quiet), Scored(model), shuffle, held_out, steps, learning_rate(model))
    model.network.eval()
    if settings.defers_to_rule and (probabilities := model.forecast(data, checked).probabilities) is not None:
        true = torch.cat([batch.targets for batch in held_out]).numpy()
        model.margins = fit_margins(probabilities, data.said[checked], true)


def batch_size(model: Model) -> int:
    return model.settings.batch_size or NETWORKS[model.name].batch_size


def learning_rate(model: Model) -> float:
    return model.settings.learning_rate or _RATE_TIMES_WIDTH / model.network.shape.width


def loop_for(model: Model, quiet: bool) -> Loop:
    settings = model.settings
    loop = Loop(TrainingSettings(precision=settings.precision, seed=settings.seed), quiet)
    # A raw price needs all its digits. On a GPU, networks so small wait for their calls, not their arithmetic.
    suits_bf16 = model.network.gains_from_bf16 and settings.inputs != "raw" and loop.device.type == "cpu"
    if settings.precision == "auto" and not suits_bf16:
        loop.precision = "fp32"
    return loop


def batches(model: Model, data: Prepared, train: np.ndarray, steps: int) -> Callable[[int], Rows]:
    size, offsets = batch_size(model), np.zeros(1, np.int32)
    if (stride := model.network.stride) and size % _TOGETHER == 0 and size >= 8 * _TOGETHER:
        span = stride * (_TOGETHER - 1)
        firsts = train[:-span][train[span:] - train[:-span] == span]
        if len(firsts) > 0.9 * len(train):  # or gaps would leave too much unused
            train, offsets = firsts, np.arange(0, span + 1, stride, dtype=np.int32)
    order = shuffled(train, size // len(offsets), steps, model.settings.seed)
    return lambda step: _rows(model, data, order[step][:, None] + offsets)


def _rows(model: Model, data: Prepared, stretches: np.ndarray) -> Rows:
    """Each row of `stretches` holds the places whose windows are to be read as one piece."""
    settings, gauges, window, places = model.settings, model.gauges, model.network.shape.window, stretches.ravel()
    values, changes = outcomes(data.ticks, places)
    targets = changes / gauges.units
    if settings.task == "price":
        targets = (data.ticks.mids[places[:, None] + settings.horizons] - gauges.price[0]) / gauges.price[1]
    windows = data.ticks.windows(window + stretches[0, -1] - stretches[0, 0])[stretches[:, 0] - window + 1]
    inputs = windows, gauges.starts(data.said[places], settings.known_half), targets
    classes = torch.from_numpy(classes_of(values, gauges.thresholds)).long()
    return Rows(tuple(torch.from_numpy(part).float() for part in inputs), classes)


class Scored(nn.Module):
    """A network whose forward is its summed loss: cross-entropy, squared error, or both."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self._settings = model.network, model.settings

    def forward(self, rows: Rows) -> Tensor:
        windows, starts, targets = rows.inputs
        outputs = self.network(windows).float()
        loss = outputs.new_zeros(())
        if self._settings.classifies:
            logits = (outputs[..., :3] + starts).flatten(0, 1)
            loss = loss + functional.cross_entropy(logits, rows.targets.flatten(), reduction="sum")
        if self._settings.regresses:
            loss = loss + functional.mse_loss(outputs[..., -1], targets, reduction="sum")
        return loss
