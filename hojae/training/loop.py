"""AdamW with warm-up and decay, on however many processes `accelerate launch` started."""

import math
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import (
    DistributedDataParallelKwargs,
    InitProcessGroupKwargs,
    broadcast_object_list,
    gather_object,
    recursively_apply,
)

from hojae.data.errors import InputError
from hojae.data.storage import new_folder
from hojae.data.terminal import progress, say
from hojae.training.machine import best_precision, can_compile, reusing_memory, use_threads, within_memory
from hojae.training.settings import TrainingSettings
from hojae.training.state import load_state, save_state

_FREE_ON_RESUME = ("learning_rate", "precision", "compile", "threads", "save_every", "track", "accumulate")


class Batch(Protocol):
    @property
    def targets(self) -> torch.Tensor:
        """What is to be predicted; negative entries are padding."""

    @property
    def tokens(self) -> int:
        """How many real tokens the batch holds."""


@dataclass(frozen=True)
class Report:
    step: int = 0
    loss: float = math.nan  # the mean over all targets since the last report
    learning_rate: float = 0.0
    tokens: int = 0  # so far, on all processes
    targets: int = 0
    seconds: float = 0.0  # so far, without checkpoints and what the caller does between reports


class Loop:
    def __init__(self, settings: TrainingSettings, quiet: bool = False) -> None:
        self.quiet = quiet  # for one fit among many, whose caller shows the progress
        # Precision and accumulation are ours to apply: Accelerate fixes them once per process, from its launcher.
        parallel = DistributedDataParallelKwargs(broadcast_buffers=False, gradient_as_bucket_view=True)
        warnings.filterwarnings("ignore", "`broadcast_buffers` is deprecated")  # Accelerate offers no other way
        patience = InitProcessGroupKwargs(backend=None, timeout=timedelta(hours=6))  # while one tokenises a corpus
        self.accelerator = Accelerator(mixed_precision="no", kwargs_handlers=[parallel, patience])
        self.settings, self.device = settings, self.accelerator.device
        self.is_main: bool = self.accelerator.is_main_process
        self.processes: int = self.accelerator.num_processes
        self.precision = best_precision(self.device) if settings.precision == "auto" else settings.precision
        self.compiles = can_compile(self.device) if settings.compile is None else settings.compile
        use_threads(settings.threads, self.device)

    @contextmanager
    def output(self, folder: Path, kind: str) -> Iterator[Path]:
        """`new_folder`, made by the main process and seen by all."""
        with ExitStack() as stack:
            scratch = stack.enter_context(new_folder(folder, kind)) if self.is_main else None
            yield broadcast_object_list([scratch])[0]

    def identity(self, settings: TrainingSettings) -> dict[str, Any]:
        """What a resumed run must not change. The processes and `accumulate` may, while their product stays."""
        fixed = {name: value for name, value in asdict(settings).items() if name not in _FREE_ON_RESUME}
        return fixed | {"processes times accumulate": self.processes * settings.accumulate}

    def train(
        self,
        network: torch.nn.Module,
        batches: Callable[[int], Batch],
        steps: int,
        learning_rate: float,
        report_every: int,
        checkpoint: Path | None = None,
    ) -> Generator[Report, None, None]:
        """Train `network`, whose forward returns a batch's summed loss, on batches 0, 1, 2 and so on.

        It goes on from `checkpoint` if that exists, and saves it once the caller has dealt with each report.
        """
        settings, rank = self.settings, self.accelerator.process_index
        optimizer, last = adamw(network.to(self.device)), Report()
        if checkpoint and checkpoint.exists():
            last = Report(**load_state(checkpoint, network, optimizer))
            if self.is_main:
                say(f"Resuming after step {last.step}")
        shared = self.accelerator.prepare_model(network)
        forward = torch.compile(shared, dynamic=False) if self.compiles else shared
        totals = torch.zeros(3, dtype=torch.float64 if self.device.type != "mps" else None, device=self.device)

        shown = self.is_main and not self.quiet
        with reusing_memory(self.device), progress("Training", steps, shown, done=last.step) as advance:
            started = time.perf_counter()
            for step in range(last.step + 1, steps + 1):
                first = (step - 1) * settings.accumulate * self.processes + rank
                own = [batches(first + turn * self.processes) for turn in range(settings.accumulate)]
                rate = learning_rate * rate_factor(step, steps, settings.warmup)
                self._seed(int(np.random.default_rng([settings.seed, step, rank]).integers(2**63)))
                totals += self.step(shared.train(), forward, optimizer, own, rate)
                advance(1)

                if step % report_every == 0 or step == steps:
                    loss, targets, tokens = self.accelerator.reduce(totals, "sum").tolist()
                    seconds = last.seconds + time.perf_counter() - started
                    _check_finite(network, loss, step, last.step if checkpoint else 0)
                    so_far = last.tokens + round(tokens), last.targets + round(targets), seconds
                    yield (last := Report(step, loss / max(targets, 1), rate, *so_far))
                    if checkpoint and self.is_main and step < steps:
                        save_state(checkpoint, network, optimizer, asdict(last))
                    totals.zero_()
                    started = time.perf_counter()

    @within_memory()
    def step(
        self,
        network: torch.nn.Module,
        forward: Callable[[Any], torch.Tensor],
        optimizer: torch.optim.Optimizer,
        batches: Sequence[Batch],
        rate: float,
        clip: bool = True,
    ) -> torch.Tensor:
        """One update. Return the summed loss, the targets and the tokens; nothing here waits for the device."""
        counts = sum(int((batch.targets >= 0).sum()) for batch in batches), sum(batch.tokens for batch in batches)
        totals = self.send(torch.tensor([0.0, *counts]))
        # Gradients are averaged over processes, so this weighs every target alike wherever it fell.
        divisor = self.accelerator.reduce(totals[1], "mean").clamp(min=1e-3)
        for turn, batch in enumerate(batches, 1):
            with self.accelerator.no_sync(network) if turn < len(batches) else nullcontext():
                with self._autocast():
                    loss = forward(self.send(batch))
                (loss / divisor).backward()
            totals[0] += loss.detach()
        if clip:
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for group in optimizer.param_groups:
            group["lr"] = rate
        optimizer.step()
        optimizer.zero_grad()
        return totals

    @within_memory()
    @torch.no_grad()
    def mean_loss(self, network: torch.nn.Module, batches: Sequence[Batch]) -> float:
        network.to(self.device).eval()
        totals = torch.zeros(2, device=self.device)
        for batch in map(self.send, batches[self.accelerator.process_index :: self.processes]):
            with self._autocast():
                totals += torch.stack([network(batch).float(), (batch.targets >= 0).sum()])
        loss, targets = self.accelerator.reduce(totals, "sum").tolist()
        return loss / max(targets, 1)

    @torch.no_grad()
    def outputs(self, network: torch.nn.Module, call: Callable[[Any], torch.Tensor], batches: Sequence[Batch]) -> Any:
        """The rows that `call` gives for each batch, in order, on every process."""
        network.to(self.device).eval()
        with self._autocast():
            numbers = range(self.accelerator.process_index, len(batches), self.processes)
            own = [(number, call(self.send(batches[number])).float().cpu()) for number in numbers]
        return torch.cat([rows for _, rows in sorted(gather_object(own))])

    def send(self, tensors: Any) -> Any:
        def move(value: torch.Tensor | int) -> torch.Tensor:
            tensor = torch.as_tensor(value)  # a compiled network would be compiled again for each new int
            is_cuda = self.device.type == "cuda"  # where a copy from ordinary memory waits for the work before it
            return (tensor.pin_memory() if is_cuda else tensor).to(self.device, non_blocking=is_cuda)

        return recursively_apply(move, tensors, test_type=lambda value: isinstance(value, torch.Tensor | int))

    def _seed(self, seed: int) -> None:
        # For each kind of device that is absent, `torch.manual_seed` formats a stack trace and keeps it.
        generator = torch.default_generator if self.device.type == "cpu" else torch.get_device_module(self.device)
        generator.manual_seed(seed)

    def _autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, torch.bfloat16) if self.precision == "bf16" else nullcontext()


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """Up in a line, then down in a line. Steps count from 1, and none has a rate of 0."""
    rising = max(1, round(steps * warmup))
    return min(step / rising, (steps - step + 1) / (steps - rising + 1))


def adamw(network: torch.nn.Module) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [parameter for parameter in trained if parameter.dim() > 1], "weight_decay": 0.01},
        {"params": [parameter for parameter in trained if parameter.dim() == 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, fused=True)


def _check_finite(network: torch.nn.Module, loss: float, step: int, saved_step: int) -> None:
    """The weights too, since the step's own update comes after its loss."""
    trained = [weights for weights in network.parameters() if weights.requires_grad]
    if not math.isfinite(loss + torch.nn.utils.get_total_norm(trained).item()):
        kept = f"the checkpoint of step {saved_step} stands" if saved_step else "nothing was saved"
        raise InputError(f"the loss or the weights are not finite by step {step}, and {kept}; lower learning_rate")
