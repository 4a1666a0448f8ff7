"""Where an image lies on the screen."""

import math
from dataclasses import dataclass
from functools import cached_property

from tileloupe.interop.render.halving import MAX_HALVINGS
from tileloupe.tiles.grid import Rect


@dataclass(frozen=True)
class Viewport:
    """A screen area in device pixels, and the part of the image that it looks at."""

    width: int
    height: int
    left: float
    top: float
    zoom: float
    """Device pixels for each image pixel."""

    def at_level(self, level: int) -> "Viewport":
        if not level:
            return self
        scale = 1 << level
        return Viewport(
            self.width, self.height, self.left / scale, self.top / scale, self.zoom * scale
        )

    @cached_property
    def level(self) -> int:
        """The coarsest pyramid level that still has a pixel for each of the screen's."""
        return max(math.floor(math.log2(1 / self.zoom) + 1e-9), 0)

    @property
    def halvings(self) -> int:
        return min(self.level, MAX_HALVINGS)

    def image_point(self, x: float, y: float) -> tuple[float, float]:
        return self.left + x / self.zoom, self.top + y / self.zoom

    @cached_property
    def image_region(self) -> Rect:
        right, bottom = self.image_point(self.width, self.height)
        return Rect.from_edges(
            math.floor(self.left), math.floor(self.top), math.ceil(right), math.ceil(bottom)
        )

    def screen_region(self, region: Rect) -> Rect:
        return Rect.from_edges(
            math.floor((region.x - self.left) * self.zoom),
            math.floor((region.y - self.top) * self.zoom),
            math.ceil((region.right - self.left) * self.zoom),
            math.ceil((region.bottom - self.top) * self.zoom),
        ).clipped(Rect(0, 0, self.width, self.height))
