"""Public: `tileloupe.ImageWidget`, the canvas for another Qt program."""

from typing import Any

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from tileloupe.gui.files.canvas_link import CanvasLink
from tileloupe.gui.files.showing import Showing
from tileloupe.gui.live_frames import LiveFrames, blank, still_image
from tileloupe.gui.overlays.preview_mark import PreviewMark
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.gl_view import AFTER_PAINTING
from tileloupe.gui.view.state import Progress, Settings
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
        self._limits, self._showing = Limits.from_environment(), Showing(blank(), self)
        self._canvas = Canvas(self._showing.source, Settings(), None, self._limits.gpu_cache)
        self._link, self._mark = CanvasLink(self._showing, self._canvas), PreviewMark(self._canvas)
        self._frames = LiveFrames(LiveFeed(axes), self._showing, self._canvas)
        self._frames.setParent(self)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._canvas)
        self._canvas.pointed_at.connect(self.pointed_at)
        self._canvas.could_not_start.connect(self.failed, AFTER_PAINTING)
        self._canvas.painted.connect(self._on_painted, AFTER_PAINTING)

    def set_image(self, image: Any) -> None:
        """Show a file or an array, as `tileloupe.show` does. Raises TileloupeError."""
        still = still_image(image, self._frames.feed, self._limits)
        self._frames.feed.take()
        self._showing.show_image(still)

    def set_frame(self, array: Any) -> None:
        """Show a live frame. Any thread may call it, at any rate; the array is copied."""
        self._frames.put(array)

    def set_filters(self, filters: Filters, *, kernels: Kernels = ()) -> None:
        """Raises TileloupeError."""
        self._canvas.change(chain=chain_and_catalog(filters, kernels)[0])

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

    def _on_painted(self, progress: Progress) -> None:
        self._mark.show_for(self._canvas.panes)
        if progress.failure:
            self.failed.emit(progress.failure)
