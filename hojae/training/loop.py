"""AdamW with warm-up and decay, on however many processes `accelerate launch` started."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Protocol

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list, send_to_device

from hojae.data.errors import InputError
from hojae.data.storage import new_folder
from hojae.data.terminal import progress
from hojae.training.machine import best_precision, reusing_memory, use_threads
from hojae.training.settings import TrainingSettings

_WARMUP_SHARE = 0.1


class Batch(Protocol):
    @property
    def targets(self) -> torch.Tensor:
        """What is to be predicted; negative entries are padding."""

    @property
    def tokens(self) -> int:
        """How many real tokens the batch holds."""


@dataclass(frozen=True)
class Report:
    step: int
    loss: float  # the mean over all targets since the last report
    learning_rate: float
    tokens: int  # so far, on all processes
    seconds: float  # so far, without what the caller does between reports


class Loop:
    def __init__(self, settings: TrainingSettings) -> None:
        # Precision is ours to apply: Accelerate fixes it once per process, and its launcher says "no" unasked.
        self.accelerator = Accelerator(mixed_precision="no")
        self.is_main: bool = self.accelerator.is_main_process
        self.processes: int = self.accelerator.num_processes
        device = self.accelerator.device
        self.precision = best_precision(device) if settings.precision == "auto" else settings.precision
        use_threads(settings.threads, device)

    @contextmanager
    def output(self, folder: Path, kind: str) -> Iterator[Path]:
        """`new_folder`, made by the main process and seen by all."""
        with ExitStack() as stack:
            scratch = stack.enter_context(new_folder(folder, kind)) if self.is_main else None
            yield broadcast_object_list([scratch])[0]

    def train(
        self,
        network: torch.nn.Module,
        batches: Iterator[Batch],
        steps: int,
        learning_rate: float,
        report_every: int,
    ) -> Iterator[Report]:
        """Train `network`, whose forward returns a batch's summed loss. The processes share out `batches`."""
        accelerator = self.accelerator
        network = accelerator.prepare_model(network)
        parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        optimizer = _adamw(parameters)
        own_batches = islice(batches, accelerator.process_index, None, self.processes)
        loss_and_targets = torch.zeros(2, device=accelerator.device)
        tokens, seconds, resumed = 0, 0.0, time.perf_counter()

        with reusing_memory(accelerator.device), progress("Training", steps, show=self.is_main) as advance:
            for step in range(1, steps + 1):
                batch = send_to_device(next(own_batches), accelerator.device)
                rate = learning_rate * rate_factor(step, steps)
                for group in optimizer.param_groups:
                    group["lr"] = rate
                network.train()
                with self._autocast():
                    loss = network(batch)
                targets = (batch.targets >= 0).sum()
                # Gradients are averaged over processes, so this weighs every target alike wherever it fell.
                accelerator.backward(loss / accelerator.reduce(targets.float(), "mean").clamp(min=1e-3))
                torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
                optimizer.step()
                optimizer.zero_grad()
                loss_and_targets += torch.stack([loss.detach().float(), targets])
                tokens += batch.tokens
                advance(1)

                if step % report_every == 0 or step == steps:
                    mean = self._mean(loss_and_targets)
                    if not math.isfinite(mean):
                        raise InputError(
                            f"the loss is {mean} by step {step}, so nothing was saved; lower learning_rate"
                        )
                    seconds += time.perf_counter() - resumed
                    everywhere = accelerator.reduce(torch.tensor(tokens, device=accelerator.device), "sum")
                    yield Report(step, mean, rate, int(everywhere), seconds)
                    loss_and_targets.zero_()
                    resumed = time.perf_counter()

    @torch.no_grad()
    def mean_loss(self, network: torch.nn.Module, batches: Sequence[Batch]) -> float:
        device = self.accelerator.device
        network.to(device).eval()
        loss_and_targets = torch.zeros(2, device=device)
        for batch in batches[self.accelerator.process_index :: self.processes]:
            batch = send_to_device(batch, device)
            with self._autocast():
                loss_and_targets += torch.stack([network(batch).float(), (batch.targets >= 0).sum()])
        return self._mean(loss_and_targets)

    def _mean(self, loss_and_targets: torch.Tensor) -> float:
        loss, targets = self.accelerator.reduce(loss_and_targets, "sum").tolist()
        return loss / max(targets, 1)

    def _autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.accelerator.device.type, torch.bfloat16, enabled=self.precision == "bf16")


def rate_factor(step: int, steps: int) -> float:
    """Up in a line for the first tenth, then down in a line. Steps count from 1, and none has a rate of 0."""
    warmup = max(1, round(steps * _WARMUP_SHARE))
    return min(step / warmup, (steps - step + 1) / (steps - warmup + 1))


def _adamw(parameters: list[torch.nn.Parameter]) -> torch.optim.Optimizer:
    groups = [
        {"params": [parameter for parameter in parameters if parameter.dim() > 1], "weight_decay": 0.01},
        {"params": [parameter for parameter in parameters if parameter.dim() == 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, fused=True)
