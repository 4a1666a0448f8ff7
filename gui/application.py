"""Starting Qt with the right GL format, for a window or for offscreen work."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QMessageLogContext, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext, QSurfaceFormat
from PySide6.QtWidgets import QApplication

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.renderer import COMPUTE_VERSION, MINIMUM_VERSION

NO_GL_CONTEXT = (
    "this display gives no OpenGL 4.1 context; update the graphics driver, or install Mesa and "
    "set LIBGL_ALWAYS_SOFTWARE=1"
)


def application() -> QApplication:
    existing = QApplication.instance()
    if isinstance(existing, QApplication):
        return existing
    surface_format = QSurfaceFormat()
    surface_format.setVersion(*MINIMUM_VERSION)
    surface_format.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    QSurfaceFormat.setDefaultFormat(surface_format)
    with _start_up_failure_in_one_line():
        started = QApplication(["tileloupe"])
    # NVIDIA's driver gives no more than the version that is asked for, and some give none at all
    # when asked for too much.
    surface_format.setVersion(*COMPUTE_VERSION)
    trial = QOpenGLContext()
    trial.setFormat(surface_format)
    if (
        trial.create()
        and (trial.format().majorVersion(), trial.format().minorVersion()) >= COMPUTE_VERSION
    ):
        QSurfaceFormat.setDefaultFormat(surface_format)
    return started


@contextmanager
def _start_up_failure_in_one_line() -> Iterator[None]:
    """Qt aborts with a core dump when it cannot reach the display."""
    remarks: list[str] = []

    def on_message(kind: QtMsgType, _context: QMessageLogContext, text: str) -> None:
        remarks.append(text.strip().partition("\n")[0])
        if kind == QtMsgType.QtFatalMsg:
            cure = "check DISPLAY, and that Qt's xcb libraries are installed"
            print(f"tileloupe: Qt cannot start ({remarks[0]}); {cure}", file=sys.stderr, flush=True)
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
