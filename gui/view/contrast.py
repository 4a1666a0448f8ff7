"""Choosing the display's contrast from what the chain gives."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from tileloupe.gui.view.pane import Pane
from tileloupe.gui.view.picture import Picture, Visible
from tileloupe.gui.view.state import Status
from tileloupe.kernels.chain import Chain, enabled_steps
from tileloupe.kernels.declaration import Filter
from tileloupe.kernels.statistics.contrast import Tails, extents_of
from tileloupe.tiles.display import Display, Range
from tileloupe.tiles.grid import Rect, lattice_of_tiles, tiles_touching
from tileloupe.tiles.pixels import LANES, PixelFormat
from tileloupe.tiles.pyramid import reduced
from tileloupe.tiles.source import Source, bounds_of

_GLANCED_TILES = 12
_MOST_GLANCED_SAMPLES = 2**17

Extents = list[dict[int, Range]]
"""For each pane or layer, by channel."""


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


class Survey:
    """A look at every sample, for a worker."""

    def __init__(self, panes: list[Pane], display: Display, view: Rect | None) -> None:
        self._subjects = [(pane.source, pane.measured_chain or ()) for pane in panes]
        self._display, self._view = display, view
        self.layout = panes[0].source.format
        self.extents: Extents = []

    def carry_out(self, check_in: Callable[[], None]) -> "Survey":
        for source, chain in self._subjects:
            region = self._view and self._view.clipped(bounds_of(source))
            if region is None or region.area:
                self.extents.append(extents_of(source, chain, self._display, check_in, region))
        return self


class Contrast:
    """Automatic contrast is found anew when filters come or go, and widens for each new frame.

    If it followed the filters' values too, a slider such as gain would seem to do nothing. A glance
    at the picture gives the first ranges at once, and a survey then gives those that stay.
    """

    def __init__(self, choice: Choice) -> None:
        self.set(choice)

    def set(self, choice: Choice) -> None:
        self.display, self.is_automatic, self._fit = choice
        self.survey: Survey | None = None
        """What the ranges are waiting for."""
        self._fitted: tuple[object, Source] | None = None
        self._is_final = False
        self._of_earlier_frames: dict[int, Range] = {}
        self._varied: set[int] = set()
        """The channels that have had something to see, and so a range that is worth keeping."""

    @property
    def choice(self) -> Choice:
        """It gives these very ranges back."""
        is_fitted = self._is_final and not self.survey
        return Choice(self.display, self.is_automatic, Fit.NOTHING if is_fitted else self._fit)

    def hold_for(self, source: Source) -> None:
        """Take the contrast as fitted to this source too, so that files can be compared by eye."""
        self._fitted = self._fitted and (self._fitted[0], source)

    def wants_overview(self, panes: list[Pane]) -> bool:
        """A fit that nobody asked for must suit the whole image, wherever the view is."""
        if not self.is_automatic or self._fit is not Fit.IMAGE:
            return False
        return not self._is_final or self._fitted != _subject_of(panes)

    def follow(self, panes: list[Pane], view: Rect) -> None:
        """All panes share the contrast, so it spans them all. Needs their GL context."""
        if not self.is_automatic:
            return
        wanted, is_settled = _subject_of(panes), all(p.status is Status.SETTLED for p in panes)
        if self._fit is Fit.NOTHING:
            self._fitted, self._is_final, self._fit = wanted, True, Fit.IMAGE
        if wanted == self._fitted and (self._is_final or not is_settled):
            return
        shown = [self._layers_of(pane) for pane in panes if pane.status is not Status.FAILED]
        if not (shown and all(shown)):
            return
        is_next_frame = bool(self._fitted and self._is_final and wanted[0] == self._fitted[0])
        if self._fitted and wanted != self._fitted:
            self._varied = self._varied if wanted[0] == self._fitted[0] else set()
            self._of_earlier_frames = {c: self.display.ranges[c] for c in self._varied}
            self.survey = None
        # A stream has no time for more than a glance, and no worker can read a GPU's array.
        is_thorough = is_settled and not (is_next_frame and wanted[1].is_live)
        is_on_gpu = any(pane.source.is_on_gpu for pane in panes)
        extents = [
            _extents_in(picture, layer, self.display, reads_all=is_thorough and is_on_gpu)
            for layers in shown
            for picture, layer in layers
        ]
        self._span(extents, panes[0].source.format)
        self._fitted, self._is_final = wanted, is_settled
        if is_thorough and not is_on_gpu:
            self.survey = Survey(panes, self.display, view if self._fit is Fit.VIEW else None)
        elif is_settled:
            self._fit = Fit.IMAGE

    def end_survey(self, survey: Survey | None) -> None:
        """With None, the survey has failed and the glance stands."""
        if survey not in (None, self.survey):
            return
        if survey:
            self._span(survey.extents, survey.layout)
        self.survey, self._fit = None, Fit.IMAGE

    def _span(self, extents: Extents, layout: PixelFormat) -> None:
        self._varied |= {c for each in extents for c, (low, high) in each.items() if low < high}
        self.display = self.display.fitted_to(extents, layout, self._of_earlier_frames)

    def _layers_of(self, pane: Pane) -> list[tuple[Picture, Visible]]:
        picture, layers = pane.painter.picture, [each for each in pane.visible if each.is_whole]
        if not (picture and layers) or pane.shows_other_pixels:
            return []
        if _filters_of(picture.subject.chain) != _filters_of(pane.settings.chain):
            return []
        if self._fit is Fit.IMAGE and layers[0].job.view != layers[0].job.bounds:
            layers += picture.overview()
        return [(picture, layer) for layer in layers]


def _subject_of(panes: list[Pane]) -> tuple[object, Source]:
    first = panes[0].source
    return {(_filters_of(pane.settings.chain), pane.source is first) for pane in panes}, first


def _extents_in(
    picture: Picture, layer: Visible, display: Display, reads_all: bool
) -> dict[int, Range]:
    view, lanes = layer.job.view, layer.job.image.format.channel_lanes
    tiles = lattice_of_tiles(view, tiles_touching(view).area if reads_all else _GLANCED_TILES)
    area = sum(tile.area for tile in tiles)
    # An odd step, so that it does not keep to the same columns.
    step = 1 if reads_all else area // _MOST_GLANCED_SAMPLES | 1
    tails = {channel: Tails(display, area // step + len(tiles)) for channel in display.channels}
    lost = [reduced(region, layer.job.level) for region in picture.lost_in(layer)]
    for tile in tiles:
        rgba = layer.results.read(tile)
        if harmed := [part for region in lost if (part := region.clipped(tile)).area]:
            rgba = rgba.astype(np.float32)
            for part in harmed:
                rgba[part.slices_in(tile)] = np.nan
        for channel, each in tails.items():
            samples = rgba.reshape(-1, LANES)[::step, lanes[channel]]
            each.add(samples[np.isfinite(samples)])
    return {channel: extent for channel, each in tails.items() if (extent := each.extent)}
