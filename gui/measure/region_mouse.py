"""Drawing, moving and reshaping regions. What it does not take goes on to pan the view."""

import math
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QEvent, QLineF, QObject, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainterPathStroker

from tileloupe.gui.measure.region_editor import RegionEditor, Tool
from tileloupe.gui.overlays.region_overlay import handles_of, outline_of
from tileloupe.gui.pipeline.versus import PaneArea
from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.statistics.regions import Point, Region

_REACH, _LEAST_DRAG = 7, 3
_Cursor = Qt.CursorShape


@dataclass
class _Drag:
    area: PaneArea
    pressed: QPointF
    index: int | None = None
    """None until a new region has been started."""
    region: Region | None = None
    """As it was, with the end that is held last."""
    moves_whole: bool = False
    gesture: object = field(default_factory=object)


class RegionMouse(QObject):
    """The event filter that edits regions on a canvas."""

    def __init__(self, canvas: Canvas, editor: RegionEditor) -> None:
        super().__init__(canvas)
        self._canvas, self._editor = canvas, editor
        self._drag: _Drag | None = None
        self._pressed = QPointF()
        canvas.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QMouseEvent) and self._canvas.status.value.areas):
            return False
        is_left, position = event.button() is Qt.MouseButton.LeftButton, event.position()
        if event.type() == QEvent.Type.MouseMove:
            if self._drag and event.buttons() & Qt.MouseButton.LeftButton:
                is_straight = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
                self._drag_to(self._drag, position, is_straight)
            elif not event.buttons():
                self._drag = None  # A dialog may have taken the release.
                self._canvas.setCursor(_cursor_for(self._grip_at(position)))
        elif is_left and event.type() == QEvent.Type.MouseButtonRelease:
            if not self._drag and (position - self._pressed).manhattanLength() < _LEAST_DRAG:
                self._editor.select(None)
            self._drag = None
        elif is_left:
            self._drag, self._pressed = self._grip_at(position), position
            # A pan keeps the selection, which the comparison and the profile go by.
            if self._drag:
                self._editor.select(self._drag.index)
            return self._drag is not None
        return False

    def _grip_at(self, position: QPointF) -> _Drag | None:
        canvas, editor = self._canvas, self._editor
        across, areas = position.x() * canvas.devicePixelRatioF(), canvas.status.value.areas
        area = next((each for each in areas if across < each.right), areas[-1])
        stroker = QPainterPathStroker()
        stroker.setWidth(2 * _REACH)
        for index in sorted(
            range(len(editor.regions.items)), key=lambda i: (i != editor.regions.index, -i)
        ):
            region = editor.regions.items[index]
            handles = handles_of(canvas, area, region)
            place, held = min(handles, key=lambda handle: QLineF(handle[0], position).length())
            if QLineF(place, position).length() <= _REACH:
                return _Drag(area, position, index, held)
            outline = outline_of(canvas, area, region)
            # One that fills the view would leave nowhere to pan from.
            is_solid = index == editor.regions.index and not outline.contains(
                canvas.rect().toRectF()
            )
            if stroker.createStroke(outline).contains(position) or (
                is_solid and outline.contains(position)
            ):
                return _Drag(area, position, index, region, moves_whole=True)
        return None if editor.tool is Tool.PAN else _Drag(area, position)

    def _drag_to(self, drag: _Drag, position: QPointF, is_straight: bool) -> None:
        editor = self._editor
        start, end = (self._pixel_at(each, drag.area) for each in (drag.pressed, position))
        if drag.index is None or drag.region is None:
            if (position - drag.pressed).manhattanLength() < _LEAST_DRAG:
                return
            if not editor.add(start, end, editor.tool is Tool.LINE, drag.gesture):
                self._drag = None
                return
            drag.index, drag.region = len(editor.regions.items) - 1, editor.regions.items[-1]
        if drag.index >= len(editor.regions.items):  # It was deleted or undone under the hand.
            self._drag = None
        elif drag.moves_whole:
            editor.put(drag.index, self._moved(drag.region, start, end), drag.gesture)
        else:
            (x, y), is_level = drag.region.start, is_straight and drag.region.is_line
            if is_level:
                end = (end[0], y) if abs(end[0] - x) > abs(end[1] - y) else (x, end[1])
            was = editor.regions.items[drag.index]
            # A line keeps its direction, whichever end is held.
            is_by_start = was.is_line and was.end == drag.region.start != was.start
            ends = (end, (x, y)) if is_by_start else ((x, y), end)
            editor.put(drag.index, replace(was, start=ends[0], end=ends[1]), drag.gesture)

    def _moved(self, region: Region, start: Point, end: Point) -> Region:
        box, source = region.box, self._canvas.source
        across = max(min(end[0] - start[0], source.width - box.right), -box.x)
        down = max(min(end[1] - start[1], source.height - box.bottom), -box.y)
        return region.moved(across, down)

    def _pixel_at(self, position: QPointF, area: PaneArea) -> Point:
        canvas = self._canvas
        on_device, source = position * canvas.devicePixelRatioF(), canvas.source
        x, y = canvas.camera.viewport.image_point(
            on_device.x() - area.shift + 0.5, on_device.y() + 0.5
        )
        return (
            min(max(math.floor(x), 0), source.width - 1),
            min(max(math.floor(y), 0), source.height - 1),
        )


def _cursor_for(grip: _Drag | None) -> Qt.CursorShape:
    if not grip:
        return _Cursor.ArrowCursor
    if grip.index is None:
        return _Cursor.CrossCursor
    return _Cursor.SizeAllCursor if grip.moves_whole else _Cursor.PointingHandCursor
