"""Whole-image statistics for a pane, gathered in a worker."""

from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from tileloupe.gui.pipeline.waiting import Wait
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.backends import on_best_backend
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.tiles.background import in_background
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.source import Source

# Up to this many levels, the image is so small that a preview would gain nothing.
_LEVELS_WITHOUT_PREVIEW = 2


class _Measuring(NamedTuple):
    chain: Chain
    level: int
    result: Future[Chain]
    token: Token


class Measurer:
    """The source of a chain's whole-image statistics: first from the coarsest level, then exact."""

    def __init__(self, source: Source) -> None:
        self._measurements = Measurements(source)
        self._preview_level = source.levels - 1 if source.levels > _LEVELS_WITHOUT_PREVIEW else 0
        self._work: _Measuring | None = None
        self.best: Chain | None = None
        """The latest chain that can be drawn. While `is_measuring`, it is a preview."""
        self.is_measuring = False

    @property
    def wait(self) -> Wait:
        """For the worker. Without one, it is for the first sketch of a pyramid."""
        return Wait([self._work.result] if self._work else [])

    def is_needed_by(self, chain: Chain) -> bool:
        return self._measurements.are_needed_by(chain)

    def update(self, chain: Chain) -> None:
        """Take in what the worker has found and set it going again. Raises what stopped it."""
        # A preview is left to finish: while a slider moves, it is all there is to show.
        if self._work and self._work.chain != chain and self._work.level != self._preview_level:
            self.cancel()
        work, self._work, self.is_measuring = self._work, None, False
        if (final := self._measurements.cached(chain)) is not None:
            self.best = final
            return
        if work and not work.result.done():
            self._work = work
        else:
            if work and (work.chain == chain or not work.result.exception(0)):
                self.best = work.result.result(0)
            preview = self._measurements.cached(chain, self._preview_level)
            self.best = preview or self.best
            self._start(chain, 0 if preview else self._preview_level)
        self.is_measuring = True

    def cancel(self) -> None:
        work, self._work, self.is_measuring = self._work, None, False
        if work:
            work.token.cancel()

    def _start(self, chain: Chain, level: int) -> None:
        if self._measurements.source.stand_in(level):
            token = Token()
            result = in_background(partial(_measure, self._measurements, chain, level, token))
            self._work = _Measuring(chain, level, result, token)


def _measure(measurements: Measurements, chain: Chain, level: int, token: Token) -> Chain:
    def measure(evaluator: Evaluator) -> Chain:
        with evaluator.in_use():
            return measurements.measured(chain, evaluator, level, token)

    return on_best_backend(chain, measure)
