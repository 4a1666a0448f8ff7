"""A chain's result in squares that are large beside its halo, a few channels at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from tileloupe.kernels.evaluate.evaluator import Evaluator, GpuEvaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import aligned, one_off_reach
from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.grid import TILE_SIZE, Rect, divide_up, squares_over
from tileloupe.tiles.limits import MIB, Limits
from tileloupe.tiles.pixels import Channels, PixelFormat, Pixels
from tileloupe.tiles.source import Source

LARGEST_SIDE = 4 * TILE_SIZE
_CACHE_BYTES = 128 * MIB


def side_for(halo: int) -> int:
    """The least side at which most of the work is not the halo's."""
    side = TILE_SIZE
    while side < min(8 * halo, LARGEST_SIDE):
        side *= 2
    return side


class _PrefetchedSource(Source):
    """A job's pixels, already decoded and laid out, so that the GPU never waits for a codec."""

    def __init__(self, job: Job, as_rgba: bool) -> None:
        self._source = source = job.source
        self.name, self.format, self.levels = source.name, source.format, 1
        self.width, self.height = source.width, source.height
        self._region = one_off_reach(job, job.plan.halo)
        if as_rgba:
            self._pixels = job.read_rgba(self._region)
        else:
            self._pixels = source.read_channels(
                self._region, job.level, job.image.format.held_channels
            )

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        return self._source.read(x, y, width, height, level)

    def read_channels(self, region: Rect, level: int, channels: Channels) -> Pixels:
        return self._pixels[region.slices_in(self._region)]

    def read_rgba(self, region: Rect, level: int, layout: PixelFormat) -> Pixels:
        return np.ascontiguousarray(self._pixels[region.slices_in(self._region)])


def filter_group(evaluator: Evaluator, job: Job, region: Rect) -> Pixels:
    """Filter one region of the job's group of channels. Several threads may call it at once."""
    job = replace(job, is_one_off=True).over(region)
    if evaluator.is_on_gpu:
        job = job.over(aligned(region, job.bounds))
        job = replace(job, source=_PrefetchedSource(job, isinstance(evaluator, GpuEvaluator)))
    with evaluator.in_use():
        return evaluator.evaluate_group(job)[region.slices_in(job.view)]


class SquareCache:
    """A cache of a job's result, which is filtered in squares as they are read.

    Each square is filtered once, however it is read. Any thread may read.
    """

    def __init__(
        self,
        job: Job,
        side: int,
        evaluate: Callable[[Job, Rect], Pixels],
        in_rows: bool = False,
        memory_share: float = 1,
    ) -> None:
        """`in_rows` says that reads will cross the whole view before they move down."""
        self._job, self._side, self._evaluate = job, side, evaluate
        self._across = divide_up(job.view.width, side) if in_rows else 1
        budget = int(_CACHE_BYTES * memory_share)
        self._cache = PixelCache(budget, budget, disk_limit=Limits.from_environment().disk_cache)
        self._reads = count()

    def read(self, region: Rect, channels: Sequence[int]) -> dict[int, Pixels]:
        """A plane for each of these channels."""
        groups, planes = list(self._job.groups_with(channels)), dict[int, Pixels]()
        # Threads that need the same square start on different groups, and so all have work.
        first = next(self._reads) % max(len(groups), 1)
        for group, places in groups[first:] + groups[:first]:
            for square in squares_over(region, self._side, self._job.view):
                part = square.clipped(region)
                made = self._cache.part_of(
                    (square, group.group),
                    partial(self._make, group, square),
                    part.moved(-square.x, -square.y),
                    None,
                    band=(self._across + 1) * len(groups),
                )
                for channel, place in places.items():
                    if channel not in planes:
                        planes[channel] = np.empty((region.height, region.width), made.dtype)
                    planes[channel][part.slices_in(region)] = made[..., place]
        return planes

    def _make(self, group: Job, square: Rect) -> Pixels:
        # A view would keep the halo alive, and count as less than it holds.
        return self._evaluate(group, square).copy()
