"""A chain's result as a source: the values that an export would write."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tileloupe.kernels.chain.steps import Chain, changed_channels, enabled_steps
from tileloupe.kernels.evaluate.backends import on_best_backend
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.squares import SquareCache, filter_group, side_for
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.missing import Gaps, Stored, with_nan
from tileloupe.tiles.pixels import Channels, PixelFormat, Pixels, quantize
from tileloupe.tiles.source import Source

# The probe waits for a whole square, so they stay smaller than an export's.
_LARGEST_SIDE = 2 * TILE_SIZE


class FilteredSource(Source):
    """A source that gives a chain's result, at full resolution only.

    Damaged pixels, and all that a filter computes from them, read as missing.
    """

    def __init__(
        self, source: Source, chain: Chain, evaluator: Evaluator | None = None, side: int = 0
    ) -> None:
        """`chain` has been measured. Nothing is computed until a read, which may raise.

        `side` is that of the squares that are filtered at once, for a reader of large regions.
        """
        self.source, self.chain, self._evaluator = source, enabled_steps(chain), evaluator
        self.name, self.format, self.levels = source.name, source.format, 1
        self.width, self.height, self.band_rows = source.width, source.height, source.band_rows
        self._job, self._side = Job.whole(source, self.chain), side

    @cached_property
    def stored_format(self) -> PixelFormat:
        return self.source.stored_format

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        return with_nan(self.read_stored(Rect(x, y, width, height)))

    def read_stored(self, region: Rect, channels: Channels = None) -> Stored:
        samples, gaps = self.source.read_stored(region, channels)
        wanted = range(self.format.channels) if channels is None else channels
        if results := self._results(region, wanted):
            samples = samples.copy()
        for place, channel in enumerate(wanted):
            if (result := results.get(channel)) is None:
                continue
            samples[..., place] = quantize(result, self.stored_format)
            if result.dtype.kind == "f" and not (known := np.isfinite(result)).all():
                gaps = _own_gaps(gaps, samples)
                gaps[..., place] |= ~known
        for damage in self.source.damage_at(0):
            halo = self._job.plan.halo
            if (lost := damage.region.grown(halo, halo).clipped(region)).area:
                gaps = _own_gaps(gaps, samples)
                gaps[lost.slices_in(region)] = True
        return Stored(samples, gaps)

    def _results(self, region: Rect, channels: Sequence[int]) -> dict[int, Pixels]:
        changed = [channel for channel in channels if channel in self._changed]
        return self._square_cache.read(region, changed) if changed else {}

    @cached_property
    def _changed(self) -> list[int]:
        return changed_channels(self.chain, self._job.image)

    @cached_property
    def _square_cache(self) -> SquareCache:
        side = self._side or min(side_for(self._job.plan.halo), _LARGEST_SIDE)
        return SquareCache(self._job, side, self._filter)

    def _filter(self, job: Job, square: Rect) -> Pixels:
        if self._evaluator:
            return filter_group(self._evaluator, job, square)
        return on_best_backend(self.chain, lambda best: filter_group(best, job, square))


def _own_gaps(gaps: Gaps | None, samples: Pixels) -> Gaps:
    return np.zeros(samples.shape, bool) if gaps is None else gaps.copy()
