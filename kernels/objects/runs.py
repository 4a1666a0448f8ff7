"""Objects as runs: stretches of a row that have one label. Most work takes one step for each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tileloupe.tiles.grid import Rect

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
ROW_LENGTH = 1 << 26
"""More than any image's width, so that y * ROW_LENGTH + x sorts pixels in raster order."""


class Runs(NamedTuple):
    """Each run's row, its first column, the column after its last, and its label."""

    y: Integers
    start: Integers
    stop: Integers
    label: Integers

    @classmethod
    def of(cls, plane: NDArray[Any], region: Rect) -> "Runs":
        """The runs of a mask or of labels that covers a region, in raster order."""
        width = region.width + 1
        flat = np.zeros(region.height * width + 1, plane.dtype)
        flat[1:].reshape(-1, width)[:, :-1] = plane
        changes = np.flatnonzero(flat[1:] != flat[:-1])
        labels = flat[1:][changes].astype(np.int64)
        starts = np.flatnonzero(labels)
        y, x = np.divmod(changes[starts], width)
        x += region.x
        return cls(y + region.y, x, x + changes[starts + 1] - changes[starts], labels[starts])

    @classmethod
    def joined(cls, parts: Sequence["Runs"]) -> "Runs":
        return cls(*np.concatenate([np.empty((4, 0), np.int64), *map(np.array, parts)], axis=1))

    @property
    def lengths(self) -> Integers:
        return self.stop - self.start

    @property
    def first_pixels(self) -> Integers:
        return self.y * ROW_LENGTH + self.start

    def take(self, which: Integers | Flags) -> "Runs":
        return Runs(self.y[which], self.start[which], self.stop[which], self.label[which])

    def in_order(self) -> "Runs":
        return self.take(np.argsort(self.first_pixels, kind="stable"))

    def renumbered(self, numbers: Integers) -> "Runs":
        """With `numbers[label]` for each label, and without those that become 0."""
        labels = numbers[self.label]
        return self._replace(label=labels).take(labels != 0)

    def clipped(self, region: Rect) -> "Runs":
        start, stop = np.maximum(self.start, region.x), np.minimum(self.stop, region.right)
        is_inside = (start < stop) & (self.y >= region.y) & (self.y < region.bottom)
        return Runs(self.y, start, stop, self.label).take(is_inside)

    def painted(self, region: Rect, dtype: DTypeLike) -> NDArray[Any]:
        """The labels of a region that holds all the runs, which are in raster order."""
        edges = np.empty(2 * len(self.y) + 2, np.int64)
        rows = (self.y - region.y) * region.width - region.x
        edges[0], edges[-1] = 0, region.area
        edges[1:-1:2], edges[2:-1:2] = rows + self.start, rows + self.stop
        values = np.zeros(len(edges) - 1, dtype)
        values[1::2] = self.label
        return np.repeat(values, np.diff(edges)).reshape(region.height, region.width)

    def connected(self, connectivity: int) -> tuple["Runs", int]:
        """With a label from 0 for each connected part, in raster order, and their number."""
        starts, stops = self.first_pixels, self.y * ROW_LENGTH + self.stop
        corner = int(connectivity == 8)
        first = np.searchsorted(stops, starts - (ROW_LENGTH + corner), "right")
        counts = np.searchsorted(starts, stops - (ROW_LENGTH - corner)) - first
        below = np.repeat(np.arange(len(starts)), counts)
        above = np.arange(len(below)) + (first + counts - np.cumsum(counts))[below]
        parts, count = linked_groups(len(starts), below, above)
        return self._replace(label=parts), count


def linked_groups(count: int, these: Integers, those: Integers) -> tuple[Integers, int]:
    """The group of each of `count` things that are linked in pairs, and the number of groups.

    Groups are numbered from 0, in the order of their first members.
    """
    from scipy import sparse

    links = sparse.coo_array((np.ones(len(these)), (these, those)), shape=(count, count))
    found, groups = sparse.csgraph.connected_components(links, directed=False)
    return groups.astype(np.int64), found
