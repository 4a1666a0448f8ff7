"""Public: `tileloupe.show`, and the viewer that it returns."""

import atexit
import os
import sys
import threading
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from PySide6.QtCore import QEventLoop, QObject, Qt, QThread, Signal
from PySide6.QtGui import QOpenGLContext
from PySide6.QtWidgets import QApplication

from tileloupe.gui.application import NO_GL_CONTEXT, application
from tileloupe.gui.display_server import has_display
from tileloupe.gui.view.pane import Settings, Status
from tileloupe.gui.window import MainWindow
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.live import LiveFeed, host_source
from tileloupe.kernels.process import Filters, Kernels, chain_and_catalog
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.image import ImageFile, open_to_view
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import ArraySource, Source

# How much of a loop that runs on the window's own thread is left to that loop.
_BETWEEN_TURNS_S = 1 / 60


class _Bell(QObject):
    rung = Signal()


class Viewer:
    def __init__(self, window: MainWindow, feed: LiveFeed) -> None:
        self._window, self._feed, self._bell = window, feed, _Bell()
        self._is_open, self._next_turn = True, 0.0
        self._bell.rung.connect(self._show_newest, Qt.ConnectionType.QueuedConnection)
        window.progressed.connect(self._show_newest)
        window.closed.connect(self._on_closed)
        # This also keeps the window alive for a caller who drops the viewer.
        atexit.register(self.close)

    @property
    def is_open(self) -> bool:
        return self._is_open

    def update(self, array: Any) -> None:
        """Show a new frame. Any thread may call it, at any rate; the array is copied."""
        if not self._is_open:
            return
        if self._feed.put(array):
            self._bell.rung.emit()
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and not _is_in_event_loop() and monotonic() > self._next_turn:
            for _ in range(2):  # The first turn takes the frame, and the second paints it.
                QApplication.processEvents()
            self._next_turn = monotonic() + _BETWEEN_TURNS_S

    def wait(self) -> None:
        """Run the window until it is closed."""
        _require_main_thread("wait()")
        loop = QEventLoop()
        self._window.closed.connect(loop.quit)
        if self._is_open:
            loop.exec()

    def close(self) -> None:
        _require_main_thread("close()")
        self._window.close()

    def _show_newest(self) -> None:
        """Only once the last frame has been drawn, or a fast stream would never finish one."""
        pane, source = self._window.canvas.pane, self._window.canvas.source
        picture = pane and pane.painter.picture
        is_drawn = bool(picture and picture.subject.source is source)
        is_free = is_drawn or not source.is_live or bool(pane and pane.status is Status.FAILED)
        if self._is_open and is_free and (frame := self._feed.take()):
            self._window.showing.show_live(frame)

    def _on_closed(self) -> None:
        self._is_open = False
        # Qt's connections keep a closed window alive, and it must not keep the array.
        self._window.showing.show_image(ArraySource(np.zeros((1, 1), np.uint8)))
        self._feed.free()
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
    first = _first_image(image, axes, feed, limits)
    if not (QApplication.instance() or has_display()):
        raise TileloupeError("there is no display to show the window on; set DISPLAY")
    application()
    if not QOpenGLContext().create():
        raise TileloupeError(NO_GL_CONTEXT)
    window = MainWindow(first, Settings(chain), (), catalog, limits=limits)
    viewer = Viewer(window, feed)
    window.show()
    if not (_joins_a_running_loop() if block is None else not block):
        viewer.wait()
    return viewer


def _first_image(
    image: Any, axes: str | None, feed: LiveFeed, limits: Limits
) -> ImageFile | Source:
    if isinstance(image, str | os.PathLike):
        return open_to_view(Path(image), limits)
    if not exchange.is_on_gpu(exchange.detached(image)):
        return host_source(image, axes, copies=False)  # A memory map may be larger than memory.
    feed.put(image)
    frame = feed.take()
    assert frame
    return frame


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
