"""Copying the view to the clipboard."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QLabel, QPlainTextEdit, QTextEdit

from tileloupe.gui.actions import command
from tileloupe.gui.files.figure_drawing import FigureDrawing
from tileloupe.gui.overlays.overlay import image_of
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.figure import Figure, FigureError
from tileloupe.gui.view.still import Still
from tileloupe.tiles.pixels import Pixels


class ViewCopier(QObject):
    """The command that copies the view as a figure. It does not wait for an export."""

    advanced = Signal(str, float)
    ended = Signal()
    copied = Signal()
    reported = Signal(str)
    remarked = Signal(str)
    """Carries what is amiss with something that has worked."""

    def __init__(
        self, canvas: Canvas, take_still: Callable[[], Still], gpu_bytes: int | None
    ) -> None:
        super().__init__(canvas)
        self._canvas, self._take_still, self._gpu_bytes = canvas, take_still, gpu_bytes
        self._drawing: FigureDrawing | None = None
        tip = "Copy the view as it is shown"
        self.action = command(self, "&Copy the view", "Ctrl+C", tip, self._copy)

    @property
    def is_busy(self) -> bool:
        return self._drawing is not None

    def stop(self) -> None:
        drawing, self._drawing = self._drawing, None
        if drawing:
            drawing.close()
            self.ended.emit()

    def _copy(self) -> None:
        if _copy_selected_text():
            return
        self.stop()
        still = self._take_still()
        try:
            figure = Figure.suggested_for(still.view, still.pictures)
            self._drawing = FigureDrawing(self._canvas, still, figure, self._gpu_bytes)
        except FigureError as error:
            self._fail(str(error))
            return
        self._drawing.progressed.connect(self._show_progress)
        self._drawing.finished.connect(self._take)
        self._drawing.failed.connect(self._fail)
        self._show_progress(0)

    def _show_progress(self, share_done: float) -> None:
        self.advanced.emit("Copying the view", share_done)

    def _take(self, pixels: Pixels, notes: list[str]) -> None:
        self.stop()
        QApplication.clipboard().setImage(image_of(pixels))
        self.copied.emit()
        if notes:
            self.remarked.emit("; ".join(["Copied the view", *notes]))

    def _fail(self, reason: str) -> None:
        self.stop()
        self.reported.emit(f"The view was not copied: {reason}")


def _copy_selected_text() -> bool:
    """Qt lets a field that can be edited keep Ctrl+C, but not one that is only to be read."""
    field = QApplication.focusWidget()
    if isinstance(field, QLabel) and field.hasSelectedText():
        QApplication.clipboard().setText(field.selectedText())
        return True
    if isinstance(field, QPlainTextEdit | QTextEdit) and field.textCursor().hasSelection():
        field.copy()
        return True
    return False
