"""Choosing the display's contrast from what the chain gives."""

import numpy as np

from tileloupe.gui.view.pane import Pane, Status
from tileloupe.gui.view.picture import Picture, Visible
from tileloupe.kernels.chain import Chain, enabled_steps
from tileloupe.kernels.declaration import Filter
from tileloupe.tiles.display import Display
from tileloupe.tiles.grid import spread_tiles, tiles_touching
from tileloupe.tiles.pixels import LANES, Pixels
from tileloupe.tiles.pyramid import reduced
from tileloupe.tiles.source import Source

_SAMPLED_TILES = 12
_MOST_SAMPLES = 2**17


def _filters_of(chain: Chain) -> list[Filter]:
    return [step.filter for step in enabled_steps(chain)]


class Contrast:
    """Automatic contrast is found anew when filters come or go, and widens for each new frame.

    If it followed the filters' values too, a slider such as gain would seem to do nothing.
    """

    def __init__(self, display: Display, is_automatic: bool) -> None:
        self.set(display, is_automatic)

    def set(self, display: Display, is_automatic: bool, keeps_to_view: bool = False) -> None:
        self.display, self.is_automatic, self._keeps_to_view = display, is_automatic, keeps_to_view
        self._fitted: tuple[list[Filter], Source] | None = None
        self._is_final = False
        self._of_earlier_frames: Display | None = None

    def hold_for(self, source: Source) -> None:
        """Take the contrast as fitted to this source too, so that files can be compared by eye."""
        self._fitted = self._fitted and (self._fitted[0], source)

    def wants_overview(self, pane: Pane) -> bool:
        """A fit that nobody asked for must suit the whole image, wherever the view is."""
        is_due = not self._is_final or self._fitted != (
            _filters_of(pane.settings.chain),
            pane.source,
        )
        return self.is_automatic and is_due and not self._keeps_to_view

    def follow(self, pane: Pane) -> None:
        """Needs the pane's GL context."""
        picture, is_settled = pane.painter.picture, pane.status is Status.SETTLED
        layers = [each for each in pane.visible if each.is_whole]
        if not (self.is_automatic and picture and layers) or pane.shows_other_pixels:
            return
        wanted = _filters_of(picture.subject.chain), pane.source
        if wanted == self._fitted and (self._is_final or not is_settled):
            return
        if self._fitted and wanted != self._fitted:
            self._of_earlier_frames = self.display if wanted[0] == self._fitted[0] else None
        if not self._keeps_to_view and layers[0].job.view != layers[0].job.bounds:
            layers += picture.overview()
        samplings, lanes = (
            [_sample(picture, each) for each in layers],
            layers[0].job.image.format.channel_lanes,
        )
        samples = {c: [each[:, lanes[c]] for each in samplings] for c in self.display.channels}
        self.display = self.display.fitted_to(samples, pane.source.format, self._of_earlier_frames)
        self._fitted, self._is_final = wanted, is_settled
        self._keeps_to_view &= not is_settled


def _sample(picture: Picture, layer: Visible) -> Pixels:
    view, parts = layer.job.view, []
    lost = [reduced(region, layer.job.level) for region in picture.lost_in(layer)]
    for tile in spread_tiles(view, min(_SAMPLED_TILES, tiles_touching(view).area)):
        rgba = layer.results.read(tile)
        if harmed := [part for region in lost if (part := region.clipped(tile)).area]:
            rgba = rgba.astype(np.float32)
            for part in harmed:
                rgba[part.slices_in(tile)] = np.nan
        parts.append(rgba.reshape(-1, LANES))
    every = np.concatenate(parts)
    # An odd step, so that it does not keep to the same columns.
    return every[:: len(every) // _MOST_SAMPLES | 1]
