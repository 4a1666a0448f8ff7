"""Closing the image, which leaves the session as a bare launch has it."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.actions import command
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.task import LatestTask
from tileloupe.tiles.chart import chart_source
from tileloupe.tiles.source import Source


class ImageCloser(QObject):
    """The command that puts the work away, and goes back to the test chart with no filters."""

    closed = Signal()

    def __init__(self, store: SessionStore, put_away: Callable[[], bool], parent: QObject) -> None:
        """`put_away` keeps any unsaved work, and says whether it could."""
        super().__init__(parent)
        self._store, self._put_away = store, put_away
        self._drawing = LatestTask(self)
        self._drawing.answered.connect(self._start_over)
        tip = "Go back to the start screen. Unsaved work is kept."
        self.action = command(self, "&Close image", "Ctrl+W", tip, self._close)
        # An image that opens meanwhile is the later wish.
        store.watch(attrgetter("cursor.series_id"), self._drawing.cancel)

    def _close(self) -> None:
        self._drawing.start(lambda _token: chart_source())

    def _start_over(self, chart: Source) -> None:
        if self._put_away():
            old = self._store.session
            fresh = Session.of(chart, catalog=old.catalog)
            self._store.start_over(replace(fresh, strategy=old.strategy))
            self.closed.emit()
