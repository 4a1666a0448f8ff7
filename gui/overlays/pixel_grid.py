"""At high zoom: a line between pixels, and each one's numbers."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen

from tileloupe.gui.overlays.overlay import Overlay
from tileloupe.gui.pipeline.versus import PaneArea
from tileloupe.gui.task import LatestTask
from tileloupe.gui.text import number_text
from tileloupe.gui.view.canvas import Canvas
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.missing import Stored, with_nan
from tileloupe.tiles.source import Source, bounds_of

_LEAST_CELL, _SMALLEST_FONT, _LARGEST_FONT = 24, 9, 14
# Pixels beyond the view that are read too, so that a pan finds its numbers there.
_SPARE = 16
_LINE_COLOUR = QColor(128, 128, 128, 150)
_Values = dict[Source, tuple[Rect, Stored]]


class PixelGrid(Overlay):
    """The overlay that, at high zoom, draws each pixel's border and values."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self.reading = LatestTask(self)
        self._values: _Values = {}
        self.reading.answered.connect(self._take)
        self.watch(["contrast.display"], ["arrangement.layout", "cursor.series_id"])
        canvas.status.watch(attrgetter("readings"), self.follow_if_shown)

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
        sources = [each for each in self.status.readings[1:] if each]
        self.reading.ask((sources, self._in_view), partial(_read, sources, self._in_view))
        self.update()
        return True

    def _take(self, values: _Values) -> None:
        self._values = values
        self.update()

    def cells(self, area: PaneArea) -> dict[tuple[int, int], list[str]]:
        """For each pixel in view whose values are there, a line for each channel on show."""
        (_, after, reference), versus = self.status.readings, self.status.versus
        is_reference = area.is_second and versus and not versus.is_of_strategies
        source: Source | None = reference if is_reference else after
        if (
            self.canvas.source.origin.is_live and not versus
        ):  # Its numbers are always a frame behind.
            source = next(iter(self._values), None)
        if not source or source not in self._values:
            return {}
        held, stored = self._values[source]
        shapes = {(region, each.samples.shape) for region, each in self._values.values()}
        if self.is_over_difference and len(self._values) == 2 and len(shapes) == 1:
            first, second = (with_nan(each).astype(np.float64) for _, each in self._values.values())
            with np.errstate(invalid="ignore", over="ignore"):
                stored = Stored(first - second)
        part = held.clipped(self._in_view)
        channels = [c for c in self.status.display.channels if c < stored.samples.shape[2]] or [0]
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
            for area in self.each_area(painter):
                columns, rows = range(view.x, view.right + 1), range(view.y, view.bottom + 1)
                lines = [
                    QLineF(place(x, view.y, area), place(x, view.bottom, area)) for x in columns
                ]
                lines += [QLineF(place(view.x, y, area), place(view.right, y, area)) for y in rows]
                painter.setPen(QPen(_LINE_COLOUR, 0))
                painter.drawLines(lines)
                self._draw_numbers(painter, area)

    def _draw_numbers(self, painter: QPainter, area: PaneArea) -> None:
        if not (cells := self.cells(area)):
            return
        letters = max(len(line) for lines in cells.values() for line in lines)
        count, cell, font = max(map(len, cells.values())), self._cell, self.font()
        size = int(min((cell - 4) / max(0.64 * letters, 1.2 * count, 1), _LARGEST_FONT))
        if size < _SMALLEST_FONT:
            return
        font.setPixelSize(size)
        painter.setFont(font)
        for (x, y), lines in cells.items():
            corner, text = self.canvas.on_screen(x, y, area), "\n".join(lines)
            # White with a shadow reads on any colour.
            for colour, offset in ((Qt.GlobalColor.black, 1), (Qt.GlobalColor.white, 0)):
                painter.setPen(colour)
                box = QRectF(corner.x() + offset, corner.y() + offset, cell, cell)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def _read(sources: Sequence[Source], view: Rect, _token: Token) -> _Values:
    regions = (view.grown(_SPARE, _SPARE).clipped(bounds_of(source)) for source in sources)
    return {s: (r, s.read_stored(r)) for s, r in zip(sources, regions, strict=True) if r.area}
