"""Rectangles, and the arithmetic between pixels and tiles."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TILE_SIZE = 256

TileMask = NDArray[np.bool_]
"""A flag for each tile of a rectangle, shaped (rows, columns)."""


def divide_up(count: int, divisor: int) -> int:
    return -(-count // divisor)


class Rect(NamedTuple):
    """A half-open rectangle of pixels or of tiles, with y pointing down."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def from_edges(cls, left: int, top: int, right: int, bottom: int) -> "Rect":
        return cls(left, top, max(0, right - left), max(0, bottom - top))

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    def grown(self, across: int, down: int) -> "Rect":
        return Rect(self.x - across, self.y - down, self.width + 2 * across, self.height + 2 * down)

    def moved(self, across: int, down: int) -> "Rect":
        return Rect(self.x + across, self.y + down, self.width, self.height)

    def clipped(self, bounds: "Rect") -> "Rect":
        left, top = max(self.x, bounds.x), max(self.y, bounds.y)
        right = min(self.x + self.width, bounds.x + bounds.width)
        bottom = min(self.y + self.height, bounds.y + bounds.height)
        return Rect(left, top, max(right - left, 0), max(bottom - top, 0))

    def contains(self, other: "Rect") -> bool:
        return other.clipped(self) == other

    def without(self, other: "Rect") -> list["Rect"]:
        """What is left of this rectangle, as up to four strips around the other."""
        hole = other.clipped(self)
        if not hole.area:
            return [self] if self.area else []
        strips = (
            Rect.from_edges(self.x, self.y, self.right, hole.y),
            Rect.from_edges(self.x, hole.y, hole.x, hole.bottom),
            Rect.from_edges(hole.right, hole.y, self.right, hole.bottom),
            Rect.from_edges(self.x, hole.bottom, self.right, self.bottom),
        )
        return [strip for strip in strips if strip.area]

    def slices_in(self, outer: "Rect") -> tuple[slice, slice]:
        """Index this rectangle in an array that covers `outer`."""
        left, top = self.x - outer.x, self.y - outer.y
        return slice(top, top + self.height), slice(left, left + self.width)


# A frame asks these two about the same few rectangles a hundred times.
@lru_cache(maxsize=256)
def tiles_touching(pixels: Rect) -> Rect:
    if not pixels.area:
        return Rect(0, 0, 0, 0)
    return Rect.from_edges(
        pixels.x // TILE_SIZE,
        pixels.y // TILE_SIZE,
        divide_up(pixels.right, TILE_SIZE),
        divide_up(pixels.bottom, TILE_SIZE),
    )


@lru_cache(maxsize=256)
def pixels_of(tiles: Rect, bounds: Rect) -> Rect:
    return Rect(*(side * TILE_SIZE for side in tiles)).clipped(bounds)


def tiles_in(tiles: Rect) -> Iterator[Rect]:
    """Each tile of a rectangle of tiles, as a rectangle of its own."""
    return split_into_blocks(tiles, 1)


def split_into_blocks(pixels: Rect, width: int, height: int | None = None) -> Iterator[Rect]:
    right, bottom, height = pixels.right, pixels.bottom, height or width
    for y in range(pixels.y, bottom, height):
        for x in range(pixels.x, right, width):
            yield Rect(x, y, min(width, right - x), min(height, bottom - y))


def squares_over(region: Rect, side: int, bounds: Rect) -> Iterator[Rect]:
    """The squares that a region touches, of a grid that starts at the corner of `bounds`."""
    left, top = region.x - (region.x - bounds.x) % side, region.y - (region.y - bounds.y) % side
    for square in split_into_blocks(Rect.from_edges(left, top, region.right, region.bottom), side):
        yield square._replace(width=side, height=side).clipped(bounds)


def split_into_tiles(pixels: Rect) -> Iterator[Rect]:
    """Cut a region that starts on a tile corner into its tiles, row by row."""
    return split_into_blocks(pixels, TILE_SIZE)


def merge_tiles(chosen: TileMask, tiles: Rect, bounds: Rect) -> tuple[Rect, ...]:
    """Cover the `chosen` ones of `tiles` with few pixel regions, so that few halos are paid."""
    if chosen.size and chosen.all():
        return (pixels_of(tiles, bounds),)
    merged: list[Rect] = []
    first_rows: dict[tuple[int, int], int] = {}
    for row, flags in enumerate(np.pad(chosen, ((0, 1), (1, 1)))):
        edges = np.flatnonzero(flags[1:] != flags[:-1]).tolist()
        runs = list(zip(edges[::2], edges[1::2], strict=True))
        for (left, right), top in first_rows.items():
            if (left, right) not in runs:
                merged.append(Rect.from_edges(left, top, right, row).moved(tiles.x, tiles.y))
        first_rows = {run: first_rows.get(run, row) for run in runs}
    return tuple(pixels_of(block, bounds) for block in merged)


def spread_tiles(view: Rect, count: int) -> list[Rect]:
    """About `count` of a view's tiles, evenly spread."""
    tiles = tiles_touching(view)
    across, down = _grid_of(tiles, count)
    columns = [tiles.x + (2 * n + 1) * tiles.width // (2 * across) for n in range(across)]
    rows = [tiles.y + (2 * n + 1) * tiles.height // (2 * down) for n in range(down)]
    return [pixels_of(Rect(x, y, 1, 1), view) for y in rows for x in columns]


def lattice_of_tiles(view: Rect, count: int) -> list[Rect]:
    """The same, but from edge to edge, where a gradient has its ends."""
    tiles = tiles_touching(view)
    across, down = _grid_of(tiles, count)
    columns = np.linspace(tiles.x, tiles.right - 1, across).round().astype(int).tolist()
    rows = np.linspace(tiles.y, tiles.bottom - 1, down).round().astype(int).tolist()
    return [pixels_of(Rect(x, y, 1, 1), view) for y in rows for x in columns]


def _grid_of(tiles: Rect, count: int) -> tuple[int, int]:
    across = min(tiles.width, max(math.isqrt(count), count // tiles.height))
    return across, min(tiles.height, count // across)


def from_the_centre(chosen: TileMask, count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns of the first few chosen tiles, in square rings, which merge well."""
    rows, columns = np.nonzero(chosen)
    down, across = abs(2 * rows + 1 - chosen.shape[0]), abs(2 * columns + 1 - chosen.shape[1])
    first = np.lexsort((columns, rows, down < across, np.maximum(down, across)))[:count]
    return rows[first], columns[first]
