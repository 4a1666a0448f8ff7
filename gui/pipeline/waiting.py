"""What the pipeline is waiting for, when it has nothing to do yet."""

from collections.abc import Sequence
from concurrent.futures import Future
from time import perf_counter
from typing import Any, NamedTuple


class Wait(NamedTuple):
    """A wait for any of some futures, or for a time. With neither, only a change ends it."""

    futures: Sequence[Future[Any]] = ()
    until: float | None = None
    """By `time.perf_counter`."""

    @property
    def is_over(self) -> bool:
        is_due = self.until is not None and perf_counter() >= self.until
        return is_due or any(future.done() for future in self.futures)

    @classmethod
    def first_of(cls, waits: Sequence["Wait"]) -> "Wait":
        times = [wait.until for wait in waits if wait.until is not None]
        return cls([future for wait in waits for future in wait.futures], min(times, default=None))
