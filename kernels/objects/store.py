"""Labels of any size, kept as runs, block by block."""

import weakref
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import NamedTuple

import numpy as np
import platformdirs

from tileloupe.kernels.objects.extents import Extents
from tileloupe.kernels.objects.runs import Integers, Runs
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import Rect, split_into_blocks
from tileloupe.tiles.limits import MIB

_BYTES_IN_MEMORY = 64 * MIB
_RUN = np.dtype([("y", "u2"), ("start", "u2"), ("stop", "u2"), ("label", "u4")])


class BlockGrid(NamedTuple):
    """The part of an image that is searched, and the size of the blocks that it is cut into."""

    bounds: Rect
    width: int
    height: int

    def blocks(self) -> Iterator[Rect]:
        """Row by row."""
        return split_into_blocks(self.bounds, self.width, self.height)

    def blocks_over(self, region: Rect) -> Iterator[Rect]:
        bounds, (x, y, width, height) = self.bounds, region.clipped(self.bounds)
        left, top = x - (x - bounds.x) % self.width, y - (y - bounds.y) % self.height
        for row in range(top, y + height, self.height) if width and height else ():
            for column in range(left, x + width, self.width):
                yield Rect(column, row, self.width, self.height).clipped(bounds)


class RunStore:
    """Runs in memory, or on disk once they are many. Any thread may read them."""

    def __init__(self, grid: BlockGrid) -> None:
        self.grid, self._lock, self._size = grid, Lock(), 0
        self._places = defaultdict[Rect, list[tuple[int, int]]](list)
        # Not the system's temporary folder, which is often memory.
        self._folder = platformdirs.user_cache_path("tileloupe")
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=str(self._folder))  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, runs: Runs, region: Rect) -> None:
        """Runs that lie in the region, and overlap none that are there."""
        for block in self.grid.blocks_over(region):
            own = runs if block == region else runs.clipped(block)
            packed = np.empty(len(own.y), _RUN)
            packed["y"], packed["label"] = own.y - block.y, own.label
            packed["start"], packed["stop"] = own.start - block.x, own.stop - block.x
            if len(packed):
                self._append(block, packed.tobytes())

    def _append(self, block: Rect, content: bytes) -> None:
        try:
            with self._lock:
                if self._size <= _BYTES_IN_MEMORY < self._size + len(content):
                    self._folder.mkdir(parents=True, exist_ok=True)
                self._file.seek(self._size)
                self._file.write(content)
                self._places[block].append((self._size, len(content)))
                self._size += len(content)
        except OSError as error:
            reason = f"cannot keep the objects' pixels in {self._folder}: {error.strerror}"
            raise TileloupeError(reason) from error

    def read(self, region: Rect, row_step: int = 1) -> Runs:
        """In raster order, and cut at the blocks' borders. It takes every `row_step`th row."""
        parts = []
        for block in self.grid.blocks_over(region):
            for start, size in self._places.get(block, ()):
                with self._lock:
                    self._file.seek(start)
                    packed = np.frombuffer(self._file.read(size), _RUN)
                wanted = region.clipped(block).moved(-block.x, -block.y)
                if wanted[2:] != block[2:] or row_step > 1:
                    rows = packed["y"]
                    is_wanted = (rows >= wanted.y) & (rows < wanted.bottom)
                    is_wanted &= (packed["stop"] > wanted.x) & (packed["start"] < wanted.right)
                    if row_step > 1:
                        is_wanted &= rows % row_step == -block.y % row_step
                    packed = packed[is_wanted]
                y, first, stop, label = (packed[name].astype(np.int64) for name in Runs._fields)
                first, stop = np.maximum(first, wanted.x), np.minimum(stop, wanted.right)
                parts.append(Runs(y + block.y, first + block.x, stop + block.x, label))
        return Runs.joined(parts).in_order()


@dataclass(frozen=True, eq=False)
class Labelling:
    """Objects, numbered from 1, as the stored runs of their pieces."""

    store: RunStore
    numbers: Integers
    """The object of each piece, or 0 for none."""
    extents: Extents

    @property
    def count(self) -> int:
        return len(self.extents.area)

    def runs_in(self, region: Rect, row_step: int = 1) -> Runs:
        return self.store.read(region, row_step).renumbered(self.numbers)

    def keeping(self, kept: Integers) -> "Labelling":
        """Only the objects at these places, in this order."""
        numbers = np.zeros(self.count + 1, np.int64)
        numbers[kept + 1] = np.arange(1, len(kept) + 1)
        return Labelling(self.store, numbers[self.numbers], self.extents.take(kept))

    def in_raster_order(self) -> "Labelling":
        return self.keeping(np.argsort(self.extents.first_pixel))
