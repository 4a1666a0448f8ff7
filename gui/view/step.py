"""One bounded step that brings a pane closer to its settings. It never waits for a worker."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic, perf_counter
from typing import TYPE_CHECKING, Any

from tileloupe.gui.view.layers import Capacity, Layers, plan_layers
from tileloupe.gui.view.picture import Subject
from tileloupe.gui.view.racing import objection_to_whole_frame
from tileloupe.gui.view.state import Progress, Status
from tileloupe.interop.strategy import Strategy
from tileloupe.interop.timing import milliseconds_since, time_compute
from tileloupe.interop.viewport import Viewport
from tileloupe.kernels.job import Job
from tileloupe.tiles.background import in_background

if TYPE_CHECKING:
    from tileloupe.gui.view.pane import Pane

_PYRAMID_POLL_S = 0.05


@dataclass(frozen=True)
class HostWork:
    """A frame that a worker is computing and timing."""

    subject: Subject
    job: Job
    elapsed_ms: Future[float]
    is_for_race: bool


class PaneStep:
    """What it leaves in its attributes tells the pane when to take the next, or whom to blame."""

    def __init__(self, pane: "Pane") -> None:
        self._pane, self._engine, self._painter = pane, pane.engine, pane.painter
        self.awaited: Sequence[Future[Any]] = ()
        self.is_idle = self.is_racers_turn = False
        self.at_work: Strategy[Any] | None = None

    def take(self, viewport: Viewport, was_settled: bool) -> Progress:
        job = self._job_to_repeat(viewport) if was_settled else None
        return self._repeat(job) if job else self._plan_and_run(viewport)

    def decline(self, strategy: Strategy[Any], reason: str) -> Progress:
        pane = self._pane
        if pane.racing:
            pane.racing.race.withdraw(reason)
            return Progress(failure=f"{strategy.name} left the race: {reason}")
        pane.settings = replace(pane.settings, continuous=False)
        return Progress(failure=f"Continuous has stopped: {reason}")

    def _plan_and_run(self, viewport: Viewport) -> Progress:
        pane, engine = self._pane, self._engine
        settings, racing, measurer = pane.settings, pane.racing, pane.measurer
        measurer.update(settings.chain)
        if measurer.awaited and (racing or measurer.best is None):
            self.awaited = [measurer.awaited]
            return Progress()
        whole = Job.whole(pane.source, measurer.best or ())
        self.at_work = strategy = engine.choose(settings.strategy, whole)
        capacity = Capacity.of(engine.devices.renderer, strategy, pane.budget.bytes)
        pane.layers = layers = plan_layers(
            pane.source, whole.chain, settings.group, viewport, capacity
        )
        if racing and racing.starts_over_for(layers, settings.chain):
            pane.host_work = None
        if racer := racing and racing.racer(layers, self._painter.picture, viewport):
            self.at_work = strategy = engine.choose(racer)
        self.is_racers_turn = bool(racer)
        subject = Subject(strategy, pane.source, whole.chain, settings.group)
        progress = self._finish_host_work(strategy) or self._start(subject, layers, viewport)
        self._settle_if_complete(subject, layers)
        pane.planned_for = self._circumstances(viewport)
        return progress

    def _circumstances(self, viewport: Viewport) -> object:
        pane = self._pane
        return viewport, replace(pane.settings, chain=()), pane.budget.bytes, pane.source.lineage

    def _job_to_repeat(self, viewport: Viewport) -> Job | None:
        """A live frame or a slider's step needs no new plan: it is the last job over again."""
        pane = self._pane
        chain, layers, shown = pane.settings.chain, pane.layers, pane.shown
        if not (layers and shown) or pane.planned_for != self._circumstances(viewport):
            return None
        if (
            shown.computes_on_host
            or self._painter.wants_overview
            or pane.measurer.is_needed_by(chain)
        ):
            return None
        job = replace(layers.jobs[-1], source=pane.source, chain=chain)
        is_quick = (
            layers.can_take(job, pane.budget.bytes)
            and shown is self._engine.choose(pane.settings.strategy, job)
            and job.tile_count <= self._painter.allowance(shown).tiles(job)
        )
        return job if is_quick and not shown.compiling(job, tuned=False) else None

    def _repeat(self, job: Job) -> Progress:
        pane = self._pane
        assert pane.layers
        self.at_work = strategy = self._engine.choose(pane.settings.strategy, job)
        subject, start = Subject(strategy, job.source, job.chain, job.group), perf_counter()
        if cuda := self._engine.devices.cuda:  # The frame before is about to give its memory back.
            cuda.device.wait()
        jobs = *pane.layers.jobs[:-1], job
        pane.layers, pane.measurer.best = replace(pane.layers, jobs=jobs), job.chain
        strategy.prepare(job)
        progress = Progress()
        if pane.is_watched or not job.source.is_live:
            progress = self._run(subject, job, start)
        else:  # Timing a frame waits for GL twice.
            self._engine.timer.run_untimed(strategy, job)
            self._painter.note(subject, job)
        pane.status = Status.SETTLED
        return progress

    def _settle_if_complete(self, subject: Subject, layers: Layers) -> None:
        pane = self._pane
        if pane.racing or self.awaited or not self._painter.is_complete(subject, layers):
            return
        if pane.measurer.awaited:
            self.awaited = [pane.measurer.awaited]
        elif layers.is_final:
            pane.status = Status.SETTLED
            self._painter.tidy(layers)

    def _finish_host_work(self, strategy: Strategy[Any]) -> Progress | None:
        work, self._pane.host_work = self._pane.host_work, None
        # Work for an older chain is kept: while a slider moves, it is all there is to show.
        if not (work and work.subject.strategy is strategy and strategy.results_showing(work.job)):
            return None
        if work.elapsed_ms.done():
            self.is_racers_turn &= work.is_for_race
            return self._run(work.subject, work.job, perf_counter(), work.elapsed_ms.result())
        self._pane.host_work, self.awaited = work, [work.elapsed_ms]
        return Progress()

    def _start(self, subject: Subject, layers: Layers, viewport: Viewport) -> Progress:
        strategy, racing, painter, job = subject.strategy, self._pane.racing, self._painter, None
        if layers.jobs and (self.is_racers_turn if racing else self._pane.settings.continuous):
            copies = len(racing.race.frames) if racing else 0
            allowance = painter.allowance(strategy)
            if objection := objection_to_whole_frame(strategy, layers, allowance, copies):
                return self.decline(strategy, objection)
            job = painter.whole_job(strategy, layers)
        if layers.jobs and not (job or self.is_racers_turn):
            job = painter.next_job(subject, layers, viewport)
        if not job:
            self.is_idle = True
            if not layers.is_final:
                painter.wake_at = painter.wake_at or monotonic() + _PYRAMID_POLL_S
            return Progress()
        self.awaited = strategy.compiling(job, tuned=bool(racing))
        if self.awaited:
            return Progress()
        start = perf_counter()
        strategy.prepare(job)
        if not strategy.computes_on_host:
            return self._run(subject, job, start)
        elapsed_ms = in_background(partial(time_compute, strategy, job))
        self._pane.host_work = HostWork(subject, job, elapsed_ms, self.is_racers_turn)
        self.awaited = [elapsed_ms]
        return Progress()

    def _run(
        self, subject: Subject, job: Job, start: float, compute_ms: float | None = None
    ) -> Progress:
        strategy, layers, racing = subject.strategy, self._pane.layers, self._pane.racing
        frame = self._engine.timer.run(strategy, job, compute_ms)
        # Allocating holds the window too, although it is no part of a frame's time.
        self._painter.allowance(strategy).learn(job, milliseconds_since(start) + (compute_ms or 0))
        if strategy.displays:
            self._painter.note(subject, job)
        is_stand_in = layers and layers.jobs and job.level != layers.jobs[-1].level
        if is_stand_in or (racing and not (self.is_racers_turn and racing.race.record(frame))):
            return Progress()
        return Progress(frame, job)
