"""Keeping the canvas on whatever is showing, with the view and the contrast that suit it."""

from time import monotonic

from PySide6.QtCore import QObject

from tileloupe.gui.files.showing import Showing
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.contrast import Choice
from tileloupe.tiles.display import Display, needs_stretching
from tileloupe.tiles.source import bounds_of

_LIVE_FIT_S = 0.5


class CanvasLink(QObject):
    def __init__(self, showing: Showing, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._showing, self._canvas, self._next_fit = showing, canvas, 0.0
        showing.series_changed.connect(self._show_series)
        showing.frame_changed.connect(self._show_frame)
        showing.live_frame_arrived.connect(self._show_live_frame)
        self._show_series(keeps_view=False)

    def _show_series(self, keeps_view: bool) -> None:
        canvas, source, notes = self._canvas, self._showing.source, self._showing.stack.metadata
        before, shown = canvas.source, canvas.contrast.display
        means_the_same = (shown.is_rgb, shown.is_linear) == (notes.is_rgb, notes.is_linear)
        canvas.show_source(source, keeps_view and bounds_of(source) == bounds_of(before))
        if not (keeps_view and means_the_same and source.format == before.format):
            layout = source.stored_format
            canvas.show_display(Choice(Display.plain(layout, notes), needs_stretching(layout)))
        elif not source.is_live:
            canvas.contrast.hold_for(source)

    def _show_frame(self) -> None:
        self._canvas.show_source(self._showing.source, keeps_view=True)

    def _show_live_frame(self) -> None:
        self._show_frame()
        # Fitting the contrast reads results back, which would cost more than the frame.
        if (now := monotonic()) < self._next_fit:
            self._canvas.contrast.hold_for(self._canvas.source)
        else:
            self._next_fit = now + _LIVE_FIT_S
