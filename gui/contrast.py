"""Choosing the display's contrast from what the chain gives."""

import numpy as np

from tileloupe.gui.pane import Pane, Status
from tileloupe.gui.picture import Visible
from tileloupe.kernels.chain import enabled_steps
from tileloupe.tiles.display import Display
from tileloupe.tiles.grid import spread_tiles, tiles_touching
from tileloupe.tiles.pixels import Pixels

_SAMPLED_TILES = 12
_MOST_SAMPLES = 2**17


class Contrast:
    """Automatic contrast is found anew when filters come or go, and then holds still.

    If it followed their values too, a slider such as gain would seem to do nothing.
    """

    def __init__(self, display: Display, is_automatic: bool) -> None:
        self.display, self.is_automatic = display, is_automatic
        self._found_for: object = None
        self._is_final = False

    def set(self, display: Display, is_automatic: bool) -> None:
        self.display, self.is_automatic, self._found_for = display, is_automatic, None

    def follow(self, pane: Pane) -> None:
        """Needs the pane's GL context."""
        picture, is_settled = pane.painter.picture, pane.status is Status.SETTLED
        if not (self.is_automatic and picture) or pane.shows_other_pixels:
            return
        subject = picture.subject
        filters = [step.filter for step in enabled_steps(subject.chain)]
        if filters == self._found_for and (self._is_final or not is_settled):
            return
        layers = [each for each in pane.visible if each.is_whole]
        if not layers:
            return
        rgba = _sample(layers[0])
        lanes = layers[0].job.image.format.channel_lanes
        samples = {channel: [rgba[:, lanes[channel]]] for channel in self.display.channels}
        self.display = self.display.fitted_to(samples, subject.source.format)
        self._found_for, self._is_final = filters, is_settled


def _sample(layer: Visible) -> Pixels:
    view = layer.job.view
    tiles = spread_tiles(view, min(_SAMPLED_TILES, tiles_touching(view).area))
    rgba = np.concatenate([layer.results.read(tile).reshape(-1, 4) for tile in tiles])
    # An odd step, so that it does not keep to the same columns.
    return rgba[:: len(rgba) // _MOST_SAMPLES | 1]
