"""The control for a curve: points to drag, over the histogram of the step's input."""

from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPalette, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from tileloupe.gui.filters.controls import DrawnControl
from tileloupe.gui.filters.first_values import first_value
from tileloupe.gui.filters.histogram_painting import axis_text, draw_histogram
from tileloupe.gui.filters.parts import faint, small_font, tool_button
from tileloupe.gui.filters.slider_scale import decimals_for
from tileloupe.gui.filters.step_inputs import StepInput
from tileloupe.gui.text import plain_tooltip
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Curve
from tileloupe.kernels.chain.parameters.numbers import in_image_units
from tileloupe.kernels.statistics.distribution import Distribution

_HEIGHT, _INSET, _RADIUS, _REACH = 170, 6, 4, 10
_KEY_STEPS = 100
_Key, _Align = Qt.Key, Qt.AlignmentFlag
_ARROWS: dict[int, tuple[int, int]] = {
    _Key.Key_Left: (-1, 0),
    _Key.Key_Right: (1, 0),
    _Key.Key_Up: (0, 1),
    _Key.Key_Down: (0, -1),
}
_REMOVING_KEYS, _ADDING_KEYS = (
    (_Key.Key_Delete, _Key.Key_Backspace),
    (_Key.Key_Insert, _Key.Key_Plus),
)
_CHOOSING_KEYS: dict[int, int] = {_Key.Key_PageUp: -1, _Key.Key_PageDown: 1, _Key.Key_Space: 1}
_OWN_KEYS = {*_ARROWS, *_REMOVING_KEYS, *_ADDING_KEYS, *_CHOOSING_KEYS}
_HELP = (
    "Drag a point, click to add one, and right-click to remove one. "
    "Space chooses the next point, the arrows move it, + adds one and Delete removes it."
)

_Point = tuple[float, float]


class CurveEditor(QWidget):
    """The chart of a curve, with its input across and its output upwards.

    Both axes span the data and all points. They stand still during a drag.
    """

    edited = Signal(list)
    """Carries the points."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.points: list[_Point] = []
        self.chosen = 0
        self.drag: object = None
        self._data_ends: tuple[float, float] = 0, 1
        self._low: float = 0
        self._high: float = 1
        self._found: Distribution | None = None
        self._grip = QPointF()
        self.setFixedHeight(_HEIGHT)
        self.setFont(small_font(self.font()))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName(name)
        self.setAccessibleDescription(_HELP)
        self.setToolTip(plain_tooltip(_HELP))

    def show_curve(
        self, points: list[_Point], data_ends: tuple[float, float], found: Distribution | None
    ) -> None:
        """`points` are in the order of their inputs."""
        self.points, self._data_ends, self._found = points, data_ends, found
        self.chosen = min(self.chosen, len(points) - 1)
        self._fit_axes()

    def _fit_axes(self) -> None:
        if not self.drag:
            values = [*self._data_ends, *(value for point in self.points for value in point)]
            self._low, self._high = min(values), max(values)
        self.update()

    @property
    def _chart(self) -> QRectF:
        below = _INSET + self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(_INSET, _INSET, -_INSET, -below)

    def place_of(self, point: _Point) -> QPointF:
        chart, (x, y) = self._chart, ((v - self._low) / (self._high - self._low) for v in point)
        return QPointF(chart.left() + x * chart.width(), chart.bottom() - y * chart.height())

    def _point_at(self, place: QPointF) -> _Point:
        chart, span = self._chart, self._high - self._low
        x = (place.x() - chart.left()) / chart.width()
        y = (chart.bottom() - place.y()) / chart.height()
        return self._rounded((self._low + x * span, self._low + y * span))

    def _rounded(self, point: _Point) -> _Point:
        decimals = decimals_for(self._high - self._low)
        x, y = (round(min(max(value, self._low), self._high), decimals) for value in point)
        return x, y

    def _point_near(self, place: QPointF) -> int | None:
        distances = [QLineF(place, self.place_of(point)).length() for point in self.points]
        return int(np.argmin(distances)) if min(distances) <= _REACH else None

    def _move(self, to: _Point) -> None:
        """It stops short of its neighbours, since no input may come twice."""
        before, after = self.points[: self.chosen], self.points[self.chosen + 1 :]
        (x, y), gap = to, 10.0 ** -decimals_for(self._high - self._low)
        x = max(x, before[-1][0] + gap) if before else x
        x, y = self._rounded((min(x, after[0][0] - gap) if after else x, y))
        if (before and x <= before[-1][0]) or (after and x >= after[0][0]):
            x = self.points[self.chosen][0]
        if (x, y) != self.points[self.chosen]:
            self.edited.emit([*before, (x, y), *after])

    def _add(self, point: _Point) -> bool:
        has_room = len(self.points) < Curve.MAX_POINTS and all(
            x != point[0] for x, _ in self.points
        )
        if has_room:
            points = sorted([*self.points, point])
            self.chosen = points.index(point)
            self.edited.emit(points)
        return has_room

    def _remove(self, index: int) -> None:
        if len(self.points) > 2:
            self.edited.emit([*self.points[:index], *self.points[index + 1 :]])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        near = self._point_near(event.position())
        if event.button() is Qt.MouseButton.RightButton and near is not None and not self.drag:
            self._remove(near)
        elif event.button() is Qt.MouseButton.LeftButton:
            self.drag, self._grip = object(), QPointF()
            if near is not None:
                self.chosen, self._grip = near, self.place_of(self.points[near]) - event.position()
            elif not self._add(self._point_at(event.position())):
                self.drag = None
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.drag:
            self._move(self._point_at(event.position() + self._grip))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.drag = None
        self._fit_axes()

    def event(self, event: QEvent) -> bool:
        is_offered = event.type() == QEvent.Type.ShortcutOverride
        if is_offered and isinstance(event, QKeyEvent) and event.key() in _OWN_KEYS:
            event.accept()  # Or Delete would remove a region, and Space play the stack.
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, (x, y) = event.key(), self.points[self.chosen]
        if key in _ARROWS:
            span = self._high - self._low
            step = max(span / _KEY_STEPS, 10.0 ** -decimals_for(span))
            self._move((x + _ARROWS[key][0] * step, y + _ARROWS[key][1] * step))
        elif key in _CHOOSING_KEYS:
            self.chosen = (self.chosen + _CHOOSING_KEYS[key]) % len(self.points)
            self.update()
        elif key in _ADDING_KEYS:
            other_x, other_y = self.points[self.chosen + 1 - 2 * (x == self.points[-1][0])]
            self._add(self._rounded(((x + other_x) / 2, (y + other_y) / 2)))
        elif key in _REMOVING_KEYS:
            self._remove(self.chosen)
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.points:
            return
        palette, chart = self.palette(), self._chart
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            accent = palette.color(QPalette.ColorRole.Highlight)
            painter.setPen(accent if self.hasFocus() else Qt.GlobalColor.transparent)
            painter.setBrush(palette.color(QPalette.ColorRole.Base))
            edge = _INSET - 0.5
            painter.drawRoundedRect(chart.adjusted(-edge, -edge, edge, edge), 2, 2)
            if self._found:
                ends = self._low, self._high
                draw_histogram(painter, chart, self._found, ends, faint(palette, 0.25))
            painter.setPen(QPen(faint(palette, 0.3), 1, Qt.PenStyle.DashLine))
            painter.drawLine(chart.bottomLeft(), chart.topRight())
            self._draw_curve(painter)
            self._draw_labels(painter)

    def _draw_curve(self, painter: QPainter) -> None:
        palette = self.palette()
        level_ends = (self._low, self.points[0][1]), (self._high, self.points[-1][1])
        places = list(map(self.place_of, (level_ends[0], *self.points, level_ends[1])))
        painter.setPen(QPen(palette.color(QPalette.ColorRole.Link), 1.5))
        painter.drawPolyline(QPolygonF(places))
        for index, place in enumerate(places[1:-1]):
            role = QPalette.ColorRole.Link if index == self.chosen else QPalette.ColorRole.Base
            painter.setBrush(palette.color(role))
            painter.drawEllipse(place, _RADIUS, _RADIUS)

    def _draw_labels(self, painter: QPainter) -> None:
        span, metrics = self._high - self._low, self.fontMetrics()
        low, high, x, y = (
            axis_text(v, span) for v in (self._low, self._high, *self.points[self.chosen])
        )
        painter.setPen(faint(self.palette(), 0.7))
        painter.drawText(self.rect(), _Align.AlignLeft | _Align.AlignBottom, low)
        painter.drawText(self.rect(), _Align.AlignRight | _Align.AlignBottom, high)
        chosen, widest = f"{x} becomes {y}", max(map(metrics.horizontalAdvance, (low, high)))
        if metrics.horizontalAdvance(f"  {chosen}  ") + 2 * widest <= self.width():
            painter.drawText(self.rect(), _Align.AlignHCenter | _Align.AlignBottom, chosen)


class CurveControl(DrawnControl):
    """The control for a curve. A point that is not moved stays as it was written."""

    def __init__(self, parameter: Curve, name: str) -> None:
        chart = CurveEditor(f"{name} editor")
        super().__init__(parameter, name, chart)
        self._image: ImageInfo | None = None
        self._distribution: Distribution | None = None
        self._stored: dict[_Point, Any] = {}
        self.chart = chart
        self.chart.edited.connect(self._ask_for_points)
        tip = "Start again with a curve that spans the data"
        self.reset = tool_button("Reset", f"Reset {name}", tip)
        self.row.insertWidget(1, self.reset)
        self.reset.clicked.connect(self._ask_for_first_curve)

    def _ask_for_first_curve(self) -> None:
        if self._image:
            rows = first_value(self.parameter, self._distribution, self._image)
            self.asked.emit(self.parameter.text(rows))

    def _ask_for_points(self, points: list[_Point]) -> None:
        self.gesture = self.chart.drag
        rows = tuple(self._stored.get((x, y), (x, y)) for x, y in points)
        self.asked.emit(self.parameter.text(rows))
        self.gesture = None

    def show_input(self, given: StepInput) -> None:
        if self._image and self._image.format != given.image.format:
            self._distribution = None
        self._image = given.image

    def show_distribution(self, found: Distribution | None) -> None:
        if found is not self._distribution:
            self._distribution = found
            self._show_chart()

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        if image := self._image:
            self._stored = {
                (in_image_units(x, image, image.black), in_image_units(y, image, image.black)): (
                    x,
                    y,
                )
                for x, y in value
            }
            self._show_chart()

    def _show_chart(self) -> None:
        found, image = self._distribution, self._image
        if image and self._stored:
            ends = (found.low, found.high) if found else (image.black, image.white)
            self.chart.show_curve(sorted(self._stored), ends, found)
