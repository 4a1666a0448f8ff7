"""The race with no window, on whichever GL context is current."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import closing
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from tileloupe.interop.engine import Engine
from tileloupe.interop.mosaic import Viewport
from tileloupe.interop.race import Race, Summary
from tileloupe.interop.report import Measured, Result, Unavailable
from tileloupe.interop.strategy import Strategy
from tileloupe.interop.timing import milliseconds_since
from tileloupe.kernels import cpu
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.errors import FilterError, GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.texture import Texture
from tileloupe.kernels.job import Job
from tileloupe.kernels.statistics.measure import measured_alone
from tileloupe.kernels.user_kernel import explained_compile_errors
from tileloupe.tiles.grid import TILE_SIZE, Rect, divide_up, merge_tiles, tiles_touching
from tileloupe.tiles.pixels import Pixels, to_rgba
from tileloupe.tiles.source import RepeatedSource, Source, bounds_of

DRAW_SIZE = (1920, 1080)
_DRAW_REPEATS = 3


def job_of_tiles(source: Source, chain: Chain, count: int) -> Job:
    """Exactly `count` full tiles in a near square, with the image repeated to fill them."""
    columns = math.isqrt(count - 1) + 1
    rows = divide_up(count, columns)
    repeated = RepeatedSource(source, columns * TILE_SIZE, rows * TILE_SIZE)
    bounds = bounds_of(repeated)
    chosen = (np.arange(rows * columns) < count).reshape(rows, columns)
    regions = merge_tiles(chosen, tiles_touching(bounds), bounds)
    return Job(repeated, 0, measured_alone(repeated, chain), bounds, regions)


def bench_jobs(
    source: Source, chain: Chain, counts: Sequence[int] | None, most_tiles: int
) -> Iterator[Job]:
    """One for each count, or else the image as it is."""
    if counts is None and tiles_touching(bounds_of(source)).area <= most_tiles:
        yield Job.whole(source, measured_alone(source, chain))
    else:
        yield from (job_of_tiles(source, chain, count) for count in counts or [most_tiles])


def run_bench(
    engine: Engine,
    jobs: Iterable[Job],
    names: Sequence[str],
    announce: Callable[[str], None] = lambda _: None,
) -> list[Result]:
    results: list[Result] = [
        Unavailable(name, engine.unavailable[name]) for name in names if name in engine.unavailable
    ]
    runners = [name for name in names if name in engine.strategies]
    for job in jobs if runners else ():
        try:
            results += _race_on(engine, job, runners, announce)
        finally:
            engine.release_images()
    return results


def _race_on(
    engine: Engine, job: Job, names: Sequence[str], announce: Callable[[str], None]
) -> Iterator[Result]:
    race, _ = Race(names), job.plan  # A chain that does not suit the image fails the whole run.
    while (name := race.current) is not None:
        announce(f"{name}, {job.tile_count} tiles")
        strategy = engine.strategies[name]
        try:
            wait(strategy.compiling(job, tuned=True))
            with explained_compile_errors(job.chain):
                strategy.prepare(job)
            race.record(engine.timer.run(strategy, job))
        except (GpuError, FilterError) as error:
            race.withdraw(f"at {job.tile_count} tiles: {error}")
            strategy.release()
    yield from (Unavailable(*withdrawal) for withdrawal in race.withdrawn.items())

    announce(f"checking the pixels of {job.tile_count} tiles")
    regions = job.regions if cpu.can_run(job.chain) else ()
    expected = {region: to_rgba(cpu.evaluate(job, region), job.source.format) for region in regions}
    for name, frames in race.frames.items():
        strategy = engine.strategies[name]
        differences = (max_difference(strategy.results.read(r), expected[r]) for r in regions)
        difference = max(differences, default=None)
        stages = {"draw_ms": _time_drawing(engine, strategy, job)}
        yield Measured(name, job.tile_count, Summary.of(frames), difference, stages)


def max_difference(found: Pixels, expected: Pixels) -> float:
    """The largest difference between samples; infinite if they differ on which are missing."""
    if found.dtype.kind == "f":
        present = np.isfinite(expected)
        if not np.array_equal(np.isfinite(found), present):
            return math.inf
        found, expected = found[present], expected[present]
    return float((np.maximum(found, expected) - np.minimum(found, expected)).max(initial=0))


def _time_drawing(engine: Engine, strategy: Strategy[Any], job: Job) -> float:
    screen = Rect(0, 0, *DRAW_SIZE)
    zoom = min(screen.width / job.view.width, screen.height / job.view.height)
    viewport = Viewport(screen.width, screen.height, 0, 0, zoom)
    times_ms = []
    with closing(Texture(screen.width, screen.height, np.dtype(np.uint8))) as target:
        target.bind_framebuffer()
        for _ in range(1 + _DRAW_REPEATS):
            GL.glFinish()
            start = perf_counter()
            engine.mosaic.clear()
            engine.mosaic.draw(strategy.results, job, viewport)
            GL.glFinish()
            times_ms.append(milliseconds_since(start))
    return median(times_ms[1:])
