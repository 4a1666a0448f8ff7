"""The regions, drawn over the image."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen, QTransform

from tileloupe.gui.overlays.overlay import PLATE, Overlay, draw_tag
from tileloupe.gui.pipeline.versus import PaneArea
from tileloupe.gui.session.regions import MOST_REGIONS
from tileloupe.gui.session.session import PIXEL_SIZE_PARTS
from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.statistics.coverage import Positions
from tileloupe.kernels.statistics.regions import Kind, Region

COLOUR, SELECTED_COLOUR = QColor(255, 214, 0), QColor(0, 229, 255)
_HANDLE, _SMALL_HANDLE, _CROSS = 3.5, 2, 7
_MOST_LARGE_HANDLES, _MOST_HANDLES = 24, 500
# The names of more would hide the image.
_MOST_NAMED = 30


def _to_screen(canvas: Canvas, area: PaneArea) -> QTransform:
    origin, scale = canvas.on_screen(0, 0, area), canvas.camera.zoom / canvas.devicePixelRatioF()
    return QTransform(scale, 0, 0, scale, origin.x(), origin.y())


def places_of(canvas: Canvas, area: PaneArea, positions: Positions) -> Positions:
    """From the picture to the widget's own coordinates."""
    move = _to_screen(canvas, area)
    return positions * move.m11() + (move.dx(), move.dy())


def handles_of(canvas: Canvas, area: PaneArea, region: Region) -> dict[int, QPointF]:
    """The place of each corner in view, by its number. Empty if there are too many to pick one."""
    places = places_of(canvas, area, region.corners)
    limits = canvas.width() + _CROSS, canvas.height() + _CROSS
    in_view = np.flatnonzero(((places > -_CROSS) & (places < limits)).all(axis=1)).tolist()
    return {at: QPointF(*places[at]) for at in in_view} if len(in_view) <= _MOST_HANDLES else {}


def outline_of(canvas: Canvas, area: PaneArea, region: Region) -> QPainterPath:
    if region.kind is not Kind.POINT:
        return _to_screen(canvas, area).map(_path_in_picture(region))
    path = QPainterPath()
    for x, y in places_of(canvas, area, region.corners).tolist():
        for across, down in ((_CROSS, 0), (0, _CROSS)):
            path.moveTo(x - across, y - down)
            path.lineTo(x + across, y + down)
    return path


@lru_cache(maxsize=2 * MOST_REGIONS)
def _path_in_picture(region: Region) -> QPainterPath:
    path = QPainterPath()
    for ring in region.outline:
        path.addPolygon([QPointF(x, y) for x, y in ring.tolist()])
        if region.has_area:
            path.closeSubpath()
    return path


def draw_outline(painter: QPainter, outline: QPainterPath, colour: QColor) -> None:
    """With a dark rim, so that it shows on any image."""
    painter.strokePath(outline, QPen(PLATE, 3))
    painter.strokePath(outline, QPen(colour, 1))


def draw_handle(painter: QPainter, place: QPointF, half_side: float = _HANDLE) -> None:
    corner = QPointF(half_side, half_side)
    painter.fillRect(QRectF(place - corner, place + corner), SELECTED_COLOUR)


class RegionOverlay(Overlay):
    """The overlay that draws the regions."""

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
                for index in sorted(range(len(regions.items)), key=lambda at: at == regions.index):
                    region, is_selected = regions.items[index], index == regions.index
                    self._draw(painter, area, region, is_selected)
                    if is_selected or len(regions.items) <= _MOST_NAMED:
                        self._draw_name(painter, area, region, is_selected)

    def _draw(self, painter: QPainter, area: PaneArea, region: Region, is_selected: bool) -> None:
        is_crisp = region.fills_box or region.kind is Kind.POINT
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, not is_crisp)
        outline = outline_of(self.canvas, area, region)
        draw_outline(painter, outline, SELECTED_COLOUR if is_selected else COLOUR)
        if is_selected and region.kind is not Kind.POINT:
            handles = handles_of(self.canvas, area, region)
            half_side = _HANDLE if len(handles) <= _MOST_LARGE_HANDLES else _SMALL_HANDLE
            for place in handles.values():
                draw_handle(painter, place, half_side)

    def _draw_name(
        self, painter: QPainter, area: PaneArea, region: Region, is_selected: bool
    ) -> None:
        size = f"  {region.size_text(self.session.image_pixel_size)}" if is_selected else ""
        x, y = region.outline[0][region.outline[0][:, 1].argmin()]
        draw_tag(painter, self.canvas.on_screen(x, y, area) + QPointF(6, -5), region.name + size)
