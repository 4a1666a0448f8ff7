"""The mouse on the canvas: pan, zoom and the pixel under the cursor."""

import math
from operator import attrgetter

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent

from tileloupe.gui.view.canvas import Canvas

ZOOM_STEP = 2**0.25
_WHEEL_NOTCH = 120
_PAN_BUTTONS = (Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton)
_PRESSES = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)


class CanvasMouse(QObject):
    """The event filter that pans and zooms a canvas."""

    pointed_at = Signal(object)
    """Carries the (x, y) of the image pixel under the cursor, or None."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._dragged_from: QPointF | None = None
        self._cursor: QPointF | None = None
        self._pixel: tuple[int, int] | None = None
        # The image may move under a cursor that rests.
        canvas.status.watch(attrgetter("viewport", "readings"), self._point_again)
        canvas.setMouseTracking(True)
        canvas.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QWheelEvent):
            factor = ZOOM_STEP ** (event.angleDelta().y() / _WHEEL_NOTCH)
            self._canvas.zoom_to(self._canvas.camera.zoom * factor, self._in_view(event.position()))
            self._point_at(event.position())
        elif isinstance(event, QMouseEvent):
            self._on_mouse(event)
        else:
            if event.type() == QEvent.Type.Leave:
                self._cursor = None
                self._announce(None)
            return False
        return True

    def _on_mouse(self, event: QMouseEvent) -> None:
        canvas = self._canvas
        if event.type() in _PRESSES and event.button() in _PAN_BUTTONS:
            self._dragged_from = event.position()
            canvas.setCursor(Qt.CursorShape.ClosedHandCursor)
        elif event.type() == QEvent.Type.MouseButtonRelease:
            if self._dragged_from is not None:
                canvas.unsetCursor()
            self._dragged_from = None
        elif self._dragged_from is not None:
            moved = (event.position() - self._dragged_from) * canvas.devicePixelRatioF()
            self._dragged_from = event.position()
            canvas.pan(moved.x(), moved.y())
        self._point_at(event.position())

    def _in_view(self, position: QPointF) -> tuple[float, float]:
        """In device pixels, within whichever of two side-by-side views the position is in."""
        on_device = position * self._canvas.devicePixelRatioF()
        return on_device.x() % self._canvas.camera.viewport.width, on_device.y()

    def _point_again(self) -> None:
        if self._cursor is not None:
            self._point_at(self._cursor)

    def _point_at(self, position: QPointF) -> None:
        self._cursor = position
        # The centre of the device pixel, where the display shader samples too.
        canvas = self._canvas
        centre = (math.floor(along + 1e-6) + 0.5 for along in self._in_view(position))
        x, y = map(math.floor, canvas.camera.viewport.image_point(*centre))
        inside = 0 <= x < canvas.source.width and 0 <= y < canvas.source.height
        self._announce((x, y) if inside else None)

    def _announce(self, pixel: tuple[int, int] | None) -> None:
        if pixel != self._pixel:
            self._pixel = pixel
            self.pointed_at.emit(pixel)
