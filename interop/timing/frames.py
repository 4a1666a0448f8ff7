"""The one clock for every strategy and every route of a scene."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from tileloupe.interop.devices import Devices
from tileloupe.interop.strategies.base import Strategy
from tileloupe.interop.timing.gl_load import GlLoad
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import gl_checked
from tileloupe.kernels.gl.program import Program
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.grid import TILE_SIZE, Rect


@dataclass(frozen=True)
class FrameTime:
    """The measurement of one frame."""

    strategy: str
    tiles: int
    elapsed_ms: float
    maps: int


class TimedWork(NamedTuple):
    """Anything that can be timed as a frame."""

    name: str
    tiles: int
    queue: Callable[[], None]
    last_texture: Texture | None
    """GL reads it at the end, to show that it has the GPU back."""


def milliseconds_since(start: float) -> float:
    return (perf_counter() - start) * 1000


def time_compute(strategy: Strategy[Any], job: Job) -> float:
    """Run a frame's host part, in any thread, and return its milliseconds."""
    start = perf_counter()
    strategy.compute(job)
    return milliseconds_since(start)


class FrameTimer:
    """The clock that times a frame, from an idle GPU until GL has read one of the results.

    A strategy's job must be prepared. Give `compute_ms` if the frame's host part has run elsewhere.
    """

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._touch = Program(read_source(__package__, "touch.glsl"))
        self._touched = Texture(1, 1, np.dtype(np.uint8))
        self.load: GlLoad | None = None
        """GL work to have in flight as each frame starts."""

    def run(self, strategy: Strategy[Any], job: Job, compute_ms: float | None = None) -> FrameTime:
        compute_ms = time_compute(strategy, job) if compute_ms is None else compute_ms
        frame = self.time(_work_of(strategy, job))
        strategy.results.slot_table.record(job)
        return replace(frame, elapsed_ms=compute_ms + frame.elapsed_ms)

    def run_untimed(self, strategy: Strategy[Any], job: Job) -> None:
        """Queue a frame without waiting for GL. The strategy must not compute on the host."""
        strategy.render(job)
        strategy.results.slot_table.record(job)

    def time(self, work: TimedWork) -> FrameTime:
        maps_before = self._devices.hand_overs
        with gl_checked(f"running {work.name}"):
            self._get_ready()
            start = perf_counter()
            work.queue()
            self._read_one_texel(work.last_texture)
            self._devices.drain()
            elapsed_ms = milliseconds_since(start)
        return FrameTime(work.name, work.tiles, elapsed_ms, self._devices.hand_overs - maps_before)

    def split(
        self, strategy: Strategy[Any], job: Job, compute_ms: float | None = None
    ) -> dict[TimedStage, float]:
        compute_ms = time_compute(strategy, job) if compute_ms is None else compute_ms
        times_ms = self.split_work(_work_of(strategy, job))
        times_ms[TimedStage.KERNELS] += compute_ms if strategy.computes_on_host else 0
        return times_ms

    def split_work(self, work: TimedWork) -> dict[TimedStage, float]:
        """Time each stage of a frame.

        It waits after each, so the sum is more than a frame's time.
        """
        self._get_ready()
        self._devices.clock.begin_split()
        try:
            work.queue()
            self._read_one_texel(work.last_texture)
        finally:
            times_ms = self._devices.clock.end_split()
        return times_ms

    def back_to_back(self, strategy: Strategy[Any], job: Job, frames: int) -> float:
        """Milliseconds a frame, with no wait but the strategy's own. Not for host strategies."""
        last_texture = _last_texture(strategy, job)
        self._devices.drain()
        start = perf_counter()
        for _ in range(frames):
            if self.load:
                self.load.queue()
            strategy.render(job)
            self._read_one_texel(last_texture)
        self._devices.drain()
        return milliseconds_since(start) / frames

    def _get_ready(self) -> None:
        self._devices.drain()
        if self.load:
            self.load.queue()

    def _read_one_texel(self, texture: Texture | None) -> None:
        """Make GL use the texture, or glFinish could return before GL has the GPU back."""
        if texture:
            self._touch.use()
            texture.bind()
            self._touched.bind_framebuffer()
            self._touch.cover(0, 0, 1, 1)

    def close(self) -> None:
        self._touch.close()
        self._touched.close()


def _work_of(strategy: Strategy[Any], job: Job) -> TimedWork:
    return TimedWork(
        strategy.name, job.tile_count, partial(strategy.render, job), _last_texture(strategy, job)
    )


def _last_texture(strategy: Strategy[Any], job: Job) -> Texture | None:
    last = job.regions[-1]
    x, y = ((edge - 1) // TILE_SIZE * TILE_SIZE for edge in (last.right, last.bottom))
    return next((patch.texture for patch in strategy.results.patches(Rect(x, y, 1, 1))), None)
