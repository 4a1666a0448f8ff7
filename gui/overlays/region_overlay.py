"""The rectangles and lines, drawn over the image."""

from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen

from tileloupe.gui.overlays.overlay import PLATE, Overlay, draw_tag
from tileloupe.gui.pipeline.versus import PaneArea
from tileloupe.gui.session.session import PIXEL_SIZE_PARTS
from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.statistics.regions import ONE_PIXEL, Region

COLOUR, SELECTED_COLOUR = QColor(255, 214, 0), QColor(0, 229, 255)
_HANDLE = 3.5


def handles_of(canvas: Canvas, area: PaneArea, region: Region) -> list[tuple[QPointF, Region]]:
    """Each handle's place, with the region written so that this handle is its end."""
    if region.is_line:
        return [
            (
                canvas.on_screen(end[0] + 0.5, end[1] + 0.5, area),
                replace(region, start=start, end=end),
            )
            for start, end in ((region.end, region.start), (region.start, region.end))
        ]
    box = region.box
    columns, rows = (box.x, box.right - 1), (box.y, box.bottom - 1)
    return [
        (
            canvas.on_screen(columns[i] + i, rows[j] + j, area),
            replace(region, start=(columns[1 - i], rows[1 - j]), end=(columns[i], rows[j])),
        )
        for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
    ]


def outline_of(canvas: Canvas, area: PaneArea, region: Region) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon([place for place, _ in handles_of(canvas, area, region)])
    if not region.is_line:
        path.closeSubpath()
    return path


class RegionOverlay(Overlay):
    """The overlay that draws the rectangles and lines."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.watch(of_session=["regions", *PIXEL_SIZE_PARTS])

    def lay_out(self) -> bool:
        if self.session.regions.items:
            self.setGeometry(self.canvas.rect())
            self.update()
        return bool(self.session.regions.items)

    def paintEvent(self, event: QPaintEvent) -> None:
        regions = self.session.shown_regions
        with QPainter(self) as painter:
            for area in self.each_area(painter):
                for index, region in enumerate(regions.items):
                    self._draw(painter, area, region, index == regions.index)

    def _draw(self, painter: QPainter, area: PaneArea, region: Region, is_selected: bool) -> None:
        outline = outline_of(self.canvas, area, region)
        colour = SELECTED_COLOUR if is_selected else COLOUR
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, region.is_line)
        painter.strokePath(outline, QPen(PLATE, 3))
        painter.strokePath(outline, QPen(colour, 1))
        places = [place for place, _ in handles_of(self.canvas, area, region)]
        for place in places if is_selected else ():
            corner = QPointF(_HANDLE, _HANDLE)
            painter.fillRect(QRectF(place - corner, place + corner), colour)
        size = f"  {region.size_text(self.session.pixel_size or ONE_PIXEL)}" if is_selected else ""
        draw_tag(painter, min(places, key=QPointF.y) + QPointF(6, -5), region.name + size)
