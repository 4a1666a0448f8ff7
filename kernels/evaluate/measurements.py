"""Giving each whole-image filter of a chain the statistics of its own input.

A wide type's extent is measured too, so that a chain that float32 cannot carry is refused.
"""

from collections.abc import Callable
from dataclasses import replace
from threading import Lock

from tileloupe.kernels.chain.steps import Chain, Step, enabled_steps
from tileloupe.kernels.evaluate.backends import on_backend, warn_of_failure
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.precision import Extent, check_precision, is_wide
from tileloupe.kernels.filters.cover import STRAIGHTEN
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.source import Source

_CACHED_STEPS = 32


def needs_measuring(chain: Chain) -> bool:
    return any(step.unknowns for step in enabled_steps(chain))


class Measurements:
    """A cache of what whole-image filters have measured in one source.

    Each entry is kept under the part of the chain that comes before its filter.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self._found: dict[tuple[int, Chain], Step] = {}
        self._extents: dict[int, Extent] | None = None
        self._lock = Lock()

    def are_needed_by(self, chain: Chain) -> bool:
        return needs_measuring(chain) or self._needs_extents(chain)

    def _needs_extents(self, chain: Chain) -> bool:
        """Whether precision must be checked.

        A live frame is not, since it is shown before any worker could read it.
        """
        is_at_risk = is_wide(self.source.stored_format) and not self.source.is_live
        return is_at_risk and bool(enabled_steps(chain))

    def _check_precision(self, chain: Chain) -> None:
        assert self._extents is not None
        image = Job.whole(self.source, ()).image
        check_precision(chain, image, self.source.stored_format, self._extents)

    def cached(self, chain: Chain, level: int = 0) -> Chain | None:
        """The chain with its measurements, if all of them are known. Raises FilterError."""
        if level == 0 and self._needs_extents(chain):
            if self._extents is None:
                return None
            self._check_precision(chain)
        measured = self._fill(chain, level, lambda _before, step: step)
        return None if needs_measuring(measured) else measured

    def found_so_far(self, chain: Chain) -> Chain:
        """The chain with those of its exact measurements that are known."""
        return self._fill(chain, 0, lambda _before, step: step)

    def measured(
        self,
        chain: Chain,
        evaluator: Evaluator,
        level: int = 0,
        token: Token | None = None,
        copy: Source | None = None,
    ) -> Chain:
        """The chain with all its measurements, making those that are not cached.

        `copy` has the source's pixels where the evaluator reads them faster.
        """
        token = token or Token()

        def measure(before: Chain, step: Step) -> Step:
            assert step.filter.measure
            source = copy or self.source.stand_in(level) or self.source
            straighten = (Step.with_defaults(STRAIGHTEN),) if source.format.associated else ()
            job = Job.whole(source, before + straighten, level)
            job = replace(job, unrounded=True, follows_sliders=True)
            samples = evaluator.samples(job, step.changed_channels(job.image), token)
            found = step.with_found(step.filter.measure(samples, **step.resolved(job.image)))
            with self._lock:
                self._found[level, (*before, step)] = found
                if len(self._found) > max(_CACHED_STEPS, 2 * len(chain)):
                    del self._found[next(iter(self._found))]
            return found

        if level == 0 and self._needs_extents(chain):
            if self._extents is None:
                self._extents = evaluator.extents(copy or self.source, token)
            self._check_precision(chain)
        return self._fill(chain, level, measure)

    def _fill(self, chain: Chain, level: int, on_miss: Callable[[Chain, Step], Step]) -> Chain:
        filled: Chain = ()
        for step in chain:
            if step.is_enabled and step.unknowns:
                before = enabled_steps(filled)
                step = self._found.get((level, (*before, step))) or on_miss(before, step)
            filled += (step,)
        return filled


def measured_alone(source: Source, chain: Chain) -> Chain:
    """Measure once, on the best backend there is."""
    if not needs_measuring(chain):
        return chain

    def measure(evaluator: Evaluator) -> Chain:
        with evaluator.in_use():
            return Measurements(source).measured(chain, evaluator)

    return on_backend("auto", chain, measure, warn_of_failure)
