"""The live frame time chart and its table."""

from PySide6.QtCore import QElapsedTimer, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QColor, QHideEvent, QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from tileloupe.gui.actions import button_for
from tileloupe.gui.dock import LateChart
from tileloupe.gui.lab.frame_log import FrameLog
from tileloupe.gui.lab.frame_plot import FramePlot
from tileloupe.gui.text import plain_label
from tileloupe.interop.lab.charts import STRATEGY_COLOURS, sentence_of
from tileloupe.interop.lab.results import format_ms, format_tiles
from tileloupe.interop.timing.frames import FrameTime

REPAINT_INTERVAL_MS = 100
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_HEADINGS = ("strategy", "median ms", "p95 ms", "frames")


class Timeline(QWidget):
    """The live chart of frame times, with its table."""

    visibility_changed = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.log = FrameLog()
        self._plot = LateChart(FramePlot)
        self._is_held = self._is_outdated = False
        self._since_repaint = QElapsedTimer()
        self._since_repaint.start()
        self._late_repaint = QTimer(self, singleShot=True)
        self._late_repaint.timeout.connect(self._repaint_if_due)

        self.continuous = QAction("Keep A/B running", self, checkable=True)
        self.continuous.setToolTip("Compute every visible tile again in each frame")
        self.live_box, self.workload = button_for(self.continuous), plain_label()
        switches = QHBoxLayout()
        switches.addWidget(self.live_box)
        switches.addStretch()
        switches.addWidget(self.workload)

        self.rows = {name: QTreeWidgetItem([name]) for name in STRATEGY_COLOURS}
        beside = QVBoxLayout()
        beside.addLayout(switches)
        beside.addWidget(self._build_table())
        layout = QHBoxLayout(self)
        layout.setContentsMargins(6, 2, 6, 2)
        layout.addWidget(self._plot, 1)
        layout.addLayout(beside)

    @property
    def plot(self) -> FramePlot:
        return self._plot.chart

    def _build_table(self) -> QTreeWidget:
        table = QTreeWidget()
        table.setAccessibleName("Frame times by strategy")
        table.setRootIsDecorated(False)
        table.setHeaderLabels(_HEADINGS)
        table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 54))
        for name, row in self.rows.items():
            row.setToolTip(0, sentence_of(name, ""))
            row.setData(0, Qt.ItemDataRole.DecorationRole, QColor(STRATEGY_COLOURS[name]))
            table.addTopLevelItem(row)
        for item in (table.headerItem(), *self.rows.values()):
            for column in range(1, len(_HEADINGS)):
                item.setTextAlignment(column, _RIGHT)
        return table

    def add(self, frame: FrameTime, workload: object) -> None:
        self.log.add(frame, workload)
        self._is_outdated = True
        self._repaint_if_due()

    def hold(self, is_held: bool) -> None:
        """Put off repainting while a worker times a frame, which that would slow."""
        self._is_held = is_held
        self._repaint_if_due()

    def showEvent(self, event: QShowEvent) -> None:
        self._is_outdated = True
        self._late_repaint.start(0)
        self.visibility_changed.emit(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.visibility_changed.emit(False)

    def _repaint_if_due(self) -> None:
        if self._is_held or not (self._is_outdated and self.isVisible()):
            return
        early_ms = REPAINT_INTERVAL_MS - self._since_repaint.elapsed()
        if early_ms > 0:
            self._late_repaint.start(early_ms)
        else:
            self.show_log()

    def show_log(self) -> None:
        self._late_repaint.stop()
        self._is_outdated = False
        self._since_repaint.restart()
        self.plot.show(self.log)
        plotted = {frame.strategy for frame in self.log.recent}
        summaries = self.log.summaries()
        for name, row in self.rows.items():
            cells = ["", "", ""]
            row.setHidden(name not in plotted)
            if found := summaries.get(name):
                cells = [format_ms(found.median_ms), format_ms(found.p95_ms), str(found.frames)]
            for column, cell in enumerate(cells, 1):
                row.setText(column, cell)
        tiles = self.log.recent[-1].tiles if self.log.recent else 0
        self.workload.setText(f"{format_tiles(tiles)} a frame" if tiles else "")
