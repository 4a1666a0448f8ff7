"""The window's strategy menus, its race and its timed frames."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from tileloupe.gui.compare.comparer import Comparer
from tileloupe.gui.lab.chart_dock import ChartDock
from tileloupe.gui.lab.strategy_menu import NO_RIVAL, STRATEGY_SUMMARIES, StrategyMenu
from tileloupe.gui.overlays.versus_overlay import VersusOverlay
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.pane import Pane
from tileloupe.gui.view.state import Progress, Status
from tileloupe.gui.view.versus import Rival
from tileloupe.interop.strategies import AUTO


class Strategies(QObject):
    rival_chosen = Signal()

    def __init__(
        self,
        window: QWidget,
        canvas: Canvas,
        chart: ChartDock,
        comparer: Comparer,
        overlay: VersusOverlay,
    ) -> None:
        super().__init__(window)
        self._canvas, self._chart, self._comparer, self._overlay = canvas, chart, comparer, overlay
        self._timeline = timeline = chart.timeline
        best = {AUTO: "The best that runs here"} | STRATEGY_SUMMARIES
        alone = {NO_RIVAL: "Show one strategy"} | STRATEGY_SUMMARIES
        self.menu = StrategyMenu("&Strategy", best, canvas.settings.strategy, window)
        self.rival_menu = StrategyMenu("With a &strategy", alone, NO_RIVAL, window)
        self.menu.chosen.connect(lambda name: canvas.change(strategy=name))
        self.rival_menu.chosen.connect(self._on_rival_chosen)
        comparer.changed.connect(self._drop_rival)
        chart.lab.busy.connect(self._on_lab_busy)
        timeline.continuous.toggled.connect(self._on_continuous)
        timeline.race.triggered.connect(self._on_race_switched)

    def note(self, first: Pane, steps: tuple[Progress, Progress]) -> None:
        """Another chain or file in the second pane is other work, and stays out of the chart."""
        has_two = self._canvas.rival and self._canvas.rival.strategy
        for side, step in enumerate(steps if has_two else steps[:1]):
            if step.frame and step.job:
                self._overlay.note(side, step.frame, step.job.workload)
                if not (side and first.status is Status.RACING):
                    self._timeline.add(step.frame, step.job.workload)

    def follow(self, first: Pane) -> None:
        reasons = first.engine.reasons_against(self._canvas.settings.chain)
        for menu in (self.menu, self.rival_menu):
            menu.grey_out(reasons)
        self.menu.choices[self._canvas.settings.strategy].setChecked(True)
        if not self._canvas.rival:
            self._drop_rival()
        for pane in self._canvas.panes:
            pane.is_watched = self._timeline.isVisible()
        self._timeline.race.setChecked(first.status is Status.RACING)
        self._timeline.continuous.setChecked(self._canvas.settings.continuous)

    def _on_rival_chosen(self, name: str) -> None:
        self._comparer.stop()
        self.rival_menu.choices[name].setChecked(True)
        self._canvas.compare_with(None if name == NO_RIVAL else Rival(strategy=name))
        self._resume_if_comparing()
        self.rival_chosen.emit()

    def _drop_rival(self) -> None:
        if not (off := self.rival_menu.choices[NO_RIVAL]).isChecked():
            off.setChecked(True)
            self._resume_if_comparing()

    def _resume_if_comparing(self) -> None:
        """Two strategies run continuously, so that their labels are live."""
        switch, rival = self._timeline.continuous, self._canvas.rival
        switch.setChecked(bool(rival and rival.strategy) and switch.isEnabled())

    def _on_lab_busy(self, is_busy: bool) -> None:
        """The window's own timed frames would disturb the lab's."""
        if is_busy:
            self._on_race_switched(False)
        for switch in (self._timeline.continuous, self._timeline.race):
            switch.setEnabled(not is_busy)
        self._resume_if_comparing()

    def _on_continuous(self, is_on: bool) -> None:
        self._canvas.change(continuous=is_on)
        if is_on:
            self._chart.come_forward()

    def _on_race_switched(self, is_on: bool) -> None:
        if pane := self._canvas.pane:
            if is_on:
                self._chart.come_forward()
                self._timeline.log.clear()
                pane.start_race()
            else:
                pane.stop_race()
            self._canvas.refresh()
