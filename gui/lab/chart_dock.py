"""The dock with the timeline, the stage bars and the sweep."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QMainWindow, QTabWidget

from tileloupe.gui.dock import Dock, LateChart, Panel
from tileloupe.gui.lab.lab_choices import LabChoices
from tileloupe.gui.lab.lab_panel import LabPanel
from tileloupe.gui.lab.lab_plots import StagePlot, SweepPlot
from tileloupe.gui.lab.timeline import Timeline
from tileloupe.gui.view.gl_view import GlView

_LAB_HEIGHT = 340


class ChartDock(Dock):
    """The dock with the timeline, the stage bars and the sweep."""

    def __init__(self, canvas: GlView, choices: LabChoices) -> None:
        super().__init__("Frame times")
        self.timeline = Timeline()
        self.stages, self.sweep = LateChart(StagePlot), LateChart(SweepPlot)
        self.sweep.setParent(self)  # Qt must own it even where it gets no tab.
        self.sweep.hide()
        self.lab = LabPanel(canvas, choices)
        self.lab.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 46))
        self.lab.reported.connect(lambda report: self.stages.chart.show(report))
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(self.timeline, "Timeline")
        self.tabs.addTab(self.stages, "Stages")
        if choices.has_sweep:
            self.lab.reported.connect(lambda report: self.sweep.chart.show(report))
            self.tabs.addTab(self.sweep, "Sweep")
        self.tabs.currentChanged.connect(self._on_tab_chosen)
        content = Panel(800, 220)
        layout = QHBoxLayout(content)
        layout.setContentsMargins(4, 0, 6, 2)
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self.lab)
        self.lab.hide()
        self.setWidget(content)

    def _on_tab_chosen(self, index: int) -> None:
        window = self.parentWidget()
        if index and isinstance(window, QMainWindow):  # A bar for each strategy needs the room.
            window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.BottomDockWidgetArea)
            height = max(self.height(), min(_LAB_HEIGHT, window.height() // 2))
            window.resizeDocks([self], [height], Qt.Orientation.Vertical)
        self.lab.setVisible(index > 0)

    def run_lab(self) -> None:
        self.come_forward()
        self.tabs.setCurrentIndex(self.tabs.currentIndex() or 1)
        self.lab.run_or_cancel()
