"""Running one job with one strategy, without ever waiting for the compiler or a worker."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

from tileloupe.gui.pipeline.picture import PictureKey
from tileloupe.interop.strategies.base import Strategy
from tileloupe.interop.timing.frames import FrameTime, FrameTimer, milliseconds_since, time_compute
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.background import in_background


class Order(NamedTuple):
    """A job, and the picture that it is for."""

    key: PictureKey
    job: Job


class Receipt(NamedTuple):
    """What running an order took."""

    order: Order
    timing: FrameTime
    total_ms: float
    """The whole wait. It includes allocating results, which `timing` leaves out."""


class JobRunner:
    """The runner of a pane's jobs.

    When a job cannot finish yet, no receipt is returned, and `awaited` lists what it waits for.
    """

    def __init__(self, timer: FrameTimer) -> None:
        self._timer = timer
        self._in_worker: tuple[Order, Future[float]] | None = None
        self.awaited: Sequence[Future[Any]] = ()

    @property
    def is_busy(self) -> bool:
        """Whether a worker is computing and timing the host's part of a job."""
        return self._in_worker is not None

    def start(self, order: Order) -> Receipt | None:
        strategy, job = order.key.strategy, order.job
        self.awaited = strategy.compiling(job, tuned=False)
        if self.awaited:
            return None
        if not strategy.computes_on_host:
            return self.run(order)
        strategy.prepare(job)
        elapsed_ms = in_background(partial(time_compute, strategy, job))
        self._in_worker, self.awaited = (order, elapsed_ms), [elapsed_ms]
        return None

    def run(self, order: Order) -> Receipt:
        """Run a GPU strategy's job, whose kernels have been compiled."""
        strategy, start = order.key.strategy, perf_counter()
        strategy.prepare(order.job)
        return Receipt(order, self._timer.run(strategy, order.job), milliseconds_since(start))

    def run_untimed(self, strategy: Strategy[Any], job: Job) -> None:
        """The same, but without waiting for GL."""
        strategy.prepare(job)
        self._timer.run_untimed(strategy, job)

    def finish(self) -> Receipt | None:
        """Upload what the worker has computed, if it is done."""
        assert self._in_worker
        order, elapsed_ms = self._in_worker
        if not elapsed_ms.done():
            return None
        self._in_worker, start = None, perf_counter()
        compute_ms = elapsed_ms.result(0)
        frame = self._timer.run(order.key.strategy, order.job, compute_ms)
        return Receipt(order, frame, milliseconds_since(start) + compute_ms)

    def keep_only(self, strategy: Strategy[Any]) -> None:
        """Abandon a worker's job unless it is this strategy's, and its textures are still there.

        One for an older chain is kept: while a slider moves, it is all there is to show.
        """
        order = self._in_worker and self._in_worker[0]
        if not (order and order.key.strategy is strategy and strategy.results_showing(order.job)):
            self._in_worker = None
