"""An outline that is still being drawn."""

from operator import attrgetter

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent

from tileloupe.gui.overlays.overlay import Overlay
from tileloupe.gui.overlays.region_overlay import SELECTED_COLOUR, draw_handle, draw_outline
from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.statistics.regions import Position


class Draft(Overlay):
    """The corners of a polygon or a freehand outline so far. They are not in the session yet."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.corners: list[Position] = []
        self._pointer: Position | None = None
        self.watch()
        canvas.store.watch(attrgetter("cursor.series_id", "shown.stage"), self.discard)

    def add(self, corner: Position) -> None:
        if self.corners[-1:] != [corner]:
            self.corners.append(corner)
        self.point_at(corner)

    def point_at(self, position: Position) -> None:
        """Show the side that a corner there would add."""
        self._pointer = position
        self.follow()

    def take_back_corner(self) -> None:
        del self.corners[-1:]
        self.follow()

    def discard(self) -> None:
        self.corners = []
        self.follow()

    def lay_out(self) -> bool:
        if self.corners:
            self.setGeometry(self.canvas.rect())
            self.update()
        return bool(self.corners)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (self.corners and self._pointer):
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for area in self.each_area(painter):
                places: list[QPointF] = [
                    self.canvas.on_screen(x, y, area) for x, y in (*self.corners, self._pointer)
                ]
                path = QPainterPath()
                path.addPolygon(places)
                draw_outline(painter, path, SELECTED_COLOUR)
                draw_handle(painter, places[0])
