"""One picture on the canvas: updating it a step at a time, and recovering from errors."""

from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from tileloupe.gui.pipeline.handover import Handover
from tileloupe.gui.pipeline.layers import BudgetError, Capacity, LayerPlan, plan_layers
from tileloupe.gui.pipeline.measurer import Measurer
from tileloupe.gui.pipeline.memory_budget import MemoryBudget
from tileloupe.gui.pipeline.picture import Picture, PictureKey, VisibleLayer
from tileloupe.gui.pipeline.read_ahead import ReadAhead
from tileloupe.gui.pipeline.redraw import Redraw
from tileloupe.gui.pipeline.repeater import Repeater
from tileloupe.gui.pipeline.request import Request
from tileloupe.gui.pipeline.runner import JobRunner, Order, Receipt
from tileloupe.gui.pipeline.scheduler import TileScheduler, WholeViewError, in_blocks, stale_tiles
from tileloupe.gui.pipeline.uploader import ready_tiles
from tileloupe.gui.pipeline.waiting import Wait
from tileloupe.interop.engine import Engine
from tileloupe.interop.gl.recording import GlRecording
from tileloupe.interop.render.mosaic import DrawOptions
from tileloupe.interop.render.results import Results
from tileloupe.interop.render.viewport import Viewport
from tileloupe.interop.strategies import AUTO, STRATEGIES
from tileloupe.interop.strategies.base import CudaStrategy, Strategy
from tileloupe.interop.timing.frames import FrameTime
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.chain.user_kernel import explained_compile_errors
from tileloupe.kernels.errors import FilterError, GpuError, reason_for
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.limits import format_size
from tileloupe.tiles.source import Source


class Phase(Enum):
    """How far a pane has come with its request."""

    WORKING = auto()
    SETTLED = auto()
    """Every visible tile shows the request."""
    FAILED = auto()
    """Nothing more is tried until something changes."""


@dataclass(frozen=True)
class Progress:
    """What one step of a pane did."""

    timing: FrameTime | None = None
    job: Job | None = None
    failure: str = ""
    is_declined: bool = False
    """Whether the failure is only that the whole view cannot be computed in one frame."""
    is_replay: bool = False
    """Whether the frame or the chain's values are all that is new in a settled picture."""


class Pane:
    """One picture, with the engine that makes it. The GL context must be current for every call.

    Each paint calls `advance` for one bounded step, which never waits for a worker, and then draws
    what there is. A step plans the layers, has the scheduler choose a job, and has the runner
    run it. Once the pane has settled, `replay` does all of that for new values or a new frame.
    """

    def __init__(self, engine: Engine, request: Request, read_ahead: ReadAhead) -> None:
        self.engine, self.request, self.phase = engine, request, Phase.WORKING
        self.budget = MemoryBudget(engine.devices.default_budget)
        self.scheduler, self.measurer = TileScheduler(engine, read_ahead), Measurer(request.source)
        self._runner, self._handover = JobRunner(engine.timer), Handover(request.source)
        self.layers: LayerPlan | None = None
        self.visible: list[VisibleLayer] = []
        """What the next `draw` shows."""
        self.is_watched = False
        """Whether someone looks at the frame times, so that every frame is timed."""
        self._repeater: Repeater | None = None
        self._redraw: Redraw | None = None
        self._replay_error: Exception | None = None
        """It is left for the next step to recover from."""
        self._halvings_done = 0
        """If not 0, the last replay wrote only this halving, and the finer results are older."""
        self._planned_for: object = None
        self._has_lost_cuda = self._is_idle = False
        self._wait: Wait | None = None
        self._at_work: Strategy[Any] | None = None
        """The strategy to blame if this step raises."""

    @property
    def source(self) -> Source:
        return self.request.source

    @property
    def picture(self) -> Picture | None:
        return self.scheduler.picture

    @property
    def strategy_name(self) -> str:
        """The requested one. After a CUDA fault, `auto` takes the place of one that needs CUDA."""
        name = self.request.strategy
        is_lost = (
            self._has_lost_cuda and name != AUTO and issubclass(STRATEGIES[name], CudaStrategy)
        )
        return AUTO if is_lost else name

    @property
    def shown(self) -> Strategy[Any] | None:
        """The strategy whose results are drawn. It changes once the next one has a frame."""
        return self.picture.key.strategy if self.picture else None

    @property
    def shows_other_pixels(self) -> bool:
        """Whether the picture is still of the frame or the channels that were on show before."""
        key, wanted = self.picture and self.picture.key, (self.source.stream_id, self.request.group)
        return bool(key and (key.source.stream_id, key.group) != wanted)

    @property
    def is_timing(self) -> bool:
        """Whether a worker is timing a frame, which other work would disturb."""
        return self._runner.is_busy

    @property
    def measured_chain(self) -> Chain | None:
        """With the statistics of the whole image, once they are known."""
        is_known = not self.measurer.is_measuring and self.phase is not Phase.FAILED
        return self.measurer.best if is_known else None

    def blocking_wait(self) -> Wait | None:
        """What blocks the next step, if anything does."""
        if self._handover.newest is not self.source and not self._is_holding_back:
            return None
        awaits_pyramid = bool(self.layers and not self.layers.is_final)
        wait = self._wait or self.scheduler.blocking_wait(self._is_idle, awaits_pyramid)
        return None if wait is None or wait.is_over else wait

    @property
    def _is_holding_back(self) -> bool:
        return self.phase is Phase.WORKING and self._handover.holds_back(self.source, self.picture)

    def show(self, request: Request) -> None:
        """Another frame of the same shape or the same stack takes over once it has a picture."""
        old, new = self.request.source, request.source
        self._handover.newest = new
        # The display follows the newest, so an earlier source must have its channels.
        has_its_channels = (old.format, self.request.group) == (new.format, request.group)
        if old is not new and has_its_channels and self._is_holding_back:
            return
        self.request = request
        if old is new:
            return
        self._handover.note_taken()
        self.measurer.cancel()
        self.measurer = Measurer(new)
        if new.storage_key is old.storage_key:
            return
        self.layers = self._repeater = None
        is_alike = (old.width, old.height, old.format) == (new.width, new.height, new.format)
        if not (is_alike or new.origin.storage_key is old.origin.storage_key):
            self.scheduler.release()
            self.budget.recover()

    def hand_back_engine(self) -> Engine:
        """Close the pane, and return its engine with no image in it, for another pane to use."""
        self.measurer.cancel()
        self.scheduler.release()
        return self.engine

    def advance(self, viewport: Viewport, redoes_all: bool = False) -> Progress:
        """Take one step, and recover if it fails. `redoes_all` recomputes every visible tile."""
        viewport = self._handover.viewport_for(self.source, viewport)
        try:
            with explained_compile_errors(self.request.chain):
                repeater = self._begin_step()
                is_repeatable = repeater and self._can_repeat(repeater, viewport)
                if repeater and is_repeatable and (step := self._repeat(repeater, redoes_all)):
                    return step
                if not (key := self._plan(viewport)):
                    return Progress()
                receipt = self._run_next(key, viewport, redoes_all)
                self._settle_if_complete(key)
                return self._progress_of(receipt)
        except WholeViewError as error:
            return Progress(failure=str(error), is_declined=True)
        except CancelledError:  # A worker has given up on steps that are no longer in the chain.
            return Progress()
        except (TileloupeError, MemoryError) as error:
            return self._recover(error)

    def replay(self, source: Source, chain: Chain) -> Progress | None:
        """Compute and draw another frame or other values, where nothing else has changed.

        It draws nothing and returns None if that takes an `advance`.
        """
        repeater, redraw, request = self._repeater, self._redraw, self.request
        if not (repeater and redraw):
            return None
        self.show(Request(source, chain, request.strategy, request.group))
        try:
            step = self._repeat(repeater, is_replay=True)
        except (TileloupeError, MemoryError) as error:
            self._repeater, self._replay_error = None, error
            return None
        if step:
            self.visible = [self.visible[0]._replace(job=repeater.job)]
            redraw.replay(self.visible[0], self._halvings_done)
        return step

    def _begin_step(self) -> Repeater | None:
        """Unsettle the pane, and return the repeater that it had."""
        repeater, self._repeater, self._redraw = self._repeater, None, None
        self.phase, self._wait, self._is_idle = Phase.WORKING, None, False
        error, self._replay_error = self._replay_error, None
        if isinstance(error, GpuError | MemoryError):
            raise error
        self._at_work = None
        if fault := self.engine.cuda_fault:  # An export or the lab has met it.
            raise fault
        lacks_detail, self._halvings_done = bool(self._halvings_done), 0
        if lacks_detail and (shown := self.shown) and self.visible:
            self._at_work = shown
            self._runner.run_untimed(shown, self.visible[0].job)
        if error:  # Only now, since the earlier picture stays on show and needs its detail.
            raise error
        if self.request.refusal:
            self.measurer.cancel()
            raise FilterError(self.request.refusal)
        return repeater

    def _plan(self, viewport: Viewport) -> PictureKey | None:
        """Choose the strategy and the layers. None if the chain has no statistics to go by yet."""
        request, engine, measurer = self.request, self.engine, self.measurer
        measurer.update(request.chain)
        if measurer.best is None:
            self._wait = measurer.wait
            return None
        self._at_work = strategy = engine.choose(
            self.strategy_name, Job.whole(self.source, measurer.best)
        )
        capacity = Capacity.of(engine.devices.renderer, strategy, self.budget.bytes)
        self.layers = plan_layers(self.source, measurer.best, request.group, viewport, capacity)
        self._planned_for = self._circumstances(viewport)
        return PictureKey(strategy, self.source, measurer.best, request.group)

    def _circumstances(self, viewport: Viewport) -> object:
        """All that the layers depend on, apart from the chain and the source."""
        request = self.request
        return viewport, self.strategy_name, request.group, self.budget.bytes

    def _run_next(self, key: PictureKey, viewport: Viewport, redoes_all: bool) -> Receipt | None:
        """Go on with the worker's job, or start the next."""
        assert self.layers
        runner, scheduler, layers, job = self._runner, self.scheduler, self.layers, None
        runner.keep_only(key.strategy)
        if runner.is_busy:
            receipt = runner.finish()
        else:
            if redoes_all:
                job = scheduler.whole_job(key.strategy, layers)
            if not job:
                job = scheduler.next_job(key, layers, viewport)
            if not job:
                self._is_idle = True
                return None
            receipt = runner.start(Order(key, job))
        if receipt:
            scheduler.take_receipt(receipt)
        else:
            self._wait = Wait(runner.awaited)
        return receipt

    def _progress_of(self, receipt: Receipt | None) -> Progress:
        """The frame of a stand-in is left out, since it is not the work that the user asked for."""
        jobs = self.layers.jobs if self.layers else ()
        if not receipt or (jobs and receipt.order.job.level != jobs[-1].level):
            return Progress()
        return Progress(receipt.timing, receipt.order.job)

    def _settle_if_complete(self, key: PictureKey) -> None:
        assert self.layers
        if self._wait or not self.scheduler.is_complete(key, self.layers):
            return
        if self.measurer.is_measuring:
            self._wait = self.measurer.wait
        elif self.layers.is_final and self._handover.newest is self.source:
            self.phase = Phase.SETTLED
            self.scheduler.tidy(self.layers)
            self._repeater = self._repeater_for(key, self.layers)

    def _repeater_for(self, key: PictureKey, layers: LayerPlan) -> Repeater | None:
        job = layers.jobs[-1]
        is_quick = job.regions and job.source is self.source and not key.strategy.computes_on_host
        if not is_quick or self.measurer.is_needed_by(self.request.chain):
            return None
        # The results of a frame may outlast its source tiles, which a repeat would wait for.
        if not ready_tiles(key.strategy.residents, job).all():
            return None
        parts, job = (self.engine, self.scheduler, self._runner), in_blocks(job, layers.block_side)
        return Repeater(*parts, key.strategy, job, self.strategy_name, self.budget.bytes)

    def _can_repeat(self, repeater: Repeater, viewport: Viewport) -> bool:
        is_same_view = self._planned_for == self._circumstances(viewport)
        return is_same_view and not self.scheduler.needs_overview(repeater.strategy, repeater.job)

    def _repeat(
        self, repeater: Repeater, must_time: bool = False, is_replay: bool = False
    ) -> Progress | None:
        self._at_work, request = repeater.strategy, self.request
        if not (self.layers and (job := repeater.next_job(request.source, request.chain))):
            return None
        if is_replay and job.source.damage_at(job.level):  # The recording has no marks for it.
            return None
        halvings = self.visible[0].halvings if is_replay and job.source.is_on_gpu else 0
        timing, self._halvings_done = repeater.run(job, must_time or self.is_watched, halvings)
        self.layers = self.layers.ending_in(job)
        self.measurer.best, self.phase, self._repeater = job.chain, Phase.SETTLED, repeater
        return Progress(timing, job, is_replay=is_replay)

    def get_ready_to_draw(self, viewport: Viewport) -> str:
        """Halve the new results, and return any failure. It binds other framebuffers."""
        self.visible = self.picture.visible(self._drawn_in(viewport)) if self.picture else []
        try:
            for results, job, halvings, _ in self.visible:
                self.engine.halver.catch_up(results, job, halvings)
        except GpuError as error:
            self.visible, self.phase, self._at_work = [], Phase.WORKING, self.shown
            return self._recover(error).failure
        return ""

    def _drawn_in(self, viewport: Viewport) -> Viewport:
        source = self.picture.key.source if self.picture else self.source
        return self._handover.viewport_for(source, viewport)

    def draw(self, viewport: Viewport, options: DrawOptions) -> None:
        if self.picture:
            self.picture.draw(self.engine.mosaic, self.visible, self._drawn_in(viewport), options)

    def fill_screen(self, viewport: Viewport, options: DrawOptions, framebuffer: int) -> None:
        """Clear the bound framebuffer and draw, as the only pane."""
        mosaic, recording = self.engine.mosaic, GlRecording()
        target = mosaic.direct_target()
        recording.keep(GL.glBindFramebuffer, GL.GL_FRAMEBUFFER, framebuffer)
        if target and self.visible and self.visible[-1].is_whole:
            job = self.visible[-1].job
            mosaic.clear_around(job.view, self._drawn_in(viewport).at_level(job.level))
        else:
            recording.call(mosaic.clear)
        self.draw(viewport, replace(options, target=target, call=recording.call))
        layers, picture = self.visible, self.picture
        is_plain = picture and len(layers) == 1 and not picture.lost_in(layers[0])
        self._redraw = Redraw(self.engine.halver, recording) if is_plain else None

    def complete_results(self) -> tuple[Results, Job] | None:
        """The results and their job, if every visible tile shows the request."""
        shown, job = self.shown, self.layers and self.layers.jobs and self.layers.jobs[-1]
        if not (shown and job and job.regions) or self.phase is Phase.FAILED:
            return None
        if self.measurer.is_measuring or self.strategy_name not in (AUTO, shown.name):
            return None
        results = shown.results_showing(job)
        return (results, job) if results and not stale_tiles(shown, job).any() else None

    def _recover(self, error: Exception) -> Progress:
        """Decide what follows an error: a smaller budget, the next strategy, or giving up."""
        self._repeater = None
        if fault := self.engine.cuda_fault:
            return self._go_on_without_cuda(fault)
        strategy, reason = self._at_work, reason_for(error)
        is_for_lack_of_memory = isinstance(error, BudgetError) and self.budget.is_shrunk
        if not (isinstance(error, GpuError | MemoryError) or is_for_lack_of_memory):
            return self._refuse_chain(reason)
        if self.layers and self.budget.shrink_for(error, self.layers):
            self.scheduler.release()
            size = format_size(self.budget.bytes)
            return Progress(failure=f"Memory is short, so the view now keeps to {size}: {reason}")
        self.budget.recover()
        if strategy:
            self._release(strategy)
        if strategy and self.strategy_name == AUTO:
            self.engine.retire(strategy.name, reason)
        else:  # A named strategy never falls back.
            self.scheduler.picture, self.phase = None, Phase.FAILED
        return Progress(failure=f"{strategy.name} failed: {reason}" if strategy else reason)

    def _release(self, strategy: Strategy[Any]) -> None:
        strategy.release()
        if strategy is self.shown:
            self.scheduler.picture = None

    def _go_on_without_cuda(self, fault: GpuError) -> Progress:
        self.scheduler.release()
        self.engine.give_up_cuda(str(fault))
        self._has_lost_cuda = True
        return Progress(failure=f"CUDA has stopped, and the window goes on with OpenGL: {fault}")

    def _refuse_chain(self, reason: str) -> Progress:
        """The strategy is sound, but cannot run this chain on this image."""
        if self.measurer.is_measuring:  # It may be an earlier chain, drawn only in the meantime.
            self.measurer.best, self._wait = None, self.measurer.wait
            return Progress()
        if self.picture and self.picture.key.source.origin is not self.source.origin:
            self.scheduler.picture = None
        if self._handover.newest is not self.source:
            self._handover.give_up_holding()
            return Progress()
        self.phase = Phase.FAILED
        return Progress(failure=reason)
