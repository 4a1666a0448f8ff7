"""The rectangles and lines, drawn over the image."""

from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen

from tileloupe.gui.measure.calibration import Calibration
from tileloupe.gui.measure.region_editor import RegionEditor
from tileloupe.gui.overlays.overlay import PLATE, Overlay, draw_tag
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.versus import Side
from tileloupe.kernels.statistics.regions import Region

COLOUR, SELECTED_COLOUR = QColor(255, 214, 0), QColor(0, 229, 255)
_HANDLE = 3.5


def handles_of(canvas: Canvas, side: Side, region: Region) -> list[tuple[QPointF, Region]]:
    """Where each is, and the region with that handle as its end."""
    if region.is_line:
        return [
            (
                canvas.on_screen(end[0] + 0.5, end[1] + 0.5, side),
                replace(region, start=start, end=end),
            )
            for start, end in ((region.end, region.start), (region.start, region.end))
        ]
    box = region.box
    columns, rows = (box.x, box.right - 1), (box.y, box.bottom - 1)
    return [
        (
            canvas.on_screen(columns[i] + i, rows[j] + j, side),
            replace(region, start=(columns[1 - i], rows[1 - j]), end=(columns[i], rows[j])),
        )
        for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
    ]


def outline_of(canvas: Canvas, side: Side, region: Region) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon([place for place, _ in handles_of(canvas, side, region)])
    if not region.is_line:
        path.closeSubpath()
    return path


class RegionLayer(Overlay):
    def __init__(self, canvas: Canvas, editor: RegionEditor, calibration: Calibration) -> None:
        super().__init__(canvas)
        self._editor, self._calibration = editor, calibration
        self._drawn: object = None
        editor.changed.connect(self.follow)
        calibration.changed.connect(self.follow)

    def lay_out(self) -> bool:
        canvas, editor = self.canvas, self._editor
        if editor.regions:
            self.setGeometry(canvas.rect())
            regions = editor.regions, editor.index, self._calibration.size
            if (
                drawn := (regions, canvas.camera.viewport, [side[1:] for side in canvas.sides])
            ) != self._drawn:
                self._drawn = drawn
                self.update()
        return bool(editor.regions)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for side in self.each_side(painter):
                for index, region in enumerate(self._editor.regions):
                    self._draw(painter, side, region, index == self._editor.index)

    def _draw(self, painter: QPainter, side: Side, region: Region, is_selected: bool) -> None:
        outline = outline_of(self.canvas, side, region)
        colour = SELECTED_COLOUR if is_selected else COLOUR
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, region.is_line)
        painter.strokePath(outline, QPen(PLATE, 3))
        painter.strokePath(outline, QPen(colour, 1))
        places = [place for place, _ in handles_of(self.canvas, side, region)]
        for place in places if is_selected else ():
            corner = QPointF(_HANDLE, _HANDLE)
            painter.fillRect(QRectF(place - corner, place + corner), colour)
        size = f"  {region.size_text(self._calibration.size)}" * is_selected
        draw_tag(painter, min(places, key=QPointF.y) + QPointF(6, -5), region.name + size)
