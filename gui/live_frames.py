"""Bringing arrays from any thread onto a canvas."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal

from tileloupe.gui.files.showing import Showing
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.state import Status
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.live import LiveFeed, host_source
from tileloupe.tiles.image import ImageFile, open_to_view
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import ArraySource, Source


def still_image(image: Any, feed: LiveFeed, limits: Limits) -> ImageFile | Source:
    if isinstance(image, str | os.PathLike):
        return open_to_view(Path(image), limits)
    if not exchange.is_on_gpu(exchange.detached(image)):
        # A memory map may be larger than memory.
        return host_source(image, feed.axes, copies=False)
    return feed.copy_of(image)


def blank() -> Source:
    return ArraySource(np.zeros((1, 1, 4), np.uint8))


class LiveFrames(QObject):
    _arrived = Signal()

    def __init__(self, feed: LiveFeed, showing: Showing, canvas: Canvas) -> None:
        super().__init__()
        self.feed, self._showing, self._canvas = feed, showing, canvas
        self.is_open = True
        for signal in (self._arrived, canvas.painted):
            signal.connect(self._show_newest, Qt.ConnectionType.QueuedConnection)

    def put(self, array: Any) -> None:
        if self.is_open and self.feed.put(array):
            self._arrived.emit()

    def _show_newest(self) -> None:
        """Only once the last frame has been drawn, or a fast stream would never finish one."""
        if not self.is_open:
            return
        source = self._canvas.source
        is_drawn = all(
            pane.status is Status.FAILED
            or (pane.painter.picture and pane.painter.picture.subject.source is pane.source)
            for pane in self._canvas.panes
        )
        is_painted = self._canvas.pane and self._canvas.pane.source is source
        is_free = (is_painted and is_drawn) or not source.is_live
        if is_free and (frame := self.feed.take()):
            self._showing.show_live(frame)

    def close(self) -> None:
        self.is_open = False
        # Qt's connections keep a closed window alive, and it must not keep the array.
        self._showing.show_image(blank())
        self.feed.free()
