"""Widgets that show a file's or a driver's words as they are, never as markup."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QWidget


def plain_label(text: str = "") -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    return label


def plain_tooltip(text: str) -> str:
    return f"<p>{html.escape(text)}</p>" if text else ""


def number_text(value: float) -> str:
    """An integer sample keeps every digit."""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def menu_text(text: str) -> str:
    return text.replace("&", "&&").replace("\t", " ")


def side_by_side(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


def form_row(*widgets: QWidget) -> QWidget:
    """For a QFormLayout. Given a bare layout, PySide would leave its widgets to the collector."""
    row = QWidget()
    row.setLayout(layout := side_by_side(*widgets))
    layout.setContentsMargins(0, 0, 0, 0)
    return row
