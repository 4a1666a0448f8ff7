"""Filtering one frame block by block, in several threads and bounded memory."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from tileloupe.kernels.chain.steps import changed_channels
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.squares import LARGEST_SIDE, SquareCache, filter_group, side_for
from tileloupe.tiles.background import core_count
from tileloupe.tiles.grid import TILE_SIZE, Rect, split_into_blocks
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.pixels import LANES, Pixels
from tileloupe.tiles.source import blocks_of

_WORKING_BYTES = 256 * MIB
_BLOCK_BYTES = 8 * MIB
_BAND_BYTES = 128 * MIB


class BlockFilter:
    """One frame of an export, filtered in the blocks that its writer takes.

    A block has all channels, so it is smaller when there are more. The squares that are filtered at
    once keep their size.
    """

    def __init__(self, job: Job, evaluator: Evaluator, in_rows: bool, memory_share: float) -> None:
        """The job's view is the part to write. `in_rows` says that its writer needs them so."""
        self.source, self.chain, self._job, self._in_rows = job.source, job.chain, job, in_rows
        self.changed = changed_channels(job.chain, job.image)
        self._filter = partial(filter_group, evaluator)
        sample_bytes = 4 if job.unrounded else job.source.format.tile_dtype.itemsize
        self._pixel_bytes = max(job.source.format.channels, LANES) * sample_bytes
        self._side = LARGEST_SIDE
        while self._side > TILE_SIZE and self._side**2 * self._pixel_bytes > _BLOCK_BYTES:
            self._side //= 2
        side, self._square_cache = side_for(job.plan.halo), None
        if side > TILE_SIZE and next(iter(self.blocks())).height < min(side, job.view.height):
            is_banded = in_rows or bool(job.source.band_rows)
            self._square_cache = SquareCache(job, side, self._filter, is_banded, memory_share)
        # Pixels exist about four times: decoded, laid out, filtered and converted.
        of_group = (max(side, self._side) + 2 * job.plan.halo) ** 2 * LANES * sample_bytes
        each = 4 * max(of_group, self._side**2 * self._pixel_bytes)
        self.workers = max(min(int(memory_share * _WORKING_BYTES) // each, core_count() + 1), 1)

    def blocks(self) -> Iterable[Rect]:
        """Cut the output up, in an order that its writer takes and that decodes little twice."""
        bounds = self._job.view._replace(x=0, y=0)
        if self._in_rows and bounds.width * self._side * self._pixel_bytes > _BAND_BYTES:
            return split_into_blocks(bounds, 2 * self._side, TILE_SIZE)
        blocks = blocks_of(self.source, bounds, self._side)
        return blocks if self._in_rows or self.source.band_rows else sorted(blocks, key=_z_order)

    def results(self, region: Rect, channels: Sequence[int]) -> dict[int, Pixels]:
        """A plane for each of these channels that the chain changes."""
        channels = [channel for channel in channels if channel in self.changed]
        if self._square_cache:
            return self._square_cache.read(region, channels)
        planes: dict[int, Pixels] = {}
        for group, places in self._job.groups_with(channels):
            pixels = self._filter(group, region)
            planes |= {channel: pixels[..., place] for channel, place in places.items()}
        return planes

    def whole_result(self, region: Rect) -> Pixels:
        """All channels, for a chain that changes them all."""
        channels = self.source.format.channels
        if channels <= LANES and not self._square_cache:
            return self._filter(self._job, region)
        planes = self.results(region, range(channels))
        return np.dstack([planes[channel] for channel in range(channels)])


def _z_order(block: Rect) -> int:
    """A block's place in Z-order, which keeps few pyramid tiles unfinished at any width."""
    return int(f"{block.y:b}", 4) << 1 | int(f"{block.x:b}", 4)
