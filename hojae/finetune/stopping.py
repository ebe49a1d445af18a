"""Early stopping: the weights that do best on held-out text, kept on disk so that a resumed run has them too."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file

from hojae.encoder.heads import Classes
from hojae.finetune.batches import Texts
from hojae.finetune.calibration import apply_temperature, best_temperature
from hojae.training.loop import Loop, Report
from hojae.training.state import save_tensors, trained_weights
from hojae.training.tracking import History

_PATIENCE = 2  # looks in a row that are clearly worse than the best
_BEST = "best.safetensors"


class Validation:
    def __init__(self, loop: Loop, network: Classes, texts: Texts, work: Path) -> None:
        self._loop, self._network, self._file = loop, network, work / _BEST
        self._batches = texts.once()
        self._labels = np.array([label for batch in self._batches for label in batch.targets.tolist()])
        self._history = History(work, loop.accelerator)

    def should_stop(self, report: Report) -> bool:
        """Record how the network stands, and keep it if it is as good as any so far."""
        line = {"loss": report.loss, "learning_rate": report.learning_rate, "seconds": report.seconds}
        if not self._batches:
            self._history.add(report.step, line)
            return False
        logits = self._loop.outputs(self._network, self._network.logits, self._batches).double().numpy()
        temperature, loss = best_temperature(logits, self._labels)
        accuracy = float((logits.argmax(1) == self._labels).mean())
        line |= {"validation_loss": loss, "validation_accuracy": accuracy, "temperature": temperature}
        self._history.add(report.step, line)
        if self._best["step"] == report.step and self._loop.is_main:
            save_tensors(self._file, trained_weights(self._network))
        return sum(line["step"] > self._best["step"] for line in self._history.lines) >= _PATIENCE

    def restore_best(self) -> dict[str, Any]:
        """Go back to the best weights, calibrate them, and return their figures."""
        if not self._batches:
            return {}
        if self._loop.is_main:
            self._network.load_state_dict(load_file(self._file), strict=False)
            apply_temperature(self._network.model, self._best["temperature"])
        names = ("validation_loss", "validation_accuracy", "temperature")
        return {"best_step": self._best["step"], **{name: self._best[name] for name in names}}

    @property
    def _best(self) -> dict[str, Any]:
        """The latest within a standard error of the best accuracy, since weights settle as the rate falls.

        The loss would stop too soon: it rises as a model grows sure, while the labels are still getting better.
        """
        top, texts = max(line["validation_accuracy"] for line in self._history.lines), len(self._labels)
        enough = top - (top * (1 - top) / texts) ** 0.5
        return [line for line in self._history.lines if line["validation_accuracy"] >= enough][-1]
