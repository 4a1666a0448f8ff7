"""Taking the strategies in turn, and summing up their frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tileloupe.interop.timing import FrameTime

ROUNDS = 5
FRAMES_PER_TURN = 10
TURN_BUDGET_MS = 250.0
MIN_FRAMES = 3


@dataclass(frozen=True)
class Summary:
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
    """Says whose frame is next. Short turns spread any drift in the machine's speed over all."""

    def __init__(self, names: Sequence[str]) -> None:
        self.frames: dict[str, list[FrameTime]] = {name: [] for name in names}
        self.withdrawn: dict[str, str] = {}
        """The reason for each strategy that left the race."""
        self._warmed_up: set[str] = set()
        self.share_done = 0.0
        self._order = self._turns(names)
        self.current: str | None = next(self._order, None)

    def record(self, frame: FrameTime) -> bool:
        """Take the current strategy's frame. A first one is a warm-up, and gives False."""
        counts = frame.strategy in self._warmed_up
        self._warmed_up.add(frame.strategy)
        if counts:
            self.frames[frame.strategy].append(frame)
        self.current = next(self._order, None)
        return counts

    def withdraw(self, reason: str) -> None:
        """Go on without the current strategy."""
        if self.current is not None:
            del self.frames[self.current]
            self.withdrawn[self.current] = reason
            self.current = next(self._order, None)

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
