"""The sums over each object's pixels that its measurements come from, and making them in NumPy."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.objects.connect import MaskReader
from tileloupe.kernels.objects.passes import Passes
from tileloupe.kernels.objects.runs import ROW_LENGTH, Flags, Integers, Runs
from tileloupe.kernels.objects.store import Labelling
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels

Floats = NDArray[np.float64]

PERIMETER_STEPS = np.zeros((5, 5))
"""What a border pixel adds, by how many of its 4 nearest and its 4 diagonal neighbours are border
pixels of its object. This is the rule of Benkrid and Crookes, which scikit-image follows."""
PERIMETER_STEPS[2:4, :3] = 1
PERIMETER_STEPS[0, 2] = PERIMETER_STEPS[1, 3] = math.sqrt(2)
PERIMETER_STEPS[1, 1:3] = (1 + math.sqrt(2)) / 2


class Sums(NamedTuple):
    """The last axis of each array runs over the objects."""

    moments: Floats
    """Of x, y, xx, yy and xy, counted from the object's first pixel, so that they are exact."""
    perimeter: Floats
    is_at_rim: Flags
    """Whether it touches the outline of the regions that are searched."""
    known: Floats
    """For each channel, how many of its samples are not missing. The rest are of those."""
    total: Floats
    least: Floats
    greatest: Floats

    @classmethod
    def of_nothing(cls, count: int, channels: int) -> "Sums":
        known, total = np.zeros((2, channels, count))
        least, greatest = (np.full((channels, count), end) for end in (np.inf, -np.inf))
        shapes = np.zeros((5, count)), np.zeros(count), np.zeros(count, bool)
        return cls(*shapes, known, total, least, greatest)

    def take(self, which: Integers | slice) -> "Sums":
        return Sums._make(each[..., which] for each in self)

    def add(self, places: Integers, more: "Sums") -> None:
        merges = np.add, np.add, np.logical_or, np.add, np.add, np.minimum, np.maximum
        for merge, own, theirs in zip(merges, self, more, strict=True):
            own[..., places] = merge(own[..., places], theirs)


def summed(
    labelling: Labelling,
    read: Callable[[Rect], Pixels],
    channels: int,
    is_searched: MaskReader | None,
    passes: Passes,
) -> Sums:
    """`read` gives the samples of that many channels. It is not asked for an empty block."""

    def sums_of(block: Rect) -> tuple[Integers, Sums]:
        around = block.grown(2, 2)  # As far as a perimeter's rule looks.
        runs = labelling.runs_in(around)
        numbers, places = np.unique(runs.label, return_inverse=True)
        sums = Sums.of_nothing(len(numbers), channels)
        if not len((own := runs._replace(label=places).clipped(block)).y):
            return numbers - 1, sums
        dtype = np.min_scalar_type(len(numbers))
        labels = runs._replace(label=places + 1).painted(around, dtype)
        _add_moments(sums, own, labelling.extents.first_pixel[numbers - 1])
        _add_perimeters(sums, labels)
        if is_searched:
            rim = labels[2:-2, 2:-2][_differs_from_a_neighbour(is_searched(block.grown(1, 1)))]
            sums.is_at_rim[rim[rim > 0] - 1] = True
        if channels:
            _add_samples(sums, own, labels[2:-2, 2:-2] > 0, read(block))
        return numbers - 1, sums

    whole = Sums.of_nothing(labelling.count, channels)
    for _, (places, sums) in passes.over_blocks(sums_of):
        whole.add(places, sums)
    return whole


def _add_moments(sums: Sums, runs: Runs, first_pixels: Integers) -> None:
    top, left = np.divmod(first_pixels, ROW_LENGTH)
    x, y = (runs.start - left[runs.label]).astype(float), (runs.y - top[runs.label]).astype(float)
    n = runs.lengths.astype(float)
    steps = n * (n - 1) / 2
    of_x = n * x + steps
    of_xx = x * (of_x + steps) + steps * (2 * n - 1) / 3
    for total, each in zip(sums.moments, (of_x, n * y, of_xx, n * y * y, of_x * y), strict=True):
        total += np.bincount(runs.label, each, len(total))


def _differs_from_a_neighbour(plane: NDArray[Any]) -> Flags:
    """For all but its outermost pixels, and by their 4 nearest neighbours."""
    down, across = plane[1:, 1:-1] != plane[:-1, 1:-1], plane[1:-1, 1:] != plane[1:-1, :-1]
    differs: Flags = down[1:] | down[:-1] | across[:, 1:] | across[:, :-1]
    return differs


def _add_perimeters(sums: Sums, labels: NDArray[Any]) -> None:
    border = labels[1:-1, 1:-1] * _differs_from_a_neighbour(labels)
    is_counted = border > 0
    is_counted[[0, -1]] = is_counted[:, [0, -1]] = False
    pixels, flat, width = np.flatnonzero(is_counted), border.ravel(), border.shape[1]
    own, kinds = flat[pixels], np.zeros(len(pixels), np.uint8)
    for steps in ((1, width), (width - 1, width + 1)):
        kinds *= 5
        for step in steps:
            kinds += flat[pixels - step] == own
            kinds += flat[pixels + step] == own
    sums.perimeter[:] += np.bincount(own, PERIMETER_STEPS.ravel()[kinds], len(sums.perimeter) + 1)[
        1:
    ]


def _add_samples(sums: Sums, runs: Runs, is_object: Flags, samples: Pixels) -> None:
    starts, count = np.cumsum(runs.lengths) - runs.lengths, len(sums.perimeter)
    for channel in range(samples.shape[2]):
        values, known = samples[..., channel][is_object], runs.lengths
        terms = values
        if values.dtype.kind == "f" and not (is_known := np.isfinite(values)).all():
            values, terms = np.where(is_known, values, np.nan), np.where(is_known, values, 0)
            known = np.add.reduceat(is_known, starts, dtype=np.int64)
        sums.known[channel] = np.bincount(runs.label, known, count)
        totals = np.add.reduceat(terms, starts, dtype=np.float64)
        sums.total[channel] = np.bincount(runs.label, totals, count)
        for pick, ends in ((np.fmin, sums.least), (np.fmax, sums.greatest)):
            pick.at(ends[channel], runs.label, pick.reduceat(values, starts).astype(np.float64))
