"""The cards, labels and buttons that the lab's views are made of."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QLabel,
    QPushButton,
    QScrollArea,
    QWidget,
)

from tileloupe.gui.text import plain_label

Control = TypeVar("Control", bound=QWidget)

REPORT_COLOURS = "#3d8be0", "#a070dc"
"""Of the first report on show, and of the one beside it."""
_MAIN_BUTTON_STYLE = """
QPushButton { background: #2569b8; color: white; font-weight: bold; padding: 3px 18px;
              border: 2px solid #2569b8; border-radius: 4px }
QPushButton:hover { background: #2f7bd0 }
QPushButton:focus { border-color: palette(text) }
QPushButton:disabled { background: transparent; border-color: transparent; color: palette(text) }
"""


class Card(QWidget):
    """A rounded panel, perhaps with a report's colour along its left edge."""

    def __init__(self, edge: str = "") -> None:
        super().__init__()
        self._edge = edge

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.palette().color(QPalette.ColorRole.Base))
        painter.drawRoundedRect(self.rect(), 6, 6)
        if self._edge:
            painter.setClipRect(0, 0, 5, self.height())
            painter.setBrush(QColor(self._edge))
            painter.drawRoundedRect(self.rect(), 6, 6)


class Remark(QLabel):
    """Wrapping text that is quieter than the rest. The palette's own grey is too faint to read."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setOpacity(0.72)
        flags = self.alignment().value | Qt.TextFlag.TextWordWrap.value
        painter.drawText(self.contentsRect(), flags, self.text())


class Sheet(QScrollArea):
    """A scrolling view whose content is made anew for each change, once it can be seen."""

    def __init__(self, name: str, make: Callable[[], QWidget]) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName(name)
        self._make, self._is_outdated = make, True

    def refresh(self) -> None:
        self._is_outdated = True
        if self.isVisible():
            self._fill()

    def showEvent(self, event: object) -> None:
        if self._is_outdated:
            self._fill()

    def _fill(self) -> None:
        self._is_outdated = False
        if old := self.takeWidget():
            old.setParent(self)  # One of its own buttons may be the cause of this change.
            old.deleteLater()
        self.setWidget(self._make())


def heading(text: str, scale: float = 1) -> QLabel:
    label = plain_label(text)
    font = label.font()
    font.setBold(True)
    font.setPointSizeF(font.pointSizeF() * scale)
    label.setFont(font)
    label.setWordWrap(scale > 1)
    return label


def with_tip(widget: Control, tip: str) -> Control:
    widget.setToolTip(tip)
    return widget


def main_button(text: str, tip: str) -> QPushButton:
    button = with_tip(QPushButton(text), tip)
    button.setStyleSheet(_MAIN_BUTTON_STYLE)
    return button


def choice_box(name: str, *texts: str) -> QComboBox:
    box = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setToolTip(name)
    box.setAccessibleName(name)
    box.addItems(texts)
    return box
