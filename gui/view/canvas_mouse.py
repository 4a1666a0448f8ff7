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
_Modifier = Qt.KeyboardModifier
# napari has Alt, which some desktops keep for moving windows.
_ZOOMING_OUT = _Modifier.AltModifier | _Modifier.ShiftModifier


class CanvasMouse(QObject):
    """The event filter that pans and zooms a canvas."""

    pointed_at = Signal(object)
    """Carries the (x, y) of the image pixel under the cursor, or None."""
    stepped = Signal(int)
    """Carries by how many frames Ctrl and the wheel go through a stack."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._dragged_from: QPointF | None = None
        self._cursor: QPointF | None = None
        self._pixel: tuple[int, int] | None = None
        self._part_of_notch = 0.0
        # The image may move under a cursor that rests.
        canvas.status.watch(attrgetter("viewport", "readings"), self._point_again)
        canvas.setMouseTracking(True)
        canvas.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QWheelEvent):
            self._on_wheel(event)
        elif isinstance(event, QMouseEvent):
            self._on_mouse(event)
        else:
            if event.type() == QEvent.Type.Leave:
                self._cursor = None
                self._announce(None)
            return False
        return True

    def _on_wheel(self, event: QWheelEvent) -> None:
        notches, session = event.angleDelta().y() / _WHEEL_NOTCH, self._canvas.store.session
        if event.modifiers() & _Modifier.ControlModifier and session.shown.stack.axes:
            # A touchpad turns by fractions of a notch.
            self._part_of_notch, steps = math.modf(self._part_of_notch - notches)
            for _ in range(int(abs(steps))):
                self.stepped.emit(1 if steps > 0 else -1)
        else:
            self._zoom_by(ZOOM_STEP**notches, event.position())
        self._point_at(event.position())

    def _zoom_by(self, factor: float, position: QPointF) -> None:
        self._canvas.zoom_to(self._canvas.camera.zoom * factor, self._in_view(position))

    def _on_mouse(self, event: QMouseEvent) -> None:
        canvas = self._canvas
        is_left = event.button() is Qt.MouseButton.LeftButton
        if event.type() == QEvent.Type.MouseButtonDblClick and is_left:
            self._zoom_by(0.5 if event.modifiers() & _ZOOMING_OUT else 2, event.position())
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
