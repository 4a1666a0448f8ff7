"""The control for a matrix: a grid of its weights."""

import math
from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHBoxLayout,
    QHeaderView,
    QSizePolicy,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
)

from tileloupe.gui.filters.controls import DrawnControl
from tileloupe.gui.filters.parts import tool_button
from tileloupe.gui.text import plain_label
from tileloupe.kernels.chain.parameters import Matrix
from tileloupe.kernels.chain.parameters.base import as_text
from tileloupe.kernels.chain.parameters.numbers import plain_number
from tileloupe.kernels.chain.parameters.tables import Rows

_MOST_ROWS_SHOWN = 7
_NUMBER_KEYS = set("0123456789+-.")
_CLEARING_KEYS = Qt.Key.Key_Delete, Qt.Key.Key_Backspace
_ARROW_KEYS = Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down


class _SideBox(QSpinBox):
    """The number of rows or columns. It steps by two, so that the middle weight stays there."""

    def __init__(self, name: str) -> None:
        super().__init__(minimum=1, maximum=Matrix.MAX_SIDE, singleStep=2)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(name)
        self.setToolTip(name)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling through the cards changes no value."""
        event.ignore()


class _Grid(QTableWidget):
    """A table with no headers, whose cells share its width or else scroll, and cut no number."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setTabKeyNavigation(False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setEditTriggers(self.editTriggers() | QAbstractItemView.EditTrigger.SelectedClicked)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.hide()
            header.setMinimumSectionSize(1)
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)

    def show_rows(self, rows: Rows) -> None:
        with QSignalBlocker(self):
            self.setRowCount(len(rows))
            self.setColumnCount(len(rows[0]))
            for y, row in enumerate(rows):
                for x, weight in enumerate(row):
                    if not (item := self.item(y, x)):
                        self.setItem(y, x, item := QTableWidgetItem())
                        item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                    item.setText(str(plain_number(weight)))
        self._fit_cells()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            is_plain = not event.modifiers() & Qt.KeyboardModifier.ControlModifier
            is_own = event.text() in _NUMBER_KEYS or event.key() in _CLEARING_KEYS + _ARROW_KEYS
            if is_plain and is_own:
                event.accept()  # Or 1 would zoom, and Delete remove a region.
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _CLEARING_KEYS and (item := self.currentItem()):
            item.setText("0")
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_cells()

    def _fit_cells(self) -> None:
        if not (columns := self.columnCount()):
            return
        room, needed = self.viewport().width(), list(map(self.sizeHintForColumn, range(columns)))
        if max(needed) * columns <= room:
            needed = [max(needed)] * columns
        spare = max(room - sum(needed), 0)
        for x, width in enumerate(needed):
            self.setColumnWidth(x, width + spare * (x + 1) // columns - spare * x // columns)
        bar = self.horizontalScrollBar().sizeHint().height() if sum(needed) > room else 0
        height = min(self.rowCount(), _MOST_ROWS_SHOWN) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(height + bar + 2 * self.frameWidth())


class MatrixControl(DrawnControl):
    """The control for a matrix, with its size and its sum."""

    def __init__(self, parameter: Matrix, name: str) -> None:
        grid = _Grid(f"{name} weights")
        super().__init__(parameter, name, grid)
        self._rows: Rows = ()
        self.grid, self.sides = grid, (_SideBox("Rows"), _SideBox("Columns"))
        for place, part in enumerate((self.sides[0], plain_label("by"), self.sides[1])):
            self.row.insertWidget(place, part)
        self.total = plain_label()
        tip = "Divide the weights by their sum, which keeps the brightness"
        self.normalise = tool_button("Normalise", f"Normalise {name}", tip)
        below = QHBoxLayout()
        self.column.addLayout(below)
        below.addWidget(self.total, 1)
        below.addWidget(self.normalise)
        self.grid.itemChanged.connect(self._ask_for_cell)
        self.normalise.clicked.connect(self._ask_for_unit_sum)
        for box in self.sides:
            box.valueChanged.connect(self._ask_for_size)

    @property
    def _sum(self) -> float:
        weights = [weight for row in self._rows for weight in row]
        total = math.fsum(weights)
        return total if abs(total) > 1e-9 * max(map(abs, weights)) else 0

    def _ask_for_cell(self, item: QTableWidgetItem) -> None:
        rows: Any = self.parameter.plain(self._rows)
        # Quoted if it has a comma or a bracket, which is then refused and makes no further cells.
        text = item.text().strip() or "0"
        rows[item.row()][item.column()] = repr(text) if set(text) & set(",[] ") else text
        self.asked.emit(as_text(rows))

    def _ask_for_unit_sum(self) -> None:
        total = self._sum
        rows = tuple(tuple(float(f"{each / total:.6g}") for each in row) for row in self._rows)
        self.asked.emit(self.parameter.text(rows))

    def _ask_for_size(self) -> None:
        """It grows and shrinks around its middle."""
        old, (height, width) = self._rows, (box.value() for box in self.sides)
        top, left = len(old) // 2 - height // 2, len(old[0]) // 2 - width // 2
        weights = {(y, x): weight for y, row in enumerate(old) for x, weight in enumerate(row)}
        rows = tuple(
            tuple(weights.get((top + y, left + x), 0) for x in range(width)) for y in range(height)
        )
        self.asked.emit(self.parameter.text(rows))

    def show_value(self, value: Rows) -> None:
        super().show_value(value)
        self._rows = value
        self.grid.show_rows(value)
        for box, side in zip(self.sides, (len(value), len(value[0])), strict=True):
            with QSignalBlocker(box):
                box.setValue(side)
        self.total.setText(f"The weights add up to {self._sum:.4g}")
        self.normalise.setEnabled(f"{self._sum:.4g}" not in ("0", "1"))
