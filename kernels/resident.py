"""The part of a source that lies in GPU memory."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from tileloupe.kernels.job import Job
from tileloupe.tiles.grid import Rect, merge_tiles, pixels_of, tiles_touching
from tileloupe.tiles.pixels import Pixels, to_rgba


class Storage(Protocol):
    """RGBA pixels on the GPU. Rectangles count from its own corner."""

    def upload(self, region: Rect, rgba: Pixels) -> None: ...

    def copy_from(self, other: Self, region: Rect, x: int, y: int) -> None: ...

    def close(self) -> None: ...


S = TypeVar("S", bound=Storage)


class ResidentSource(Generic[S]):
    """One rectangle around the view, so that kernels read across tile borders with no look-up.

    When the view leaves it, what still overlaps is copied on the GPU: a pan uploads new tiles only.
    """

    def __init__(self, allocate: Callable[[int, int, np.dtype[Any]], S]) -> None:
        self._allocate = allocate
        self._storage: S | None = None
        self._content: object = None
        self._loaded = np.zeros((0, 0), bool)
        self.region = Rect(0, 0, 0, 0)
        self.uploaded_tiles = 0

    @property
    def storage(self) -> S:
        assert self._storage is not None, "load() comes first"
        return self._storage

    def load(self, job: Job) -> None:
        """Upload whatever the job reads that is not there yet."""
        if job.content != self._content:
            self.close()
        # Always a ring of tiles, so that raising a radius from 0 uploads nothing.
        reach = max(job.plan.halo, 1)
        wanted = tiles_touching(job.view.grown(reach, reach).clipped(job.bounds))
        if not tiles_touching(self.region).contains(wanted):
            self._move_to(wanted, job)
        held = tiles_touching(self.region)
        needed = np.zeros_like(self._loaded)
        for region in job.regions:
            read = tiles_touching(region.grown(reach, reach).clipped(job.bounds))
            needed[read.slices_in(held)] = True
        needed &= ~self._loaded
        if not needed.any():
            return
        for region in merge_tiles(needed, held, job.bounds):
            rgba = to_rgba(job.source.read(*region, job.level), job.source.format)
            self.storage.upload(region.moved(-self.region.x, -self.region.y), rgba)
        self._loaded |= needed
        self.uploaded_tiles += int(needed.sum())

    def _move_to(self, tiles: Rect, job: Job) -> None:
        region = pixels_of(tiles, job.bounds)
        storage = self._allocate(region.width, region.height, job.source.format.tile_dtype)
        loaded = np.zeros((tiles.height, tiles.width), bool)
        kept = region.clipped(self.region)
        if kept.area:
            in_old = kept.moved(-self.region.x, -self.region.y)
            storage.copy_from(self.storage, in_old, kept.x - region.x, kept.y - region.y)
            kept_tiles, old_tiles = tiles_touching(kept), tiles_touching(self.region)
            loaded[kept_tiles.slices_in(tiles)] = self._loaded[kept_tiles.slices_in(old_tiles)]
        self.close()
        self._storage, self._content = storage, job.content
        self._loaded, self.region = loaded, region

    def close(self) -> None:
        storage, self._storage = self._storage, None
        self._content, self.region = None, Rect(0, 0, 0, 0)
        if storage is not None:
            storage.close()
