"""Rectangles, and the arithmetic between pixels and tiles."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TILE_SIZE = 256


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
        return Rect.from_edges(
            max(self.x, bounds.x),
            max(self.y, bounds.y),
            min(self.right, bounds.right),
            min(self.bottom, bounds.bottom),
        )

    def contains(self, other: "Rect") -> bool:
        return other.clipped(self) == other

    def slices_in(self, outer: "Rect") -> tuple[slice, slice]:
        """Index this rectangle in an array that covers `outer`."""
        left, top = self.x - outer.x, self.y - outer.y
        return slice(top, top + self.height), slice(left, left + self.width)


def tiles_touching(pixels: Rect) -> Rect:
    if not pixels.area:
        return Rect(0, 0, 0, 0)
    return Rect.from_edges(
        pixels.x // TILE_SIZE,
        pixels.y // TILE_SIZE,
        divide_up(pixels.right, TILE_SIZE),
        divide_up(pixels.bottom, TILE_SIZE),
    )


def pixels_of(tiles: Rect, bounds: Rect) -> Rect:
    return Rect(*(side * TILE_SIZE for side in tiles)).clipped(bounds)


def split_into_blocks(pixels: Rect, size: int) -> Iterator[Rect]:
    right, bottom = pixels.right, pixels.bottom
    for y in range(pixels.y, bottom, size):
        for x in range(pixels.x, right, size):
            yield Rect(x, y, min(size, right - x), min(size, bottom - y))


def split_into_tiles(pixels: Rect) -> Iterator[Rect]:
    """Cut a region that starts on a tile corner into its tiles, row by row."""
    return split_into_blocks(pixels, TILE_SIZE)


def merge_tiles(chosen: NDArray[np.bool_], tiles: Rect, bounds: Rect) -> tuple[Rect, ...]:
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
