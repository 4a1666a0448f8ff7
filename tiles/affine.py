"""Maps between positions in two images."""

import math
from typing import NamedTuple

from tileloupe.tiles.grid import Rect


class Affine(NamedTuple):
    """The map from (x, y) to (xx * x + xy * y + x0, yx * x + yy * y + y0).

    Positions count from an image's top left corner, so the first pixel's centre is (0.5, 0.5).
    """

    xx: float = 1
    xy: float = 0
    x0: float = 0
    yx: float = 0
    yy: float = 1
    y0: float = 0

    @classmethod
    def shift(cls, across: float, down: float) -> "Affine":
        return cls(x0=across, y0=down)

    @classmethod
    def scale(cls, across: float, down: float) -> "Affine":
        return cls(xx=across, yy=down)

    def at(self, x: float, y: float) -> tuple[float, float]:
        return self.xx * x + self.xy * y + self.x0, self.yx * x + self.yy * y + self.y0

    def pixel_at(self, x: int, y: int) -> tuple[int, int]:
        """The pixel in which this one's centre lands."""
        across, down = self.at(x + 0.5, y + 0.5)
        return math.floor(across), math.floor(down)

    def then(self, later: "Affine") -> "Affine":
        x0, y0 = later.at(self.x0, self.y0)
        linear = later._replace(x0=0, y0=0)
        (xx, yx), (xy, yy) = linear.at(self.xx, self.yx), linear.at(self.xy, self.yy)
        return Affine(xx, xy, x0, yx, yy, y0)

    @property
    def inverse(self) -> "Affine":
        area = self.xx * self.yy - self.xy * self.yx
        linear = Affine(self.yy / area, -self.xy / area, 0, -self.yx / area, self.xx / area, 0)
        x0, y0 = linear.at(-self.x0, -self.y0)
        return linear._replace(x0=x0, y0=y0)

    @property
    def keeps_axes(self) -> bool:
        """Whether rows stay rows, and columns stay columns."""
        return not (self.xy or self.yx)

    def step_lengths(self, width: float = 1, height: float = 1) -> tuple[float, float]:
        """How long a step across and a step down become, among pixels of this size."""
        return (
            math.hypot(self.xx * width, self.yx * height),
            math.hypot(self.xy * width, self.yy * height),
        )

    def box_around(self, region: Rect) -> Rect:
        """The whole pixels that the region touches, once it is mapped."""
        columns, rows = (region.x, region.right), (region.y, region.bottom)
        across, down = zip(*[self.at(x, y) for x in columns for y in rows], strict=True)
        left, top = math.floor(min(across)), math.floor(min(down))
        return Rect.from_edges(left, top, math.ceil(max(across)), math.ceil(max(down)))


IDENTITY = Affine()
