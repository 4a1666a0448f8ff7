"""What the colours of a colour map stand for."""

import math
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent

from tileloupe.gui.overlays.overlay import INK, MARGIN, PLATE, TOP, Overlay, image_of
from tileloupe.gui.view.canvas import Canvas
from tileloupe.tiles.display import Display
from tileloupe.tiles.pixels import PixelFormat

_LENGTH, _WIDTH, _MARKS = 180, 14, 5


class ColourBar(Overlay):
    """The overlay that shows which value each colour of a colour map stands for."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._display: Display | None = None
        self.marks: list[str] = []
        """From the top."""
        self.watch(["contrast.display", "versus"], ["arrangement.layout"])

    def lay_out(self) -> bool:
        display = self.status.display
        if display.alone is None or not display.colour_map or self.is_over_difference:
            return False
        if display != self._display:
            low, high = display.exposed_range(display.alone)
            self._display, digits = display, 3 - math.ceil(math.log10(high - low) - 0.5)
            self.marks = [
                f"{round(n, digits):.8g}" for n in np.linspace(high, low, _MARKS).tolist()
            ]
            self.update()
        metrics = self.fontMetrics()
        width = _WIDTH + max(map(metrics.horizontalAdvance, self.marks)) + 3 * MARGIN
        length = max(min(_LENGTH, self.canvas.height() - 3 * TOP), _MARKS * metrics.height())
        self.setGeometry(MARGIN, TOP, width, length + metrics.height() + MARGIN)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        display, line = self._display, self.fontMetrics().height()
        assert display
        ramp = np.linspace(1, 0, 256)[:, None, None]
        of_ramp = replace(
            display, alone=0, ranges=((0, 1),), colour_map=display.map_in_use, exposure=0
        )
        colours = of_ramp.rgb(ramp, PixelFormat.of(ramp))
        top, length = (line + MARGIN) / 2, self.height() - line - MARGIN
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), PLATE)
            painter.drawImage(QRectF(MARGIN, top, _WIDTH, length), image_of(colours))
            painter.setPen(INK)
            for place, mark in enumerate(self.marks):
                y = top + length * place / (_MARKS - 1) - line / 2
                box = QRectF(_WIDTH + 2 * MARGIN, y, self.width(), line)
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, mark)
