"""Opening the window and reading its pixels."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QImage, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

from tileloupe.gui.pipeline.pane import Phase
from tileloupe.gui.session.session import Session
from tileloupe.gui.window import MainWindow
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.chain.user_kernel import catalog_with
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.source import ArraySource


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "the window never got there"
        QApplication.processEvents()
        time.sleep(0.001)


def idle_for(seconds):
    end = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > end)


def settle(window):
    def is_at_rest():
        pane = window.canvas.pane
        has_failed = pane and pane.phase is Phase.FAILED and not window.browser.opener.is_busy
        return window.is_at_rest or has_failed

    for _ in range(2):  # The second round takes in whatever the first one's signals changed.
        wait_until(is_at_rest)
        QApplication.processEvents()


def open_window(
    pixels, *filters, strategy="auto", api=None, size=None, kernels=(), limits=None, remembers=False
):
    """On an array, or on a file."""
    catalog = catalog_with(kernels)
    image = ImageFile(pixels, limits) if isinstance(pixels, Path) else ArraySource(pixels)
    session = replace(Session.of(image, parse_chain(filters, catalog), catalog), strategy=strategy)
    window = MainWindow(session, api and Driver(api), limits, remembers)
    if size:
        window.canvas.setFixedSize(*size)
    window.show()
    window.activateWindow()
    settle(window)
    return window


def show_image(window, image):
    window.store.set(window.store.session.with_image(image))


def array_of(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    shape = image.height(), image.width(), 4
    return np.frombuffer(image.constBits(), np.uint8).reshape(shape)[..., :3].copy()


def picture(window):
    settle(window)
    return array_of(window.canvas.grabFramebuffer())


def last_painted(canvas):
    """The framebuffer as the last paint left it. `picture` paints once more, and in full."""
    (width, height), _ = canvas.device_size, canvas.makeCurrent()
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, canvas.defaultFramebufferObject())
    rgba = GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
    return np.frombuffer(rgba, np.uint8).reshape(height, width, 4)[::-1, :, :3]


def picture_on_screen(window):
    """The canvas as the X server has it, which a healthy framebuffer alone does not prove."""
    settle(window)
    idle_for(0.2)
    area = window.canvas.geometry().getRect()
    return array_of(window.screen().grabWindow(window.winId(), *area).toImage())


def hover(canvas, x, y):
    point, none = QPointF(x, y), Qt.MouseButton.NoButton
    plain = Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(
        canvas, QMouseEvent(QEvent.Type.MouseMove, point, point, none, none, plain)
    )


def turn_wheel(canvas, x, y, notches):
    point, plain = QPointF(x, y), Qt.KeyboardModifier.NoModifier
    turn = QPoint(), QPoint(0, 120 * notches)
    event = QWheelEvent(
        point, point, *turn, Qt.MouseButton.NoButton, plain, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(canvas, event)


def type_into(qtbot, control, text):
    control.field.selectAll()
    qtbot.keyClicks(control.field, text)
    qtbot.keyClick(control.field, Qt.Key.Key_Return)


def drag(widget, *points, modifiers=Qt.KeyboardModifier.NoModifier, lets_go=True):
    """Press at the first point, and move through the others."""
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    events = [(QEvent.Type.MouseMove, points[0], none, none)]
    events += [(QEvent.Type.MouseButtonPress, points[0], left, left)]
    events += [(QEvent.Type.MouseMove, point, none, left) for point in points[1:]]
    events += [(QEvent.Type.MouseButtonRelease, points[-1], left, none)] * lets_go
    for kind, point, button, held in events:
        if not isValid(widget):  # In a random walk, a workspace may replace the cards meanwhile.
            return
        place = QPointF(*point)
        event = QMouseEvent(kind, place, widget.mapToGlobal(place), button, held, modifiers)
        QApplication.sendEvent(widget, event)
        idle_for(0.015)  # pyqtgraph drops moves that come faster.


def press(window, *shortcuts):
    for keys in shortcuts:
        QTest.keySequence(window.canvas, QKeySequence(keys))
        settle(window)


def action_named(window, text):
    (action,) = (a for a in window.findChildren(QAction) if a.text().replace("&", "") == text)
    return action


def with_overlays(window):
    settle(window)
    return array_of(window.grab(window.canvas.geometry()).toImage())
