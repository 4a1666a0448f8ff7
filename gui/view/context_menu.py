"""The menu of a right click on the canvas."""

from collections.abc import Iterable

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QMenu

from tileloupe.gui.actions import command, fill
from tileloupe.gui.measure.probe import Probe
from tileloupe.gui.view.canvas import Canvas


class CanvasMenu(QMenu):
    """Some of the window's commands, after one for the pixel that was clicked."""

    def __init__(self, canvas: Canvas, probe: Probe, *groups: Iterable[QAction]) -> None:
        super().__init__(canvas)
        self._canvas, self._probe, self._values = canvas, probe, ""
        tip = "Copy its position and values as text"
        self.copy_pixel = command(self, "Copy this &pixel's values", "", tip, self._copy)
        fill(self, [self.copy_pixel], *groups)
        canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        canvas.customContextMenuRequested.connect(self._open_at)

    def _open_at(self, place: QPoint) -> None:
        self._values = self._probe.text()  # Now, since the cursor is about to leave the canvas.
        self.copy_pixel.setEnabled(bool(self._values))
        self.popup(self._canvas.mapToGlobal(place))

    def _copy(self) -> None:
        QApplication.clipboard().setText(self._values)
