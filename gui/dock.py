"""What the window's docks share."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from PySide6.QtCore import QEvent, QSize, Signal
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QDockWidget, QLayout, QVBoxLayout, QWidget

from tileloupe.gui.fields import leave_field_on_enter


class _HasWidget(Protocol):
    widget: Any


Chart = TypeVar("Chart", bound=_HasWidget)


class Panel(QWidget):
    """A dock's content. Left to itself, a chart would ask for half the window."""

    def __init__(self, width: int, height: int) -> None:
        super().__init__()
        self._wanted = QSize(width, height)

    def sizeHint(self) -> QSize:
        return self._wanted


class LateChart(QWidget, Generic[Chart]):
    """A place for a chart that is made on first use, so that a closed dock loads no pyqtgraph."""

    def __init__(self, make: Callable[[], Chart]) -> None:
        super().__init__()
        self._make, self._box = make, QVBoxLayout(self)
        self._box.setContentsMargins(0, 0, 0, 0)

    @cached_property
    def chart(self) -> Chart:
        self._box.addWidget((made := self._make()).widget)
        return made

    def showEvent(self, event: QShowEvent) -> None:
        self.chart.widget.show()


class Dock(QDockWidget):
    """The base of the window's docks."""

    recoloured = Signal()
    """The theme has changed."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.setObjectName(title)  # A remembered layout knows it by this.

    def set_rows(self, controls: QLayout, content: QWidget, height: int) -> None:
        """A row of controls above the content, as the docks along the bottom have it."""
        panel = Panel(800, height)
        column = QVBoxLayout(panel)
        column.setContentsMargins(6, 2, 6, 2)
        column.setSpacing(3)
        column.addLayout(controls)
        column.addWidget(content, 1)
        self.setWidget(panel)

    def come_forward(self) -> None:
        self.show()
        self.raise_()

    def set_blank(self, is_blank: bool) -> None:
        """For as long as there is no image for it to tell of."""
        if content := self.widget():
            content.setHidden(is_blank)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        leave_field_on_enter(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self.recoloured.emit()
        super().changeEvent(event)
