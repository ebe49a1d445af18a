"""Training every learner of a study, once for each seed."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from hojae.data.terminal import progress
from hojae.trading.execution.ddqn import ddqn
from hojae.trading.execution.oracle import oracle
from hojae.trading.execution.ppo import ppo, verdict_rewards
from hojae.trading.execution.practice import Learned, Practice
from hojae.trading.execution.settings import ExecutionSettings


def train(practice: Practice, settings: ExecutionSettings) -> dict[str, list[Learned]]:
    learned: dict[str, list[Learned]] = defaultdict(list)
    with _one_thread(), progress("Training", settings.seeds * (2 + len(settings.rivals))) as advance:
        for seed in range(settings.seeds):
            for method, result in _learners(practice, settings, seed):
                learned[method].append(result)
                advance(1)
    return dict(learned)


def _learners(practice: Practice, settings: ExecutionSettings, seed: int) -> Iterator[tuple[str, Learned]]:
    teacher = practice.keep_best(ppo(practice, seed, sees_future=True))
    yield "teacher", teacher
    guide = oracle if settings.teacher == "oracle" else lambda orders: teacher.network
    students = {
        "opd": ppo(practice, seed, teacher=guide, distillation=settings.distillation),
        "opds": ppo(practice, seed),
        "ppo": ppo(practice, seed, rewards=verdict_rewards),
        "ddqn": ddqn(practice, seed),
    }
    for method in ("opd", *settings.rivals):
        yield method, practice.keep_best(students[method])


@contextmanager
def _one_thread() -> Iterator[None]:
    """The matrices are too small to share out: on a busy machine, most of the time goes in waiting for a thread."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(threads)
