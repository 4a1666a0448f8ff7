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
        self.kind: object = None
        """Equal for images that can share a display."""
        self._choices: dict[object, Choice] = {}
        showing.series_changed.connect(self._show_series)
        showing.frame_changed.connect(self._show_frame)
        showing.live_frame_arrived.connect(self._show_live_frame)
        self._show_series(keeps_view=False)

    def choose_display(self, kind: object, choice: Choice) -> None:
        """For images of a kind, which need not be the one that is open."""
        if kind == self.kind:
            self._canvas.show_display(choice)
        else:
            self._choices[kind] = choice

    def _show_series(self, keeps_view: bool) -> None:
        canvas, source, notes = self._canvas, self._showing.source, self._showing.stack.metadata
        colours = notes.is_rgb, notes.is_linear, notes.channel_colours, notes.channel_tables
        earlier, self.kind = self.kind, (source.format, colours)
        self._choices[earlier] = canvas.contrast.choice
        canvas.show_source(source, keeps_view and bounds_of(source) == bounds_of(canvas.source))
        if not (keeps_view and self.kind in self._choices):
            layout = source.stored_format
            canvas.show_display(Choice(Display.plain(layout, notes), needs_stretching(layout)))
        elif self.kind != earlier:
            canvas.show_display(self._choices[self.kind])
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
