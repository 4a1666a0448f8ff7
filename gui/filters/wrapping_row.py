"""A row of small widgets that goes on in the next line."""

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget


class WrappingRow(QWidget):
    """It is as high as its width makes necessary. Qt has no such layout of its own."""

    def __init__(self, gap: QSize) -> None:
        super().__init__()
        self._gap = gap
        self._members: list[QWidget] = []

    def set_members(self, members: Iterable[QWidget]) -> None:
        for member in self._members:
            member.hide()
            member.deleteLater()
        self._members = list(members)
        for member in self._members:
            member.setParent(self)
            member.show()
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._arrange()

    def _arrange(self) -> None:
        x = y = bottom = 0
        for member in self._members:
            size = member.sizeHint()
            if x and x + size.width() > self.width():
                x, y = 0, bottom + self._gap.height()
            member.setGeometry(x, y, size.width(), size.height())
            x, bottom = x + size.width() + self._gap.width(), max(bottom, y + size.height())
        self.setFixedHeight(bottom)
