"""The outlines of objects, along the edges of their pixels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.objects.runs import Flags, Integers, Runs, linked_groups
from tileloupe.kernels.objects.store import Labelling
from tileloupe.tiles.grid import Rect, split_into_blocks

_PIXELS_AT_ONCE, _RUNS_AT_ONCE = 2**24, 2**18
MOST_RUNS = 2_000_000


class Rings(NamedTuple):
    """Closed outlines, by ascending label. Each outer ring is followed by its holes.

    Parts that meet only at a corner have an outer ring each, and no ring touches itself, as
    GeoJSON's readers require.
    """

    corners: Integers
    """The x and y of all their corners, where the image's top left corner is 0, 0."""
    ends: Integers
    """For each ring, the place after its last corner."""
    labels: Integers
    is_hole: Flags


def outlines_of(labelling: Labelling) -> Iterator[Rings]:
    """Those of all objects, a band of the image at a time. Raises FilterError."""
    bounds, unfinished = labelling.store.grid.bounds, Runs.joined([])
    for band in split_into_blocks(bounds, bounds.width, _band_rows(bounds)):
        runs = Runs.joined([unfinished, labelling.runs_in(band)])
        is_whole = labelling.extents.bottom[runs.label - 1] <= band.bottom
        unfinished = runs.take(~is_whole)
        if len(runs.y) > MOST_RUNS and np.bincount(runs.label).max() > MOST_RUNS:
            raise FilterError(
                f"an object has more than {MOST_RUNS:,} stretches of pixels in its rows, which is "
                f"the limit for an outline; smooth or bin the image, or write its labels instead"
            )
        whole = runs.take(is_whole)
        # In batches of whole objects, since tracing takes ten times the memory that the runs do.
        _, places, counts = np.unique(whole.label, return_inverse=True, return_counts=True)
        batches = (np.cumsum(counts) // _RUNS_AT_ONCE)[places]
        for batch in np.unique(batches):
            yield traced(whole.take(batches == batch))


def _band_rows(bounds: Rect) -> int:
    return 1 << max(_PIXELS_AT_ONCE // bounds.width, 64).bit_length() - 1


def traced(runs: Runs) -> Rings:
    """From all the runs of some objects, in raster order."""
    runs, parts = _by_part(runs)
    # Each run has two edges: the left one leads up, and the right one down.
    x = np.stack([runs.start, runs.stop], 1).ravel()
    y, parts = np.repeat(runs.y, 2), np.repeat(parts, 2)
    is_right = np.arange(len(x)) % 2
    following = _following_edges(parts, x, y, is_right)
    order, firsts = _in_ring_order(following)
    turns = x[order] != x[following[order]]
    edges = order[turns]
    level = y[edges] + is_right[edges]
    corners = np.stack([x[edges], level, x[following[edges]], level], 1).reshape(-1, 2)
    ends = 2 * np.cumsum(np.add.reduceat(turns, firsts, dtype=np.int64))
    heads = order[firsts]
    return Rings(corners, ends, runs.label[heads // 2], is_right[heads] == 1)


def _by_part(runs: Runs) -> tuple[Runs, Integers]:
    """The longest runs, sorted by object and then by 4-connected part, and the part of each."""
    runs = runs.take(np.argsort(runs.label, kind="stable"))
    is_next_object = np.diff(runs.label, prepend=0) != 0
    down = np.where(is_next_object, 2, np.diff(runs.y, prepend=0).clip(max=2))
    is_first = (down > 0) | (runs.start != np.roll(runs.stop, 1))
    runs = runs.take(is_first)._replace(stop=runs.stop[np.roll(is_first, -1)])
    # With the objects laid out one below another, none touches the next.
    parts = runs._replace(y=np.cumsum(down[is_first])).connected(4)[0].label
    order = np.argsort(parts, kind="stable")
    return runs.take(order), parts[order]


def _following_edges(parts: Integers, x: Integers, y: Integers, is_right: Integers) -> Integers:
    """On each line between two rows, a part's edges end in pairs, from left to right.

    Where two pixels meet at a corner, the left edge comes first, which keeps their holes apart.
    """
    lines = np.concatenate([y + is_right, y + 1 - is_right])
    ends = np.lexsort((np.tile(2 * x + is_right, 2), lines, np.tile(parts, 2)))
    arriving, leaving = np.sort(ends.reshape(-1, 2), axis=1).T
    following = np.empty_like(x)
    following[arriving] = leaving - len(x)
    return following


def _in_ring_order(following: Integers) -> tuple[Integers, Integers]:
    """All edges, ring after ring, and the place at which each ring begins."""
    from scipy import sparse

    edges = np.arange(count := len(following))
    rings, _ = linked_groups(count, edges, following)
    _, heads, sizes = np.unique(rings, return_index=True, return_counts=True)
    # Each ring's last edge leads on to the next ring, so that one walk passes them all.
    onward = np.where(following == heads[rings], np.roll(heads, -1)[rings], following)
    links = np.ones(count), onward, np.arange(count + 1)
    path = sparse.csr_array(links, shape=(count, count), dtype=np.float64)
    order = sparse.csgraph.breadth_first_order(path, 0, return_predecessors=False)
    return order.astype(np.int64), np.cumsum(sizes) - sizes
