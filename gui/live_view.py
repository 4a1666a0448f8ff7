"""Public: `tileloupe.show`, and the viewer that it returns."""

import atexit
import signal
import sys
import threading
from time import monotonic
from typing import Any

from PySide6.QtCore import QEventLoop, QMetaObject, Qt, QThread, QTimer
from PySide6.QtGui import QOpenGLContext
from PySide6.QtWidgets import QApplication

from tileloupe.gui.application import NO_GL_CONTEXT, application
from tileloupe.gui.collector import collecting_here
from tileloupe.gui.display_server import has_display
from tileloupe.gui.live_frames import LiveFrames, still_image
from tileloupe.gui.view.state import Settings
from tileloupe.gui.window import MainWindow
from tileloupe.kernels.live import LiveFeed
from tileloupe.kernels.process import Filters, Kernels, chain_and_catalog
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.limits import Limits

# How much of a loop that runs on the window's own thread is left to that loop.
_BETWEEN_TURNS_S = 1 / 60


class Viewer:
    def __init__(self, window: MainWindow, feed: LiveFeed) -> None:
        self._window, self._frames = window, LiveFrames(feed, window.showing, window.canvas)
        self._next_turn = 0.0
        window.closed.connect(self._on_closed)
        # This also keeps the window alive for a caller who drops the viewer.
        atexit.register(self.close)

    @property
    def is_open(self) -> bool:
        return self._frames.is_open

    def update(self, array: Any) -> None:
        """Show a new frame. Any thread may call it, at any rate; the array is copied."""
        if not self.is_open:
            return
        self._frames.put(array)
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and not _is_in_event_loop() and monotonic() > self._next_turn:
            # One turn takes the frame, one paints it, and one brings the labels up.
            for _ in range(3):
                QApplication.processEvents()
            self._next_turn = monotonic() + _BETWEEN_TURNS_S

    def wait(self) -> None:
        """Run the window until it is closed."""
        _require_main_thread("wait()")
        if not self.is_open:
            return
        loop, interrupts = QEventLoop(), []
        self._window.closed.connect(loop.quit)

        def on_interrupt(*_: object) -> None:
            """Raised here, it would only end whichever of Qt's callbacks is running."""
            interrupts.append(True)
            QTimer.singleShot(0, self.close)

        is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if is_usual:
            signal.signal(signal.SIGINT, on_interrupt)
        try:
            with collecting_here():
                loop.exec()
        finally:
            if is_usual:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupts:
            raise KeyboardInterrupt

    def close(self) -> None:
        """Any thread may call it."""
        if not self.is_open:
            return
        if threading.current_thread() is threading.main_thread():
            self._window.close()
        else:
            QMetaObject.invokeMethod(self._window, "close", Qt.ConnectionType.QueuedConnection)

    def _on_closed(self) -> None:
        self._frames.close()
        self._window.deleteLater()
        atexit.unregister(self.close)


def show(
    image: Any,
    filters: Filters = (),
    *,
    axes: str | None = None,
    kernels: Kernels = (),
    block: bool | None = None,
) -> Viewer:
    """Open the window on a file or an array. Unless told, it blocks in a script and not in IPython.

    `axes`, such as "CYX", says where an array's channels are. Raises TileloupeError.
    """
    _require_main_thread("show()")
    (chain, catalog), feed, limits = (
        chain_and_catalog(filters, kernels),
        LiveFeed(axes),
        Limits.from_environment(),
    )
    first = still_image(image, feed, limits)
    if not (QApplication.instance() or has_display()):
        raise TileloupeError("there is no display to show the window on; set DISPLAY")
    application()
    if not QOpenGLContext().create():
        raise TileloupeError(NO_GL_CONTEXT)
    window = MainWindow(first, Settings(chain), (), catalog, limits=limits, remembers=True)
    viewer = Viewer(window, feed)
    window.show()
    if not (_joins_a_running_loop() if block is None else not block):
        viewer.wait()
    return viewer


def _joins_a_running_loop() -> bool:
    """IPython is asked to run Qt's events between its prompts."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell and not str(shell.active_eventloop).startswith("qt"):
        shell.enable_gui("qt")
    return bool(shell) or _is_in_event_loop()


def _is_in_event_loop() -> bool:
    return QThread.currentThread().loopLevel() > 0


def _require_main_thread(call: str) -> None:
    if threading.current_thread() is not threading.main_thread():
        raise TileloupeError(f"{call} needs the main thread; other threads may call update()")
