"""Statistics of a filter's whole input, from two reductions that stream over it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels

Counts = NDArray[np.int64]
_HALF_KEY_BITS = 16
_SIGN_BIT = np.uint32(1 << 31)


def keys_of(values: Pixels) -> NDArray[np.uint32]:
    """Integers that sort as the float32 values do."""
    bits = values.view(np.uint32)
    return np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)


def values_of(keys: NDArray[np.uint32]) -> Pixels:
    return np.where(keys & _SIGN_BIT, keys ^ _SIGN_BIT, ~keys).view(np.float32)


@dataclass(frozen=True)
class Binning:
    """Bins of equal width, in each cell of a grid. The outer two take whatever lies beyond."""

    low: float
    bins_per_unit: float
    bins: int
    grid: tuple[int, int] = (1, 1)
    """Columns and rows. Pixel x lies in column x * columns // width."""

    @classmethod
    def between(
        cls, low: float, high: float, bins: int, grid: tuple[int, int] = (1, 1)
    ) -> "Binning":
        return cls(low, min(bins / (high - low), 1e38), bins, grid)


@dataclass(frozen=True)
class KeyBinning:
    """A bin for each value of a key's upper half or, among keys with that upper half, the lower."""

    upper_half: int | None = None
    bins = 1 << _HALF_KEY_BITS
    grid = (1, 1)


class Samples(ABC):
    """The input of a whole-image filter, as far as the filter can ask about it.

    Missing samples are left out of everything. Pooled figures cover the chosen channels.
    """

    def __init__(self, image: ImageInfo, channels: Sequence[int]) -> None:
        self.image = image
        self.channels = list(channels)

    @abstractmethod
    def extent(self) -> tuple[float, float] | None:
        """The least and the greatest sample, if there is any."""

    @abstractmethod
    def count(self, binning: Binning | KeyBinning) -> Counts:
        """Shaped (rows, columns, channels, bins), and 0 for channels that were not chosen."""

    def no_counts(self, binning: Binning | KeyBinning) -> Counts:
        return np.zeros((*binning.grid[::-1], self.image.format.channels, binning.bins), np.int64)

    def pooled(self, binning: Binning | KeyBinning) -> Counts:
        counts: Counts = self.count(binning).sum(axis=(0, 1, 2))
        return counts

    def ranked(self, ranks_among: Callable[[int], Iterable[int]]) -> list[float]:
        """The exact samples at some ranks. Unlike even bins, a wild outlier costs no precision."""
        upper_ends = np.cumsum(self.pooled(KeyBinning()))
        keys = []
        for rank in ranks_among(int(upper_ends[-1])) if upper_ends[-1] else ():
            upper = int(np.searchsorted(upper_ends, rank, "right"))
            lower_ends = np.cumsum(self.pooled(KeyBinning(upper)))
            within = rank - (upper_ends[upper - 1] if upper else 0)
            keys.append(upper << _HALF_KEY_BITS | int(np.searchsorted(lower_ends, within, "right")))
        return list(map(float, values_of(np.array(keys, np.uint32))))


class HostSamples(Samples):
    """Samples that are counted with NumPy."""

    def __init__(
        self,
        image: ImageInfo,
        channels: Sequence[int],
        planes: Callable[[], Iterable[tuple[Rect, int, Pixels]]],
    ) -> None:
        """`planes` gives each block of each chosen channel."""
        super().__init__(image, channels)
        self._planes = planes

    def extent(self) -> tuple[float, float] | None:
        ends: list[float] = []
        for _, _, plane in self._planes():
            if (known := plane[np.isfinite(plane)]).size:
                ends += [float(known.min()), float(known.max())]
        return (min(ends), max(ends)) if ends else None

    def count(self, binning: Binning | KeyBinning) -> Counts:
        counts, bounds = self.no_counts(binning), self.image.bounds
        columns, rows = binning.grid
        for block, channel, plane in self._planes():
            column = np.arange(block.x, block.right) * columns // bounds.width
            row = np.arange(block.y, block.bottom)[:, None] * rows // bounds.height
            first_bins = (row * columns + column) * binning.bins
            bins, counted = _bins_of(np.ascontiguousarray(plane), binning)
            places = (first_bins + bins)[counted]
            found = np.bincount(places, minlength=rows * columns * binning.bins)
            counts[:, :, channel] += found.reshape(rows, columns, -1)
        return counts


def _bins_of(plane: Pixels, binning: Binning | KeyBinning) -> tuple[Pixels, NDArray[np.bool_]]:
    present = np.isfinite(plane)
    if isinstance(binning, Binning):
        with np.errstate(all="ignore"):
            places = (plane - np.float32(binning.low)) * np.float32(binning.bins_per_unit)
            return np.clip(places, 0, binning.bins - 1).astype(np.int32), present
    keys = keys_of(plane)
    if binning.upper_half is None:
        return keys >> _HALF_KEY_BITS, present
    return keys & (binning.bins - 1), present & (keys >> _HALF_KEY_BITS == binning.upper_half)
