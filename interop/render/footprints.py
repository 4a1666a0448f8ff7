"""Which screen pixels a zoomed-out layer draws while it has only some of its tiles.

A pixel's footprint is the part of the image that it covers. The layer draws a pixel if it has every
tile under that footprint, and leaves the others to a coarser layer. So whatever is drawn is final.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tileloupe.interop.render.viewport import Viewport
from tileloupe.tiles.grid import TILE_SIZE, Rect

# In screen pixels. An edge this close to the border between two pixels lies on it.
_ROUNDING = 1e-5


class DrawArea(NamedTuple):
    """A rectangle of tiles that all have results, and the screen pixels to draw from it."""

    region: Rect
    screen: Rect


def draw_areas(
    regions: Sequence[Rect], halvings: int, image_size: tuple[float, float], viewport: Viewport
) -> list[DrawArea]:
    """Cut a layer into the areas to draw.

    `regions` come from `merge_tiles`. The image's size and the viewport count halved texels.
    """
    scale, screen = 1 << halvings, Rect(0, 0, viewport.width, viewport.height)

    def within(region: Rect) -> Rect:
        x, y, right, bottom = (n / scale for n in (*region[:2], region.right, region.bottom))
        left, right = _pixels_within(x, right, image_size[0], viewport.left, viewport.zoom)
        top, bottom = _pixels_within(y, bottom, image_size[1], viewport.top, viewport.zoom)
        return Rect.from_edges(left, top, right, bottom).clipped(screen)

    areas = [DrawArea(region, within(region)) for region in regions]
    for seam in _seams(regions):
        row = math.floor(((seam.y + TILE_SIZE) / scale - viewport.top) * viewport.zoom)
        areas.append(DrawArea(seam, within(seam).clipped(Rect(0, row, viewport.width, 1))))
    return [area for area in areas if area.screen.area]


def _pixels_within(
    low: float, high: float, image_end: float, origin: float, zoom: float
) -> tuple[int, int]:
    """Along one axis: the pixels that lie between two edges, or stick out only of the image."""
    first, end = (low - origin) * zoom, (high - origin) * zoom
    return (
        math.floor(first + _ROUNDING) if low <= 0 else math.ceil(first - _ROUNDING),
        math.ceil(end - _ROUNDING) if high >= image_end else math.floor(end + _ROUNDING),
    )


def _seams(regions: Sequence[Rect]) -> Iterator[Rect]:
    """The two rows of tiles where one region lies on another. None lie side by side."""
    starting_at: dict[int, list[Rect]] = {}
    for region in regions:
        starting_at.setdefault(region.y, []).append(region)
    for upper in regions:
        for lower in starting_at.get(upper.bottom, ()):
            left, right = max(upper.x, lower.x), min(upper.right, lower.right)
            if left < right:
                bottom = min(lower.y + TILE_SIZE, lower.bottom)
                yield Rect.from_edges(left, lower.y - TILE_SIZE, right, bottom)
