"""From blocks of a mask, or of a label image, to whole objects."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.objects.extents import Extents, numbers_for
from tileloupe.kernels.objects.passes import Passes, check_count
from tileloupe.kernels.objects.runs import Flags, Integers, Runs, linked_groups
from tileloupe.kernels.objects.store import Labelling, RunStore
from tileloupe.tiles.grid import Rect

MaskReader = Callable[[Rect], Flags]


class _Seams:
    """The links between pieces that meet at the borders of blocks, which come row by row."""

    def __init__(self, bounds: Rect, connectivity: int) -> None:
        self._bounds, self._shifts = bounds, (-1, 0, 1) if connectivity == 8 else (0,)
        self._above, self._top, self._bottom = np.zeros((3, bounds.width), np.int64)
        self._left_of_next = np.zeros(0, np.int64)
        self.links = [np.zeros((2, 0), np.int64)]

    def add(self, block: Rect, runs: Runs) -> None:
        """The runs' labels are their pieces', from 1."""
        columns = slice(block.x - self._bounds.x, block.right - self._bounds.x)
        for row, y in ((self._top, block.y), (self._bottom, block.bottom - 1)):
            line = Rect(block.x, y, block.width, 1)
            row[columns] = runs.take(runs.y == y).painted(line, np.int64)[0]
        left, right = np.zeros((2, block.height), np.int64)
        for column, at_edge in ((left, runs.start == block.x), (right, runs.stop == block.right)):
            column[runs.y[at_edge] - block.y] = runs.label[at_edge]
        if block.x > self._bounds.x:
            self._link(self._left_of_next, left)
        self._left_of_next = right
        if block.right == self._bounds.right:  # As whole rows, they also meet across corners.
            self._link(self._above, self._top)
            self._above = self._bottom.copy()

    def _link(self, these: Integers, those: Integers) -> None:
        for shift in self._shifts:
            pairs = np.stack([these, np.roll(those, shift)])
            pairs = pairs[:, max(shift, 0) : len(these) + min(shift, 0)]
            is_new = np.diff(pairs, prepend=0).any(axis=0)
            self.links.append(pairs[:, is_new & pairs.all(axis=0)] - 1)


def connected_parts(
    read: MaskReader, connectivity: int, least_area: float, most: float, passes: Passes
) -> Labelling:
    """The mask's parts, in raster order. A small one is dropped early if it is inside a block."""

    def pieces_of(block: Rect) -> tuple[Runs, Extents, int]:
        runs, count = Runs.of(read(block), block).connected(connectivity)
        extents = Extents.of(runs, count)
        may_go_on = extents.touch(block)
        kept = np.flatnonzero(may_go_on | (extents.area >= least_area))
        whole = len(kept) - int(may_go_on.sum())
        return runs.renumbered(numbers_for(kept, count)), extents.take(kept), whole

    store, seams = RunStore(passes.grid), _Seams(passes.grid.bounds, connectivity)
    pieces, count, whole_objects = [], 0, 0
    for block, (runs, extents, whole) in passes.over_blocks(pieces_of):
        check_count(whole_objects := whole_objects + whole, most)
        runs = runs._replace(label=runs.label + count)
        store.add(runs, block)
        seams.add(block, runs)
        pieces.append(extents)
        count += len(extents.area)
    groups, found = linked_groups(count, *np.concatenate(seams.links, axis=1))
    extents = Extents.joined(pieces).merged(groups, found)
    return Labelling(store, np.concatenate([[0], groups + 1]), extents).in_raster_order()


def with_holes_filled(read: MaskReader, passes: Passes) -> MaskReader:
    """A hole is background that no path of 4-connected background leads out of."""
    background = connected_parts(lambda block: ~read(block), 4, math.inf, math.inf, passes)
    outside = background.keeping(np.flatnonzero(background.extents.touch(passes.grid.bounds)))
    return lambda block: ~outside.runs_in(block).painted(block, bool)


def labelled_parts(
    read: Callable[[Rect], NDArray[Any]], most: float, passes: Passes
) -> tuple[Labelling, Integers]:
    """The regions of a label image, and their labels, which ascend."""

    def pieces_of(block: Rect) -> tuple[Runs, Extents, Integers]:
        runs = Runs.of(read(block), block)
        labels, places = np.unique(runs.label, return_inverse=True)
        runs = runs._replace(label=places)
        return runs, Extents.of(runs, len(labels)), labels

    store, pieces, labels, count = RunStore(passes.grid), [], [], 0
    for block, (runs, extents, own) in passes.over_blocks(pieces_of):
        store.add(runs._replace(label=runs.label + count), block)
        pieces.append(extents)
        labels.append(own)
        count += len(own)
        check_count(count // 4, most)  # A small object lies in at most four blocks.
    found, groups = np.unique(np.concatenate(labels), return_inverse=True)
    return Labelling(store, groups + 1, Extents.joined(pieces).merged(groups, len(found))), found
