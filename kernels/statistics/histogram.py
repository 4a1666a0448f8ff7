"""How often each value occurs, counted on full-resolution samples."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect, spread_tiles, tiles_touching
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import Source, blocks_of, bounds_of

_BINS, _BLOCK_SIDE = 2**16, 512
_GLANCE_TILES = 9
_CAMERA_WHITES = 2**10 - 1, 2**12 - 1, 2**14 - 1
MOST_TILES_UNASKED = 1024


@dataclass(frozen=True)
class Histogram:
    """The counts of an image's samples in 65,536 even bins, for each channel."""

    first: float
    step: float
    """Bin n holds the values from first + n * step. Up to 16 bits, that is one value."""
    is_of_integers: bool
    counts: dict[int, NDArray[np.int64]]
    white: float
    """Where integers run out of range: the image's white, or that of a camera with fewer bits."""
    missing: int
    share: float
    """How much of the image has been counted."""

    def _bin_of(self, value: float) -> float:
        return min(max((value - self.first) / self.step, 0), _BINS)

    def beyond(self, channel: int, low: float, high: float) -> tuple[float, float]:
        """The shares below and above, to within a bin."""
        counts = self.counts[channel]
        below = counts[: math.ceil(self._bin_of(low)) if self.step == 1 else int(self._bin_of(low))]
        above = counts[int(self._bin_of(high)) + (high >= self.first) :]
        total = max(int(counts.sum()), 1)
        return int(below.sum()) / total, int(above.sum()) / total

    def saturated_share(self, channel: int) -> float:
        counts = self.counts[channel]
        clipped = counts[int(self._bin_of(self.white)) :].sum() if self.is_of_integers else 0
        return int(clipped) / max(int(counts.sum()), 1)

    def bulk(self, lost_share: float) -> tuple[float, float] | None:
        """From where to where the samples lie, but for a share at each end."""
        ends = np.cumsum(np.sum(list(self.counts.values()), axis=0))
        if not ends[-1]:
            return None
        low = np.searchsorted(ends, lost_share * ends[-1], "right")
        high = np.searchsorted(ends, (1 - lost_share) * ends[-1])
        return self.first + int(low) * self.step, self.first + int(high + 1) * self.step

    def bars(self, channel: int, low: float, high: float, most: int) -> tuple[Pixels, Pixels]:
        """Edges and counts. Each bar has equally many bins, or the chart would show a comb."""
        start, stop = int(self._bin_of(low)), math.ceil(self._bin_of(high))
        width = max(math.ceil((stop - start) / most), 1)
        counts = self.counts[channel][start:stop]
        heights = np.pad(counts, (0, -len(counts) % width)).reshape(-1, width).sum(axis=1)
        edges = self.first + (start + width * np.arange(len(heights) + 1)) * self.step
        return edges - self.is_of_integers / 2, heights


def histograms(
    source: Source, channels: Sequence[int], counts_all: bool, token: Token
) -> Iterator[Histogram]:
    """Yield a quick histogram of a few tiles, then the final one.

    That counts every tile, or an even spread of a very large image.
    """
    bounds = bounds_of(source)
    tiles = tiles_touching(bounds).area
    if tiles > 4 * _GLANCE_TILES:
        yield _count(source, channels, lambda: spread_tiles(bounds, _GLANCE_TILES), token)
    if counts_all or tiles <= MOST_TILES_UNASKED:
        yield _count(source, channels, lambda: blocks_of(source, bounds, _BLOCK_SIDE), token)
    else:
        yield _count(source, channels, lambda: spread_tiles(bounds, MOST_TILES_UNASKED), token)


def _count(
    source: Source,
    channels: Sequence[int],
    blocks: Callable[[], Iterable[Rect]],
    token: Token,
) -> Histogram:
    def known_samples() -> Iterator[tuple[int, Pixels]]:
        for block in blocks():
            token.check()
            stored = source.read_stored(block, channels)
            for place, channel in enumerate(channels):
                samples, gaps = stored.channel(place)
                yield channel, samples[~gaps]

    layout = source.stored_format
    first, step = layout.black, 1.0
    if layout.is_float or layout.dtype.itemsize > 2:
        ends = [
            float(f(each)) for _, each in known_samples() if each.size for f in (np.min, np.max)
        ]
        first, last = min(ends, default=0), max(ends, default=0)
        step = (last / (_BINS - 1) - first / (_BINS - 1)) or max(abs(first), 1) / _BINS
        step = step if layout.is_float else math.ceil(step)
    counts = {channel: np.zeros(_BINS, np.int64) for channel in channels}
    for channel, known in known_samples():
        places = (known.astype(np.float64) / step - first / step).astype(np.intp)
        counts[channel] += np.bincount(places.clip(0, _BINS - 1), minlength=_BINS)
    highest = first + step * int(np.flatnonzero(sum(counts.values())).max(initial=0))
    white = highest if layout.dtype == np.uint16 and highest in _CAMERA_WHITES else layout.white
    area = sum(block.area for block in blocks())
    missing = area * len(channels) - sum(int(each.sum()) for each in counts.values())
    share = area / bounds_of(source).area
    return Histogram(first, step, not layout.is_float, counts, white, missing, share)
