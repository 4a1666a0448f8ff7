"""The area and the place of each object, which are known before it is measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tileloupe.kernels.objects.runs import Flags, Integers, Runs
from tileloupe.tiles.grid import Rect

_FAR = np.iinfo(np.int64).max


class Extents(NamedTuple):
    """For each object: its pixels' number, its first in raster order, and its half-open box."""

    area: Integers
    first_pixel: Integers
    """As y * ROW_LENGTH + x."""
    left: Integers
    top: Integers
    right: Integers
    bottom: Integers

    @classmethod
    def of(cls, runs: Runs, count: int) -> "Extents":
        """For the labels from 0 to count - 1."""
        each = cls(runs.lengths, runs.first_pixels, runs.start, runs.y, runs.stop, runs.y + 1)
        return each.merged(runs.label, count)

    @classmethod
    def joined(cls, parts: Sequence["Extents"]) -> "Extents":
        return cls(*np.concatenate([np.empty((6, 0), np.int64), *map(np.array, parts)], axis=1))

    def merged(self, groups: Integers, count: int) -> "Extents":
        """Those of the objects that these are the pieces of."""
        merges = np.add, *[np.minimum] * 3, np.maximum, np.maximum
        totals = [np.full(count, _FAR if merge is np.minimum else 0) for merge in merges]
        for merge, total, values in zip(merges, totals, self, strict=True):
            merge.at(total, groups, values)
        return Extents(*totals)

    def take(self, which: Integers | Flags | slice) -> "Extents":
        return Extents(*(each[which] for each in self))

    def touch(self, region: Rect, but_not: Rect | None = None) -> Flags:
        """Which of them have a pixel in the region's outermost rows or columns.

        The sides that it shares with `but_not` are left out.
        """
        flags = np.zeros(len(self.area), bool)
        sides = {"x": self.left, "y": self.top, "right": self.right, "bottom": self.bottom}
        for name, own in sides.items():
            if not but_not or getattr(but_not, name) != getattr(region, name):
                flags |= own == getattr(region, name)
        return flags

    def box(self) -> Rect:
        """Around them all."""
        edges = self.left.min(), self.top.min(), self.right.max(), self.bottom.max()
        return Rect.from_edges(*map(int, edges))


def numbers_for(kept: Integers, count: int) -> Integers:
    """For each of `count` things, its place among those that are kept, from 1, or else 0."""
    numbers = np.zeros(count, np.int64)
    numbers[kept] = np.arange(1, len(kept) + 1)
    return numbers
