"""Public: `tileloupe.ImageWidget`, the canvas for another Qt program."""

import atexit
from typing import Any

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

from tileloupe.gui.live_frames import LiveFrames, blank, still_image
from tileloupe.gui.overlays.preview_mark import PreviewMark
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.spare_memory import SpareMemory
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.canvas_mouse import CanvasMouse
from tileloupe.gui.view.gl_view import AFTER_PAINTING
from tileloupe.kernels.live import LiveFeed
from tileloupe.kernels.process import Filters, Kernels, chain_and_catalog
from tileloupe.tiles.limits import Limits


class ImageWidget(QWidget):
    """An image that is filtered on the GPU, to pan by dragging and zoom with the wheel."""

    pointed_at = Signal(object)
    """Carries the (x, y) of the image pixel under the cursor, or None."""
    failed = Signal(str)
    """Carries the cause, when a chain or a strategy cannot run."""

    def __init__(self, parent: QWidget | None = None, *, axes: str | None = None) -> None:
        super().__init__(parent)
        self._limits, self._store = Limits.from_environment(), SessionStore(Session.of(blank()))
        self._canvas = Canvas(self._store, None, self._limits.gpu_cache)
        self._frames = LiveFrames(LiveFeed(axes), self._canvas)
        PreviewMark(self._canvas)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._canvas)
        CanvasMouse(self._canvas).pointed_at.connect(self.pointed_at)
        self._canvas.could_not_start.connect(self.failed, AFTER_PAINTING)
        self._canvas.failed.connect(self.failed)
        SpareMemory(self._canvas)

    def set_image(self, image: Any) -> None:
        """Show a file or an array, as `tileloupe.show` does. Raises TileloupeError."""
        still = still_image(image, self._frames.feed, self._limits)
        self._frames.feed.take()
        self._store.set(self._store.session.with_image(still))

    def set_frame(self, array: Any) -> None:
        """Show a live frame. Any thread may call it, at any rate; the array is copied."""
        self._frames.put(array)

    def set_filters(self, filters: Filters, *, kernels: Kernels = ()) -> None:
        """Raises TileloupeError."""
        self._store.set(self._store.session.with_chain(chain_and_catalog(filters, kernels)[0]))

    def fit(self) -> None:
        """Show the whole image."""
        self._canvas.fit()

    def event(self, event: QEvent) -> bool:
        # Qt destroys the context too late for Python to give the GPU's objects back.
        kind = event.type()
        has_closed = kind == QEvent.Type.Hide and not self.window().isVisible()
        if has_closed or kind == QEvent.Type.DeferredDelete:
            self._canvas.release()
        elif kind == QEvent.Type.Show:
            self._canvas.resume()
        return super().event(event)


@atexit.register
def _stop_open_widgets() -> None:
    """A program may end without closing its window, and would then wait for the workers."""
    for widget in QApplication.allWidgets():
        if isinstance(widget, ImageWidget):
            widget._canvas.release()
