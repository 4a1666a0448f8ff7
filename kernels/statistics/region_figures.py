"""The figures of the samples that a region covers."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.statistics.median import MedianSearch
from tileloupe.kernels.statistics.regions import Kind, Region
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.missing import Stored
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import Source, blocks_of, bounds_of

_BLOCK_SIDE = 512


class Figures(NamedTuple):
    """The count, mean, spread, extremes and sum of one channel, without its missing samples."""

    pixels: int = 0
    mean: float = 0
    squares: float = 0
    """Summed about the mean, so that a large offset costs no precision."""
    minimum: float = math.inf
    maximum: float = -math.inf
    sum: float = 0
    """An exact integer, if the samples are integers."""

    @classmethod
    def of(cls, known: Pixels) -> "Figures":
        if not known.size:
            return cls()
        values = known.astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            total = float(values.sum()) if known.dtype.kind == "f" else _exact_sum(known)
            mean = total / known.size
            squares = float(np.square(values - mean).sum())
        return cls(known.size, mean, squares, known.min().item(), known.max().item(), total)

    def joined(self, other: "Figures") -> "Figures":
        if not (self.pixels and other.pixels):
            return self if self.pixels else other
        pixels, step = self.pixels + other.pixels, other.mean - self.mean
        return Figures(
            pixels,
            self.mean + step * other.pixels / pixels,
            self.squares + other.squares + step * step * self.pixels * other.pixels / pixels,
            min(self.minimum, other.minimum),
            max(self.maximum, other.maximum),
            self.sum + other.sum,
        )

    @property
    def deviation(self) -> float:
        """The sample standard deviation, with n - 1."""
        return math.sqrt(self.squares / max(self.pixels - 1, 1))


class Profile(NamedTuple):
    """The samples along a line."""

    progress: NDArray[np.float64]
    """How far along the line each step is: 0 at its start, 1 at its next corner, and so on."""
    points: NDArray[np.int64]
    values: Stored
    """Shaped (1, steps, channels)."""

    def distances(self, line: Region, file_pixel: PixelSize | None) -> NDArray[np.float64]:
        to_corners = np.append(0, line.side_lengths(file_pixel).cumsum())
        return np.asarray(np.interp(self.progress, np.arange(len(to_corners)), to_corners))


class RegionFigures(NamedTuple):
    """The measurements of one region."""

    region: Region
    figures: dict[int, Figures]
    medians: dict[int, float | None]
    pixels: int
    """How many of the image's pixels it has, with or without a value."""
    covered: Region
    """An upright rectangle without what lies outside the image, unless all of it does."""
    profile: Profile | None = None

    def area(self, file_pixel: PixelSize | None) -> float | None:
        return self.pixels * self.region.pixel_area(file_pixel) if self.region.has_area else None


def measure(source: Source, region: Region, channels: Sequence[int], token: Token) -> RegionFigures:
    """Measure a region's channels. What lies outside the image is left out."""
    profile = _profile(source, region, token) if region.is_line else None
    figures, pixels = dict.fromkeys(channels, Figures()), 0
    searches = {channel: MedianSearch(source.stored_format.dtype) for channel in channels}
    for stored in [profile.values] if profile else samples_in(source, region, token):
        pixels += math.prod(stored.samples.shape[:2])
        for channel in channels:
            known = known_samples(stored, channel)
            figures[channel] = figures[channel].joined(Figures.of(known))
            searches[channel].add(known)
    while unfinished := _after_pass(searches):
        for stored in samples_in(source, region, token):
            for channel in unfinished:
                searches[channel].add(known_samples(stored, channel))
    medians = {channel: search.median for channel, search in searches.items()}
    return RegionFigures(region, figures, medians, pixels, _covered(source, region), profile)


def samples_in(source: Source, region: Region, token: Token) -> Iterator[Stored]:
    """The samples of a region's pixels in the image, a bounded number at a time."""
    if region.is_line:
        yield _profile(source, region, token).values
    elif region.kind is Kind.POINT:
        yield _samples_at(source, region.pixels[_is_inside(source, region.pixels)], token)
    else:
        for block in blocks_of(source, region.box.clipped(bounds_of(source)), _BLOCK_SIDE):
            token.check()
            if (mask := region.covers(block)).all():
                yield source.read_stored(block)
            elif mask.any():
                samples, gaps = source.read_stored(block)
                yield Stored(samples[mask][None], None if gaps is None else gaps[mask][None])


def known_samples(stored: Stored, channel: int) -> Pixels:
    samples, gaps = stored.channel(channel)
    return samples[~gaps]


def _exact_sum(integers: Pixels) -> int:
    if integers.itemsize < 8:
        return int(integers.sum(dtype=np.int64))
    # By halves, since 64 bits would overflow.
    return (int((integers >> 32).sum()) << 32) + int((integers & 0xFFFFFFFF).sum())


def _after_pass(searches: dict[int, MedianSearch]) -> list[int]:
    """End a pass, and give the channels that need another."""
    for search in searches.values():
        search.end_pass()
    return [channel for channel, search in searches.items() if not search.is_done]


def _covered(source: Source, region: Region) -> Region:
    box = region.box.clipped(bounds_of(source))
    if not (region.fills_box and box.area) or box == region.box:
        return region
    end = box.right - 1, box.bottom - 1
    return Region.between(region.name, box[:2], end, placement=region.placement)


def _profile(source: Source, line: Region, token: Token) -> Profile:
    """The nearest pixel at each step along the longer axis, so every value is a real sample."""
    progress, points = [np.zeros(1)], [line.pixels[:1]]
    for side, (start, end) in enumerate(pairwise(line.pixels)):
        shares = _steps_in_reach(source, start, end)
        progress.append(side + shares)
        points.append(np.floor(start + shares[:, None] * (end - start) + 0.5).astype(np.int64))
    is_inside = _is_inside(source, pixels := np.concatenate(points))
    pixels = pixels[is_inside]
    return Profile(np.concatenate(progress)[is_inside], pixels, _samples_at(source, pixels, token))


def _steps_in_reach(
    source: Source, start: NDArray[np.int64], end: NDArray[np.int64]
) -> NDArray[np.float64]:
    """The shares of the way at each step after the start, but for those far outside the image."""
    axis = int(np.abs(end - start).argmax())
    span, size = int(end[axis] - start[axis]), (source.width, source.height)[axis]
    enters = int(-start[axis] if span > 0 else start[axis] - size + 1)
    return np.arange(max(enters, 1), min(enters + size, abs(span) + 1)) / max(abs(span), 1)


def _is_inside(source: Source, pixels: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.asarray(((pixels >= 0) & (pixels < (source.width, source.height))).all(axis=1))


def _samples_at(source: Source, pixels: NDArray[np.int64], token: Token) -> Stored:
    """Shaped (1, pixels, channels). Each run of pixels within one tile is one read."""
    samples = np.empty((1, len(pixels), source.format.channels), source.stored_format.dtype)
    gaps = np.zeros(samples.shape, bool)
    starts = np.flatnonzero(np.diff(pixels // TILE_SIZE, axis=0, prepend=-1).any(axis=1))
    for first, end in pairwise([*starts, len(pixels)]):
        token.check()
        run = slice(first, end)
        corner = pixels[run].min(axis=0)
        stored = source.read_stored(Rect(*corner.tolist(), *(np.ptp(pixels[run], 0) + 1).tolist()))
        columns, rows = (pixels[run] - corner).T
        samples[0, run] = stored.samples[rows, columns]
        gaps[0, run] = False if stored.gaps is None else stored.gaps[rows, columns]
    return Stored(samples, gaps)
