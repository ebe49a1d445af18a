"""Time and waiting, behind one object so that a replay can supply its own."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000

T = TypeVar("T")


class UnavailableError(ConnectionError):
    """No usable reply, for a reason that may pass. The request may have been carried out all the same."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause  # seconds for which the service wants to be left alone


class Clock:
    """This machine's clock, plus the `offset` to a server's once that is measured."""

    offset = 0

    def local(self) -> int:
        return time.time_ns() // 1_000_000

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def now(self) -> int:
        return self.local() + self.offset

    def retry(self, call: Callable[[], T], tries: int) -> T:
        """Call until it succeeds, after pauses that double from half a second. A long pause is left to the caller."""
        for failures in range(tries - 1):
            try:
                return call()
            except UnavailableError as error:
                if error.pause > 60:
                    raise
                self.sleep(max(error.pause, min(0.5 * 2**failures, 60)))
        return call()


def stamp(moment: int) -> str:
    return f"{datetime.fromtimestamp(moment / SECOND, UTC):%Y-%m-%d %H:%M:%S} UTC"
