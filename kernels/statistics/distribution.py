"""Where the values lie that reach a step of a chain, judged from a spread of tiles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.chain.steps import Chain, changed_channels
from tileloupe.kernels.evaluate.backends import on_best_backend
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.measurements import Measurements, needs_measuring
from tileloupe.kernels.evaluate.squares import filter_group
from tileloupe.kernels.filters.find_levels import otsu_level
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect, spread_tiles
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.source import Source, bounds_of

_MOST_TILES, _LEAST_TILES, _MOST_PLANES = 25, 4, 100
_MOST_SAMPLES, _MOST_BARS = 2**21, 256
_MOST_PIXELS_MEASURED, _MOST_PIXELS_READ = 2**21, 2**24
_OUTLIER_SHARE, _LEAST_OUTLIERS = 1e-4, 2
_SHARE_THAT_FILLS_THE_TYPE = 0.75


@dataclass(frozen=True, eq=False)
class Distribution:
    """The range of some samples, without far outliers such as a hot pixel, and their histogram."""

    low: float
    high: float
    """Above `low`. Data that is flat, or that nearly fills its type, gets the type's range."""
    edges: NDArray[np.float64]
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, known: Pixels, layout: PixelFormat) -> "Distribution":
        """Of at least one sample, none of which is missing."""
        low, high = _range_of(known, layout)
        if not layout.is_float and np.array_equal(known, np.rint(known)):
            # Each bar has equally many whole values, or the chart would show a comb.
            width = math.ceil((high - low + 1) / _MOST_BARS)
            edges = low - 0.5 + width * np.arange(math.ceil((high - low + 1) / width) + 1.0)
        else:
            edges = np.linspace(low, high, _MOST_BARS + 1)
        places = (known.clip(low, high) - edges[0]) / (edges[-1] - edges[0]) * (len(edges) - 1)
        counts = np.bincount(places.astype(np.intp).clip(0, len(edges) - 2), None, len(edges) - 1)
        return cls(low, high, edges, counts)

    @property
    def dividing_level(self) -> float:
        """The level that best splits the samples in two."""
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        first = otsu_level(self.counts.astype(np.float64), middles)
        # Any level in an empty stretch splits them alike, and its middle is the safest.
        above = middles[(middles > first) & (self.counts > 0)]
        return float(first + above[0]) / 2 if above.size else (self.low + self.high) / 2


def _range_of(known: Pixels, layout: PixelFormat) -> tuple[float, float]:
    rank = min(max(int(_OUTLIER_SHARE * known.size), _LEAST_OUTLIERS), known.size // 8)
    ranks = [0, rank, known.size - 1 - rank, known.size - 1]
    least, low, high, most = np.partition(known, ranks)[ranks].tolist()
    span = (high - low) or math.inf
    low, high = least if low - least <= span else low, most if most - high <= span else high
    black, white = layout.black, layout.white
    is_within = black <= low and high <= white
    if is_within and (low == high or high - low >= _SHARE_THAT_FILLS_THE_TYPE * (white - black)):
        return black, white
    if low == high:
        return min(low, black), max(high, white)
    if not layout.is_float and high - low > 1:
        return math.floor(low), math.ceil(high)
    return low, high


def distribution_after(
    source: Source, filters: Chain, channels: Sequence[int], token: Token
) -> Distribution | None:
    """Of these channels together, unrounded as the next filter gets them. None if all is missing.

    Levels that the filters have yet to find are taken from a reduced image.
    """
    if needs_measuring(filters):
        filters = _roughly_measured(source, filters, token)
    job = replace(Job.whole(source, filters), unrounded=True)
    changed = [channel for channel in changed_channels(filters, job.image) if channel in channels]
    others = [channel for channel in channels if channel not in changed]
    count = min(max(_MOST_PLANES // len(channels), _LEAST_TILES), _MOST_TILES)
    tiles, parts = _affordable(spread_tiles(bounds_of(source), count), source), []
    # An odd step, so that it does not keep to the same columns.
    step = sum(tile.area for tile in tiles) * len(channels) // _MOST_SAMPLES | 1
    for tile in tiles:
        token.check()
        planes = _filtered_planes(job, tile, changed)
        if others:
            stored = source.read_stored(tile, others)
            planes += [values[~gaps] for values, gaps in map(stored.channel, range(len(others)))]
        parts += [plane.ravel()[::step].astype(np.float64) for plane in planes]
    known = np.concatenate(parts)
    known = known[np.abs(known) <= np.finfo(np.float32).max]
    return Distribution.of(known, source.format) if known.size else None


def _affordable(tiles: list[Rect], source: Source) -> list[Rect]:
    """Only their middles, where a step has shrunk the image and each is made from very many."""
    read = sum(tile.area for tile in tiles) / math.prod(source.placement.step_lengths())
    lost = max(1 - math.sqrt(_MOST_PIXELS_READ / read), 0) / 2
    return [tile.grown(-int(lost * tile.width), -int(lost * tile.height)) for tile in tiles]


def _filtered_planes(job: Job, tile: Rect, channels: list[int]) -> list[Pixels]:
    def planes(evaluator: Evaluator) -> list[Pixels]:
        groups = [(filter_group(evaluator, g, tile), at) for g, at in job.groups_with(channels)]
        return [made[..., place] for made, places in groups for place in places.values()]

    return on_best_backend(job.chain, planes) if channels else []


def _roughly_measured(source: Source, filters: Chain, token: Token) -> Chain:
    small = (n for n in range(source.levels) if bounds_of(source, n).area <= _MOST_PIXELS_MEASURED)
    level = next(small, source.levels - 1)

    def measure(evaluator: Evaluator) -> Chain:
        with evaluator.in_use():
            return Measurements(source).measured(filters, evaluator, level, token)

    return on_best_backend(filters, measure)
