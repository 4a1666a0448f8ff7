"""One image, its chain and its strategy, brought up to date a frame at a time."""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.gui.schedule import MAX_VIEW_TILES, Allowance, view_job
from tileloupe.interop.engine import Engine
from tileloupe.interop.mosaic import Viewport
from tileloupe.interop.race import Race
from tileloupe.interop.strategies import AUTO
from tileloupe.interop.strategy import Strategy
from tileloupe.interop.timing import FrameTime, milliseconds_since, time_compute
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.job import Job
from tileloupe.tiles.background import in_background
from tileloupe.tiles.grid import tiles_touching
from tileloupe.tiles.source import Source


@dataclass(frozen=True)
class Settings:
    chain: Chain = ()
    strategy: str = AUTO
    continuous: bool = False


@dataclass(frozen=True)
class Progress:
    """What one step of a pane did."""

    frame: FrameTime | None = None
    job: Job | None = None
    failure: str = ""


@dataclass(frozen=True)
class _HostWork:
    strategy: Strategy[Any]
    job: Job
    elapsed_ms: Future[float]


class Pane:
    """It lives as long as its engine, whose GL context must be current for every method."""

    def __init__(self, engine: Engine, source: Source, settings: Settings) -> None:
        self.engine = engine
        self.source = source
        self.settings = settings
        self.race: Race | None = None
        self.shown: Strategy[Any] | None = None
        """The strategy whose results are drawn. It changes once the next one has a frame."""
        self.level = 0
        self.has_stale_tiles = True
        self.wants_frame = True
        self._awaited: list[Future[Any]] = []
        self._host_work: _HostWork | None = None
        self._allowances: dict[str, Allowance] = {}

    @property
    def is_waiting(self) -> bool:
        """Whether a worker has to finish before `advance` can do more."""
        return not all(future.done() for future in self._awaited)

    @property
    def is_timing(self) -> bool:
        return self._host_work is not None

    def show(self, source: Source) -> None:
        self.engine.release_images()
        self.source = source

    def advance(self, viewport: Viewport) -> Progress:
        """Do one bounded step of whatever is out of date. It never waits for a worker."""
        self.has_stale_tiles = self.wants_frame = True
        if self.is_waiting:
            return Progress()
        visible, strategy = self._visible(viewport), None
        self.level = visible.level
        work, self._host_work = self._host_work, None
        try:
            strategy = self._chosen()
            # Work for an older chain is kept: while a slider moves, it is all there is to show.
            if work and work.strategy is strategy and strategy.results_showing(work.job):
                progress = self._run(strategy, work.job, perf_counter(), work.elapsed_ms.result())
            else:
                progress = self._start(strategy, visible)
        except (GpuError, MemoryError) as error:
            return self._fail(strategy, str(error) or "there is not enough memory")
        self._settle(visible)
        return progress

    def draw(self, viewport: Viewport, grid: bool) -> None:
        self.engine.mosaic.clear()
        visible = self._visible(viewport)
        if self.shown and visible.regions and (results := self.shown.results_showing(visible)):
            self.engine.mosaic.draw(results, visible, viewport, grid)

    def _visible(self, viewport: Viewport) -> Job:
        limit = self.engine.devices.renderer.max_texture_size
        return view_job(self.source, self.settings.chain, viewport, limit)

    def _chosen(self) -> Strategy[Any]:
        return self.engine.choose((self.race and self.race.current) or self.settings.strategy)

    def _start(self, strategy: Strategy[Any], job: Job) -> Progress:
        if job.regions and not (self.settings.continuous or self.race):
            regions = self._allowance(strategy).regions(_stale_tiles(strategy, job), job)
            job = replace(job, regions=regions)
        if not job.regions:
            self.shown = strategy
            return Progress()
        self._awaited = list(strategy.compiling(job))
        if self._awaited:
            return Progress()
        start = perf_counter()
        strategy.prepare(job)
        if not strategy.computes_on_host:
            return self._run(strategy, job, start)
        elapsed_ms = in_background(partial(time_compute, strategy, job))
        self._host_work, self._awaited = _HostWork(strategy, job, elapsed_ms), [elapsed_ms]
        return Progress()

    def _run(
        self, strategy: Strategy[Any], job: Job, start: float, compute_ms: float | None = None
    ) -> Progress:
        frame = self.engine.timer.run(strategy, job, compute_ms)
        # Uploads hold the window too, although they are no part of a frame's time.
        self._allowance(strategy).learn(job, milliseconds_since(start) + (compute_ms or 0))
        self.shown = strategy
        if self.race and not self.race.record(frame):
            return Progress()
        return Progress(frame, job)

    def _fail(self, strategy: Strategy[Any] | None, reason: str) -> Progress:
        if strategy:
            strategy.release()
        if self.race and self.race.current:
            self.race.withdraw()
        elif strategy and self.settings.strategy == AUTO:
            self.engine.retire(strategy.name, reason)
        else:  # A named strategy never falls back. The next change tries it again.
            self.shown = None
            self.has_stale_tiles = self.wants_frame = False
        return Progress(failure=f"{strategy.name} failed: {reason}" if strategy else reason)

    def _settle(self, visible: Job) -> None:
        if self.race and self.race.current:
            return
        self.race = None
        chosen = self.engine.find(self.settings.strategy)
        if chosen is None or chosen is not self.shown:
            return
        if not self._host_work:
            self.engine.release_results(keep=chosen)
        self.has_stale_tiles = bool(_stale_tiles(chosen, visible).any())
        self.wants_frame = self.has_stale_tiles or self.settings.continuous or self.is_timing

    def _allowance(self, strategy: Strategy[Any]) -> Allowance:
        if strategy.name not in self._allowances:
            is_slow = strategy.computes_on_host or self.engine.devices.renderer.is_software
            self._allowances[strategy.name] = Allowance(16 if is_slow else MAX_VIEW_TILES)
        return self._allowances[strategy.name]


def _stale_tiles(strategy: Strategy[Any], job: Job) -> NDArray[np.bool_]:
    if results := strategy.results_showing(job):
        stale: NDArray[np.bool_] = results.ledger.stale(job.view, job.chain)
        return stale
    tiles = tiles_touching(job.view)
    return np.ones((tiles.height, tiles.width), bool)
