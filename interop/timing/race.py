"""Taking the strategies in turn, and summing up their frames."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tileloupe.interop.timing.frames import FrameTime
from tileloupe.kernels.errors import FilterError, GpuError, reason_for

ROUNDS = 5
FRAMES_PER_TURN = 10
TURN_BUDGET_MS = 250.0
MIN_FRAMES = 3

FAILURES = GpuError, FilterError, MemoryError
"""A racer that raises one of these leaves the race, and the others go on."""

T = TypeVar("T")


@dataclass(frozen=True)
class Pause:
    """A point between two steps, at which the caller may do other work or abandon the race."""

    doing: str = ""
    share_done: float = 0
    awaited: Sequence[Future[Any]] = ()
    """Going on before these are done would block."""


Steps = Generator[Pause, None, T]


@dataclass(frozen=True)
class Summary:
    """The statistics of one racer's frames."""

    frames: int
    median_ms: float
    p95_ms: float
    maps_per_frame: int
    spread_ms: float
    """The width of the middle half of the frames."""

    @classmethod
    def of(cls, frames: Sequence[FrameTime]) -> "Summary":
        low, middle, high, p95 = np.percentile([f.elapsed_ms for f in frames], (25, 50, 75, 95))
        return cls(len(frames), float(middle), float(p95), frames[-1].maps, float(high - low))


class Race:
    """The driver of every race, whether of strategies or of routes, in a window or in the lab.

    It decides whose frame is next, and asks its caller to time that one frame. Each racer has one
    warm-up frame and then several short turns, which spread any drift in speed over all of them.
    """

    def __init__(
        self, names: Sequence[str], on_counted: Callable[[FrameTime], object] = lambda _frame: None
    ) -> None:
        """`on_counted` hears of each frame that is not a warm-up."""
        self._names, self._on_counted = names, on_counted
        self.frames: dict[str, list[FrameTime]] = {name: [] for name in names}
        self.withdrawn: dict[str, str] = {}
        """The reason for each racer that left the race."""
        self.share_done = 0.0
        self.is_finished = False

    def steps(self, timed_frame: Callable[[str], Steps[FrameTime]]) -> Steps[None]:
        """Run the race. A racer whose `timed_frame` raises one of FAILURES is withdrawn."""
        warmed_up: set[str] = set()
        for name in self._turns(self._names):
            try:
                frame = yield from timed_frame(name)
            except FAILURES as error:
                del self.frames[name]
                self.withdrawn[name] = reason_for(error)
                continue
            if name in warmed_up:
                self.frames[name].append(frame)
                self._on_counted(frame)
            warmed_up.add(name)
        self.is_finished = True

    def _turns(self, names: Sequence[str]) -> Iterator[str]:
        yield from names
        for lap in range(ROUNDS):
            for place, name in enumerate(names):
                self.share_done = (lap + place / len(names)) / ROUNDS
                yield from self._turn(name)

    def _turn(self, name: str) -> Iterator[str]:
        frames = self.frames.get(name, [])
        if len(frames) >= MIN_FRAMES and _total_ms(frames) > ROUNDS * TURN_BUDGET_MS:
            return
        first = len(frames)
        for _ in range(FRAMES_PER_TURN):
            if name not in self.frames or _total_ms(frames[first:]) > TURN_BUDGET_MS:
                return
            yield name


def _total_ms(frames: Sequence[FrameTime]) -> float:
    return sum(frame.elapsed_ms for frame in frames)
