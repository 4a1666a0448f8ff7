"""One image, its chain and its strategy, brought up to date a frame at a time."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic, perf_counter
from typing import Any

from tileloupe.gui.view.budget import Budget
from tileloupe.gui.view.layers import (
    BudgetError,
    Capacity,
    Layers,
    plan_layers,
)
from tileloupe.gui.view.measuring import Measurer
from tileloupe.gui.view.painter import Painter, stale_tiles
from tileloupe.gui.view.picture import Subject, Visible
from tileloupe.gui.view.racing import Racing, objection_to_whole_frame
from tileloupe.gui.view.state import Progress, Settings, Status
from tileloupe.interop.engine import Engine
from tileloupe.interop.mosaic import Look
from tileloupe.interop.results import Results
from tileloupe.interop.strategies import AUTO
from tileloupe.interop.strategy import Strategy
from tileloupe.interop.timing import milliseconds_since, time_compute
from tileloupe.interop.viewport import Viewport
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.job import Job
from tileloupe.kernels.statistics.measure import needs_measuring
from tileloupe.kernels.user_kernel import explained_compile_errors
from tileloupe.tiles.background import in_background
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.limits import format_size
from tileloupe.tiles.source import Source

_PYRAMID_POLL_S = 0.05


@dataclass(frozen=True)
class _HostWork:
    subject: Subject
    job: Job
    elapsed_ms: Future[float]
    is_for_race: bool


class Pane:
    """Its engine's GL context must be current for every call."""

    def __init__(self, engine: Engine, source: Source, settings: Settings) -> None:
        self.engine, self.source, self.settings = engine, source, settings
        self.budget = Budget(engine.devices.default_budget)
        self.status = Status.WORKING
        self.is_watched = False
        """Whether anybody looks at the times of live frames."""
        self.painter, self.measurer = Painter(engine), Measurer(source)
        self.layers: Layers | None = None
        self.visible: list[Visible] = []
        """What the next `draw` shows."""
        self._racing: Racing | None = None
        self._awaited: Sequence[Future[Any]] = ()
        self._is_idle = self._is_racers_turn = False
        self._host_work: _HostWork | None = None
        self._planned: object = None
        self._at_work: Strategy[Any] | None = None

    @property
    def shown(self) -> Strategy[Any] | None:
        """The strategy whose results are drawn. It changes once the next one has a frame."""
        return self.painter.picture.subject.strategy if self.painter.picture else None

    @property
    def shows_other_pixels(self) -> bool:
        """Whether the picture is still of the frame or the channels that were on show before."""
        subject = self.painter.picture and self.painter.picture.subject
        wanted = self.source.lineage, self.settings.group
        return bool(subject and (subject.source.lineage, subject.group) != wanted)

    @property
    def wants_frame(self) -> bool:
        if self.status is Status.SETTLED:
            return self.settings.continuous
        return self.status is not Status.FAILED

    @property
    def is_waiting(self) -> bool:
        """Whether only a worker, the clock or a change can bring the next step."""
        if self._awaited:
            return not all(future.done() for future in self._awaited)
        return self.painter.is_waiting(self._is_idle)

    @property
    def is_timing(self) -> bool:
        return self._host_work is not None

    @property
    def measured_chain(self) -> Chain | None:
        """With the statistics of the whole image, once they are known."""
        is_known = not self.measurer.awaited and self.status is not Status.FAILED
        return self.measurer.best if is_known else None

    def show(self, source: Source) -> None:
        """Another frame of the same shape takes over only once it has a picture."""
        old = self.source
        if (old.width, old.height, old.format) != (source.width, source.height, source.format):
            self.painter.release()
            self.budget.recover()
        self.measurer.cancel()
        self.source, self.measurer = source, Measurer(source)
        self.layers = self.layers if source.lineage is old.lineage else None

    def hand_back_engine(self) -> Engine:
        """The pane's last act. The engine holds no image afterwards."""
        self.measurer.cancel()
        self.painter.release()
        return self.engine

    def start_race(self) -> None:
        self._racing, self.status = Racing(self.engine, self.settings.chain), Status.RACING

    def stop_race(self) -> None:
        self._racing, self.status = None, Status.WORKING

    def advance(self, viewport: Viewport) -> Progress:
        """Do one bounded step of whatever is out of date. It never waits for a worker."""
        was_settled = self.status is Status.SETTLED
        self.status = Status.RACING if self._racing else Status.WORKING
        self._awaited, self._is_idle, self._is_racers_turn, self._at_work = (), False, False, None
        try:
            with explained_compile_errors(self.settings.chain):
                job = self._job_to_repeat(viewport) if was_settled else None
                progress = self._repeat(job) if job else self._step(viewport)
        except (GpuError, MemoryError, BudgetError) as error:
            progress = self._fail(self._at_work, error)
        except TileloupeError as error:
            progress = self._refuse_chain(self._at_work, str(error))
        if self._racing and not self._racing.race.current:
            progress = replace(progress, finished_race=self._racing.race)
            self.stop_race()
        return progress

    def get_ready_to_draw(self, viewport: Viewport, progress: Progress) -> Progress:
        """It binds other framebuffers, so it comes before the screen's is bound."""
        self.visible = self.painter.picture.visible(viewport) if self.painter.picture else []
        try:
            for results, job, halvings, _ in self.visible:
                self.engine.halver.catch_up(results, job, halvings)
        except GpuError as error:
            self.visible, self._is_racers_turn = [], False
            self.status = Status.RACING if self._racing else Status.WORKING
            return replace(progress, failure=self._fail(self.shown, error).failure)
        return progress

    def draw(self, viewport: Viewport, look: Look) -> None:
        if self.painter.picture:
            self.painter.picture.draw(self.engine.mosaic, self.visible, viewport, look)

    def complete_results(self) -> tuple[Results, Job] | None:
        """The results and their job, if every visible tile shows the current settings."""
        shown, job = self.shown, self.layers and self.layers.jobs and self.layers.jobs[-1]
        if not (shown and job and job.regions) or self.status is Status.FAILED:
            return None
        if self.measurer.awaited or self.settings.strategy not in (AUTO, shown.name):
            return None
        results = shown.results_showing(job)
        return (results, job) if results and not stale_tiles(shown, job).any() else None

    def _step(self, viewport: Viewport) -> Progress:
        settings, racing = self.settings, self._racing
        self.measurer.update(settings.chain)
        if self.measurer.awaited and (racing or self.measurer.best is None):
            self._awaited = [self.measurer.awaited]
            return Progress()
        whole = Job.whole(self.source, self.measurer.best or ())
        self._at_work = strategy = self.engine.choose(settings.strategy, whole)
        capacity = Capacity.of(self.engine.devices.renderer, strategy, self.budget.bytes)
        self.layers = layers = plan_layers(
            self.source, whole.chain, settings.group, viewport, capacity
        )
        if racing and racing.starts_over_for(layers, settings.chain):
            self._host_work = None
        if racer := racing and racing.racer(layers, self.painter.picture, viewport):
            self._at_work = strategy = self.engine.choose(racer)
        self._is_racers_turn = bool(racer)
        subject = Subject(strategy, self.source, whole.chain, settings.group)
        progress = self._finish_host_work(strategy) or self._start(subject, layers, viewport)
        self._settle_if_complete(subject, layers)
        self._planned = self._circumstances(viewport)
        return progress

    def _circumstances(self, viewport: Viewport) -> object:
        return viewport, replace(self.settings, chain=()), self.budget.bytes, self.source.lineage

    def _job_to_repeat(self, viewport: Viewport) -> Job | None:
        """A live frame or a slider's step needs no new plan: it is the last job over again."""
        chain, layers, shown = self.settings.chain, self.layers, self.shown
        if not (layers and shown) or self._planned != self._circumstances(viewport):
            return None
        if shown.computes_on_host or self.painter.wants_overview or needs_measuring(chain):
            return None
        job = replace(layers.jobs[-1], source=self.source, chain=chain)
        is_quick = (
            layers.can_take(job, self.budget.bytes)
            and shown is self.engine.choose(self.settings.strategy, job)
            and job.tile_count <= self.painter.allowance(shown).tiles(job)
        )
        return job if is_quick and not shown.compiling(job, tuned=False) else None

    def _repeat(self, job: Job) -> Progress:
        assert self.layers
        self._at_work = strategy = self.engine.choose(self.settings.strategy, job)
        subject, start = Subject(strategy, job.source, job.chain, job.group), perf_counter()
        if cuda := self.engine.devices.cuda:  # The frame before is about to give its memory back.
            cuda.device.wait()
        jobs = *self.layers.jobs[:-1], job
        self.layers, self.measurer.best = replace(self.layers, jobs=jobs), job.chain
        strategy.prepare(job)
        progress = Progress()
        if self.is_watched or not job.source.is_live:
            progress = self._run(subject, job, start)
        else:  # Timing a frame waits for the GPU twice.
            self.engine.timer.run_untimed(strategy, job)
            self.painter.note(subject, job)
        self.status = Status.SETTLED
        return progress

    def _settle_if_complete(self, subject: Subject, layers: Layers) -> None:
        if self._racing or self._awaited or not self.painter.is_complete(subject, layers):
            return
        if self.measurer.awaited:
            self._awaited = [self.measurer.awaited]
        elif layers.is_final:
            self.status = Status.SETTLED
            self.painter.tidy(layers)

    def _finish_host_work(self, strategy: Strategy[Any]) -> Progress | None:
        work, self._host_work = self._host_work, None
        # Work for an older chain is kept: while a slider moves, it is all there is to show.
        if not (work and work.subject.strategy is strategy and strategy.results_showing(work.job)):
            return None
        if work.elapsed_ms.done():
            self._is_racers_turn &= work.is_for_race
            return self._run(work.subject, work.job, perf_counter(), work.elapsed_ms.result())
        self._host_work, self._awaited = work, [work.elapsed_ms]
        return Progress()

    def _start(self, subject: Subject, layers: Layers, viewport: Viewport) -> Progress:
        strategy, job = subject.strategy, None
        if layers.jobs and (self._is_racers_turn if self._racing else self.settings.continuous):
            copies = len(self._racing.race.frames) if self._racing else 0
            allowance = self.painter.allowance(strategy)
            if objection := objection_to_whole_frame(strategy, layers, allowance, copies):
                return self._decline(strategy, objection)
            job = self.painter.whole_job(strategy, layers)
        if layers.jobs and not (job or self._is_racers_turn):
            job = self.painter.next_job(subject, layers, viewport)
        if not job:
            self._is_idle = True
            if not layers.is_final:
                self.painter.wake_at = self.painter.wake_at or monotonic() + _PYRAMID_POLL_S
            return Progress()
        self._awaited = strategy.compiling(job, tuned=bool(self._racing))
        if self._awaited:
            return Progress()
        start = perf_counter()
        strategy.prepare(job)
        if not strategy.computes_on_host:
            return self._run(subject, job, start)
        elapsed_ms = in_background(partial(time_compute, strategy, job))
        self._host_work = _HostWork(subject, job, elapsed_ms, self._is_racers_turn)
        self._awaited = [elapsed_ms]
        return Progress()

    def _decline(self, strategy: Strategy[Any], reason: str) -> Progress:
        if self._racing:
            self._racing.race.withdraw(reason)
            return Progress(failure=f"{strategy.name} left the race: {reason}")
        self.settings = replace(self.settings, continuous=False)
        return Progress(failure=f"Continuous has stopped: {reason}")

    def _run(
        self, subject: Subject, job: Job, start: float, compute_ms: float | None = None
    ) -> Progress:
        strategy = subject.strategy
        frame = self.engine.timer.run(strategy, job, compute_ms)
        # Allocating holds the window too, although it is no part of a frame's time.
        self.painter.allowance(strategy).learn(job, milliseconds_since(start) + (compute_ms or 0))
        if strategy.displays:
            self.painter.note(subject, job)
        is_stand_in = self.layers and self.layers.jobs and job.level != self.layers.jobs[-1].level
        if is_stand_in or (
            self._racing and not (self._is_racers_turn and self._racing.race.record(frame))
        ):
            return Progress()
        return Progress(frame, job)

    def _fail(self, strategy: Strategy[Any] | None, error: Exception) -> Progress:
        if fault := self.engine.cuda_fault:
            return self._go_on_without_cuda(fault)
        reason = str(error) or "there is not enough memory"
        if isinstance(error, BudgetError) and not self.budget.is_shrunk:
            return self._refuse_chain(strategy, reason)
        if self.layers and not self._racing and self.budget.shrink_for(error, self.layers):
            self.painter.release()
            size = format_size(self.budget.bytes)
            return Progress(failure=f"Memory is short, so the view now keeps to {size}: {reason}")
        self.budget.recover()
        if strategy:
            strategy.release()
        if strategy is self.shown:
            self.painter.picture = None
        if self._racing and strategy and self._is_racers_turn:
            self._racing.race.withdraw(reason)
        elif strategy and self.settings.strategy == AUTO:
            self.engine.retire(strategy.name, reason)
        else:  # A named strategy never falls back.
            self.painter.picture, self._racing, self.status = None, None, Status.FAILED
        return Progress(failure=f"{strategy.name} failed: {reason}" if strategy else reason)

    def _go_on_without_cuda(self, fault: GpuError) -> Progress:
        """Even from a named strategy, since nothing that uses CUDA will run again."""
        self.painter.release()
        self.engine.give_up_cuda(str(fault))
        self.stop_race()
        if self.settings.strategy not in self.engine.strategies:
            self.settings = replace(self.settings, strategy=AUTO)
        return Progress(failure=f"CUDA has stopped, and the window goes on with OpenGL: {fault}")

    def _refuse_chain(self, strategy: Strategy[Any] | None, reason: str) -> Progress:
        """The strategy is sound, but cannot run this chain on this image."""
        if self.measurer.awaited:  # It may be an earlier chain, drawn only in the meantime.
            self.measurer.best, self._awaited = None, [self.measurer.awaited]
            return Progress()
        if self._racing and strategy and self._is_racers_turn:
            return self._decline(strategy, reason)
        if self.painter.picture and self.painter.picture.subject.source is not self.source:
            self.painter.picture = None
        self._racing, self.status = None, Status.FAILED
        return Progress(failure=reason)
