"""Drawing, moving and reshaping regions. What it does not take goes on to pan the view."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent

from tileloupe.gui.measure import reshaping
from tileloupe.gui.measure.draft import Draft
from tileloupe.gui.measure.grips import REACH, Grip, grip_at
from tileloupe.gui.measure.region_editor import RegionEditor, Tool
from tileloupe.gui.pipeline.versus import PaneArea
from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.statistics.regions import Kind, Position, Region
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import bounds_of

# On the screen. A hand that clicks corner after corner is seldom quite still.
_LEAST_DRAG, _LEAST_DRAG_BETWEEN_CLICKS, _FREEHAND_STEP = 3, 6, 5
_CLICKING_TOOLS = Tool.POLYGON, Tool.POINT
_Cursor, _Key = Qt.CursorShape, Qt.Key


@dataclass(eq=False)
class _Press:
    """The left button, from going down to coming up. All its edits are one undo step."""

    area: PaneArea
    place: QPointF
    position: Position
    """In the picture, which a pan may have moved since."""
    grip: Grip | None
    is_drag: bool = False
    is_spent: bool = False
    """Whether the rest of it is to be ignored."""


class RegionMouse(QObject):
    """The event filter that edits regions on a canvas."""

    clicked_beside = Signal(float, float)
    """Carries the position in the picture of a click that is on no region."""

    def __init__(self, canvas: Canvas, editor: RegionEditor) -> None:
        super().__init__(canvas)
        self._canvas, self._editor, self._draft = canvas, editor, Draft(canvas)
        self._press: _Press | None = None
        editor.tool_changed.connect(self._give_up)
        canvas.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent):
            return self._on_key(event)
        if not (isinstance(event, QMouseEvent) and self._canvas.status.value.areas):
            return False
        place = event.position()
        if event.type() == QEvent.Type.MouseMove:
            if self._press and event.buttons() & Qt.MouseButton.LeftButton:
                is_level = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
                self._on_drag(self._press, place, is_level)
            elif not event.buttons():
                self._on_hover(place)
        elif event.button() is not Qt.MouseButton.LeftButton:
            return False
        elif event.type() == QEvent.Type.MouseButtonRelease:
            self._on_release()
        elif event.type() == QEvent.Type.MouseButtonDblClick and self._is_clicking:
            # Its first click has placed the corner or the point.
            if len(self._draft.corners) >= 3:
                self._finish_draft(Kind.POLYGON)
            return True
        else:
            return self._on_press(place)
        return False

    @property
    def _is_clicking(self) -> bool:
        return self._editor.tool in _CLICKING_TOOLS

    @property
    def _bounds(self) -> Rect:
        return bounds_of(self._canvas.source)

    def _on_key(self, event: QKeyEvent) -> bool:
        """While a polygon is open, these keys are its own and not the window's shortcuts."""
        finishes = event.key() in (_Key.Key_Return, _Key.Key_Enter)
        takes_back = event.key() in (_Key.Key_Backspace, _Key.Key_Delete) or event.matches(
            QKeySequence.StandardKey.Undo
        )
        is_open = self._draft.corners and self._editor.tool is Tool.POLYGON
        if not (is_open and (finishes or takes_back)):
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress and finishes:
            self._finish_draft(Kind.POLYGON)
        elif event.type() == QEvent.Type.KeyPress:
            self._draft.take_back_corner()
        return True

    def _on_hover(self, place: QPointF) -> None:
        if self._press:  # A dialog has taken the release.
            self._press.is_spent = True
            self._on_release()
        area = self._area_at(place)
        if self._draft.corners:
            self._draft.point_at(self._corner_at(place, area))
        if grip := self._grip_at(place, area):
            cursor = _Cursor.SizeAllCursor if grip.corner is None else _Cursor.PointingHandCursor
        elif self._closes_draft(place, area):
            cursor = _Cursor.PointingHandCursor
        else:
            cursor = _Cursor.ArrowCursor if self._editor.tool is Tool.PAN else _Cursor.CrossCursor
        self._canvas.setCursor(cursor)

    def _on_press(self, place: QPointF) -> bool:
        area = self._area_at(place)
        grip = self._grip_at(place, area)
        self._press = _Press(area, place, self._position_at(place, area), grip)
        # A pan keeps the selection, which the comparison and the profile go by.
        is_taken = bool(grip) or not (self._editor.tool is Tool.PAN or self._is_clicking)
        if is_taken:
            self._editor.select(grip.number if grip else None)
        return is_taken

    def _on_drag(self, press: _Press, place: QPointF, is_level: bool) -> None:
        tool, least = self._editor.tool, 1 if press.grip else _LEAST_DRAG
        least = _LEAST_DRAG_BETWEEN_CLICKS if self._is_clicking else least
        press.is_drag |= (place - press.place).manhattanLength() >= least
        if press.is_spent or not press.is_drag:
            return
        if not press.grip and tool is Tool.FREEHAND:
            self._trace(press, place)
        elif not press.grip and tool.kind and not self._is_clicking:
            self._start_region(press, tool.kind)
        if press.grip:
            self._change_region(press, press.grip, self._position_at(place, press.area), is_level)

    def _on_release(self) -> None:
        (press, self._press), tool = (self._press, None), self._editor.tool
        if tool is Tool.FREEHAND:
            if len(self._draft.corners) >= 3:
                self._finish_draft(Kind.FREEHAND)
            self._draft.discard()
        if not press or press.is_drag or press.is_spent:
            return
        if tool is Tool.POLYGON and self._closes_draft(press.place, press.area):
            self._finish_draft(Kind.POLYGON)
        elif tool is Tool.POLYGON:
            self._draft.add(reshaping.pixel_corner_at(press.position, self._bounds))
        elif tool is Tool.POINT and not (press.grip and press.grip.region.kind is Kind.POINT):
            centre = np.add(reshaping.pixel_at(press.position, self._bounds), 0.5)
            self._editor.add_shape(Kind.POINT, [centre])
        elif not press.grip:
            self._editor.select(None)
            self.clicked_beside.emit(*press.position)

    def _start_region(self, press: _Press, kind: Kind) -> None:
        """As one pixel, whose second corner the drag then holds."""
        editor, pixel = self._editor, reshaping.pixel_at(press.position, self._bounds)
        if editor.add_shape(kind, Region.between("", pixel, pixel, kind).corners, press):
            regions = editor.regions.items
            press.grip = Grip(len(regions) - 1, regions[-1], 1)
        else:
            press.is_spent = True

    def _change_region(self, press: _Press, grip: Grip, to: Position, is_level: bool) -> None:
        regions = self._editor.regions.items
        if grip.number >= len(regions) or regions[grip.number].name != grip.region.name:
            press.is_spent = True  # It was deleted or undone under the hand.
            return
        if grip.corner is None:
            region = reshaping.moved(grip.region, press.position, to, self._bounds)
        else:
            region = reshaping.reshaped(grip.region, grip.corner, to, self._bounds, is_level)
        self._editor.put(grip.number, region, press)

    def _trace(self, press: _Press, place: QPointF) -> None:
        draft = self._draft
        if not draft.corners:
            draft.add(reshaping.pixel_corner_at(press.position, self._bounds))
        last = self._canvas.on_screen(*draft.corners[-1], press.area)
        if QLineF(last, place).length() >= _FREEHAND_STEP:
            draft.add(self._corner_at(place, press.area))

    def _closes_draft(self, place: QPointF, area: PaneArea) -> bool:
        corners = self._draft.corners
        if len(corners) < 3:
            return False
        return QLineF(self._canvas.on_screen(*corners[0], area), place).length() <= REACH

    def _finish_draft(self, kind: Kind) -> None:
        if self._editor.add_shape(kind, self._draft.corners):
            self._draft.discard()

    def _give_up(self) -> None:
        self._press = None
        self._draft.discard()

    def _grip_at(self, place: QPointF, area: PaneArea) -> Grip | None:
        if self._draft.corners:
            return None
        return grip_at(self._canvas, area, self._editor.regions, place)

    def _area_at(self, place: QPointF) -> PaneArea:
        across = place.x() * self._canvas.devicePixelRatioF()
        areas = self._canvas.status.value.areas
        return next((each for each in areas if across < each.right), areas[-1])

    def _position_at(self, place: QPointF, area: PaneArea) -> Position:
        """Of the device pixel's centre, where the picture is sampled too."""
        on_device = place * self._canvas.devicePixelRatioF()
        return self._canvas.camera.viewport.image_point(
            on_device.x() - area.shift + 0.5, on_device.y() + 0.5
        )

    def _corner_at(self, place: QPointF, area: PaneArea) -> Position:
        return reshaping.pixel_corner_at(self._position_at(place, area), self._bounds)
