"""The table of objects, which works out only the rows that are in sight."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from tileloupe.gui.task import LatestTask
from tileloupe.gui.text import number_text
from tileloupe.kernels.objects.runs import Integers
from tileloupe.kernels.objects.table import Selection
from tileloupe.tiles.cancelling import Token

_PAGE_ROWS, _KEPT_PAGES = 64, 8
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_NO_PARENT = QModelIndex()
_Index = QModelIndex | QPersistentModelIndex


class ObjectModel(QAbstractTableModel):
    """A selection's rows in some order."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: list[str] = []
        self.show_rows(None, np.zeros(0, np.int64))

    def show_rows(self, selection: Selection | None, order: Integers) -> None:
        """`order` has the place among the selection's objects of each row."""
        self.beginResetModel()
        self.selection, self.order = selection, order
        self._page = lru_cache(_KEPT_PAGES)(partial(_page_of, selection, order))
        if selection:  # Without one, the headings stay as they are.
            self.columns = selection.columns
        self.endResetModel()

    def rowCount(self, parent: _Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: _Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return _RIGHT if role == Qt.ItemDataRole.TextAlignmentRole else None
        page, row = divmod(index.row(), _PAGE_ROWS)
        value = self._page(page)[index.column()][row]
        return number_text(value) if math.isfinite(value) else ""

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        is_name = orientation is Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self.columns[section] if is_name else None


def _page_of(selection: Selection | None, order: Integers, page: int) -> list[list[float]]:
    assert selection
    table = selection.table(order[page * _PAGE_ROWS : (page + 1) * _PAGE_ROWS])
    return [column.tolist() for column in table.values()]


class ObjectTable(QTableView):
    """The view of a selection's rows. A click on a heading has a worker sort them."""

    picked = Signal(int)
    """Carries the place among the selection's objects of the row that the user has gone to."""

    def __init__(self) -> None:
        super().__init__()
        self.rows, self._sorting = ObjectModel(self), LatestTask(self)
        self.setAccessibleName("Objects")
        self.setTabKeyNavigation(False)
        self._selection: Selection | None = None
        self._place: int | None = None
        self._is_showing = False
        self.setModel(self.rows)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        heading = self.horizontalHeader()
        heading.setHighlightSections(False)  # That would ask about every row.
        heading.setSortIndicatorShown(True)
        heading.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        heading.sortIndicatorChanged.connect(self._sort)
        heading.sectionPressed.disconnect()  # It would select the whole column.
        self._sorting.answered.connect(self._take)
        self.selectionModel().currentRowChanged.connect(self._on_row)
        self.clicked.connect(self._on_row)

    def show_objects(self, selection: Selection | None) -> None:
        if selection is not self._selection:
            self._selection = selection
            self._sort()

    def select(self, place: int | None) -> None:
        self._place, self._is_showing = place, True
        is_known = place is not None and self.rows.selection is self._selection
        rows = np.flatnonzero(self.rows.order == place).tolist() if is_known else []
        if rows:
            across = self.horizontalScrollBar().value()
            self.setCurrentIndex(self.rows.index(rows[0], self.columnAt(0)))
            self.scrollTo(self.currentIndex())
            self.horizontalScrollBar().setValue(across)
        else:
            self.selectionModel().clear()
        self._is_showing = False

    def _sort(self) -> None:
        selection, heading = self._selection, self.horizontalHeader()
        if not selection:
            self._sorting.cancel()
            self.rows.show_rows(None, np.zeros(0, np.int64))
            return
        columns, section = selection.columns, heading.sortIndicatorSection()
        name = columns[section if 0 <= section < len(columns) else 0]
        is_descending = heading.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
        key = selection, name, is_descending
        self._sorting.ask(key, partial(_sorted, *key))

    def _take(self, answer: tuple[Selection, Integers]) -> None:
        columns = self.rows.columns
        self.rows.show_rows(*answer)
        if columns != self.rows.columns:
            room = self.fontMetrics().horizontalAdvance
            for at, name in enumerate(self.rows.columns):
                self.setColumnWidth(at, max(room(name + "0000"), room("0" * 9)))
        self.select(self._place)

    def _on_row(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_showing and self.rows.selection is self._selection:
            self.picked.emit(int(self.rows.order[index.row()]))

    def event(self, event: QEvent) -> bool:
        """Ctrl+C copies the row here, and not the view."""
        is_copy = isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Copy)
        if not (is_copy and self.currentIndex().isValid()):
            return super().event(event)
        row, names = self.currentIndex().row(), self.rows.columns
        cells = (self.rows.index(row, column).data() for column in range(len(names)))
        QApplication.clipboard().setText("\t".join(names) + "\n" + "\t".join(cells))
        event.accept()
        return True

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Qt makes the first row the current one, which is no choice of the user's."""
        self._is_showing = True
        super().focusInEvent(event)
        self._is_showing = False


def _sorted(
    selection: Selection, column: str, is_descending: bool, _token: Token
) -> tuple[Selection, Integers]:
    """Empty cells come last either way, and equal ones keep the order of their labels."""
    values = selection.labels if column == "label" else selection.column(column).astype(float)
    return selection, np.argsort(-values if is_descending else values, kind="stable")
