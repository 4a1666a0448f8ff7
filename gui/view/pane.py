"""One image, its chain and its strategy: what is on show, and what follows a failure."""

from dataclasses import replace
from typing import Any

from tileloupe.gui.view.budget import Budget
from tileloupe.gui.view.layers import BudgetError, Layers
from tileloupe.gui.view.measuring import Measurer
from tileloupe.gui.view.painter import Painter, stale_tiles
from tileloupe.gui.view.picture import Visible
from tileloupe.gui.view.racing import Racing
from tileloupe.gui.view.state import Progress, Settings, Status
from tileloupe.gui.view.step import HostWork, PaneStep
from tileloupe.interop.engine import Engine
from tileloupe.interop.mosaic import Look
from tileloupe.interop.results import Results
from tileloupe.interop.strategies import AUTO
from tileloupe.interop.strategy import Strategy
from tileloupe.interop.viewport import Viewport
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.errors import GpuError, reason_for
from tileloupe.kernels.job import Job
from tileloupe.kernels.user_kernel import explained_compile_errors
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.limits import format_size
from tileloupe.tiles.source import Source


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
        self.racing: Racing | None = None
        self.host_work: HostWork | None = None
        self.planned_for: object = None
        """The view and the settings, apart from the chain, that `layers` suit."""
        self._step = PaneStep(self)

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
        if self._step.awaited:
            return not all(future.done() for future in self._step.awaited)
        return self.painter.is_waiting(self._step.is_idle)

    @property
    def is_timing(self) -> bool:
        """Whether a worker is timing a frame, which other work would disturb."""
        return self.host_work is not None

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
        self.racing, self.status = Racing(self.engine, self.settings.chain), Status.RACING

    def stop_race(self) -> None:
        self.racing, self.status = None, Status.WORKING

    def advance(self, viewport: Viewport) -> Progress:
        """Take one step, and recover if it fails."""
        was_settled = self.status is Status.SETTLED
        self.status = Status.RACING if self.racing else Status.WORKING
        self._step = step = PaneStep(self)
        if fault := self.engine.cuda_fault:  # An export or the lab has met it.
            return self._go_on_without_cuda(fault)
        try:
            with explained_compile_errors(self.settings.chain):
                progress = step.take(viewport, was_settled)
        except (GpuError, MemoryError, BudgetError) as error:
            progress = self._fail(step.at_work, error)
        except TileloupeError as error:
            progress = self._refuse_chain(step.at_work, str(error))
        if self.racing and not self.racing.race.current:
            progress = replace(progress, finished_race=self.racing.race)
            self.stop_race()
        return progress

    def get_ready_to_draw(self, viewport: Viewport, progress: Progress) -> Progress:
        """It binds other framebuffers, so it comes before the screen's is bound."""
        self.visible = self.painter.picture.visible(viewport) if self.painter.picture else []
        try:
            for results, job, halvings, _ in self.visible:
                self.engine.halver.catch_up(results, job, halvings)
        except GpuError as error:
            self.visible, self._step.is_racers_turn = [], False
            self.status = Status.RACING if self.racing else Status.WORKING
            return replace(progress, failure=self._fail(self.shown, error).failure)
        return progress

    def draw(self, viewport: Viewport, look: Look) -> None:
        if self.painter.picture:
            self.painter.picture.draw(self.engine.mosaic, self.visible, viewport, look)

    def fill_screen(self, viewport: Viewport, look: Look) -> None:
        """Clear and draw, as the only pane."""
        mosaic = self.engine.mosaic
        target = mosaic.direct_target()
        if target and self.visible and self.visible[-1].is_whole:
            job = self.visible[-1].job
            mosaic.clear_around(job.view, viewport.at_level(job.level))
        else:
            mosaic.clear()
        self.draw(viewport, replace(look, target=target))

    def complete_results(self) -> tuple[Results, Job] | None:
        """The results and their job, if every visible tile shows the current settings."""
        shown, job = self.shown, self.layers and self.layers.jobs and self.layers.jobs[-1]
        if not (shown and job and job.regions) or self.status is Status.FAILED:
            return None
        if self.measurer.awaited or self.settings.strategy not in (AUTO, shown.name):
            return None
        results = shown.results_showing(job)
        return (results, job) if results and not stale_tiles(shown, job).any() else None

    def _fail(self, strategy: Strategy[Any] | None, error: Exception) -> Progress:
        if fault := self.engine.cuda_fault:
            return self._go_on_without_cuda(fault)
        reason = reason_for(error)
        if isinstance(error, BudgetError) and not self.budget.is_shrunk:
            return self._refuse_chain(strategy, reason)
        if self.layers and not self.racing and self.budget.shrink_for(error, self.layers):
            self.painter.release()
            size = format_size(self.budget.bytes)
            return Progress(failure=f"Memory is short, so the view now keeps to {size}: {reason}")
        self.budget.recover()
        if strategy:
            strategy.release()
        if strategy is self.shown:
            self.painter.picture = None
        if self.racing and strategy and self._step.is_racers_turn:
            self.racing.race.withdraw(reason)
        elif strategy and self.settings.strategy == AUTO:
            self.engine.retire(strategy.name, reason)
        else:  # A named strategy never falls back.
            self.painter.picture, self.racing, self.status = None, None, Status.FAILED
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
            self.measurer.best, self._step.awaited = None, [self.measurer.awaited]
            return Progress()
        if self.racing and strategy and self._step.is_racers_turn:
            return self._step.decline(strategy, reason)
        if self.painter.picture and self.painter.picture.subject.source is not self.source:
            self.painter.picture = None
        self.racing, self.status = None, Status.FAILED
        return Progress(failure=reason)
