"""Saying on the canvas that the picture is not the result that an export would give."""

from operator import attrgetter

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from tileloupe.gui.theme import WARNING_STYLE
from tileloupe.gui.view.canvas import Canvas

_MARGIN = 8


class PreviewMark(QLabel):
    """The label that says when the picture is only a preview of the exported result."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas, textFormat=Qt.TextFormat.PlainText)
        self._canvas = canvas
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet(WARNING_STYLE)
        canvas.status.watch(attrgetter("preview", "outline_preview", "viewport.height"), self._show)

    def _show(self) -> None:
        status = self._canvas.status.value
        self.say(status.outline_preview or status.preview)

    def say(self, text: str) -> None:
        self.setText(text)
        self.adjustSize()
        self.move(_MARGIN, self._canvas.height() - self.height() - _MARGIN)
        self.setVisible(bool(self.text()))
