"""Whole-image statistics for a pane, gathered in a worker."""

from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from functools import partial
from threading import Event

from tileloupe.kernels.backends import on_best_backend
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.evaluator import Evaluator
from tileloupe.kernels.statistics.measure import Measurements
from tileloupe.tiles.background import in_background
from tileloupe.tiles.source import Source

# Up to this many levels, the image is so small that a preview would gain nothing.
_LEVELS_WITHOUT_PREVIEW = 2
_SKETCH_POLL_S = 0.02


@dataclass(frozen=True)
class _Work:
    chain: Chain
    level: int
    result: Future[Chain]
    cancelled: Event = field(default_factory=Event)


class Measurer:
    """First from the coarsest level, for a preview, and then from every pixel."""

    def __init__(self, source: Source) -> None:
        self._measurements = Measurements(source)
        self._preview_level = source.levels - 1 if source.levels > _LEVELS_WITHOUT_PREVIEW else 0
        self._work: _Work | None = None
        self.best: Chain | None = None
        """The latest chain that can be drawn. Until `awaited` is None, it is a preview."""

    @property
    def awaited(self) -> Future[Chain] | None:
        return self._work.result if self._work else None

    def is_needed_by(self, chain: Chain) -> bool:
        return self._measurements.are_needed_by(chain)

    def update(self, chain: Chain) -> None:
        """Take in what the worker has found and set it going again. Raises what stopped it."""
        final = self._measurements.cached(chain)
        # A preview is left to finish: while a slider moves, it is all there is to show.
        if self._work and self._work.chain != chain and self._work.level != self._preview_level:
            self.cancel()
        work, self._work = self._work, None
        if final is not None:
            self.best = final
        elif work and not work.result.done():
            self._work = work
        else:
            if work and (work.chain == chain or not work.result.exception()):
                self.best = work.result.result()
            preview = self._measurements.cached(chain, self._preview_level)
            self.best = preview or self.best
            self._start(chain, 0 if preview else self._preview_level)

    def cancel(self) -> None:
        work, self._work = self._work, None
        if work:
            work.cancelled.set()

    def _start(self, chain: Chain, level: int) -> None:
        cancelled = Event()
        result = in_background(partial(self._measure, chain, level, cancelled))
        self._work = _Work(chain, level, result, cancelled)

    def _measure(self, chain: Chain, level: int, cancelled: Event) -> Chain:
        def check_in() -> None:
            if cancelled.is_set():
                raise CancelledError

        while not self._measurements.source.stand_in(level):  # A sketch is a moment away.
            cancelled.wait(_SKETCH_POLL_S)
            check_in()

        def measure(evaluator: Evaluator) -> Chain:
            with evaluator.in_use():
                return self._measurements.measured(chain, evaluator, level, check_in)

        return on_best_backend(chain, measure)
