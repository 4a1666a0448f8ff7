"""Splitting touching objects: a watershed of the distance to the background.

Each pixel climbs to a summit of the distance. Two summits' basins are then joined unless both
rise far enough above the pass between them. Only an object's own pixels bear on its result.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.objects.remake import Labels
from tileloupe.kernels.objects.runs import Flags, Integers

Floats = NDArray[np.float64]
_EARLIER = {4: ((-1, 0), (0, -1)), 8: ((-1, 0), (0, -1), (-1, -1), (-1, 1))}
"""The neighbours that come before a pixel, by connectivity."""


def split_labels(
    labels: Labels, is_own: Flags, height: float, connectivity: int, may_touch: bool
) -> Labels:
    """`may_touch` says that objects can meet with no background between them."""
    own = np.pad(np.where(is_own, labels, 0), 1).ravel()
    pixels, width = np.flatnonzero(own), labels.shape[1] + 2
    distances = _distances(labels, is_own, may_touch)
    places = np.zeros(len(own), np.int32)
    places[pixels] = np.arange(len(pixels))
    pairs, own_labels = [], own[pixels]
    for down, across in _EARLIER[connectivity]:
        neighbours = pixels + (down * width + across)
        later = np.flatnonzero(own[neighbours] == own_labels)
        pairs.append((later, places[neighbours[later]].astype(np.int64), math.hypot(down, across)))
    summits, basins = _basins(distances, pairs)
    joined = _joined(distances[summits], *_passes(basins, distances, pairs), height)
    result = np.zeros_like(labels)
    result[is_own] = joined[basins] + 1
    return result


def _distances(labels: Labels, is_own: Flags, may_touch: bool) -> Floats:
    """Of each own pixel, in raster order. Beyond the image's edge there is no background."""
    from scipy import ndimage

    inner = is_own
    if may_touch:
        around = np.pad(labels, 1, "edge")
        for beside in (around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]):
            inner = inner & (beside == labels)
    if inner.all():
        return np.zeros(inner.size)
    nearest = ndimage.distance_transform_edt(inner, return_distances=False, return_indices=True)
    rows, columns = np.nonzero(is_own)
    squares = (nearest[0][is_own] - rows) ** 2 + (nearest[1][is_own] - columns) ** 2
    distances: Floats = np.sqrt(squares)
    return distances


def _basins(
    distances: Floats, pairs: list[tuple[Integers, Integers, float]]
) -> tuple[Integers, Integers]:
    """The summits, and which of them each pixel reaches by its steepest way up."""
    uphill, steepest = np.arange(len(distances)), np.full(len(distances), -1.0)
    for later, earlier, length in pairs:
        slopes = (distances[earlier] - distances[later]) / length
        # On level ground the way leads to the earlier pixel, so that there is no circle.
        for start, end, slope, is_up in (
            (later, earlier, slopes, slopes >= 0),
            (earlier, later, -slopes, slopes < 0),
        ):
            better = np.flatnonzero(is_up & (slope > steepest[start]))
            uphill[start[better]], steepest[start[better]] = end[better], slope[better]
    is_summit = steepest < 0
    while not np.array_equal(further := uphill[uphill], uphill):
        uphill = further
    return np.flatnonzero(is_summit), (np.cumsum(is_summit) - 1)[uphill]


def _passes(
    basins: Integers, distances: Floats, pairs: list[tuple[Integers, Integers, float]]
) -> tuple[Integers, Integers, Floats]:
    """Each two basins that meet, and the height of the pass between them, the highest first."""
    crossings = [(a[cut], b[cut]) for a, b, _ in pairs for cut in [basins[a] != basins[b]]]
    these, those = np.concatenate(crossings, axis=1)
    heights = np.minimum(distances[these], distances[those])
    first, second = np.sort([basins[these], basins[those]], axis=0)
    keys = first * len(basins) + second
    order = np.lexsort((keys, -heights))
    highest = order[np.sort(np.unique(keys[order], return_index=True)[1])]
    return first[highest], second[highest], heights[highest]


def _joined(
    summits: Floats, these: Integers, those: Integers, passes: Floats, height: float
) -> Integers:
    """For each basin, the one with the highest summit among those that it is joined to."""
    leaders, tops = list(range(len(summits))), summits.tolist()

    def leader_of(basin: int) -> int:
        while (above := leaders[basin]) != basin:
            leaders[basin] = leaders[above]
            basin = above
        return basin

    for this, that, level in zip(these.tolist(), those.tolist(), passes.tolist(), strict=True):
        lower, higher = leader_of(this), leader_of(that)
        if tops[lower] > tops[higher]:
            lower, higher = higher, lower
        if tops[lower] - level < height:
            leaders[lower] = higher
    return np.array(list(map(leader_of, range(len(summits)))), np.int64)
