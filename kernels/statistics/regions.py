"""Rectangles and lines, and the figures of the samples that they cover."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.affine import IDENTITY, Affine
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.missing import Stored
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import Source, blocks_of, bounds_of

Point = tuple[int, int]
ONE_PIXEL = PixelSize(1, 1, "px")
_BLOCK_SIDE = 512


@dataclass(frozen=True)
class Region:
    """A line between the centres of two pixels, or the rectangle that has both in its corners."""

    name: str
    start: Point
    end: Point
    is_line: bool = False
    placement: Affine = IDENTITY
    """That of the picture that it was drawn on."""

    def seen_in(self, placement: Affine) -> "Region":
        """On the same part of the scene in another picture. A rectangle stays upright."""
        if placement == self.placement:
            return self
        move = self.placement.inverse.then(placement)
        if self.is_line:
            return replace(
                self,
                start=move.pixel_at(*self.start),
                end=move.pixel_at(*self.end),
                placement=placement,
            )
        box, (across, down) = self.box, move.step_lengths()
        sides = [box.width * across, box.height * down]
        if abs(move.yx) > abs(move.xx):
            sides.reverse()
        width, height = (max(round(side), 1) for side in sides)
        x, y = move.at(box.x + box.width / 2, box.y + box.height / 2)
        left, top = math.floor(x - width / 2 + 0.5), math.floor(y - height / 2 + 0.5)
        return replace(
            self, start=(left, top), end=(left + width - 1, top + height - 1), placement=placement
        )

    @property
    def box(self) -> Rect:
        (left, right), (top, bottom) = map(sorted, zip(self.start, self.end, strict=True))
        return Rect.from_edges(left, top, right + 1, bottom + 1)

    def moved(self, across: int, down: int) -> "Region":
        start, end = ((x + across, y + down) for x, y in (self.start, self.end))
        return replace(self, start=start, end=end)

    def length(self, pixel: PixelSize) -> float:
        return math.hypot((self.box.width - 1) * pixel.x, (self.box.height - 1) * pixel.y)

    def size_text(self, pixel: PixelSize) -> str:
        if self.is_line:
            return f"{self.length(pixel):.5g} {pixel.unit}"
        return f"{self.box.width * pixel.x:.5g} x {self.box.height * pixel.y:.5g} {pixel.unit}"


class Figures(NamedTuple):
    """The count, mean, spread and extremes of one channel, without its missing samples."""

    pixels: int = 0
    mean: float = 0
    squares: float = 0
    """Summed about the mean, so that a large offset costs no precision."""
    minimum: float = math.inf
    maximum: float = -math.inf

    @classmethod
    def of(cls, known: Pixels) -> "Figures":
        if not known.size:
            return cls()
        values = known.astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            mean = float(values.mean())
            squares = float(np.square(values - mean).sum())
        return cls(known.size, mean, squares, known.min().item(), known.max().item())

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
        )

    @property
    def deviation(self) -> float:
        """The sample standard deviation, with n - 1."""
        return math.sqrt(self.squares / max(self.pixels - 1, 1))


class Profile(NamedTuple):
    """The samples along a line."""

    shares: NDArray[np.float64]
    """How far along the line each step is, from 0 to 1."""
    points: NDArray[np.int64]
    values: Stored
    """Shaped (1, steps, channels)."""


class RegionFigures(NamedTuple):
    """The measurements of one region."""

    region: Region
    figures: dict[int, Figures]
    covered: Region
    """A rectangle without what lies outside the image, unless all of it does."""
    profile: Profile | None = None


def measure(source: Source, region: Region, channels: Sequence[int], token: Token) -> RegionFigures:
    """Measure a region's channels. What lies outside the image is left out."""
    figures = dict.fromkeys(channels, Figures())

    def add(stored: Stored) -> None:
        for channel in channels:
            samples, gaps = stored.channel(channel)
            figures[channel] = figures[channel].joined(Figures.of(samples[~gaps]))

    if region.is_line:
        add((profile := _profile(source, region, token)).values)
        return RegionFigures(region, figures, region, profile)
    box = region.box.clipped(bounds_of(source))
    for block in blocks_of(source, box, _BLOCK_SIDE):
        token.check()
        add(source.read_stored(block))
    inside = replace(region, start=box[:2], end=(box.right - 1, box.bottom - 1))
    return RegionFigures(region, figures, inside if box.area else region)


def _profile(source: Source, line: Region, token: Token) -> Profile:
    """The nearest pixel at each step along the longer axis, so every value is a real sample."""
    shares = np.linspace(0, 1, max(line.box[2:]))
    points = np.floor(line.start + shares[:, None] * np.subtract(line.end, line.start) + 0.5)
    is_inside = ((points >= 0) & (points < (source.width, source.height))).all(axis=1)
    shares, pixels = shares[is_inside], points[is_inside].astype(np.int64)
    samples = np.empty((1, len(pixels), source.format.channels), source.stored_format.dtype)
    gaps = np.zeros(samples.shape, bool)
    for first in range(0, len(pixels), TILE_SIZE):
        token.check()
        run = slice(first, first + TILE_SIZE)
        corner = pixels[run].min(axis=0)
        stored = source.read_stored(Rect(*corner.tolist(), *(np.ptp(pixels[run], 0) + 1).tolist()))
        columns, rows = (pixels[run] - corner).T
        samples[0, run] = stored.samples[rows, columns]
        gaps[0, run] = False if stored.gaps is None else stored.gaps[rows, columns]
    return Profile(shares, pixels, Stored(samples, gaps))
