"""Drawing a figure, in short steps between the window's own events."""

from operator import attrgetter

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from tileloupe.gui.overlays.figure_overlays import FigureOverlays
from tileloupe.gui.task import LatestTask
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.figure import Figure
from tileloupe.gui.view.figure_canvas import FigureCanvas
from tileloupe.gui.view.gl_view import AFTER_PAINTING
from tileloupe.gui.view.still import Still
from tileloupe.tiles.grid import Rect, split_into_blocks


class FigureDrawing(QObject):
    """One figure in the making. It deletes itself once it has ended, in whichever way."""

    progressed = Signal(float)
    finished = Signal(object, object)
    """Carries the RGB pixels, and a list of what the user should know about them."""
    failed = Signal(str)

    def __init__(self, lender: Canvas, still: Still, figure: Figure, gpu_bytes: int | None) -> None:
        """`lender` is the canvas that the still is of. Raises FigureError."""
        figure.check_size()
        super().__init__(lender)
        self._still, self._is_over = still, False
        self._pixels = np.zeros((figure.height, figure.width, 3), np.uint8)
        width, height = figure.piece_size
        blocks = split_into_blocks(figure.picture, width, height)
        self._pieces, self._pieces_done = [Rect(*each[:2], width, height) for each in blocks], 0
        self._level, self._preview, self._damage = 0, "", ""
        self._canvas = canvas = FigureCanvas(lender, still, figure, gpu_bytes)
        self._overlays = FigureOverlays(canvas, still)

        # Not at once, since the news may come in the middle of a change of the canvas.
        self._next_step = QTimer(self, singleShot=True, interval=0)
        self._next_step.timeout.connect(self._go_on)
        canvas.status.watch(attrgetter("is_settled"), self._next_step.start)
        for task in canvas.findChildren(LatestTask):
            task.finished.connect(self._next_step.start)
        canvas.failed.connect(self._on_failure)
        canvas.could_not_start.connect(self._fail, AFTER_PAINTING)
        lender.releasing.connect(self._on_window_closed)
        canvas.begin()
        canvas.look_at(self._pieces[0])

    @property
    def is_complete(self) -> bool:
        """Whether all is there for what the canvas looks at: each piece, and then the whole."""
        tasks = self._canvas.findChildren(LatestTask)
        return self._canvas.is_settled and all(task.is_done or task.is_long for task in tasks)

    def close(self) -> None:
        """Stop, and free everything. Nothing more is heard of it."""
        if not self._is_over:
            self._is_over = True
            for task in self._canvas.findChildren(LatestTask):
                task.cancel()
            self._canvas.release()
            self._canvas.deleteLater()
            self.deleteLater()

    def _go_on(self) -> None:
        if self._is_over or not self.is_complete:
            return
        if self._canvas.has_lost_comparison:
            self._fail("the comparison can no longer be shown")
        elif self._pieces_done < len(self._pieces):
            self._take_piece()
        else:
            self._finish()

    def _take_piece(self) -> None:
        canvas, status = self._canvas, self._canvas.status.value
        canvas.copy_piece(self._pieces[self._pieces_done], self._pixels)
        levels = [layer.job.level for pane in canvas.panes or () for layer in pane.visible]
        self._level = max([self._level, *levels])
        self._preview, self._damage = self._preview or status.preview, self._damage or status.damage
        self._pieces_done += 1
        if self._pieces_done < len(self._pieces):
            canvas.look_at(self._pieces[self._pieces_done])
        else:
            canvas.look_at_whole()
        self._next_step.start()
        self.progressed.emit(self._pieces_done / len(self._pieces))

    def _finish(self) -> None:
        pixels, notes, warning = self._pixels, [], self._preview
        if self._level and self._is_only_reduced:
            warning = ""
            notes.append(
                f"it is drawn from the image's pyramid, at 1/{1 << self._level} resolution"
            )
        elif self._level:
            warning = f"Preview at 1/{1 << self._level} resolution"
            notes.append(
                f"it is marked as a preview, since it is computed at 1/{1 << self._level} "
                "resolution"
            )
        elif warning:
            notes.append(f'it is marked "{warning}"')
        if self._still.session.counts_objects and not self._still.count:
            warning = warning or "Preview: the objects had not all been counted"
            notes.append("its outlines are marked as a preview, since the count is not complete")
        if self._damage:
            notes.append(f"red stripes mark what is lost: {self._damage}")
        height, width, _ = pixels.shape
        image = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
        self._overlays.paint_on(image, warning)
        self.close()
        self.finished.emit(pixels, notes)

    @property
    def _is_only_reduced(self) -> bool:
        """Whether nothing was computed from the pyramid's level, and it is fine enough."""
        return not self._still.is_computed and self._level <= self._canvas.camera.viewport.level

    def _on_failure(self, reason: str) -> None:
        """The canvas also reports the failures that it has recovered from."""
        if self._canvas.status.value.has_failed:
            self._fail(reason)

    def _on_window_closed(self) -> None:
        self._fail("the window was closed")

    def _fail(self, reason: str) -> None:
        if not self._is_over:
            self.close()
            self.failed.emit(reason)
