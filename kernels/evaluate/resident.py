"""The parts of a source and its side images that lie in GPU memory."""

from collections.abc import Callable, Collection
from dataclasses import replace
from operator import attrgetter
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.compile.passes import SOURCE, BufferId
from tileloupe.kernels.evaluate.job import Content, Job
from tileloupe.tiles.grid import (
    Rect,
    divide_up,
    merge_tiles,
    pixels_of,
    split_into_blocks,
    tiles_touching,
)
from tileloupe.tiles.pixels import Pixels

# Kernels load several pixels at once, from addresses that must be a multiple of that.
_ALIGNMENT = 32
_MOST_PIXELS_SENT_AT_ONCE = 2**22


class GpuImage(Protocol):
    """RGBA pixels on the GPU. Rectangles count from its own corner."""

    def fill(self, job: Job, region: Rect, x: int, y: int) -> None:
        """Put a region of the job's source at (x, y)."""

    def upload(self, region: Rect, rgba: Pixels) -> None: ...

    def copy_from(self, other: Self, region: Rect, x: int, y: int) -> None: ...

    def close(self) -> None: ...


S = TypeVar("S", bound=GpuImage)
Allocate = Callable[[int, int, np.dtype[Any]], S]


def aligned(region: Rect, bounds: Rect) -> Rect:
    left, right = region.x // _ALIGNMENT, divide_up(region.right, _ALIGNMENT)
    wider = Rect.from_edges(left * _ALIGNMENT, region.y, right * _ALIGNMENT, region.bottom)
    return wider.clipped(bounds)


def one_off_reach(job: Job, halo: int) -> Rect:
    return aligned(job.view.grown(halo, halo), job.bounds)


def tiles_read(job: Job, region: Rect, halo: int) -> Rect:
    # Always a ring of tiles, so that raising a radius from 0 uploads nothing.
    reach = max(halo, 1)
    return tiles_touching(region.grown(reach, reach).clipped(job.bounds))


def jobs_read_by(job: Job) -> dict[BufferId, Job]:
    """The job itself, and one like it for each side image."""
    jobs: dict[BufferId, Job] = {SOURCE: job}
    for side in job.plan.side_images:
        wanted = Job.whole(side.source, ()) if side.is_table else job
        jobs[side] = replace(wanted, source=side.source, group=job.group)
    return jobs


class ResidentSource(Generic[S]):
    """The part of one source that is in GPU memory: a single rectangle around the view.

    Kernels can thus read across tile borders with no look-up. When the view leaves the rectangle,
    what still overlaps is copied on the GPU, so a pan uploads new tiles only.
    """

    def __init__(self, allocate: Allocate[S]) -> None:
        self._allocate = allocate
        self._storage: S | None = None
        self._loaded = np.zeros((0, 0), bool)
        self._revision = 0
        self._loaded_for: object = None
        """What the last `load` was asked for, while all of that is still there."""
        self.region = Rect(0, 0, 0, 0)

    @property
    def storage(self) -> S:
        assert self._storage is not None, "load() comes first"
        return self._storage

    def expect(self, revision: int) -> None:
        """Mark all tiles as missing if this is a new frame. The memory is kept."""
        if revision != self._revision:
            self._revision, self._loaded_for = revision, None
            self._loaded.fill(False)
            if not self._loaded.size:  # A one-off region has no tiles to mark.
                self.close()

    def loaded(self, tiles: Rect) -> NDArray[np.bool_]:
        found, held = np.zeros((tiles.height, tiles.width), bool), tiles_touching(self.region)
        if (shared := tiles.clipped(held)).area and self._loaded.size:
            found[shared.slices_in(tiles)] = self._loaded[shared.slices_in(held)]
        return found

    def load(self, job: Job, halo: int) -> int:
        """Send whatever the job reads that is not there yet, and return how many tiles that was."""
        if job.is_one_off:
            return self._load_once(job, one_off_reach(job, halo))
        if (wanted := (job.view, job.regions, halo)) == self._loaded_for:
            return 0
        sent = self._load_tiles(job, halo)
        self._loaded_for = wanted
        return sent

    def _load_tiles(self, job: Job, halo: int) -> int:
        self._surround(job, halo)
        held = tiles_touching(self.region)
        needed = np.zeros_like(self._loaded)
        for region in job.regions:
            needed[tiles_read(job, region, halo).slices_in(held)] = True
        needed &= ~self._loaded
        if not needed.any():
            return 0
        for region in merge_tiles(needed, held, job.bounds):
            self._fill(job, region)
        self._loaded |= needed
        return int(needed.sum())

    def put(self, job: Job, halo: int, tile: Rect, rgba: Pixels) -> None:
        """Take a rectangle of the tiles that the job's view reads."""
        self.put_with(job, halo, tile, lambda storage, part: storage.upload(part, rgba))

    def put_with(self, job: Job, halo: int, region: Rect, write: Callable[[S, Rect], None]) -> None:
        """The same, where `write` fills that part of the storage."""
        self._surround(job, halo)
        write(self.storage, region.moved(-self.region.x, -self.region.y))
        self._loaded[tiles_touching(region).slices_in(tiles_touching(self.region))] = True

    def _load_once(self, job: Job, region: Rect) -> int:
        if region == self.region and not self._loaded.size:
            return 0
        self.close()
        self._storage = self._allocate(region.width, region.height, job.source.format.tile_dtype)
        self.region = region
        try:
            self._fill(job, region)
        except BaseException:
            self.close()
            raise
        return tiles_touching(region).area

    def _fill(self, job: Job, region: Rect) -> None:
        # In bands, so that the host never holds a large region twice.
        rows = _MOST_PIXELS_SENT_AT_ONCE // region.width
        for band in split_into_blocks(region, region.width, max(rows, 1)):
            self.storage.fill(job, band, band.x - self.region.x, band.y - self.region.y)

    def _surround(self, job: Job, halo: int) -> None:
        tiles = tiles_read(job, job.view, halo)
        if self._loaded.size and tiles_touching(self.region).contains(tiles):
            return
        region, loaded = pixels_of(tiles, job.bounds), self.loaded(tiles)
        if not loaded.any():
            self.close()
        storage = self._allocate(region.width, region.height, job.source.format.tile_dtype)
        if (kept := region.clipped(self.region)).area:
            in_old = kept.moved(-self.region.x, -self.region.y)
            storage.copy_from(self.storage, in_old, kept.x - region.x, kept.y - region.y)
        self.close()
        self._storage, self._loaded, self.region = storage, loaded, region

    def close(self) -> None:
        storage, self._storage = self._storage, None
        self._loaded, self.region = np.zeros((0, 0), bool), Rect(0, 0, 0, 0)
        self._loaded_for = None
        if storage is not None:
            storage.close()


class Residents(Generic[S]):
    """A backend's resident sources: those that the latest job reads, and any it is told to keep."""

    def __init__(self, allocate: Allocate[S]) -> None:
        self._allocate = allocate
        self._held: dict[Content, ResidentSource[S]] = {}
        self._latest: dict[BufferId, ResidentSource[S]] = {}
        self._kept: Collection[Content] = ()
        self.uploaded_tiles = 0

    @property
    def source(self) -> ResidentSource[S]:
        return self._latest[SOURCE]

    def of(self, job: Job) -> ResidentSource[S]:
        if not (resident := self._held.get(job.content)):
            resident = self._held[job.content] = ResidentSource(self._allocate)
        resident.expect(job.source.revision)
        return resident

    def keep_only(self, contents: Collection[Content]) -> None:
        self._kept = contents
        self._drop_all_but(contents)

    def load(self, job: Job, with_source: bool = True) -> None:
        """Without the source, only its side images are loaded."""
        jobs = jobs_read_by(job)
        if not with_source:
            del jobs[SOURCE]
        self._drop_all_but([*self._kept, *map(attrgetter("content"), jobs.values())])
        self._latest = {}
        for buffer, each in jobs.items():
            resident = self._latest[buffer] = self.of(each)
            sent = resident.load(each, job.plan.halo)
            if buffer == SOURCE:
                self.uploaded_tiles += sent

    def put(self, job: Job, halo: int, tile: Rect, rgba: Pixels) -> None:
        self.of(job).put(job, halo, tile, rgba)
        self.uploaded_tiles += 1

    def planes(self) -> dict[BufferId, tuple[S, Rect]]:
        return {buffer: (each.storage, each.region) for buffer, each in self._latest.items()}

    def _drop_all_but(self, contents: Collection[Content]) -> None:
        for content in self._held.keys() - contents:
            self._held.pop(content).close()

    def close(self) -> None:
        if self._held or self._kept:
            self.keep_only(())
