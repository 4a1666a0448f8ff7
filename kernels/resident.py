"""The parts of a source and its side images that lie in GPU memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from tileloupe.kernels.job import Job
from tileloupe.kernels.passes import SOURCE, Buffer
from tileloupe.kernels.windows import Side
from tileloupe.tiles.grid import Rect, merge_tiles, pixels_of, tiles_touching
from tileloupe.tiles.pixels import Pixels, to_rgba


class Storage(Protocol):
    """RGBA pixels on the GPU. Rectangles count from its own corner."""

    def fill(self, job: Job, region: Rect, x: int, y: int) -> None:
        """Put a region of the job's source at (x, y)."""

    def copy_from(self, other: Self, region: Rect, x: int, y: int) -> None: ...

    def close(self) -> None: ...


S = TypeVar("S", bound=Storage)


def read_rgba(job: Job, region: Rect) -> Pixels:
    return to_rgba(job.source.read(*region, job.level), job.image.format)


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

    def load(self, job: Job, halo: int) -> None:
        """Upload whatever the job reads that is not there yet."""
        if job.content != self._content:
            self.close()
        # Always a ring of tiles, so that raising a radius from 0 uploads nothing.
        reach = max(halo, 1)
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
            self.storage.fill(job, region, region.x - self.region.x, region.y - self.region.y)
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


class Residents(Generic[S]):
    """Everything that the latest job reads."""

    def __init__(self, allocate: Callable[[int, int, np.dtype[Any]], S]) -> None:
        self._allocate = allocate
        self.source = ResidentSource(allocate)
        self._sides: dict[Side, ResidentSource[S]] = {}

    def load(self, job: Job) -> None:
        self.source.load(job, job.plan.halo)
        reads = {read for stage in job.plan.stages for each in stage.sweeps for read in each.reads}
        for side in self._sides.keys() - reads:
            self._sides.pop(side).close()
        for side in (read for read in reads if isinstance(read, Side)):
            wanted = Job.whole(side.source, ()) if side.is_table else job
            resident = self._sides.setdefault(side, ResidentSource(self._allocate))
            resident.load(replace(wanted, source=side.source, group=job.group), job.plan.halo)

    def planes(self) -> dict[Buffer, tuple[S, Rect]]:
        held: dict[Buffer, ResidentSource[S]] = {SOURCE: self.source}
        held.update(self._sides.items())
        return {buffer: (each.storage, each.region) for buffer, each in held.items()}

    def close(self) -> None:
        self.source.close()
        while self._sides:
            self._sides.popitem()[1].close()
