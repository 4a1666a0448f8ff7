"""At high zoom: a line between pixels, and each one's numbers."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen

from tileloupe.gui.errand import Errand, Run
from tileloupe.gui.measure.readings import Readings
from tileloupe.gui.overlays.overlay import Overlay
from tileloupe.gui.text import number_text
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.versus import Side
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.missing import Stored, with_nan
from tileloupe.tiles.source import Source, bounds_of

_LEAST_CELL, _SMALLEST_FONT, _LARGEST_FONT = 24, 9, 14
# Pixels beyond the view that are read too, so that a pan finds its numbers there.
_SPARE = 16
_LINE_COLOUR = QColor(128, 128, 128, 150)
_Values = dict[Source, tuple[Rect, Stored]]


class PixelGrid(Overlay):
    def __init__(self, canvas: Canvas, readings: Readings) -> None:
        super().__init__(canvas)
        self._readings, self.reading = readings, Errand(self)
        self._values: _Values = {}
        self.reading.answered.connect(self._take)
        readings.changed.connect(self.follow)

    @property
    def _cell(self) -> float:
        return self.canvas.camera.zoom / self.devicePixelRatioF()

    @property
    def _in_view(self) -> Rect:
        return self.canvas.camera.viewport.image_region.clipped(bounds_of(self.canvas.source))

    def lay_out(self) -> bool:
        if self._cell < _LEAST_CELL or not self._in_view.area:
            self.reading.cancel()
            self._values = {}
            return False
        self.setGeometry(self.canvas.rect())
        sources = [each for each in (self._readings.after, self._readings.reference) if each]
        self.reading.ask((sources, self._in_view), partial(_read, sources, self._in_view))
        self.update()
        return True

    def _take(self, values: _Values) -> None:
        self._values = values
        self.update()

    def cells(self, side: Side) -> dict[tuple[int, int], list[str]]:
        """For each pixel in view whose values are there, a line for each channel on show."""
        canvas = self.canvas
        source: Source | None = self._readings.of(side.pane)
        if canvas.source.is_live and not canvas.versus:  # Its numbers are always a frame behind.
            source = next(iter(self._values), None)
        if not source or source not in self._values:
            return {}
        held, stored = self._values[source]
        if canvas.shows_difference and len(self._values) == 2:
            first, second = (with_nan(each).astype(np.float64) for _, each in self._values.values())
            with np.errstate(invalid="ignore", over="ignore"):
                stored = Stored(first - second)
        part = held.clipped(self._in_view)
        channels = [c for c in canvas.contrast.display.channels if c < stored.samples.shape[2]]
        stored = stored.cut(part.slices_in(held))
        planes = [(a.tolist(), gaps.tolist()) for a, gaps in map(stored.channel, channels)]
        return {
            (part.x + x, part.y + y): [
                "-" if gaps[y][x] else number_text(a[y][x]) for a, gaps in planes
            ]
            for y in range(part.height)
            for x in range(part.width)
        }

    def paintEvent(self, event: QPaintEvent) -> None:
        view, place = self._in_view, self.canvas.on_screen
        with QPainter(self) as painter:
            for side in self.each_side(painter):
                columns, rows = range(view.x, view.right + 1), range(view.y, view.bottom + 1)
                lines = [
                    QLineF(place(x, view.y, side), place(x, view.bottom, side)) for x in columns
                ]
                lines += [QLineF(place(view.x, y, side), place(view.right, y, side)) for y in rows]
                painter.setPen(QPen(_LINE_COLOUR, 0))
                painter.drawLines(lines)
                self._draw_numbers(painter, side)

    def _draw_numbers(self, painter: QPainter, side: Side) -> None:
        if not (cells := self.cells(side)):
            return
        letters = max(len(line) for lines in cells.values() for line in lines)
        count, cell, font = max(map(len, cells.values())), self._cell, self.font()
        size = int(min((cell - 4) / max(0.64 * letters, 1.2 * count, 1), _LARGEST_FONT))
        if size < _SMALLEST_FONT:
            return
        font.setPixelSize(size)
        painter.setFont(font)
        for (x, y), lines in cells.items():
            corner, text = self.canvas.on_screen(x, y, side), "\n".join(lines)
            # White with a shadow reads on any colour.
            for colour, offset in ((Qt.GlobalColor.black, 1), (Qt.GlobalColor.white, 0)):
                painter.setPen(colour)
                box = QRectF(corner.x() + offset, corner.y() + offset, cell, cell)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def _read(sources: Sequence[Source], view: Rect, _run: Run) -> _Values:
    regions = (view.grown(_SPARE, _SPARE).clipped(bounds_of(source)) for source in sources)
    return {s: (r, s.read_stored(r)) for s, r in zip(sources, regions, strict=True) if r.area}
