"""Where the view looks. All screen positions are device pixels."""

from functools import lru_cache

from tileloupe.interop.viewport import Viewport

MAX_ZOOM = 256.0
_MAX_FIT_ZOOM = 16.0
_MIN_SHARE_OF_FIT = 0.25


class Camera:
    def __init__(self) -> None:
        self.zoom = 1.0
        self._screen = (1, 1)
        self._image = (1, 1)
        self._centre = (0.5, 0.5)
        self._keeps_fitting = True

    @property
    def viewport(self) -> Viewport:
        return _viewport(self._screen, self._centre, self.zoom)

    @property
    def centre(self) -> tuple[float, float] | None:
        """None while the view keeps fitting the image."""
        return None if self._keeps_fitting else self._centre

    def resize(self, width: int, height: int) -> None:
        self._screen = (max(width, 1), max(height, 1))
        if self._keeps_fitting:
            self.fit()

    def show_image(self, width: int, height: int) -> None:
        self._image = (width, height)
        self.fit()

    def fit(self) -> None:
        self.zoom = self._fit_zoom()
        self._centre = (self._image[0] / 2, self._image[1] / 2)
        self._keeps_fitting = True

    def restore(self, zoom: float, centre: tuple[float, float]) -> None:
        """It needs no screen size, which a window that has not yet been shown lacks."""
        self.zoom = min(max(zoom, _MIN_SHARE_OF_FIT / max(self._image)), MAX_ZOOM)
        x, y = (min(max(at, 0), side) for at, side in zip(centre, self._image, strict=True))
        self._centre, self._keeps_fitting = (x, y), False

    def pan(self, across: float, down: float) -> None:
        self.look_at(self._centre[0] - across / self.zoom, self._centre[1] - down / self.zoom)

    def zoom_to(self, zoom: float, anchor: tuple[float, float] | None = None) -> None:
        """Keep the image point under `anchor`, or else under the view's centre, where it is."""
        zoom = min(max(zoom, min(self._fit_zoom() * _MIN_SHARE_OF_FIT, 1)), MAX_ZOOM)
        width, height = self._screen
        x, y = anchor or (width / 2, height / 2)
        shift = 1 / self.zoom - 1 / zoom
        self.zoom = zoom
        self.look_at(
            self._centre[0] + (x - width / 2) * shift, self._centre[1] + (y - height / 2) * shift
        )

    def look_at(self, x: float, y: float) -> None:
        # The image may go almost out of sight, but never get lost.
        reach_x, reach_y = (max(side / 2 - 16, 0) / self.zoom for side in self._screen)
        width, height = self._image
        self._centre = (
            min(max(x, -reach_x), width + reach_x),
            min(max(y, -reach_y), height + reach_y),
        )
        self._keeps_fitting = False

    def _fit_zoom(self) -> float:
        shares = (screen / image for screen, image in zip(self._screen, self._image, strict=True))
        return min(*shares, _MAX_FIT_ZOOM)


@lru_cache(maxsize=4)
def _viewport(screen: tuple[int, int], centre: tuple[float, float], zoom: float) -> Viewport:
    # On whole device pixels, so that at 100% a texel is a pixel.
    left, top = (
        round(at * zoom - side / 2) / zoom for at, side in zip(centre, screen, strict=True)
    )
    return Viewport(*screen, left, top, zoom)
