"""Choosing the display's contrast from what the chain gives."""

from dataclasses import replace
from time import monotonic
from weakref import WeakKeyDictionary

import numpy as np

from tileloupe.gui.pipeline.pane import Pane, Phase
from tileloupe.gui.pipeline.picture import Picture, VisibleLayer
from tileloupe.gui.session.display import DisplayChoice, Fit, outline_of
from tileloupe.gui.session.session import Session
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.stages.stacks import ReshapedSource
from tileloupe.kernels.statistics.contrast import Tails, extents_of
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.colour import ColourSpace
from tileloupe.tiles.display import Display, Range
from tileloupe.tiles.grid import Rect, lattice_of_tiles, tiles_touching
from tileloupe.tiles.pixels import LANES, PixelFormat
from tileloupe.tiles.pyramid import reduced
from tileloupe.tiles.source import Source, bounds_of

_GLANCED_TILES = 12
_MOST_GLANCED_SAMPLES = 2**17
_STREAM_FIT_S = 0.5

Extents = list[dict[int, Range]]
"""For each pane or layer, by channel."""


def _outline_of(source: Source, filters: Chain) -> tuple[object, ...]:
    return outline_of(
        (*source.stage.chain, *filters) if isinstance(source, ReshapedSource) else filters
    )


class Survey:
    """A search for the limits among all samples of the panes' results, to run in a worker."""

    def __init__(self, panes: list[Pane], display: Display, view: Rect | None) -> None:
        self._results = [(pane.source, pane.measured_chain or ()) for pane in panes]
        self._display, self._view = display, view
        self.layout = panes[0].source.format
        self.extents: Extents = []

    def carry_out(self, token: Token) -> "Survey":
        for source, chain in self._results:
            region = self._view and self._view.clipped(bounds_of(source))
            if region is None or region.area:
                self.extents.append(extents_of(source, chain, self._display, token, region))
        return self


class Contrast:
    """The display on screen: the session's, with the limits that automatic contrast finds.

    They are found anew when filters come or go, and widen for each new frame. If they followed the
    filters' values too, a slider such as gain would seem to do nothing. A glance at the picture
    gives the first ranges at once, and a survey then gives those that stay.
    """

    def __init__(self, session: Session) -> None:
        self._asked, self._cursor, self._next_stream_fit = session.display, session.cursor, 0.0
        self._is_streaming = False
        """Whether frames come too fast for each to be fitted: live, or in fast playback."""
        self._found_for = WeakKeyDictionary[DisplayChoice, DisplayChoice]()
        """So that undo, or paging back to a kind of image, gives the ranges that it had."""
        self._notes = session.shown.stack.metadata
        self.display: Display
        self._start(session.display)

    def follow_session(self, session: Session) -> None:
        earlier, cursor, self._cursor = self._cursor, session.cursor, session.cursor
        was_streaming = self._is_streaming
        self._is_streaming = cursor.source.is_live or session.plays_fast
        if (notes := session.shown.stack.metadata) is not self._notes:
            self._notes, self.display = notes, self.display.in_space(ColourSpace.of(notes))
        if session.display is not self._asked:
            self._found_for[self._asked] = replace(self.found)
            self._asked = session.display
            self._start(self._found_for.get(self._asked, self._asked))
        elif cursor.source.is_live or (session.plays_fast and cursor.image is earlier.image):
            is_next = cursor is not earlier and cursor.series_id == earlier.series_id
            # Fitting reads results back, which would cost more than the frame.
            if is_next and monotonic() < self._next_stream_fit:
                self._hold_for(cursor.source)
            elif is_next:
                self._next_stream_fit = monotonic() + _STREAM_FIT_S
        elif cursor.image is not earlier.image:  # So that files can be compared by eye.
            self._hold_for(cursor.source)
        elif was_streaming:  # The frame at which playback stops gets a fit of its own.
            self._hold_for(None)
        if cursor.series_id != earlier.series_id:  # A fit that is redone must suit the new image.
            for choice in set(self._found_for) - set(session.displays.values()):
                del self._found_for[choice]

    def _start(self, choice: DisplayChoice) -> None:
        # Images of one kind share a choice, but each has its own profile.
        self.display = choice.display.in_space(ColourSpace.of(self._notes))
        self.is_automatic, self._fit = choice.is_automatic, choice.fit
        self._found = choice
        self.survey: Survey | None = None
        """What the ranges are waiting for."""
        self._fitted: tuple[object, Source | None] | None = None
        self._is_final = False
        self._of_earlier_frames: dict[int, Range] = {}
        self._varied: set[int] = set()
        """The channels that have had something to see, and so a range that is worth keeping."""

    @property
    def found(self) -> DisplayChoice:
        """A choice that gives these very ranges back. It is the same object until they change."""
        fit = Fit.NOTHING if self._is_final and not self.survey else self._fit
        if self._found.display is not self.display or self._found.fit is not fit:
            self._found = DisplayChoice(self.display, self.is_automatic, fit)
        return self._found

    def _hold_for(self, source: Source | None) -> None:
        """Take the contrast as fitted to this source too, or with None to no frame on show."""
        self._fitted = self._fitted and (self._fitted[0], source)

    def suits(self, source: Source) -> bool:
        """Whether this frame can be shown with no new fit, if the filters are the same."""
        return not self.is_automatic or bool(
            self._is_final and self._fitted and self._fitted[1] is source
        )

    def wants_overview(self, panes: list[Pane]) -> bool:
        """A fit that nobody asked for must suit the whole image, wherever the view is."""
        if not self.is_automatic or self._fit is not Fit.IMAGE:
            return False
        return not self._is_final or self._fitted != _fit_key(panes)

    def follow_panes(self, panes: list[Pane], view: Rect) -> None:
        """All panes share the contrast, so it spans them all. Needs their GL context."""
        if not self.is_automatic:
            return
        wanted, is_settled = _fit_key(panes), all(p.phase is Phase.SETTLED for p in panes)
        if self._fit is Fit.NOTHING:
            self._fitted, self._is_final, self._fit = wanted, True, Fit.IMAGE
        if wanted == self._fitted and (self._is_final or not is_settled):
            return
        shown = [self._layers_of(pane) for pane in panes if pane.phase is not Phase.FAILED]
        if not (shown and all(shown)):
            return
        is_next_frame = bool(self._fitted and self._is_final and wanted[0] == self._fitted[0])
        if self._fitted and wanted != self._fitted:
            self._varied = self._varied if wanted[0] == self._fitted[0] else set()
            self._of_earlier_frames = {c: self.display.ranges[c] for c in self._varied}
            self.survey = None
        # A stream has no time for more than a glance, and no worker can read a GPU's array.
        is_thorough = is_settled and not (is_next_frame and self._is_streaming)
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
        """Take a finished survey's limits. None means that it failed, and the first ones stay."""
        if survey not in (None, self.survey):
            return
        if survey:
            self._span(survey.extents, survey.layout)
        self.survey, self._fit = None, Fit.IMAGE

    def _span(self, extents: Extents, layout: PixelFormat) -> None:
        self._varied |= {c for each in extents for c, (low, high) in each.items() if low < high}
        self.display = self.display.fitted_to(extents, layout, self._of_earlier_frames)

    def _layers_of(self, pane: Pane) -> list[tuple[Picture, VisibleLayer]]:
        picture, layers = pane.picture, [each for each in pane.visible if each.is_whole]
        if not (picture and layers) or pane.shows_other_pixels:
            return []
        if outline_of(picture.key.chain) != outline_of(pane.request.chain):
            return []
        if self._fit is Fit.IMAGE and layers[0].job.view != layers[0].job.bounds:
            layers += picture.overview()
        return [(picture, layer) for layer in layers]


def _fit_key(panes: list[Pane]) -> tuple[object, Source]:
    """What the ranges are fitted to: each pane's filters, and the frame."""
    first = panes[0].source.origin
    return {
        (_outline_of(p.source, p.request.chain), p.source.origin is first) for p in panes
    }, first


def _extents_in(
    picture: Picture, layer: VisibleLayer, display: Display, reads_all: bool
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
