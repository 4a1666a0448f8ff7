"""Saying on the canvas that the picture is not the result that an export would give."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from tileloupe.gui.theme import WARNING_STYLE
from tileloupe.gui.view.pane import Pane
from tileloupe.gui.view.state import Status
from tileloupe.kernels.statistics.measure import needs_measuring

_MARGIN = 8


def preview_reason(pane: Pane) -> str:
    """Empty if every pixel in view is the full-resolution result."""
    level = pane.visible[-1].job.level if pane.visible else 0
    if pane.status is Status.FAILED:
        return "Preview: this is not the result of the current settings" * bool(pane.visible)
    if needs_measuring(pane.settings.chain) and pane.source.damage_at(0):
        return "Preview: the statistics count damaged parts as black"
    if pane.measurer.awaited:
        return "Preview: measuring the whole image"
    if not (level and pane.layers):
        return ""
    if not pane.layers.is_final:
        return "Preview: a sketch, until the pyramid is built"
    reason = pane.layers.limit if pane.status is Status.SETTLED else "refining"
    return f"Preview at 1/{1 << level} resolution: {reason}"


class PreviewMark(QLabel):
    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas, textFormat=Qt.TextFormat.PlainText)
        self.hide()
        self._canvas = canvas
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet(WARNING_STYLE)

    def show_for(self, panes: list[Pane]) -> None:
        self.setText(next(filter(None, map(preview_reason, panes)), ""))
        self.adjustSize()
        self.move(_MARGIN, self._canvas.height() - self.height() - _MARGIN)
        self.setVisible(bool(self.text()))
