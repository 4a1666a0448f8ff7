"""Where the view looks. All screen positions are device pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tileloupe.interop.render.viewport import Viewport
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.series import Size

MAX_ZOOM = 256.0
_MAX_FIT_ZOOM = 16.0
_MIN_SHARE_OF_FIT = 0.25


class View(NamedTuple):
    """The zoom, and the image point in the middle. With no centre, the image is kept fitted."""

    zoom: float = 1
    centre: tuple[float, float] | None = None

    def within(self, image: Size) -> "View":
        """The nearest view that suits an image of this size, on a screen of any size."""
        if not self.centre:
            return View()
        x, y = (min(max(at, 0), side) for at, side in zip(self.centre, image, strict=True))
        return View(min(max(self.zoom, _MIN_SHARE_OF_FIT / max(image)), MAX_ZOOM), (x, y))

    def moved(self, move: Affine, image: Size) -> "View":
        """For pixels that have moved so. If its centre is no longer among them, it is fitted."""
        if not self.centre:
            return self
        x, y = move.at(*self.centre)
        if not (0 <= x <= image[0] and 0 <= y <= image[1]):
            return View()
        # Rounded, so that a turn leaves 100% as it is.
        return View(self.zoom / round(max(move.step_lengths()), 9), (x, y)).within(image)


@dataclass(frozen=True)
class Camera:
    """A view of an image on a screen. Its moves return the next view."""

    view: View
    screen: Size
    image: Size

    @property
    def zoom(self) -> float:
        return self.view.zoom if self.view.centre else self._fit_zoom

    @property
    def centre(self) -> tuple[float, float]:
        return self.view.centre or (self.image[0] / 2, self.image[1] / 2)

    @cached_property
    def viewport(self) -> Viewport:
        # On whole device pixels, so that at 100% a texel is a pixel.
        left, top = (
            round(at * self.zoom - side / 2) / self.zoom
            for at, side in zip(self.centre, self.screen, strict=True)
        )
        return Viewport(*self.screen, left, top, self.zoom)

    def panned(self, across: float, down: float) -> View:
        x, y = self.centre
        return self.looking_at(x - across / self.zoom, y - down / self.zoom)

    def zoomed_to(self, zoom: float, anchor: tuple[float, float] | None = None) -> View:
        """The image point under `anchor`, or else in the middle, stays where it is."""
        zoom = min(max(zoom, min(self._fit_zoom * _MIN_SHARE_OF_FIT, 1)), MAX_ZOOM)
        (width, height), (centre_x, centre_y) = self.screen, self.centre
        x, y = anchor or (width / 2, height / 2)
        shift = 1 / self.zoom - 1 / zoom
        return self._at(
            zoom, centre_x + (x - width / 2) * shift, centre_y + (y - height / 2) * shift
        )

    def looking_at(self, x: float, y: float) -> View:
        return self._at(self.zoom, x, y)

    def _at(self, zoom: float, x: float, y: float) -> View:
        # The image may go almost out of sight, but never get lost.
        reach_x, reach_y = (max(side / 2 - 16, 0) / zoom for side in self.screen)
        width, height = self.image
        centre = min(max(x, -reach_x), width + reach_x), min(max(y, -reach_y), height + reach_y)
        return View(zoom, centre)

    @property
    def _fit_zoom(self) -> float:
        shares = (screen / image for screen, image in zip(self.screen, self.image, strict=True))
        return min(*shares, _MAX_FIT_ZOOM)
