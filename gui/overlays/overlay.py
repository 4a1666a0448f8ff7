"""What all overlays share."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QWidget

from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.pipeline.versus import PaneArea
from tileloupe.gui.session.comparison import Layout
from tileloupe.gui.session.session import Session
from tileloupe.gui.view.canvas import Canvas
from tileloupe.tiles.pixels import Pixels

MARGIN = 8
PLATE, INK = QColor(20, 21, 24, 235), QColor("white")
# Below the labels of a comparison.
TOP = 44


class Overlay(QWidget):
    """A widget over the canvas. It hides when it is empty, since Qt blends it every frame."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.canvas, self.is_wanted = canvas, True
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    @property
    def status(self) -> Status:
        return self.canvas.status.value

    @property
    def session(self) -> Session:
        return self.canvas.store.session

    @property
    def is_over_difference(self) -> bool:
        return bool(self.status.versus) and self.session.arrangement.layout is Layout.DIFFERENCE

    def devicePixelRatioF(self) -> float:
        """The canvas's, which in a figure is not the screen's."""
        return self.canvas.devicePixelRatioF()

    def watch(
        self,
        of_status: Sequence[str] = (),
        of_session: Sequence[str] = (),
    ) -> None:
        """Lay out again whenever the camera, the canvas's size or these attributes change."""
        self.canvas.status.watch(attrgetter("viewport", "areas", *of_status), self.follow)
        if of_session:
            self.canvas.store.watch(attrgetter(*of_session), self.follow)

    def set_wanted(self, is_wanted: bool) -> None:
        self.is_wanted = is_wanted
        self.follow()

    def follow(self) -> None:
        is_shown = self.is_wanted and bool(self.status.areas) and self.lay_out()
        if is_shown == self.isHidden():
            self.setVisible(is_shown)

    def follow_if_shown(self) -> None:
        """For a change in what it shows that has no bearing on whether it is shown."""
        if not self.isHidden():
            self.follow()

    def lay_out(self) -> bool:
        """Take its place, ask for a repaint if one is due, and say whether to be shown."""
        raise NotImplementedError

    def each_area(self, painter: QPainter) -> Iterator[PaneArea]:
        """Clip the painter to each pane in turn, for an overlay as large as the canvas."""
        ratio = self.devicePixelRatioF()
        for area in self.status.areas:
            width = (area.right - area.left) / ratio
            painter.setClipRect(QRectF(area.left / ratio, 0, width, self.height()))
            yield area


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
