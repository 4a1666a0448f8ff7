"""What all overlays share."""

from collections.abc import Iterator

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QWidget

from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.versus import Side
from tileloupe.tiles.pixels import Pixels

MARGIN = 8
PLATE, INK = QColor(20, 21, 24, 235), QColor("white")
# Below the labels of a comparison.
TOP = 44


class Overlay(QWidget):
    """Hidden whenever it has nothing to draw, since Qt blends it anew with every frame."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.canvas, self.is_wanted = canvas, True
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        canvas.refreshed.connect(self.follow)

    def set_wanted(self, is_wanted: bool) -> None:
        self.is_wanted = is_wanted
        self.follow()

    def follow(self) -> None:
        is_shown = self.is_wanted and self.canvas.pane is not None and self.lay_out()
        if is_shown == self.isHidden():
            self.setVisible(is_shown)

    def lay_out(self) -> bool:
        """Take its place, ask for a repaint if one is due, and say whether to be shown."""
        raise NotImplementedError

    def each_side(self, painter: QPainter) -> Iterator[Side]:
        """For an overlay as large as the canvas. The painter is kept to each in turn."""
        ratio = self.devicePixelRatioF()
        for side in self.canvas.sides:
            width = (side.right - side.left) / ratio
            painter.setClipRect(QRectF(side.left / ratio, 0, width, self.height()))
            yield side


def draw_tag(painter: QPainter, corner: QPointF, text: str) -> None:
    """Text on a plate, whose bottom left is at `corner`."""
    metrics = painter.fontMetrics()
    width, height = metrics.horizontalAdvance(text) + 8, metrics.height() + 2
    plate = QRectF(corner.x(), corner.y() - height, width, height)
    if -2 * height < plate.top() < 0:  # Its region is in sight, at the very top.
        plate.moveTop(0)
    painter.fillRect(plate, PLATE)
    painter.setPen(INK)
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)


def image_of(rgb: Pixels) -> QImage:
    height, width, _ = rgb.shape
    return QImage(rgb.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()
