"""A GL widget whose objects live and die with its context."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import perf_counter

from PySide6.QtCore import Qt, Signal
from PySide6.QtOpenGLWidgets import QOpenGLWidget

from tileloupe.gui.application import best_format
from tileloupe.interop.engine import Engine
from tileloupe.interop.timing.frames import milliseconds_since
from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.driver import CudaError, Driver
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL

# A view sends its signals while it paints, when the window's layout must not change.
AFTER_PAINTING = Qt.ConnectionType.QueuedConnection


def _tell_terminal(fault: GpuError) -> None:
    print(f"tileloupe: CUDA has stopped: {fault}", file=sys.stderr, flush=True)


class GlView(QOpenGLWidget):
    """The base of both canvases. It starts and stops their GPU objects with the GL context."""

    started = Signal()
    could_not_start = Signal(str)
    releasing = Signal()
    """Sent while the GL context can still be made current."""
    cuda_faulted = Signal()
    """Sent at once, since the driver may take GL down too and the next call never return."""
    _became_due = Signal()

    def __init__(self, driver: Driver | None) -> None:
        super().__init__()
        self.setFormat(best_format())  # Another program's default may be too old.
        self.driver = driver
        self._cuda: Context | None = None
        self.present_times_ms: deque[float] = deque(maxlen=30)
        self._painted_at: float | None = None
        self._is_due = self._is_released = False
        # A queued signal comes before Qt's own repaint, and a timer would come after.
        self._became_due.connect(self._paint_by_itself, Qt.ConnectionType.QueuedConnection)
        self.frameSwapped.connect(self._on_presented)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(64, 64)

    def start(self) -> None:
        """Make the GPU objects. The context is current, and GpuError may be raised."""
        raise NotImplementedError

    def stop(self) -> None:
        """Free them, if there are any. The context is current."""
        raise NotImplementedError

    @property
    def device_size(self) -> tuple[int, int]:
        # Qt's own viewport rounds down at fractional scaling, and its framebuffer rounds halves up.
        ratio = self.devicePixelRatioF()
        return int(self.width() * ratio + 0.5), int(self.height() * ratio + 0.5)

    def new_engine(self) -> Engine:
        engine = Engine(self.driver)
        if engine.devices.cuda and not self._cuda:  # The first engine outlives any other.
            self._cuda = engine.devices.cuda.device
            self._cuda.driver.fault_listeners.update((_tell_terminal, self._on_fault))
        return engine

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """Make our CUDA context current, and then the calling program's again."""
        cuda, callers = self._cuda, 0
        with suppress(CudaError):  # Whatever needs CUDA next will report it.
            if cuda:
                callers = cuda.driver.call("cuCtxGetCurrent")
                cuda.make_current()
        try:
            yield
        finally:
            if cuda and int(callers):
                cuda.driver.release("cuCtxSetCurrent", callers)

    def _on_fault(self, _fault: GpuError) -> None:
        self.cuda_faulted.emit()

    def release(self) -> None:
        self._is_released = True
        self.releasing.emit()
        self.makeCurrent()
        with self.in_turn():
            self.stop()
        self.doneCurrent()
        cuda, self._cuda = self._cuda, None
        if cuda:
            cuda.driver.fault_listeners.discard(self._on_fault)

    def initializeGL(self) -> None:
        self.context().aboutToBeDestroyed.connect(self.release, Qt.ConnectionType.DirectConnection)
        self._start_or_say_why()

    def resume(self) -> None:
        """After `release`, in a context that has lived on."""
        if self._is_released and self.isValid():
            self.makeCurrent()
            self._start_or_say_why()
            self.update()

    def _start_or_say_why(self) -> None:
        self._is_released = False
        try:
            self.start()
        except GpuError as error:
            self.could_not_start.emit(str(error))
        else:
            self.started.emit()

    def paint_soon(self) -> None:
        """Like `update`, but Qt does not clear and upload the area behind the canvas.

        It would whenever a slider changes too, and at 4K that takes longer than our frame.
        """
        if not self._is_due:
            self._is_due = True
            self._became_due.emit()

    def _paint_by_itself(self) -> None:
        self._is_due, window = False, self.window()
        handle = window.windowHandle()
        if self.isValid() and self.isVisible() and handle and handle.isExposed():
            self.makeCurrent()
            self.paintGL()
            window.update(0, 0, 1, 1)  # Any repaint presents the canvas as well.
        else:
            self.update()

    def start_painting(self) -> None:
        """Qt switches blending on for every paint, with whichever function was set last."""
        GL.glDisable(GL.GL_BLEND)

    def finish_painting(self, waits: bool = True) -> None:
        """Send the frame off. Presenting is timed only if it `waits` for the drawing."""
        if waits:
            GL.glFinish()
            self._painted_at = perf_counter()
        else:
            GL.glFlush()  # Qt presents from another context.
            self._painted_at = None

    def _on_presented(self) -> None:
        painted_at, self._painted_at = self._painted_at, None
        if painted_at is not None:
            self.present_times_ms.append(milliseconds_since(painted_at))
