"""What the window's docks share."""

from PySide6.QtCore import QEvent, QSize, Signal
from PySide6.QtWidgets import QDockWidget, QWidget


class Panel(QWidget):
    """A dock's content. Left to itself, a chart would ask for half the window."""

    def __init__(self, width: int, height: int) -> None:
        super().__init__()
        self._wanted = QSize(width, height)

    def sizeHint(self) -> QSize:
        return self._wanted


class Dock(QDockWidget):
    recoloured = Signal()
    """The theme has changed."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.setObjectName(title)  # A remembered layout knows it by this.

    def come_forward(self) -> None:
        self.show()
        self.raise_()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self.recoloured.emit()
        super().changeEvent(event)
