"""Requests that arrive while a model is busy share its next call."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any


class Batcher:
    """`work` takes a list and gives a result for each item. A lone request never waits for company."""

    def __init__(self, work: Callable[[list[Any]], Sequence[Any]]) -> None:
        self._work = work
        self._waiting: list[tuple[list[Any], asyncio.Future[Sequence[Any]]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, items: list[Any]) -> Sequence[Any]:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((items, answer))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return await asyncio.shield(answer)  # a caller that gives up must not spoil the others' batch

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                results = await asyncio.to_thread(self._work, [item for items, _ in batch for item in items])
            except Exception as error:  # each caller raises it
                for _, answer in batch:
                    answer.set_exception(error)
                continue
            for items, answer in batch:
                answer.set_result(results[: len(items)])
                results = results[len(items) :]
