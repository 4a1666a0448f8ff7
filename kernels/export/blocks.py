"""Filtering one frame block by block, in several threads and bounded memory."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tileloupe.kernels.chain import Chain, changed_channels
from tileloupe.kernels.evaluator import Evaluator
from tileloupe.kernels.job import Job
from tileloupe.kernels.resident import aligned, one_off_reach
from tileloupe.tiles.background import core_count
from tileloupe.tiles.display import Display
from tileloupe.tiles.grid import TILE_SIZE, Rect, split_into_blocks, spread_tiles
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.missing import Stored, with_nan
from tileloupe.tiles.pixels import LANES, PixelFormat, Pixels, quantize, to_rgba
from tileloupe.tiles.source import Source, blocks_of, bounds_of

_WORKING_BYTES = 256 * MIB
_BLOCK_BYTES = 8 * MIB
_BAND_BYTES = 128 * MIB
_LARGEST_SIDE = 4 * TILE_SIZE
_SAMPLED_TILES = 25


class _Fetched(Source):
    """A region that is already decoded and laid out, so that the GPU never waits for a codec."""

    def __init__(self, source: Source, region: Rect, for_gpu: bool) -> None:
        self.name, self.format, self.levels = source.name, source.format, 1
        self.width, self.height = source.width, source.height
        self.region, self.stored = region, source.read_stored(region)
        self._pixels = with_nan(self.stored)
        self._first_group = to_rgba(self._pixels, self.format) if for_gpu else None

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        return self._pixels[Rect(x, y, width, height).slices_in(self.region)]

    def read_rgba(self, region: Rect, level: int, layout: PixelFormat) -> Pixels:
        if layout.group or self._first_group is None or region != self.region:
            return super().read_rgba(region, level, layout)
        return self._first_group


class BlockFilter:
    def __init__(self, source: Source, chain: Chain, evaluator: Evaluator, unrounded: bool) -> None:
        """`chain` has been measured."""
        self.source, self._evaluator = source, evaluator
        self._job = job = replace(Job.whole(source, chain), unrounded=unrounded, is_one_off=True)
        self._halo = job.plan.halo
        self.changed = changed_channels(chain, job.image)
        sample_bytes = 4 if unrounded else source.format.tile_dtype.itemsize
        self._pixel_bytes = max(source.format.channels, LANES) * sample_bytes
        self._side = _LARGEST_SIDE
        while self._side > TILE_SIZE and self._side**2 * self._pixel_bytes > _BLOCK_BYTES:
            self._side //= 2

    def workers(self, share: float) -> int:
        # A block exists about four times: decoded, laid out, filtered and converted.
        each = 4 * (self._side + 2 * self._halo) ** 2 * self._pixel_bytes
        return max(min(int(share * _WORKING_BYTES) // each, core_count() + 1), 1)

    def blocks(self, bounds: Rect, in_rows: bool) -> Iterable[Rect]:
        """Cut the output up, in an order that its writer takes and that decodes little twice."""
        if in_rows and bounds.width * self._side * self._pixel_bytes > _BAND_BYTES:
            return split_into_blocks(bounds, 2 * self._side, TILE_SIZE)
        blocks = blocks_of(self.source, bounds, self._side)
        return blocks if in_rows or self.source.band_rows else sorted(blocks, key=_z_order)

    def filtered(self, region: Rect) -> tuple[Stored, Pixels | None]:
        """The source's samples and, unless the chain changes nothing, its result."""
        if not self.changed:
            return self.source.read_stored(region), None
        view = aligned(region, self._job.bounds)
        job = self._job.over(view)
        fetched = _Fetched(self.source, one_off_reach(job, self._halo), self._evaluator.is_on_gpu)
        result = self._evaluator.evaluate_in_turn(replace(job, source=fetched))
        return fetched.stored.cut(region.slices_in(fetched.region)), result[region.slices_in(view)]

    def values(self, region: Rect) -> Pixels:
        """As the window has them."""
        stored, result = self.filtered(region)
        if result is None:
            return with_nan(stored)
        return quantize(result, self.source.format)

    def stretched(self, display: Display) -> Display:
        tiles = [self.values(tile) for tile in spread_tiles(bounds_of(self.source), _SAMPLED_TILES)]
        samples = {
            channel: [np.concatenate([tile[..., channel].ravel() for tile in tiles])]
            for channel in display.channels
        }
        return display.fitted_to(samples, self.source.format)


def _z_order(block: Rect) -> int:
    """Neighbours stay close in time, so the pyramid's unfinished tiles stay few at any width."""
    return int(f"{block.y:b}", 4) << 1 | int(f"{block.x:b}", 4)
