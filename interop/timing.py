"""The one clock for every strategy."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from tileloupe.interop.devices import Devices
from tileloupe.interop.strategy import Strategy
from tileloupe.kernels.gl.api import GL, check_errors
from tileloupe.kernels.gl.program import Program
from tileloupe.kernels.gl.texture import Texture
from tileloupe.kernels.job import Job
from tileloupe.kernels.shaders import read_source
from tileloupe.tiles.grid import TILE_SIZE, Rect


@dataclass(frozen=True)
class FrameTime:
    strategy: str
    tiles: int
    elapsed_ms: float
    maps: int


def milliseconds_since(start: float) -> float:
    return (perf_counter() - start) * 1000


def time_compute(strategy: Strategy[Any], job: Job) -> float:
    """Run a frame's host part, in any thread, and return its milliseconds."""
    start = perf_counter()
    strategy.compute(job)
    return milliseconds_since(start)


class FrameTimer:
    """Times from an idle GPU until the results are complete and GL has read one of them."""

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._touch = Program(read_source("tileloupe.interop", "touch.glsl"))
        self._touched = Texture(1, 1, np.dtype(np.uint8))

    def run(self, strategy: Strategy[Any], job: Job, compute_ms: float | None = None) -> FrameTime:
        """Run a prepared frame. Give `compute_ms` if its host part has run elsewhere."""
        last = job.regions[-1]
        last_tile = Rect(_tile_start(last.right - 1), _tile_start(last.bottom - 1), 1, 1)
        last_texture = next(strategy.results.patches(last_tile)).texture
        sharing = self._devices.sharing
        maps_before = sharing.map_calls if sharing else 0
        self._drain()
        if compute_ms is None:
            compute_ms = time_compute(strategy, job)

        start = perf_counter()
        strategy.render(job)
        # With nothing queued, glFinish could return before the GPU has passed back to GL.
        self._touch.use()
        last_texture.bind()
        self._touched.bind_framebuffer()
        self._touch.cover(0, 0, 1, 1)
        self._drain()
        render_ms = milliseconds_since(start)

        check_errors(f"running {strategy.name}")
        strategy.results.ledger.record(job)
        maps = sharing.map_calls - maps_before if sharing else 0
        return FrameTime(strategy.name, job.tile_count, compute_ms + render_ms, maps)

    def _drain(self) -> None:
        GL.glFinish()
        if self._devices.sharing:
            self._devices.sharing.device.wait()

    def close(self) -> None:
        self._touch.close()
        self._touched.close()


def _tile_start(position: int) -> int:
    return position - position % TILE_SIZE
