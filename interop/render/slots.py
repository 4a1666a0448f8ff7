"""Which tile each result slot holds.

Tile (x, y) always lives in slot (x mod columns, y mod rows). So neighbours stay neighbours, a pan
overwrites only tiles that have left the view, and no kernel needs a list of tiles.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.grid import TILE_SIZE, Rect, TileMask, tiles_touching


class Slots(NamedTuple):
    """A grid of places for result tiles, around which the image wraps."""

    columns: int
    rows: int

    @property
    def width(self) -> int:
        return self.columns * TILE_SIZE

    @property
    def height(self) -> int:
        return self.rows * TILE_SIZE

    def texel_of(self, region: Rect) -> tuple[int, int]:
        return region.x % self.width, region.y % self.height

    def pieces(self, region: Rect) -> Iterator[tuple[Rect, int, int]]:
        """Cut a region where it wraps around. Each piece comes with the texel of its corner."""
        width, height = self.width, self.height
        for top in range(region.y - region.y % height, region.bottom, height):
            for left in range(region.x - region.x % width, region.right, width):
                piece = region.clipped(Rect(left, top, width, height))
                yield piece, piece.x - left, piece.y - top

    def index_of(self, tile: Rect) -> int:
        return tile.y // TILE_SIZE % self.rows * self.columns + tile.x // TILE_SIZE % self.columns

    def indices_of(self, region: Rect) -> NDArray[np.intp]:
        """The slot of each of the region's tiles, shaped (rows, columns)."""
        return _indices(self, region)


class SlotTable:
    """The record of which tile each slot holds, and of the chain that made it."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._tiles = np.full(slots.columns * slots.rows, -1, np.int64)
        self._version: object = None
        self._known: dict[Rect, TileMask] = {}
        self._only_job: object = None
        """The view and regions of this version's job, if it has had just one."""
        self.writes = np.zeros(len(self._tiles), np.int64)
        """For each slot, a count that rises whenever it is written."""
        self.extent = Rect(0, 0, 0, 0)
        """Pixels beyond it have no result."""

    def record(self, job: Job) -> None:
        if (job.view, job.regions) == self._only_job:  # The same tiles, with newer pixels.
            self._version = job.version
            self.writes += 1
            return
        self._known.clear()
        self._only_job = None
        if job.version != self._version:
            self._version, self._only_job = job.version, (job.view, job.regions)
            self._tiles.fill(-1)
        for region in job.regions:
            indices = self._slots.indices_of(region)
            self._tiles[indices] = _tile_numbers(region)
            self.writes[indices] += 1
        self.extent = job.view.grown(self._slots.width, self._slots.height).clipped(job.bounds)

    def current(self, job: Job) -> TileMask:
        """Which tiles of the job's view have its result."""
        if job.version != self._version:
            return np.zeros(_tile_numbers(job.view).shape, bool)
        if job.view not in self._known:  # A frame asks several times.
            held = self._tiles[self._slots.indices_of(job.view)] == _tile_numbers(job.view)
            self._known = {job.view: _read_only(held)}
        return self._known[job.view]


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


@lru_cache(maxsize=32)
def _indices(slots: Slots, region: Rect) -> NDArray[np.intp]:
    columns, rows = _tile_coordinates(region)
    return _read_only(rows % slots.rows * slots.columns + columns % slots.columns)


def _tile_coordinates(region: Rect) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    tiles = tiles_touching(region)
    return np.arange(tiles.x, tiles.right), np.arange(tiles.y, tiles.bottom)[:, None]


@lru_cache(maxsize=32)
def _tile_numbers(region: Rect) -> NDArray[np.intp]:
    columns, rows = _tile_coordinates(region)
    return _read_only(rows << 32 | columns)
