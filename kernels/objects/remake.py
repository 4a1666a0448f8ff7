"""Changing objects one by one, each seen whole, wherever the blocks' borders cut them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.objects.extents import Extents
from tileloupe.kernels.objects.passes import Passes
from tileloupe.kernels.objects.runs import ROW_LENGTH, Flags, Integers, Runs
from tileloupe.kernels.objects.store import Labelling, RunStore
from tileloupe.tiles.grid import Rect

LONGEST_SIDE = 1024
"""An object whose box is longer than this is left as it is."""
Labels = NDArray[np.int32]
Change = Callable[[Labels, Flags], Labels]
"""Takes the labels of all objects in a patch, and the pixels of those that it is to change.
Returns labels for what has become of those, and 0 elsewhere."""


class Remade(NamedTuple):
    """The objects after a change, in raster order."""

    labelling: Labelling
    origins: Integers
    """The place of the old object that each has come from."""
    is_too_large: Flags


def remade(old: Labelling, change: Change, passes: Passes) -> Remade:
    """Each block changes the objects whose boxes start in it, on a patch that holds them whole."""
    grid, extents = passes.grid, old.extents
    is_large = np.maximum(extents.right - extents.left, extents.bottom - extents.top) > LONGEST_SIDE
    owners = _block_keys(extents.left, extents.top, passes)
    owners[is_large] = -1
    by_owner = np.argsort(owners, kind="stable")
    sorted_owners, owners = owners[by_owner], np.concatenate([[-1], owners])

    def changed(block: Rect) -> tuple[Runs, Rect, Extents, Integers]:
        key = _block_keys(np.array(block.x), np.array(block.y), passes)
        own = by_owner[slice(*np.searchsorted(sorted_owners, [key, key + 1]))]
        if not len(own):
            return Runs.joined([]), block, Extents.joined([]), own
        patch = extents.take(own).box().grown(1, 1).clipped(grid.bounds)
        runs = old.runs_in(patch)
        labels = runs.painted(patch, np.int32)
        is_own = runs.take(owners[runs.label] == key).painted(patch, bool)
        runs = Runs.of(change(labels, is_own), patch)
        found, places = np.unique(runs.label, return_inverse=True)
        made = Extents.of(runs := runs._replace(label=places), len(found))
        rows, columns = np.divmod(made.first_pixel, ROW_LENGTH)
        return runs, patch, made, labels[rows - patch.y, columns - patch.x] - np.int64(1)

    large_ones, store = np.flatnonzero(is_large), RunStore(grid)
    large = old.keeping(large_ones)
    pieces, origins, count = [large.extents], [large_ones], large.count
    for block, (runs, patch, made, came_from) in passes.over_blocks(changed):
        if large.count:
            store.add(large.runs_in(block), block)
        store.add(runs._replace(label=runs.label + count + 1), patch)
        pieces.append(made)
        origins.append(came_from)
        count += len(came_from)
    labelling = Labelling(store, np.arange(count + 1), Extents.joined(pieces))
    order = np.argsort(labelling.extents.first_pixel)
    return Remade(labelling.keeping(order), np.concatenate(origins)[order], order < large.count)


def _block_keys(x: Integers, y: Integers, passes: Passes) -> Integers:
    grid = passes.grid
    return (y - grid.bounds.y) // grid.height * ROW_LENGTH + (x - grid.bounds.x) // grid.width


def filled_labels(labels: Labels, is_own: Flags) -> Labels:
    """In a label image, a hole is background that one object alone surrounds."""
    from scipy import ndimage

    gaps, count = ndimage.label(labels == 0)
    least, greatest = np.full(count + 1, np.iinfo(np.int32).max), np.zeros(count + 1, np.int64)
    around, height, width = np.pad(np.where(is_own, labels, 0), 1), *labels.shape
    padded_gaps = np.pad(gaps, 1)
    for row, column in ((0, 1), (2, 1), (1, 0), (1, 2)):
        beside = np.s_[row : row + height, column : column + width]
        at_rim = (gaps > 0) & (padded_gaps[beside] == 0)
        np.minimum.at(least, gaps[at_rim], around[beside][at_rim])
        np.maximum.at(greatest, gaps[at_rim], around[beside][at_rim])
    fills = np.where(least == greatest, greatest, 0).astype(np.int32)
    filled: Labels = around[1:-1, 1:-1] + fills[gaps]
    return filled
