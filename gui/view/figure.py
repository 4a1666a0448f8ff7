"""The geometry of a figure: which part of the image it shows, and at what size."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from tileloupe.gui.session.camera import View
from tileloupe.interop.render.viewport import Viewport
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import TILE_SIZE, Rect, divide_up
from tileloupe.tiles.series import Size

LARGEST_SIDE = 10_000
_SUGGESTED_SIDES = 512, 4096
# A piece is drawn in the window's own time, so it is no larger than a usual canvas.
_PIECE_SIDE, _LEAST_PIECE_SIDE = 1024, 8
# Results are halved down to a texel for each tile, and are then drawn at half size at the least.
_LEAST_EXACT_ZOOM = 1 / (2 * TILE_SIZE)
# Text and bars are as large beside the picture as they would be on a canvas of this size.
_LONG_SIDE_POINTS, _SHORT_SIDE_POINTS = 1000, 200
_ROUNDING_ERROR = 1e-6


class FigureError(TileloupeError):
    """A figure cannot be made as asked."""


class Area(NamedTuple):
    """A rectangle of the image. That of a view may begin and end within a pixel."""

    x: float
    y: float
    width: float
    height: float
    screen_zoom: float | None = None
    """Given for the view, whose figure is the canvas enlarged or reduced."""

    @classmethod
    def in_view(cls, viewport: Viewport, image: Rect) -> "Area":
        """The screen pixels that the image fills, without the background around it."""
        zoom = viewport.zoom
        left, top = round(viewport.left * zoom), round(viewport.top * zoom)
        zoomed = Rect(0, 0, *(max(_whole(side * zoom), 1) for side in image[2:]))
        x, y, width, height = Rect(left, top, viewport.width, viewport.height).clipped(zoomed)
        return cls(x / zoom, y / zoom, width / zoom, height / zoom, zoom)


@dataclass(frozen=True)
class Figure:
    """An area at a size in pixels."""

    area: Area
    picture_width: int
    pictures: int = 1
    """Two for a comparison side by side."""
    piece_span: float | None = None
    """The most image pixels along a piece's side, if it is to be computed at full resolution."""

    @classmethod
    def suggested_for(cls, area: Area, pictures: int) -> "Figure":
        """At the screen's zoom for the view. Otherwise at 100%, unless that is tiny or huge."""
        if not (area.width and area.height):
            raise FigureError("no part of the image is in view")
        (least, most), longest = _SUGGESTED_SIDES, max(area.width * pictures, area.height)
        zoom = area.screen_zoom or min(math.ceil(least / longest), most / longest)
        return cls(area, max(_whole(area.width * zoom), 1), pictures)

    @classmethod
    def of_height(cls, area: Area, height: int, pictures: int) -> "Figure":
        """Of this height if a whole width gives it, and else a little lower."""
        too_wide = math.ceil((height + 1) * area.width / area.height - _ROUNDING_ERROR)
        in_proportion = math.ceil(height * area.width / area.height - _ROUNDING_ERROR)
        return cls(area, max(min(in_proportion, too_wide - 1), 1), pictures)

    @property
    def zoom(self) -> float:
        return self.picture_width / self.area.width

    @property
    def width(self) -> int:
        return self.picture_width * self.pictures

    @property
    def height(self) -> int:
        return max(_whole(self.area.height * self.zoom), 1)

    @property
    def picture(self) -> Rect:
        """The bounds of one picture."""
        return Rect(0, 0, self.picture_width, self.height)

    @property
    def piece_size(self) -> Size:
        """It is the same for all pieces, so that they are all drawn from the same level."""
        side = _PIECE_SIDE
        if self.piece_span and self.zoom >= _LEAST_EXACT_ZOOM:
            side = min(max(int(self.piece_span * self.zoom), _LEAST_PIECE_SIDE), side)
        width, height = (divide_up(n, divide_up(n, side)) for n in self.picture[2:])
        return width, height

    def check_size(self) -> None:
        if max(self.width, self.height) > LARGEST_SIDE:
            raise FigureError(
                f"a figure has at most {LARGEST_SIDE} pixels a side, not "
                f"{self.width}x{self.height}; the plain image can have any size"
            )

    def pixels_a_point(self, screen_ratio: float) -> float:
        """How much its text, bars and outlines are enlarged."""
        if self.area.screen_zoom:
            wanted = screen_ratio * self.zoom / self.area.screen_zoom
        else:
            short, long = sorted((self.width, self.height))
            wanted = min(long / _LONG_SIDE_POINTS, short / _SHORT_SIDE_POINTS)
        # Widgets have whole sizes, and a divider must lie where the two pictures meet.
        return self.width / max(round(self.width / max(wanted, 1)), 1)

    def view_of(self, part: Rect) -> View:
        """The view that fills a screen of the part's size with that part of the picture."""
        zoom = self.zoom
        left, top = _whole(self.area.x * zoom) + part.x, _whole(self.area.y * zoom) + part.y
        return View(zoom, ((left + part.width / 2) / zoom, (top + part.height / 2) / zoom))

    def wipe_share_at(self, image_x: float) -> float:
        """For a divider at this place in the image. An area that it misses gets it halfway."""
        share = (image_x - self.area.x) / self.area.width
        return min(max(share, 0), 1) if self.area.screen_zoom or 0 < share < 1 else 0.5


def _whole(length: float) -> int:
    """Rounded down, so that no background is blended into the figure's edge."""
    return math.floor(length + _ROUNDING_ERROR)
