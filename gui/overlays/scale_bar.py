"""A bar of a round physical length."""

import math

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent

from tileloupe.gui.overlays.overlay import INK, MARGIN, PLATE, Overlay
from tileloupe.gui.session.session import PIXEL_SIZE_PARTS
from tileloupe.gui.view.canvas import Canvas
from tileloupe.tiles.units import readable_length

_LONGEST, _THICKNESS = 160, 4


class ScaleBar(Overlay):
    """The overlay with a bar of a round physical length."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.text, self.length = "", 0.0
        self.watch(of_session=PIXEL_SIZE_PARTS)

    def lay_out(self) -> bool:
        if not (pixel := self.session.pixel_size):
            return False
        units_a_point = pixel.x * self.devicePixelRatioF() / self.canvas.camera.zoom
        most = min(_LONGEST, self.canvas.width() / 3) * units_a_point
        decade = 10.0 ** math.floor(math.log10(most))
        length = next((n for n in (5, 2) if n * decade <= most), 1) * decade
        if (drawn := (readable_length(length, pixel.unit), length / units_a_point)) != (
            self.text,
            self.length,
        ):
            self.text, self.length = drawn
            self.update()
        metrics = self.fontMetrics()
        width = math.ceil(max(self.length, metrics.horizontalAdvance(self.text))) + 2 * MARGIN
        height = metrics.height() + _THICKNESS + 12
        right, bottom = self.canvas.width() - MARGIN, self.canvas.height() - MARGIN
        self.setGeometry(right - width, bottom - height, width, height)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), PLATE)
            left, top = (self.width() - self.length) / 2, self.height() - _THICKNESS - 6
            painter.fillRect(QRectF(left, top, self.length, _THICKNESS), INK)
            painter.setPen(INK)
            painter.drawText(
                QRectF(0, 0, self.width(), top), Qt.AlignmentFlag.AlignCenter, self.text
            )
