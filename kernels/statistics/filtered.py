"""A chain's result as a source: the values that an export would write."""

from functools import cached_property, partial

import numpy as np

from tileloupe.kernels.backends import on_best_backend
from tileloupe.kernels.chain import Chain, changed_channels, enabled_steps
from tileloupe.kernels.export.blocks import BlockFilter
from tileloupe.kernels.job import Job
from tileloupe.kernels.user_kernel import explained_compile_errors
from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.grid import TILE_SIZE, Rect, split_into_blocks
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.missing import Gaps, Stored, with_nan
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize
from tileloupe.tiles.source import Source, bounds_of

_CACHE_BYTES = 128 * MIB
# Past this, most of the work for one tile would be its halo.
_WIDE_HALO = 32


class FilteredSource(Source):
    """Full resolution only. Damage, and whatever a filter draws from it, is missing."""

    def __init__(self, source: Source, chain: Chain) -> None:
        """`chain` has been measured. Nothing is computed until a read, which may raise."""
        self.source, self.chain = source, enabled_steps(chain)
        self.name, self.format, self.levels = source.name, source.format, 1
        self.width, self.height, self.band_rows = source.width, source.height, source.band_rows
        self._cache = PixelCache(_CACHE_BYTES, _CACHE_BYTES)

    @property
    def stored_format(self) -> PixelFormat:
        return self.source.stored_format

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        return with_nan(self.read_stored(Rect(x, y, width, height)))

    def read_stored(self, region: Rect) -> Stored:
        samples, gaps = self.source.read_stored(region)
        if changed := self._changed:
            result, samples = self._result(region)[..., changed], samples.copy()
            samples[..., changed] = quantize(result, self.stored_format)
            if result.dtype.kind == "f" and not (known := np.isfinite(result)).all():
                gaps = _own_gaps(gaps, samples)
                gaps[..., changed] |= ~known
        for damage in self.source.damage_at(0):
            if (lost := damage.region.grown(self._halo, self._halo).clipped(region)).area:
                gaps = _own_gaps(gaps, samples)
                gaps[lost.slices_in(region)] = True
        return Stored(samples, gaps)

    @cached_property
    def _halo(self) -> int:
        return Job.whole(self.source, self.chain).plan.halo

    @cached_property
    def _changed(self) -> list[int]:
        return changed_channels(self.chain, Job.whole(self.source, ()).image)

    def _result(self, region: Rect) -> Pixels:
        side = TILE_SIZE * (2 if self._halo > _WIDE_HALO else 1)
        shape = region.height, region.width, self.format.channels
        result = np.empty(shape, self.format.tile_dtype)
        right, bottom = (edge + -edge % side for edge in (region.right, region.bottom))
        grid = Rect.from_edges(region.x // side * side, region.y // side * side, right, bottom)
        for block in split_into_blocks(grid.clipped(bounds_of(self)), side):
            part, made = block.clipped(region), self._cache.get(block, partial(self._make, block))
            result[part.slices_in(region)] = made[part.slices_in(block)]
        return result

    def _make(self, block: Rect) -> Pixels:
        with explained_compile_errors(self.chain):
            _, result = on_best_backend(
                self.chain,
                lambda backend: BlockFilter(self.source, self.chain, backend, False).filtered(
                    block
                ),
            )
        assert result is not None
        return np.ascontiguousarray(result)


def _own_gaps(gaps: Gaps | None, samples: Pixels) -> Gaps:
    return np.zeros(samples.shape, bool) if gaps is None else gaps.copy()
