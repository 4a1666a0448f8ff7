"""The race with no window, as short steps that a caller may pause between or abandon."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any, Protocol, TypeVar

import numpy as np

from tileloupe.interop.engine import Engine
from tileloupe.interop.lab.machine import describe_machine
from tileloupe.interop.lab.meter import metered
from tileloupe.interop.lab.results import RaceResult, Report, Result, Unavailable, format_tiles
from tileloupe.interop.lab.workload import Workload
from tileloupe.interop.render.difference import PixelDifference
from tileloupe.interop.render.mosaic import DrawOptions
from tileloupe.interop.render.viewport import Viewport
from tileloupe.interop.strategies.base import Strategy
from tileloupe.interop.timing.frames import FrameTime, milliseconds_since, time_compute
from tileloupe.interop.timing.gl_load import GlLoad
from tileloupe.interop.timing.race import FAILURES, Pause, Race, Steps, Summary
from tileloupe.interop.timing.stages import FRAME_STAGES, TimedStage
from tileloupe.kernels import reference
from tileloupe.kernels.chain.syntax import format_step
from tileloupe.kernels.chain.user_kernel import explained_compile_errors
from tileloupe.kernels.errors import reason_for
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.background import in_background, result_of, wait_for
from tileloupe.tiles.grid import Rect, split_into_tiles
from tileloupe.tiles.pixels import LANES, Pixels, group_to_rgba

DRAW_SIZE = (1920, 1080)
REFERENCE_BUDGET_S = 2.0
_DETAIL_BUDGET_MS = 100.0

T = TypeVar("T")


class Benchmark(Protocol):
    """A `Lab` or a `SceneLab`: something that runs in steps and fills a report."""

    frames: list[FrameTime]
    """Every frame that has counted, in the order in which they ran."""

    @property
    def report(self) -> Report: ...

    def steps(self) -> Steps[None]: ...


class Lab:
    """A benchmark of strategies on one workload, which times them and checks their pixels.

    The engine's GL context must be current for every step, and when the steps are abandoned.
    """

    def __init__(
        self, engine: Engine, workload: Workload, names: Sequence[str], longest_frame_ms: float = 0
    ) -> None:
        """A strategy sits out any larger case in which a frame would pass `longest_frame_ms`."""
        self._engine, self._workload, self._longest_frame_ms = engine, workload, longest_frame_ms
        refused = engine.reasons_against(workload.chain)
        self._results: list[Result] = [Unavailable(n, refused[n]) for n in names if n in refused]
        self._runners = [name for name in names if name not in refused]
        self._doing, self._share, self._gl_work_ms = "", 0.0, 0.0
        self.frames: list[FrameTime] = []

    @property
    def report(self) -> Report:
        """What has been measured so far."""
        workload, machine = self._workload, describe_machine(self._engine.devices)
        filters = [format_step(step) for step in workload.chain]
        dtype = workload.dtype or workload.source.format.dtype.name
        return Report(
            machine, workload.source.name, filters, list(self._results), dtype, self._gl_work_ms
        )

    def steps(self) -> Steps[None]:
        engine, extents = self._engine, self._workload.extents
        with ExitStack() as stack:
            if self._workload.gl_work_ms:
                engine.timer.load = stack.enter_context(closing(GlLoad(self._workload.gl_work_ms)))
                stack.callback(setattr, engine.timer, "load", None)
                self._gl_work_ms = engine.timer.load.measured_ms
            stack.callback(engine.release_images)
            for index, extent in enumerate(extents if self._runners else ()):
                self._doing, self._share = "making the image", index / len(extents)
                job = yield from self._result_of(partial(self._workload.job, extent))
                yield from self._race_on(job, 1 / len(extents))
                engine.release_images()

    def _pause(self, *awaited: Future[Any]) -> Pause:
        return Pause(self._doing, self._share, awaited)

    def _result_of(self, work: "partial[T]") -> Steps[T]:
        future = in_background(work)
        yield self._pause(future)
        return result_of(future)

    def _race_on(self, job: Job, share: float) -> Steps[None]:
        _ = job.plan  # A chain that does not suit the image fails the whole run.
        names = yield from self._quick_enough(job)
        race = Race(names, self.frames.append)
        start, is_crowded = self._share, not self._have_room(names, job)

        def timed_frame(name: str) -> Steps[FrameTime]:
            self._doing = f"{name}, {format_tiles(job.tile_count)}"
            self._share = start + share * 0.7 * race.share_done
            return self._timed_frame(self._engine.strategies[name], job, is_crowded)

        yield from race.steps(timed_frame)
        self._results += [Unavailable(*withdrawal) for withdrawal in race.withdrawn.items()]

        self._doing = f"the reference, {format_tiles(job.tile_count)}"
        expected = yield from self._result_of(partial(_reference_tiles, job))
        # Published together, so that a cancelled race never ranks only some of the strategies.
        finished: list[Result] = []
        for name, frames in race.frames.items():
            self._doing = f"the stages of {name}, {format_tiles(job.tile_count)}"
            self._share += share * 0.3 / len(race.frames)
            strategy = self._engine.strategies[name]
            result = RaceResult(name, job.tile_count, Summary.of(frames))
            try:
                if is_crowded:
                    yield from self._timed_frame(strategy, job, is_crowded)
                comparison = yield from self._compare(strategy, job, expected)
                result = yield from self._add_details(replace(result, comparison=comparison), job)
                finished.append(result)
            except FAILURES as error:
                finished.append(Unavailable(name, reason_for(error)))
            strategy.release()
        self._results += finished

    def _have_room(self, names: Sequence[str], job: Job) -> bool:
        """Whether the GPU has room for all these strategies to keep their results between turns."""
        copies = sum(self._engine.strategies[name].result_copies for name in names)
        each_bytes = job.view.area * LANES * job.source.format.tile_dtype.itemsize
        return copies * each_bytes <= self._engine.devices.default_budget

    def _quick_enough(self, job: Job) -> Steps[list[str]]:
        if not self._longest_frame_ms or job.tile_count == 1:
            return self._runners
        names, earlier = [], self.report.sweeps
        for name in self._runners:
            if name in earlier:
                tile_ms = earlier[name][-1].summary.median_ms / earlier[name][-1].tiles
            else:
                tile_ms = yield from self._time_one_tile(self._engine.strategies[name], job)
            if max(tile_ms - self._gl_work_ms, 0) * job.tile_count <= self._longest_frame_ms:
                names.append(name)
            else:
                reason = (
                    f"left out of the tile counts at which a frame would take over "
                    f"{self._longest_frame_ms / 1000:g} s; use tileloupe bench for those"
                )
                self._results.append(Unavailable(name, reason))
        return names

    def _time_one_tile(self, strategy: Strategy[Any], job: Job) -> Steps[float]:
        one, times_ms = replace(job, regions=(next(split_into_tiles(job.regions[0])),)), []
        with suppress(*FAILURES):  # The race itself will report it.
            for _ in range(3):
                times_ms.append((yield from self._timed_frame(strategy, one)).elapsed_ms)
        return min(times_ms, default=0)

    def _timed_frame(
        self, strategy: Strategy[Any], job: Job, is_crowded: bool = False
    ) -> Steps[FrameTime]:
        """Time one frame. With `is_crowded`, the other strategies free their results first."""
        if is_crowded:
            self._engine.release_results(keep=strategy)
        try:
            compute_ms = yield from self._get_ready(strategy, job)
            return self._engine.timer.run(strategy, job, compute_ms)
        except FAILURES:
            strategy.release()
            raise

    def _get_ready(self, strategy: Strategy[Any], job: Job) -> Steps[float | None]:
        """Compile and prepare a frame. Run its host part, if it has one, and return that time."""
        yield self._pause(*strategy.compiling(job, tuned=True))
        with explained_compile_errors(job.chain):
            strategy.prepare(job)
        if not strategy.computes_on_host:
            return None
        return (yield from self._result_of(partial(time_compute, strategy, job)))

    def _compare(
        self, strategy: Strategy[Any], job: Job, expected: dict[Rect, Pixels]
    ) -> Steps[PixelDifference | None]:
        total = PixelDifference()
        for index, (tile, pixels) in enumerate(expected.items()):
            total += PixelDifference.of(pixels, strategy.results.read(tile), job.source.format)
            if index % 64 == 63:
                yield self._pause()
        return total if expected else None

    def _add_details(self, result: RaceResult, job: Job) -> Steps[RaceResult]:
        engine, strategy = self._engine, self._engine.strategies[result.strategy]
        affordable = int(_DETAIL_BUDGET_MS / result.summary.median_ms)
        splits = []
        for _ in range(min(max(affordable, 1), 7)):
            splits.append(
                engine.timer.split(strategy, job, (yield from self._get_ready(strategy, job)))
            )
        stages_ms = {stage: median(split[stage] for split in splits) for stage in FRAME_STAGES}
        if not strategy.computes_on_host:
            engine.devices.release_images()
            start = perf_counter()
            strategy.prepare(job)
            engine.devices.drain()
            stages_ms[TimedStage.SOURCE] = milliseconds_since(start)
        if strategy.displays:
            stages_ms[TimedStage.DRAW] = yield from self._time_drawing(strategy, job)

        yield from self._get_ready(strategy, job)
        repeats = 1 if strategy.computes_on_host else min(max(affordable, 1), 7)
        with metered(engine.devices) as meter:
            python_ms = median(
                meter.python_ms(partial(strategy.render, job)) for _ in range(repeats)
            )
        result = replace(result, stages_ms=stages_ms, calls=dict(meter.calls))
        if strategy.computes_on_host:
            return result
        yield self._pause()
        back_to_back_ms = engine.timer.back_to_back(strategy, job, min(max(affordable, 2), 50))
        return replace(result, python_ms=python_ms, back_to_back_ms=back_to_back_ms)

    def _time_drawing(self, strategy: Strategy[Any], job: Job) -> Steps[float]:
        width, height = DRAW_SIZE
        viewport = Viewport(
            width, height, 0, 0, min(width / job.view.width, height / job.view.height)
        )
        times_ms, results, halvings = [], strategy.results, viewport.halvings
        with closing(Texture(width, height, np.dtype(np.uint8))) as target:
            for _ in range(3):
                yield self._pause()
                # As after a frame, every tile is to be halved again.
                results.slot_table.record(job)
                GL.glFinish()
                start = perf_counter()
                self._engine.halver.catch_up(results, job, halvings)
                target.bind_framebuffer()
                (mosaic := self._engine.mosaic).clear()
                options = DrawOptions(target=mosaic.direct_target())
                mosaic.draw(results, job, viewport, options, halvings=halvings)
                GL.glFinish()
                times_ms.append(milliseconds_since(start))
        return median(times_ms)


def _reference_tiles(job: Job) -> dict[Rect, Pixels]:
    """As many tiles as the budget allows: the last, the first, and then others all over."""
    if reference.objection(job.chain):
        return {}
    *tiles, last = (tile for region in job.regions for tile in split_into_tiles(region))
    others = [
        tiles[index + 1] for index in np.random.default_rng(0).permutation(max(len(tiles) - 1, 0))
    ]
    expected, start = {}, perf_counter()
    for tile in (last, *tiles[:1], *others):
        expected[tile] = group_to_rgba(reference.evaluate(job, tile), job.image.format)
        if len(expected) > 1 and perf_counter() - start > REFERENCE_BUDGET_S:
            break
    return expected


def run_to_the_end(lab: Benchmark) -> Iterator[Pause]:
    for pause in lab.steps():
        yield pause
        wait_for(pause.awaited)
