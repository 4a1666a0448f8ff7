"""The whole image in small, with the view marked on it. A click or a drag goes there."""

from functools import partial
from operator import attrgetter

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPen

from tileloupe.gui.overlays.overlay import INK, MARGIN, PLATE, TOP, Overlay, image_of
from tileloupe.gui.overlays.region_overlay import COLOUR
from tileloupe.gui.task import LatestTask
from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.chain.steps import Chain, enabled_steps
from tileloupe.kernels.evaluate.backends import on_best_backend
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.display import Display
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.source import Source, bounds_of

_SIDE, _LEAST_SIDE, _LEAST_MARK = 170, 24, 5


class OverviewMap(Overlay):
    """A small map of the whole image with the view marked. A click or a drag moves the view."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, False)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click or drag to go there. O hides it.")
        self.making = LatestTask(self)
        self.making.answered.connect(self._take)
        self._values: tuple[Pixels, PixelFormat] | None = None
        self._picture: tuple[Display, QImage] | None = None
        self.watch(["contrast.display", "versus"], ["cursor.series_id", "shown.stage"])
        canvas.status.watch(attrgetter("readings.after", "is_settled"), self.follow_if_shown)

    def lay_out(self) -> bool:
        canvas, source, view = self.canvas, self.canvas.source, self.canvas.camera.viewport
        is_large = source.width > view.width or source.height > view.height
        is_whole = view.image_region.grown(1, 1).contains(bounds_of(source))
        if is_whole or not is_large or min(canvas.width(), canvas.height()) < 1.5 * _SIDE:
            self.making.cancel()
            return False
        scale = _SIDE / max(source.width, source.height)
        width, height = (max(round(n * scale), _LEAST_SIDE) for n in (source.width, source.height))
        self.setGeometry(
            canvas.width() - width - MARGIN, TOP if self.status.versus else MARGIN, width, height
        )
        self._ask_for_picture()
        self.update()
        return True

    def _ask_for_picture(self) -> None:
        source, chain = self.canvas.source, self.status.measured_chain
        if source.origin.is_live:  # It has no coarse level to make one from.
            self._values = self._picture = None
        elif self.status.is_settled and chain is not None:
            level = source.levels - 1
            if coarse := source.stand_in(level):
                self.making.ask((coarse, chain), partial(_filtered, coarse, chain, level))

    def _take(self, values: tuple[Pixels, PixelFormat]) -> None:
        self._values, self._picture = values, None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        canvas, display = self.canvas, self.status.display
        if self._values and self._values[1] == canvas.source.format:
            if not (self._picture and self._picture[0] == display):
                self._picture = display, image_of(display.rgb(*self._values))
        else:
            self._picture = None
        across, down = self.width() / canvas.source.width, self.height() / canvas.source.height
        x, y, width, height = canvas.camera.viewport.image_region.clipped(bounds_of(canvas.source))
        mark = QRectF(0, 0, max(width * across, _LEAST_MARK), max(height * down, _LEAST_MARK))
        mark.moveCenter(QRectF(x * across, y * down, width * across, height * down).center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(self.rect(), PLATE)
            if self._picture:
                painter.drawImage(self.rect(), self._picture[1])
            for inset, colour in enumerate((PLATE, INK)):
                painter.setPen(colour)
                painter.drawRect(self.rect().adjusted(inset, inset, -1 - inset, -1 - inset))
            for pen in (QPen(PLATE, 3), QPen(COLOUR, 1)):
                painter.setPen(pen)
                painter.drawRect(mark)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        source, place = self.canvas.source, event.position()
        across = min(max(place.x() / self.width(), 0), 1)
        down = min(max(place.y() / self.height(), 0), 1)
        point = across * source.width, down * source.height
        self.canvas.show_view(self.canvas.camera.looking_at(*point))


def _filtered(
    source: Source, chain: Chain, level: int, _token: Token
) -> tuple[Pixels, PixelFormat]:
    job = Job.whole(source, chain, level)
    if not enabled_steps(chain):
        return source.read(*job.view, level), source.format
    return on_best_backend(chain, lambda backend: backend.evaluate_in_turn(job)), source.format
