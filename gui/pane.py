"""One image, its chain and its strategy, brought up to date a frame at a time."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.gui.measuring import Measurer
from tileloupe.gui.schedule import MAX_VIEW_TILES, Allowance, view_job
from tileloupe.interop.engine import Engine
from tileloupe.interop.mosaic import Viewport
from tileloupe.interop.race import Race
from tileloupe.interop.results import Results
from tileloupe.interop.strategies import AUTO
from tileloupe.interop.strategy import Strategy
from tileloupe.interop.timing import FrameTime, milliseconds_since, time_compute
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.job import Job
from tileloupe.kernels.user_kernel import explained_compile_errors
from tileloupe.tiles.background import in_background
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import tiles_touching
from tileloupe.tiles.source import Source

_LONGEST_FREEZE_MS = 4000


@dataclass(frozen=True)
class Settings:
    chain: Chain = ()
    strategy: str = AUTO
    continuous: bool = False


class Status(Enum):
    WORKING = auto()
    RACING = auto()
    SETTLED = auto()
    """Every visible tile shows the current settings."""
    FAILED = auto()
    """Nothing more is tried until something changes."""


@dataclass(frozen=True)
class Progress:
    """What one step of a pane did."""

    frame: FrameTime | None = None
    job: Job | None = None
    failure: str = ""
    finished_race: Race | None = None


@dataclass(frozen=True)
class _HostWork:
    strategy: Strategy[Any]
    job: Job
    elapsed_ms: Future[float]


class Pane:
    """It owns its engine, whose GL context must be current to show, advance, draw or close."""

    def __init__(self, engine: Engine, source: Source, settings: Settings) -> None:
        self.engine = engine
        self.source = source
        self.settings = settings
        self.status = Status.WORKING
        self.shown: Strategy[Any] | None = None
        """The strategy whose results are drawn. It changes once the next one has a frame."""
        self.level = 0
        self.measurer = Measurer(source)
        self._race: Race | None = None
        self._race_workload: object = None
        self._awaited: Sequence[Future[Any]] = ()
        self._host_work: _HostWork | None = None
        self._allowances: dict[str, Allowance] = {}

    @property
    def wants_frame(self) -> bool:
        if self.status is Status.SETTLED:
            return self.settings.continuous
        return self.status is not Status.FAILED

    @property
    def is_waiting(self) -> bool:
        """Whether only a worker or a change can bring the next step."""
        return not all(future.done() for future in self._awaited)

    @property
    def is_timing(self) -> bool:
        return self._host_work is not None

    def show(self, source: Source) -> None:
        self.engine.release_images()
        self.measurer.cancel()
        self.source, self.measurer = source, Measurer(source)

    def close(self) -> None:
        self.measurer.cancel()
        self.engine.close()

    def start_race(self) -> None:
        refused = self.engine.reasons_against(self.settings.chain)
        self._race = Race([name for name in self.engine.strategies if name not in refused])
        self._race_workload = None
        self.status = Status.RACING

    def stop_race(self) -> None:
        self._race, self.status = None, Status.WORKING

    def advance(self, viewport: Viewport) -> Progress:
        """Do one bounded step of whatever is out of date. It never waits for a worker."""
        self.status, self._awaited = Status.RACING if self._race else Status.WORKING, ()
        chain, strategy = self.settings.chain, None
        try:
            with explained_compile_errors(chain):
                self.measurer.update(chain)
                if self.measurer.awaited and (self._race or self.measurer.best is None):
                    self._awaited = [self.measurer.awaited]
                    return Progress()
                visible = self._visible(viewport)
                self._keep_race_fair(visible)
                racer = self._race.current if self._race else None
                strategy = self.engine.choose(racer or self.settings.strategy)
                progress = self._finish_host_work(strategy) or self._start(strategy, visible)
        except (GpuError, MemoryError) as error:
            progress = self._fail(strategy, str(error) or "there is not enough memory")
        except TileloupeError as error:
            progress = self._refuse_chain(strategy, str(error))
        if self._race and not self._race.current:
            progress = replace(progress, finished_race=self._race)
            self.stop_race()
        elif self.status is Status.WORKING and self._is_complete(self._visible(viewport)):
            self._settle()
        return progress

    def _settle(self) -> None:
        if self.measurer.awaited:
            self._awaited = [self.measurer.awaited]
        else:
            self.status = Status.SETTLED
            self.engine.release_results(keep=self.shown)

    def draw(self, viewport: Viewport, grid: bool, shift: int = 0) -> None:
        visible = self._visible(viewport)
        if self.shown and visible.regions and (results := self.shown.results_showing(visible)):
            self.engine.mosaic.draw(results, visible, viewport, grid, shift=shift)

    def complete_results(self, viewport: Viewport) -> tuple[Results, Job] | None:
        """The results and their job, if every visible tile shows the current settings."""
        visible, chosen = self._visible(viewport), self.engine.find(self.settings.strategy)
        if chosen is None or self.status is Status.FAILED or self.measurer.awaited:
            return None
        results = chosen.results_showing(visible) if visible.regions else None
        return (results, visible) if results and not _staleness(chosen, visible).any() else None

    def _visible(self, viewport: Viewport) -> Job:
        limit = self.engine.devices.renderer.max_texture_size
        job = view_job(self.source, self.measurer.best or (), viewport, limit)
        self.level = job.level
        return job

    def _keep_race_fair(self, visible: Job) -> None:
        if self._race and self._race_workload not in (None, visible.workload):
            self.start_race()
            self._host_work = None
        self._race_workload = visible.workload

    def _finish_host_work(self, strategy: Strategy[Any]) -> Progress | None:
        work, self._host_work = self._host_work, None
        # Work for an older chain is kept: while a slider moves, it is all there is to show.
        if not (work and work.strategy is strategy and strategy.results_showing(work.job)):
            return None
        if work.elapsed_ms.done():
            return self._run(strategy, work.job, perf_counter(), work.elapsed_ms.result())
        self._host_work, self._awaited = work, [work.elapsed_ms]
        return Progress()

    def _start(self, strategy: Strategy[Any], job: Job) -> Progress:
        if self._race or self.settings.continuous:
            if objection := self._objection_to_whole_frame(strategy, job):
                return self._decline(strategy, objection)
        elif job.regions:
            regions = self._allowance(strategy).regions(_staleness(strategy, job), job)
            job = replace(job, regions=regions)
        if not job.regions:
            self.shown = strategy
            return Progress()
        self._awaited = strategy.compiling(job, tuned=bool(self._race))
        if self._awaited:
            return Progress()
        start = perf_counter()
        strategy.prepare(job)
        if not strategy.computes_on_host:
            return self._run(strategy, job, start)
        elapsed_ms = in_background(partial(time_compute, strategy, job))
        self._host_work, self._awaited = _HostWork(strategy, job, elapsed_ms), [elapsed_ms]
        return Progress()

    def _objection_to_whole_frame(self, strategy: Strategy[Any], job: Job) -> str:
        if not job.regions:
            return "no tile is in view"
        # Software GL draws in the window's own time, and a frame cannot be interrupted.
        if self.engine.devices.renderer.is_software and not strategy.computes_on_host:
            expected_ms = self._allowance(strategy).expected_ms(job)
            if expected_ms > _LONGEST_FREEZE_MS:
                return (
                    f"all {job.tile_count} tiles in one frame would hold the window for about "
                    f"{expected_ms / 1000:.0f} s; zoom in, or use tileloupe bench"
                )
        return ""

    def _decline(self, strategy: Strategy[Any], reason: str) -> Progress:
        if self._race:
            self._race.withdraw(reason)
            return Progress(failure=f"{strategy.name} left the race: {reason}")
        self.settings = replace(self.settings, continuous=False)
        return Progress(failure=f"Continuous has stopped: {reason}")

    def _run(
        self, strategy: Strategy[Any], job: Job, start: float, compute_ms: float | None = None
    ) -> Progress:
        frame = self.engine.timer.run(strategy, job, compute_ms)
        # Uploads hold the window too, although they are no part of a frame's time.
        self._allowance(strategy).learn(job, milliseconds_since(start) + (compute_ms or 0))
        self.shown = strategy if strategy.displays else self.shown
        if self._race and not self._race.record(frame):
            return Progress()
        return Progress(frame, job)

    def _fail(self, strategy: Strategy[Any] | None, reason: str) -> Progress:
        if strategy:
            strategy.release()
        if self._race and strategy:
            self._race.withdraw(reason)
        elif strategy and self.settings.strategy == AUTO:
            self.engine.retire(strategy.name, reason)
        else:  # A named strategy never falls back.
            self.shown, self._race, self.status = None, None, Status.FAILED
        return Progress(failure=f"{strategy.name} failed: {reason}" if strategy else reason)

    def _refuse_chain(self, strategy: Strategy[Any] | None, reason: str) -> Progress:
        """The strategy is sound, but cannot run this chain on this image."""
        if self.measurer.awaited:  # It may be an earlier chain, drawn only in the meantime.
            self.measurer.best, self._awaited = None, [self.measurer.awaited]
            return Progress()
        if self._race and strategy:
            return self._decline(strategy, reason)
        self._race, self.status = None, Status.FAILED
        return Progress(failure=reason)

    def _is_complete(self, visible: Job) -> bool:
        chosen = self.engine.find(self.settings.strategy)
        if chosen is None or chosen is not self.shown or self._awaited:
            return False
        return not _staleness(chosen, visible).any()

    def _allowance(self, strategy: Strategy[Any]) -> Allowance:
        if strategy.name not in self._allowances:
            is_slow = strategy.computes_on_host or self.engine.devices.renderer.is_software
            self._allowances[strategy.name] = Allowance(32 if is_slow else MAX_VIEW_TILES)
        return self._allowances[strategy.name]


def _staleness(strategy: Strategy[Any], job: Job) -> NDArray[np.int64]:
    if results := strategy.results_showing(job):
        behind: NDArray[np.int64] = results.ledger.staleness(job.view, job.chain)
        return behind
    tiles = tiles_touching(job.view)
    return np.ones((tiles.height, tiles.width), np.int64)
