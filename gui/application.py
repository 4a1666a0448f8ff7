"""Starting Qt with the right GL format, for a window or for offscreen work."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from PySide6.QtCore import QMessageLogContext, QStandardPaths, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon, QOffscreenSurface, QOpenGLContext, QSurfaceFormat
from PySide6.QtWidgets import QApplication

from tileloupe.gui.identity import DESKTOP_ENTRY, ICON, NAME
from tileloupe.gui.theme import DEFAULT_THEME, apply_theme
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.renderer import COMPUTE_VERSION, MINIMUM_VERSION

NO_GL_CONTEXT = "this display gives no OpenGL 4.1 context; update the graphics driver" + (
    ", or install Mesa and set LIBGL_ALWAYS_SOFTWARE=1" if sys.platform == "linux" else ""
)
_NO_QT_CURE = (
    "check DISPLAY, and that Qt's xcb libraries are installed"
    if sys.platform == "linux"
    else "check QT_QPA_PLATFORM and QT_PLUGIN_PATH, or install PySide6 again"
)


def application() -> QApplication:
    existing = QApplication.instance()
    if isinstance(existing, QApplication):
        return existing
    QSurfaceFormat.setDefaultFormat(_core_format(MINIMUM_VERSION))
    with _start_up_failure_in_one_line():
        started = QApplication([NAME])
    QSurfaceFormat.setDefaultFormat(best_format())
    started.setApplicationName(NAME)  # On Windows, Qt would take the name of python.exe.
    started.setStyle("Fusion")  # The one style that follows a palette everywhere.
    apply_theme(DEFAULT_THEME)
    started.setWindowIcon(QIcon(str(ICON)))
    # Wayland finds the icon by this name. A desktop complains of one that is not installed.
    if QStandardPaths.locate(QStandardPaths.StandardLocation.ApplicationsLocation, DESKTOP_ENTRY):
        started.setDesktopFileName(NAME)
    return started


def _core_format(version: tuple[int, int]) -> QSurfaceFormat:
    surface_format = QSurfaceFormat()
    surface_format.setVersion(*version)
    surface_format.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    return surface_format


@cache
def best_format() -> QSurfaceFormat:
    """NVIDIA gives no more than the version asked for, and others nothing if it is too high."""
    trial = QOpenGLContext()
    trial.setFormat(_core_format(COMPUTE_VERSION))
    has_compute = trial.create() and trial.format().version() >= COMPUTE_VERSION
    return _core_format(COMPUTE_VERSION if has_compute else MINIMUM_VERSION)


@contextmanager
def _start_up_failure_in_one_line() -> Iterator[None]:
    """Qt aborts with a core dump when it cannot reach the display."""
    remarks: list[str] = []

    def on_message(kind: QtMsgType, _context: QMessageLogContext, text: str) -> None:
        remarks.append(text.strip().partition("\n")[0])
        if kind == QtMsgType.QtFatalMsg:
            print(
                f"tileloupe: Qt cannot start ({remarks[0]}); {_NO_QT_CURE}",
                file=sys.stderr,
                flush=True,
            )
            os._exit(1)

    qInstallMessageHandler(on_message)
    try:
        yield
    finally:
        qInstallMessageHandler(None)
    for remark in remarks:
        print(remark, file=sys.stderr)


@contextmanager
def offscreen_context() -> Iterator[None]:
    """Make current the kind of context that the window would get."""
    application()
    surface, context = QOffscreenSurface(), QOpenGLContext()
    surface.create()
    if not (context.create() and context.makeCurrent(surface)):
        raise GpuError(NO_GL_CONTEXT)
    try:
        yield
    finally:
        context.doneCurrent()
        surface.destroy()
