"""Small parts that the Filters panel's widgets share."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QLabel, QLayout, QToolButton, QWidget

from tileloupe.gui.text import menu_text, plain_label, plain_tooltip


def faint(palette: QPalette, opacity: float) -> QColor:
    """The text's colour, which shows in any theme."""
    colour = palette.color(QPalette.ColorRole.Text)
    colour.setAlphaF(opacity)
    return colour


def small_font(font: QFont) -> QFont:
    small = QFont(font)
    small.setPointSizeF(max(font.pointSizeF() * 0.85, 7))
    return small


def bold_label(text: str) -> QLabel:
    font = (label := plain_label(text)).font()
    font.setBold(True)
    label.setFont(font)
    return label


def tool_button(text: str, name: str, tip: str) -> QToolButton:
    """`name` is what a screen reader calls it."""
    button = QToolButton()
    button.setText(menu_text(text))
    button.setAccessibleName(name)
    button.setToolTip(plain_tooltip(tip))
    return button


def tab_stops(part: QWidget | QLayout) -> Iterator[QWidget]:
    """The widgets in it that take the keyboard, in the order in which they are laid out."""
    if isinstance(part, QLayout):
        for item in filter(None, map(part.itemAt, range(part.count()))):
            if inner := item.widget() or item.layout():
                yield from tab_stops(inner)
    elif part.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield part
    elif layout := part.layout():
        yield from tab_stops(layout)
    else:
        for child in part.children():
            if isinstance(child, QWidget):
                yield from tab_stops(child)
