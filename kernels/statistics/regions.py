"""The shapes that a user draws on an image, and the pixels that they cover."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tileloupe.kernels.statistics.coverage import (
    EllipseCoverage,
    Mask,
    PolygonCoverage,
    Positions,
    ellipse_axes,
    first_pixel_from,
)
from tileloupe.tiles.affine import IDENTITY, Affine
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import PixelSize

Point = tuple[int, int]
"""A pixel's column and row."""
Position = tuple[float, float]
"""From the picture's top left corner, so that the first pixel's centre is (0.5, 0.5)."""
Ring = tuple[Position, ...]

ONE_PIXEL = PixelSize(1, 1, "px")
MOST_POSITION = 2**40
# A move there and back then ends on the same whole numbers.
_DECIMALS = 9
# A centre exactly on an outline is inside at the right and the bottom, as in ImageJ.
_TIE_BREAK = 1e-6, 1e-8
_CURVE_ERROR_PIXELS, _MOST_CURVE_CORNERS = 0.002, 2048


class Kind(StrEnum):
    """The sort of shape that a region is."""

    RECTANGLE = auto()
    ELLIPSE = auto()
    POLYGON = auto()
    FREEHAND = auto()
    LINE = auto()
    POINT = auto()

    @property
    def is_framed(self) -> bool:
        """Whether its positions are the four corners of a frame, which may be turned."""
        return self in (Kind.RECTANGLE, Kind.ELLIPSE)


@dataclass(frozen=True)
class Region:
    """A named shape on a picture. Make one with `of` or `between`."""

    name: str
    kind: Kind
    rings: tuple[Ring, ...]
    """Its corners or points. Only a polygon has several rings: its holes and its other parts."""
    placement: Affine = IDENTITY
    """That of the picture in which these are positions."""

    @classmethod
    def of(
        cls, name: str, kind: Kind, rings: Iterable[ArrayLike], placement: Affine = IDENTITY
    ) -> "Region":
        """Raises TileloupeError if the positions make no such shape."""
        arrays = [np.asarray(ring, np.float64) for ring in rings]
        _check(kind, arrays)
        return cls(name, kind, _as_rings(kind, arrays), placement)

    @classmethod
    def between(
        cls,
        name: str,
        start: Point,
        end: Point,
        kind: Kind = Kind.RECTANGLE,
        placement: Affine = IDENTITY,
    ) -> "Region":
        """A line between two pixels' centres, or a frame that has both pixels in its corners."""
        ends = np.array([start, end])
        ring = frame_around([ends.min(0), ends.max(0) + 1]) if kind.is_framed else ends + 0.5
        return cls.of(name, kind, [ring], placement)

    def __hash__(self) -> int:
        # Not of every corner, since there may be thousands and each repaint asks.
        return hash((self.name, self.rings[0][:2], self.placement))

    def __reduce__(self) -> tuple[object, ...]:
        """Without the cached arrays."""
        return type(self), (self.name, self.kind, self.rings, self.placement)

    @property
    def is_line(self) -> bool:
        return self.kind is Kind.LINE

    @property
    def has_area(self) -> bool:
        return self.kind not in (Kind.LINE, Kind.POINT)

    @property
    def is_upright(self) -> bool:
        """Whether it is a rectangle or an ellipse whose sides run along the rows and columns."""
        return self.kind.is_framed and np.array_equal(self.corners, frame_around(self.corners))

    @property
    def fills_box(self) -> bool:
        return self.kind is Kind.RECTANGLE and self.is_upright

    @cached_property
    def corners(self) -> Positions:
        """Those of all its rings, in order."""
        return np.concatenate(self.rings, dtype=np.float64)

    @cached_property
    def outline(self) -> list[Positions]:
        """Its rings, with an ellipse as a polygon of many corners."""
        if self.kind is not Kind.ELLIPSE:
            return [np.array(ring, np.float64) for ring in self.rings]
        centre, across, down = ellipse_axes(self.corners)
        radius = max(math.hypot(*across), math.hypot(*down))
        count = min(math.pi * math.sqrt(radius / 2 / _CURVE_ERROR_PIXELS), _MOST_CURVE_CORNERS)
        # A multiple of four has a corner at each end of both axes.
        angles = np.linspace(0, math.tau, 4 * math.ceil(count / 4), endpoint=False)[:, None]
        return [(centre + np.cos(angles) * across + np.sin(angles) * down).round(_DECIMALS)]

    @cached_property
    def pixels(self) -> NDArray[np.int64]:
        """The pixel that holds each of its corners or points."""
        return np.floor(self.corners + self._tie_break).astype(np.int64)

    @property
    def start(self) -> Point:
        """A line's first pixel, or the top left one of any other region's box."""
        x, y = self.pixels[0].tolist() if self.is_line else self.box[:2]
        return x, y

    @property
    def end(self) -> Point:
        """A line's last pixel, or the bottom right one of any other region's box."""
        x, y = self.pixels[-1] if self.is_line else (self.box.right - 1, self.box.bottom - 1)
        return int(x), int(y)

    @cached_property
    def box(self) -> Rect:
        """The rectangle around its pixels. It has at least one, even if the region covers none."""
        if not self.has_area:
            first, end = self.pixels.min(0), self.pixels.max(0) + 1
        else:
            places = self.corners + self._tie_break
            if self.kind is Kind.ELLIPSE:
                places = EllipseCoverage(places).extremes
            first, end = first_pixel_from(places.min(0)), first_pixel_from(places.max(0))
        return Rect(*first.tolist(), *np.maximum(end - first, 1).tolist())

    def covers(self, block: Rect) -> Mask:
        """True for each pixel of the block whose centre is inside. Lines and points cover none."""
        mask, part = np.zeros((block.height, block.width), bool), self.box.clipped(block)
        if self.has_area and part.area:
            mask[part.slices_in(block)] = self._coverage.mask(part)
        return mask

    @cached_property
    def _coverage(self) -> PolygonCoverage | EllipseCoverage:
        if self.kind is Kind.ELLIPSE:
            return EllipseCoverage(self.corners + self._tie_break)
        return PolygonCoverage([ring + self._tie_break for ring in self.outline])

    @property
    def _tie_break(self) -> Positions:
        """A tiny shift that turns with the scene, so a flip or a right angle keeps every pixel."""
        step = _mapped(np.array(_TIE_BREAK), self.placement._replace(x0=0, y0=0))
        return step * (math.hypot(*_TIE_BREAK) / math.hypot(*step))

    def seen_in(self, placement: Affine) -> "Region":
        """On the same part of the scene in another picture, turned and stretched as that is."""
        return self if placement == self.placement else _seen_in(self, placement)

    def moved(self, across: int, down: int) -> "Region":
        return self.transformed(Affine.shift(across, down)) if across or down else self

    def transformed(self, move: Affine) -> "Region":
        rings = (_mapped(np.array(ring), move).round(_DECIMALS) for ring in self.rings)
        return replace(self, rings=_as_rings(self.kind, rings))

    def side_lengths(self, file_pixel: PixelSize | None) -> NDArray[np.float64]:
        """From each corner to the next: by the size of the file's pixels, or else in its own."""
        steps = np.diff(self.corners, axis=0)
        if file_pixel:
            to_file = self.placement._replace(x0=0, y0=0).inverse
            steps = _mapped(steps, to_file) * (file_pixel.x, file_pixel.y)
        lengths: NDArray[np.float64] = np.hypot(*steps.T)
        return lengths

    def length(self, file_pixel: PixelSize | None) -> float:
        return float(self.side_lengths(file_pixel).sum())

    def pixel_area(self, file_pixel: PixelSize | None) -> float:
        """That of one pixel of its picture."""
        return file_pixel.x * file_pixel.y / _area_scale(self.placement) if file_pixel else 1

    def size_text(self, file_pixel: PixelSize | None) -> str:
        unit, count = (file_pixel or ONE_PIXEL).unit, len(self.corners)
        if self.kind is Kind.POINT:
            return "x {}, y {}".format(*self.start) if count == 1 else f"{count} points"
        if self.is_line:
            return f"{self.length(file_pixel):.5g} {unit}"
        frame = frame_around(self.corners)
        framed = self if self.kind.is_framed else replace(self, rings=_as_rings(self.kind, [frame]))
        width, height, _ = framed.side_lengths(file_pixel)
        return f"{width:.5g} x {height:.5g} {unit}"


def frame_around(positions: ArrayLike) -> Positions:
    """The corners of the upright box around some positions, clockwise from the top left."""
    (left, top), (right, bottom) = np.min(positions, axis=0), np.max(positions, axis=0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float64)


# Each repaint and each move of the mouse asks for all of a window's regions.
@lru_cache(maxsize=512)
def _seen_in(region: Region, placement: Affine) -> Region:
    moved = region.transformed(region.placement.inverse.then(placement))
    return replace(moved, placement=placement)


def _mapped(positions: Positions, move: Affine) -> Positions:
    x, y = positions.T
    return np.array(move.at(x, y), np.float64).T


def _area_scale(move: Affine) -> float:
    return abs(move.xx * move.yy - move.xy * move.yx)


def _signed_area(frame: Positions) -> float:
    (ux, uy), (vx, vy) = frame[1] - frame[0], frame[2] - frame[1]
    return float(ux * vy - uy * vx)


def _as_rings(kind: Kind, arrays: Iterable[Positions]) -> tuple[Ring, ...]:
    ordered = map(_from_top_left, arrays) if kind.is_framed else arrays
    return tuple(tuple(map(tuple, ring.tolist())) for ring in ordered)


def _from_top_left(frame: Positions) -> Positions:
    """Clockwise from the side that points most nearly right, so that equal frames are equal."""
    frame = frame if _signed_area(frame) > 0 else frame[::-1]
    across, down = (np.roll(frame, -1, axis=0) - frame).T
    return np.roll(frame, -int(np.abs(np.arctan2(down, across)).argmin()), axis=0)


def _check(kind: Kind, rings: list[Positions]) -> None:
    least = {Kind.POINT: 1, Kind.LINE: 2}.get(kind, 4 if kind.is_framed else 3)
    if not rings or any(len(ring) < least for ring in rings):
        raise TileloupeError(f"the {kind} has too few points; it needs {least}")
    if any(ring.shape[1:] != (2,) for ring in rings):
        raise TileloupeError("a position is not a pair of numbers")
    if len(rings) > 1 and kind not in (Kind.POLYGON, Kind.FREEHAND):
        raise TileloupeError(f"the {kind} has several rings, which only a polygon may")
    if not all((np.abs(ring) < MOST_POSITION).all() for ring in rings):
        raise TileloupeError("a position is not a number, or is far beyond any image")
    if kind.is_framed:
        frame = rings[0]
        if len(frame) > 4 or np.abs(frame[0] + frame[2] - frame[1] - frame[3]).max() > 0.01:
            raise TileloupeError(f"the {kind} needs four corners, with opposite sides parallel")
        if abs(_signed_area(frame)) < 1e-12:
            raise TileloupeError(f"the {kind} has no width or no height")
