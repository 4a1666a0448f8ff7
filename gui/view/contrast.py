"""Choosing the display's contrast from what the chain gives."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from tileloupe.gui.view.pane import Pane
from tileloupe.gui.view.picture import Picture, Visible
from tileloupe.gui.view.state import Status
from tileloupe.kernels.chain import Chain, enabled_steps
from tileloupe.kernels.declaration import Filter
from tileloupe.tiles.display import Display, Range
from tileloupe.tiles.grid import spread_tiles, tiles_touching
from tileloupe.tiles.pixels import LANES, Pixels
from tileloupe.tiles.pyramid import reduced
from tileloupe.tiles.source import Source

_SAMPLED_TILES = 12
_MOST_SAMPLES = 2**17


def _filters_of(chain: Chain) -> tuple[Filter, ...]:
    return tuple(step.filter for step in enabled_steps(chain))


class Fit(Enum):
    """What automatic contrast is found from next."""

    IMAGE = auto()
    VIEW = auto()
    NOTHING = auto()
    """The ranges count as fitted already."""


class Choice(NamedTuple):
    display: Display
    is_automatic: bool = False
    fit: Fit = Fit.IMAGE


class Contrast:
    """Automatic contrast is found anew when filters come or go, and widens for each new frame.

    If it followed the filters' values too, a slider such as gain would seem to do nothing.
    """

    def __init__(self, choice: Choice) -> None:
        self.set(choice)

    def set(self, choice: Choice) -> None:
        self.display, self.is_automatic, self._fit = choice
        self._fitted: tuple[object, Source] | None = None
        self._is_final = False
        self._of_earlier_frames: dict[int, Range] = {}
        self._varied: set[int] = set()
        """The channels that have had something to see, and so a range that is worth keeping."""

    @property
    def choice(self) -> Choice:
        """It gives these very ranges back."""
        return Choice(self.display, self.is_automatic, Fit.NOTHING if self._is_final else self._fit)

    def hold_for(self, source: Source) -> None:
        """Take the contrast as fitted to this source too, so that files can be compared by eye."""
        self._fitted = self._fitted and (self._fitted[0], source)

    def wants_overview(self, panes: list[Pane]) -> bool:
        """A fit that nobody asked for must suit the whole image, wherever the view is."""
        if not self.is_automatic or self._fit is not Fit.IMAGE:
            return False
        return not self._is_final or self._fitted != _subject_of(panes)

    def follow(self, panes: list[Pane]) -> None:
        """All panes share the contrast, so it spans them all. Needs their GL context."""
        if not self.is_automatic:
            return
        wanted, is_settled = _subject_of(panes), all(p.status is Status.SETTLED for p in panes)
        if self._fit is Fit.NOTHING:
            self._fitted, self._is_final, self._fit = wanted, True, Fit.IMAGE
        if wanted == self._fitted and (self._is_final or not is_settled):
            return
        sampled = [self._layers_of(pane) for pane in panes if pane.status is not Status.FAILED]
        if not (sampled and all(sampled)):
            return
        if self._fitted and wanted != self._fitted:
            self._varied = self._varied if wanted[0] == self._fitted[0] else set()
            self._of_earlier_frames = {c: self.display.ranges[c] for c in self._varied}
        samplings = [_sample(*each) for layers in sampled for each in layers]
        layout = sampled[0][0][1].job.image.format
        lanes = layout.channel_lanes
        samples = {c: [each[:, lanes[c]] for each in samplings] for c in self.display.channels}
        self._varied |= {c for c, parts in samples.items() if any(map(_varies, parts))}
        self.display = self.display.fitted_to(samples, layout, self._of_earlier_frames)
        self._fitted, self._is_final = wanted, is_settled
        self._fit = Fit.IMAGE if is_settled else self._fit

    def _layers_of(self, pane: Pane) -> list[tuple[Picture, Visible]]:
        picture, layers = pane.painter.picture, [each for each in pane.visible if each.is_whole]
        if not (picture and layers) or pane.shows_other_pixels:
            return []
        if _filters_of(picture.subject.chain) != _filters_of(pane.settings.chain):
            return []
        if self._fit is Fit.IMAGE and layers[0].job.view != layers[0].job.bounds:
            layers += picture.overview()
        return [(picture, layer) for layer in layers]


def _varies(samples: Pixels) -> bool:
    known = samples[np.isfinite(samples)]
    return bool(known.size and known.min() < known.max())


def _subject_of(panes: list[Pane]) -> tuple[object, Source]:
    first = panes[0].source
    return {(_filters_of(pane.settings.chain), pane.source is first) for pane in panes}, first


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
