"""Running a build's tasks: here, on this machine's cores, or on a Dask cluster, and never the same one twice.

A task's result is a file named by a hash of all that went into it, so a rerun finds whatever was finished.
"""

import os
import pickle
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock, Timeout
from xxhash import xxh3_128_hexdigest

from hojae.corpus.chunks import write_chunk
from hojae.data.errors import InputError, check_extra
from hojae.data.storage import digest, new_file, remove_leftovers
from hojae.data.terminal import progress

_DONE_HERE = 4  # tasks; so few are finished before other processes would have started
_PATIENCE = 30  # seconds to wait for a cluster


class Work:
    def __init__(self, folder: Path, workers: int | None, scheduler: str | None, exits: ExitStack) -> None:
        self.folder, self.is_large = folder, False
        self._exits, self._code = exits, digest(*sorted(Path(__file__).parent.rglob("*.py"))).encode()
        self._workers = workers
        self._executor: Executor | None = None
        if scheduler:
            self._workers, self._executor = self._cluster(scheduler)

    def map(self, description: str, function: Callable[..., pa.Table], tasks: Iterable[tuple[Any, ...]]) -> list[Path]:
        """The files that hold the table that `function` returns for each tuple of arguments."""
        return self.write(description, _to_chunk, ((function, *arguments) for arguments in tasks), _count(tasks))

    def write(
        self, description: str, function: Callable[..., None], tasks: Iterable[tuple[Any, ...]], count: int | None
    ) -> list[Path]:
        """The files that `function` writes, given a path and then each tuple of arguments."""
        first = list(islice(tasks := iter(tasks), _DONE_HERE + 1))
        if is_large := len(first) > _DONE_HERE:
            self.is_large = True
            if self._executor is None and self._workers != 1:
                self._workers, self._executor = self._pool()
        paths, running = [], deque[Future]()
        with progress(description, count, show=is_large) as advance:
            for arguments in chain(first, tasks):
                task = pickle.dumps((function, arguments))
                paths.append(path := self.folder / xxh3_128_hexdigest(self._code + task))
                if self._executor is None:
                    _run(task, path)
                elif not path.exists():
                    running.append(self._executor.submit(_run, task, path))
                    if len(running) > 3 * (self._workers or 1):  # so that reading does not run ahead and fill memory
                        running.popleft().result()
                advance(1)
            for future in running:
                future.result()
        return paths

    def _pool(self) -> tuple[int, Executor | None]:
        import loky  # unlike multiprocessing's, its workers do not run the user's script again

        if (workers := self._workers or loky.cpu_count()) == 1:
            return 1, None
        pool = loky.ProcessPoolExecutor(workers, initializer=_end_with, initargs=[os.getpid()])
        self._exits.callback(pool.shutdown, kill_workers=True)
        return workers, pool

    def _cluster(self, address: str) -> tuple[int, Executor]:
        check_extra("cluster", "distributed")
        from distributed import Client

        try:
            client = self._exits.enter_context(Client(address, timeout=_PATIENCE, set_as_default=False))
            client.wait_for_workers(1, timeout=_PATIENCE)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask cluster with workers answers at {address} ({error}); check the address"
            ) from None
        if blind := [worker for worker, sees in client.run(os.path.isdir, self.folder).items() if not sees]:
            raise InputError(f"the worker {blind[0]} cannot see {self.folder}; put --out on storage that all share")
        return sum(client.nthreads().values()), client.get_executor(pure=False)


@contextmanager
def working_beside(out: Path, workers: int | None, scheduler: str | None) -> Iterator[Work]:
    """Yield a `Work` whose hidden folder stays, if there is much in it, until a build of `out` succeeds."""
    out = out.resolve()
    folder = out.with_name(f".{out.name}.work")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock", timeout=0).acquire()
    except Timeout:
        raise InputError(f"another process is building {out}; wait for it, or name another folder") from None
    work, finished = None, False
    try:
        with lock, ExitStack() as exits:
            remove_leftovers(out)
            yield (work := Work(folder, workers, scheduler, exits))
            finished = True
    except BrokenExecutor:
        raise OSError("a worker died, perhaps for lack of memory; run again to resume, with fewer --workers") from None
    finally:
        if finished or not any(folder.glob("?" * 32)) or (work and not work.is_large):
            shutil.rmtree(folder, ignore_errors=True)


def _count(tasks: Iterable[object]) -> int | None:
    return len(tasks) if isinstance(tasks, Sized) else None


def _run(task: bytes, path: Path) -> None:
    if not path.exists():
        function, arguments = pickle.loads(task)  # pickled a moment ago by `Work.write`, and never stored
        with new_file(path) as scratch:
            function(scratch, *arguments)


def _to_chunk(path: Path, function: Callable[..., pa.Table], *arguments: Any) -> None:
    write_chunk(path, function(*arguments))


def _end_with(parent: int) -> None:
    """A worker would otherwise wait for ever for a parent that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
