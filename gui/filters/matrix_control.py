"""The control for a matrix: a grid of its weights."""

import math
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QPushButton,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from tileloupe.gui.filters.controls import Control
from tileloupe.gui.text import plain_label, side_by_side
from tileloupe.kernels.chain.parameters import Matrix
from tileloupe.kernels.chain.parameters.base import as_text
from tileloupe.kernels.chain.parameters.numbers import plain_number
from tileloupe.kernels.chain.parameters.tables import Rows

_MOST_ROWS_SHOWN = 7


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

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_cells()

    def _fit_cells(self) -> None:
        if not (columns := self.columnCount()):
            return
        room, needed = self.viewport().width(), max(map(self.sizeHintForColumn, range(columns)))
        for x in range(columns):
            self.setColumnWidth(x, max(needed, room * (x + 1) // columns - room * x // columns))
        bar = self.horizontalScrollBar().sizeHint().height() if needed * columns > room else 0
        height = min(self.rowCount(), _MOST_ROWS_SHOWN) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(height + bar + 2 * self.frameWidth())


class MatrixControl(Control):
    """The grid with its size and its sum, below the matrix as text, which takes a pasted one."""

    def __init__(self, parameter: Matrix, name: str) -> None:
        super().__init__(parameter, name)
        self._rows: Rows = ()
        self.grid = _Grid(f"{name} weights")
        self.sides = _SideBox("Rows"), _SideBox("Columns")
        self.total = plain_label()
        self.normalise = QPushButton("Normalise")
        self.normalise.setToolTip("Divide the weights by their sum, which keeps the brightness")
        self.editor = QWidget()
        column = QVBoxLayout(self.editor)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addWidget(self.grid)
        row = side_by_side(self.sides[0], plain_label("by"), self.sides[1])
        row.addWidget(self.total, 1, Qt.AlignmentFlag.AlignRight)
        row.addWidget(self.normalise)
        column.addLayout(row)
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
        self.total.setText(f"sum {self._sum:.4g}")
        self.normalise.setEnabled(f"{self._sum:.4g}" not in ("0", "1"))
