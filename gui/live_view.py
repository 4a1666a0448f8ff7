"""Public: `tileloupe.show`, and the viewer that it returns."""

import atexit
import sys
import threading
from time import perf_counter
from typing import Any

from PySide6.QtCore import QEventLoop, QThread
from PySide6.QtGui import QOpenGLContext
from PySide6.QtWidgets import QApplication

from tileloupe.gui.application import NO_GL_CONTEXT, application
from tileloupe.gui.display_server import has_display
from tileloupe.gui.interrupts import on_interrupt
from tileloupe.gui.live_frames import LiveFrames, still_image
from tileloupe.gui.session.session import Session
from tileloupe.gui.task import Notifier
from tileloupe.gui.window import MainWindow
from tileloupe.kernels.live import LiveFeed
from tileloupe.kernels.process import Filters, Kernels, chain_and_catalog
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.limits import Limits

# How much of a loop that runs on the window's own thread is left to that loop.
_BETWEEN_TURNS_S = 1 / 60


class Viewer:
    """The handle of a window that `show` has opened."""

    def __init__(self, window: MainWindow, feed: LiveFeed) -> None:
        self._window, self._frames = window, LiveFrames(feed, window.canvas)
        self._next_turn = 0.0
        closing = Notifier(window)
        closing.notified.connect(window.close)
        self._close_soon = closing.notify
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
        if is_main and not _is_in_event_loop() and perf_counter() > self._next_turn:
            # One turn takes the frame, one paints it, and one brings the labels up.
            for _ in range(3):
                QApplication.processEvents()
            self._next_turn = perf_counter() + _BETWEEN_TURNS_S

    def wait(self) -> None:
        """Run the window until it is closed."""
        _require_main_thread("wait()")
        if not self.is_open:
            return
        loop = QEventLoop(QApplication.instance())
        self._window.closed.connect(loop.quit)
        try:
            with on_interrupt(self._close_soon):
                loop.exec()
        finally:
            loop.deleteLater()

    def close(self) -> None:
        """Any thread may call it."""
        if not self.is_open:
            return
        if threading.current_thread() is threading.main_thread():
            self._window.close()
        else:
            self._close_soon()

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
    chain, catalog = chain_and_catalog(filters, kernels)
    feed, limits = LiveFeed(axes), Limits.from_environment()
    first = still_image(image, feed, limits)
    if not (QApplication.instance() or has_display()):
        raise TileloupeError("there is no display to show the window on; set DISPLAY")
    application()
    if not QOpenGLContext().create():
        raise TileloupeError(NO_GL_CONTEXT)
    window = MainWindow(Session.of(first, chain, catalog), limits=limits, remembers=True)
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
