"""The figures of each region, with a row for each channel."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from tileloupe.gui.measure.region_editor import RegionEditor
from tileloupe.gui.measure.sheets import MeasuredOn, four_figures, median_and_sum
from tileloupe.gui.text import number_text
from tileloupe.kernels.statistics.region_figures import RegionFigures

_HEADINGS = (
    *("Region", "Size", "Channel", "Mean", "Deviation", "Minimum", "Maximum", "Pixels"),
    *("Median", "Sum", "Area"),
)
_CHANNEL, _FIRST_NUMBER = 2, 3
_INDEX = Qt.ItemDataRole.UserRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class FiguresTable(QTreeWidget):
    """The table of each region's figures, with a row for each channel."""

    def __init__(self, editor: RegionEditor) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAccessibleName("Regions")
        self._editor = editor
        self.rows: list[QTreeWidgetItem] = []
        self.setHeaderLabels(_HEADINGS)
        self.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.setToolTip("Double-click a region's name to change it")
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        for column in range(_FIRST_NUMBER, len(_HEADINGS)):
            self.headerItem().setTextAlignment(column, _RIGHT)
        self.itemPressed.connect(lambda row: self._with_index(row, editor.select))
        self.itemDoubleClicked.connect(lambda row: self.editItem(row, 0) if row.text(0) else None)
        self.itemChanged.connect(
            lambda row: self._with_index(row, lambda index: editor.rename(index, row.text(0)))
        )

    def _with_index(self, row: QTreeWidgetItem, run: Callable[[int], None]) -> None:
        if (index := row.data(0, _INDEX)) < len(self._editor.regions.items):
            run(index)

    def show_figures(self, measured: Sequence[RegionFigures], setting: MeasuredOn) -> None:
        """The rows are used again, so that the scroll position and an edit outlast a change."""
        wanted = []
        for index, each in enumerate(measured):
            heading = each.region.name, each.covered.size_text(setting.file_pixel)
            area = each.area(setting.file_pixel)
            area_text = "" if area is None else f"{number_text(area)} {setting.unit}²"
            for channel, found in each.figures.items():
                numbers = *four_figures(found), found.pixels, *median_and_sum(each, channel)
                texts = ("" if number is None else number_text(number) for number in numbers)
                name = setting.channel_names[channel]
                wanted.append((index, (*heading, name, *texts, area_text)))
                heading, area_text = ("", ""), ""
        with QSignalBlocker(self):
            while len(self.rows) > len(wanted):
                self.takeTopLevelItem(self.indexOfTopLevelItem(self.rows.pop()))
            while len(self.rows) < len(wanted):
                self.rows.append(self._new_row())
            for row, (index, cells) in zip(self.rows, wanted, strict=True):
                row.setData(0, _INDEX, index)
                for column, cell in enumerate(cells):
                    row.setText(column, cell)
            self.setColumnHidden(_CHANNEL, len(setting.channel_names) == 1)
            chosen = [row for row in self.rows if row.data(0, _INDEX) == self._editor.regions.index]
            self.clearSelection()
            if chosen:
                self.setCurrentItem(chosen[0])

    def _new_row(self) -> QTreeWidgetItem:
        row = QTreeWidgetItem(self)
        row.setFlags(row.flags() | Qt.ItemFlag.ItemIsEditable)
        for column in range(_FIRST_NUMBER, len(_HEADINGS)):
            row.setTextAlignment(column, _RIGHT)
        return row
