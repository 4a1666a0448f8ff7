"""The recent frames behind the chart and its table."""

from collections import deque

from tileloupe.interop.timing.frames import FrameTime
from tileloupe.interop.timing.race import Summary


class FrameLog:
    """The recent frame times, from which the timeline's chart and table are drawn."""

    def __init__(self, capacity: int = 1000, skips_cold: bool = False) -> None:
        """With `skips_cold`, a strategy's first frame of some work is left out."""
        self._skips_cold = skips_cold
        self._warm: object = None
        self.recent: deque[FrameTime] = deque(maxlen=capacity)
        self.total = 0
        self._workload: object = None
        self._comparable: dict[str, deque[FrameTime]] = {}

    def add(self, frame: FrameTime, workload: object) -> None:
        """Frames are compared for as long as their `workload` stays equal."""
        if self._skips_cold and (frame.strategy, workload) != self._warm:
            self._warm = frame.strategy, workload
            return
        if workload != self._workload:
            self._workload, self._comparable = workload, {}
        self.recent.append(frame)
        self.total += 1
        self._comparable.setdefault(frame.strategy, deque(maxlen=self.recent.maxlen)).append(frame)

    def summaries(self) -> dict[str, Summary]:
        return {name: Summary.of(frames) for name, frames in self._comparable.items()}

    def clear(self) -> None:
        self.recent.clear()
        self.total, self._workload, self._comparable = 0, None, {}
        self._warm = None
