"""Giving back the memory that is kept for reuse, since a window may stay open for days."""

from functools import partial
from typing import cast

from PySide6.QtCore import QTimer

from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.evaluate.backends import release_unused_gl
from tileloupe.kernels.stages.pool import release_unused
from tileloupe.tiles.background import start_worker

UNUSED_S = 30.0


class SpareMemory(QTimer):
    """The timer that frees what a canvas and the workers have left unused."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas, interval=round(1000 * UNUSED_S))
        self.timeout.connect(self._on_timeout)
        self.start()

    def _on_timeout(self) -> None:
        self.release(UNUSED_S)

    def release(self, unused_s: float) -> None:
        """The workers' part is left to a worker, since freeing waits for the GPU."""
        canvas = cast(Canvas, self.parent())
        if canvas.panes and canvas.panes.has_spare_engine(unused_s):
            canvas.makeCurrent()
            with canvas.in_turn():
                canvas.panes.close_spare_engine()
        start_worker(partial(_release_for_workers, unused_s))


def _release_for_workers(unused_s: float) -> None:
    release_unused(unused_s)
    release_unused_gl(unused_s)
