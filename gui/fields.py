"""Leaving a text field, which would otherwise go on taking Ctrl+Z and every letter."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QLineEdit,
    QMainWindow,
    QWidget,
)


def leave_field_on_enter(event: QKeyEvent) -> None:
    """For a window or a dock, which gets the key once the field is done with it."""
    if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
        leave_field()
    else:
        event.ignore()


def leave_field(discards: bool = False) -> None:
    field = QApplication.focusWidget()
    if isinstance(field, QComboBox):
        field = field.lineEdit()
    while (
        discards and isinstance(field, QLineEdit) and field.isModified() and field.isUndoAvailable()
    ):
        field.undo()
    if isinstance(field, QLineEdit | QAbstractSpinBox):
        focus_picture(field)


def focus_picture(field: QWidget) -> None:
    """From a field of the window or of a dock, so that the arrow keys work again."""
    field.clearFocus()
    holder: QWidget | None = field
    while holder and not isinstance(holder, QMainWindow | QDialog):
        holder = holder.parentWidget()
    if isinstance(holder, QMainWindow) and (picture := holder.centralWidget()):
        picture.setFocus()
