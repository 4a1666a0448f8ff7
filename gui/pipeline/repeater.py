"""Computing a complete view again, for a slider's new values or the next frame."""

from operator import attrgetter
from typing import Any, NamedTuple

from tileloupe.gui.pipeline.layers import footprint_of
from tileloupe.gui.pipeline.picture import PictureKey
from tileloupe.gui.pipeline.runner import JobRunner, Order
from tileloupe.gui.pipeline.scheduler import TileScheduler
from tileloupe.interop.engine import Engine
from tileloupe.interop.strategies.base import Strategy
from tileloupe.interop.timing.frames import FrameTime
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.measurements import needs_measuring
from tileloupe.tiles.source import Source

# Timing a frame waits for GL twice. The time budget learns enough from a sample.
TIMED_ONE_IN = 16
_MOST_UNTIMED_GROWTH = 1.5

_filter_of = attrgetter("filter", "is_enabled")


class RepeatedRun(NamedTuple):
    """How a job was repeated."""

    timing: FrameTime | None
    halvings_done: int
    """If not 0, this halving of the results has been written, and no finer one."""


class Repeater:
    """A settled pane's last job, which is run again for as long as it needs the same tiles.

    It plans no layers and chooses no tiles, and the results keep their textures.
    """

    def __init__(
        self,
        engine: Engine,
        scheduler: TileScheduler,
        runner: JobRunner,
        strategy: Strategy[Any],
        job: Job,
        strategy_name: str,
        gpu_bytes: int,
    ) -> None:
        """`job` is the whole view, in blocks that fit in memory. Its chain needs no measuring."""
        self._engine, self._scheduler, self._runner = engine, scheduler, runner
        self.strategy, self.job = strategy, job
        self._strategy_name, self._gpu_bytes = strategy_name, gpu_bytes
        self._time_budget = scheduler.time_budget(strategy)
        self._filters = list(map(_filter_of, job.chain))
        self._may_need_measuring = any(step.filter.finds for step in job.chain)
        self._runs, self._timed_cost = 0, 0.0

    def next_job(self, source: Source, chain: Chain) -> Job | None:
        """The job for this frame and chain, if it can run at once. Raises as planning does."""
        last = self.job
        if source is last.source and chain == last.chain:
            return None
        if not (self._takes_source(source) and self._takes_chain(chain)):
            return None
        job = last.successor(source, chain)
        if not self._takes_plan(job) or self.strategy.compiling(job, tuned=False):
            return None
        is_at_hand = source is last.source or source.is_live
        if is_at_hand or self._scheduler.uploader.upload_read_ahead(self.strategy, job):
            return job
        return None

    def _takes_source(self, source: Source) -> bool:
        last = self.job
        return source is last.source or (
            source.storage_key is last.source.storage_key and source.stand_in(last.level) is source
        )

    def _takes_chain(self, chain: Chain) -> bool:
        if list(map(_filter_of, chain)) != self._filters:
            return False
        return not (self._may_need_measuring and needs_measuring(chain))

    def _takes_plan(self, job: Job) -> bool:
        last, plan = self.job, job.plan
        is_alike = (plan.halo, plan.reads) == (last.plan.halo, last.plan.reads)
        if not is_alike and footprint_of(job, self._gpu_bytes) != footprint_of(
            last, self._gpu_bytes
        ):
            return False
        if plan.cost != last.plan.cost and self.strategy is not self._engine.choose(
            self._strategy_name, job
        ):
            return False
        return job.tile_count <= self._time_budget.tiles(job)

    def run(self, job: Job, is_watched: bool, halvings: int = 0) -> RepeatedRun:
        """Compute the job and make it the picture.

        With `halvings`, the caller needs only the results that are reduced so often.
        """
        key = PictureKey(self.strategy, job.source, job.chain, job.group)
        timing, halvings_done = None, 0
        if cuda := self._engine.devices.cuda:  # The frame before is about to give its memory back.
            cuda.device.wait()
        has_grown = job.plan.cost > _MOST_UNTIMED_GROWTH * self._timed_cost
        if is_watched or has_grown or self._runs % TIMED_ONE_IN == 0:
            receipt = self._runner.run(Order(key, job))
            self._time_budget.learn(job, receipt.total_ms)
            timing, self._timed_cost = receipt.timing, job.plan.cost
        elif not (halvings and (halvings_done := self.strategy.render_halved(job, halvings))):
            self._runner.run_untimed(self.strategy, job)
        self._scheduler.show_only(key, job)
        self.job, self._runs = job, self._runs + 1
        return RepeatedRun(timing, halvings_done)
