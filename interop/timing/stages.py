"""Splitting a frame into its stages."""

from collections.abc import Callable
from enum import StrEnum
from time import perf_counter
from typing import Protocol


class TimedStage(StrEnum):
    """A part of a frame that is timed on its own."""

    WAITING = "waiting"
    """Waiting for GL work that was queued before the frame."""
    CAPTURE = "capture"
    """Copying what GL has drawn to where CUDA can have it, in a scene."""
    MAP = "map"
    KERNELS = "kernels"
    UNMAP = "unmap"
    UPLOAD = "upload"
    """Copying results into the textures, where the kernels cannot write there."""
    SOURCE = "source"
    """Uploading the source tiles, which is needed once and not for each frame."""
    RENDER = "render"
    """GL's own drawing of a scene."""
    DRAW = "draw"
    PRESENT = "present"


FRAME_STAGES = (
    TimedStage.WAITING,
    TimedStage.CAPTURE,
    TimedStage.MAP,
    TimedStage.KERNELS,
    TimedStage.UNMAP,
    TimedStage.UPLOAD,
)
SHARING_STAGES = (TimedStage.MAP, TimedStage.UNMAP, TimedStage.UPLOAD)


class Stopwatch(Protocol):
    """A clock on the GPU, which does not count the host's wait for it."""

    def start(self) -> None: ...

    def stop(self) -> float:
        """Wait for the work since `start`, and return its milliseconds."""


class StageClock:
    """The clock that splits a frame into stages.

    Strategies tell it where each stage begins, and it does nothing unless a frame is being split.
    """

    def __init__(self, drain: Callable[[], None]) -> None:
        self._drain = drain
        self._times_ms: dict[TimedStage, float] | None = None
        self._stage, self._start = TimedStage.WAITING, 0.0
        self._stopwatch: Stopwatch | None = None

    def begin_split(self) -> None:
        self._times_ms = dict.fromkeys(FRAME_STAGES, 0.0)
        self._stage, self._stopwatch, self._start = TimedStage.WAITING, None, perf_counter()

    def enter(self, stage: TimedStage, stopwatch: Stopwatch | None = None) -> None:
        if self._times_ms is None:
            return
        on_gpu_ms = self._stopwatch.stop() if self._stopwatch else None
        # Every API is drained, or one stage's queued work would be charged to the next.
        self._drain()
        on_host_ms = (perf_counter() - self._start) * 1000
        self._times_ms[self._stage] += on_host_ms if on_gpu_ms is None else on_gpu_ms
        self._stage, self._stopwatch, self._start = stage, stopwatch, perf_counter()
        if stopwatch:
            stopwatch.start()

    def end_split(self) -> dict[TimedStage, float]:
        try:
            self.enter(TimedStage.WAITING)
            return self._times_ms or {}
        finally:
            self._times_ms = None
