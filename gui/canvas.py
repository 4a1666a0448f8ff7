"""The GL view: it owns the engine's life, paints a pane, and turns the mouse into camera moves."""

import math
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QEvent, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtOpenGLWidgets import QOpenGLWidget

from tileloupe.gui.camera import Camera
from tileloupe.gui.pane import Pane, Settings, Status
from tileloupe.interop.engine import Engine
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.job import Job
from tileloupe.tiles.source import Source

ZOOM_STEP = 2**0.25
_WHEEL_NOTCH = 120
_WORKER_POLL_MS = 2


class Canvas(QOpenGLWidget):
    started = Signal()
    could_not_start = Signal(str)
    painted = Signal(object)
    """Carries the pane's Progress."""
    pointed_at = Signal(object)
    """Carries the (x, y) of the image pixel under the cursor, or None."""

    def __init__(self, source: Source, settings: Settings, driver: Driver | None = None) -> None:
        super().__init__()
        self.source = source
        self.settings = settings
        self.camera = Camera()
        self.camera.show_image(source.width, source.height)
        self.pane: Pane | None = None
        self._driver = driver
        self._shows_grid = False
        self._is_changed = True
        self._dragged_from: QPointF | None = None
        self._next_frame = QTimer(self, singleShot=True)
        self._next_frame.timeout.connect(self._paint_when_ready)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(64, 64)

    @property
    def is_settled(self) -> bool:
        """Whether what is on the screen is the whole result of the current settings."""
        return bool(self.pane and not self._is_changed and self.pane.status is Status.SETTLED)

    def show_source(self, source: Source) -> None:
        self.source = source
        self.camera.show_image(source.width, source.height)
        self.refresh()

    def change(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)
        self.refresh()

    def show_grid(self, shown: bool) -> None:
        self._shows_grid = shown
        self.refresh()

    def fit(self) -> None:
        self.camera.fit()
        self.refresh()

    def zoom_to(self, zoom: float, anchor: tuple[float, float] | None = None) -> None:
        self.camera.zoom_to(zoom, anchor)
        self.refresh()

    def refresh(self) -> None:
        self._is_changed = True
        self.update()

    def start_compiling(self, chain: Chain) -> list[Future[bytes]]:
        if self.pane is None:
            return []
        self.makeCurrent()
        return self.pane.engine.start_compiling(Job.whole(self.source, chain))

    def release(self) -> None:
        """Free every GPU object, which needs the context to be alive and current."""
        self._next_frame.stop()
        pane, self.pane = self.pane, None
        if pane:
            pane.measurer.cancel()
            self.makeCurrent()
            pane.engine.close()
            self.doneCurrent()

    def initializeGL(self) -> None:
        self.context().aboutToBeDestroyed.connect(self.release, Qt.ConnectionType.DirectConnection)
        try:
            self.pane = Pane(Engine(self._driver), self.source, self.settings)
        except GpuError as error:
            self.could_not_start.emit(str(error))
        else:
            self.started.emit()

    def paintGL(self) -> None:
        if self.pane is None:
            return
        # Qt's own viewport rounds down at fractional scaling, and its framebuffer rounds halves up.
        ratio = self.devicePixelRatioF()
        self.camera.resize(*(int(side * ratio + 0.5) for side in (self.width(), self.height())))
        if self.pane.source is not self.source:
            self.pane.show(self.source)
        self.pane.settings = self.settings
        progress = self.pane.advance(self.camera.viewport)
        self.settings = self.pane.settings
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.defaultFramebufferObject())
        self.pane.draw(self.camera.viewport, self._shows_grid)
        self._is_changed = False
        if self.pane.wants_frame:
            self._next_frame.start(0)
        self.painted.emit(progress)

    def _paint_when_ready(self) -> None:
        if self.pane and self.pane.is_waiting:
            self._next_frame.start(_WORKER_POLL_MS)
        else:
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() in (Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton):
            self._dragged_from = event.position()
            self.setCursor(Qt.CursorShape.ClosedHandCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged_from = None
        self.unsetCursor()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged_from is not None:
            self.camera.pan(*self._on_device(event.position() - self._dragged_from))
            self._dragged_from = event.position()
            self.refresh()
        self._point_at(event.position())

    def wheelEvent(self, event: QWheelEvent) -> None:
        factor = ZOOM_STEP ** (event.angleDelta().y() / _WHEEL_NOTCH)
        self.zoom_to(self.camera.zoom * factor, self._on_device(event.position()))
        self._point_at(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed_at.emit(None)

    def _on_device(self, position: QPointF) -> tuple[float, float]:
        ratio = self.devicePixelRatioF()
        return position.x() * ratio, position.y() * ratio

    def _point_at(self, position: QPointF) -> None:
        # The centre of the device pixel, where the display shader samples too.
        centre = (math.floor(along + 1e-6) + 0.5 for along in self._on_device(position))
        x, y = map(math.floor, self.camera.viewport.image_point(*centre))
        inside = 0 <= x < self.source.width and 0 <= y < self.source.height
        self.pointed_at.emit((x, y) if inside else None)
