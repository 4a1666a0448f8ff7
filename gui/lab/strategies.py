"""The window's strategy menus, and its switches for the race and for continuous frames."""

from dataclasses import replace
from operator import attrgetter

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from tileloupe.gui.compare.comparer import compare
from tileloupe.gui.lab.chart_dock import ChartDock
from tileloupe.gui.lab.strategy_menu import NO_RIVAL, STRATEGY_SUMMARIES, StrategyMenu
from tileloupe.gui.session.comparison import Reference
from tileloupe.gui.view.canvas import Canvas
from tileloupe.interop.strategies import AUTO
from tileloupe.interop.timing.frames import FrameTime


class StrategyControls(QObject):
    """The strategy menus, joined to the session, and the chart dock, joined to the canvas."""

    def __init__(self, canvas: Canvas, chart: ChartDock, parent: QWidget) -> None:
        super().__init__(parent)
        self._canvas, self._store, self._chart = canvas, canvas.store, chart
        self._timeline = timeline = chart.timeline
        best = {AUTO: "The best that runs here"} | STRATEGY_SUMMARIES
        alone = {NO_RIVAL: "Show one strategy"} | STRATEGY_SUMMARIES
        self.menu = StrategyMenu("&Strategy", best, self._store.session.strategy, parent)
        self.rival_menu = StrategyMenu("With a &strategy", alone, NO_RIVAL, parent)
        for number, choice in zip(range(10), self.menu.choices.values(), strict=False):
            choice.setShortcut(f"Alt+{number}")
        self.menu.chosen.connect(self._on_chosen)
        self.rival_menu.chosen.connect(self._on_rival_chosen)
        chart.lab.busy.connect(self._on_lab_busy)
        timeline.continuous.toggled.connect(self._on_continuous)
        timeline.race.triggered.connect(self._on_race_switched)
        timeline.visibility_changed.connect(self._on_timeline_shown)
        canvas.timed.connect(self._note_frame)
        watch = canvas.status.watch
        watch(attrgetter("refusals"), self._grey_out)
        watch(attrgetter("strategy"), self._show_chosen)
        watch(attrgetter("rival_strategy"), self._show_rival)
        watch(attrgetter("is_racing", "is_continuous", "is_timing"), self._show_activity)

    def _on_chosen(self, name: str) -> None:
        self._store.set(replace(self._store.session, strategy=name))

    def _on_rival_chosen(self, name: str) -> None:
        compare(self._store, None if name == NO_RIVAL else Reference(strategy=name))
        self._run_rivals_continuously()

    def _on_continuous(self, is_on: bool) -> None:
        self._canvas.set_continuous(is_on)
        if is_on:
            self._chart.come_forward()

    def _on_race_switched(self, is_on: bool) -> None:
        if is_on:
            self._chart.come_forward()
            self._timeline.log.clear()
        self._canvas.set_racing(is_on)

    def _on_timeline_shown(self, is_shown: bool) -> None:
        self._canvas.times_every_frame = is_shown

    def _on_lab_busy(self, is_busy: bool) -> None:
        """The window's own timed frames would disturb the lab's."""
        if is_busy:
            self._canvas.set_racing(False)
        for switch in (self._timeline.continuous, self._timeline.race):
            switch.setEnabled(not is_busy)
        self._run_rivals_continuously()

    def _note_frame(self, pane: int, frame: FrameTime, workload: object) -> None:
        """Another chain or file in the second pane is other work, and stays out of the chart."""
        status = self._canvas.status.value
        if pane == 0 or (status.rival_strategy and not status.is_racing):
            self._timeline.add(frame, workload)

    def _grey_out(self) -> None:
        for menu in (self.menu, self.rival_menu):
            menu.grey_out(self._canvas.status.value.refusals)

    def _show_chosen(self) -> None:
        if strategy := self._canvas.status.value.strategy:
            self.menu.choices[strategy.chosen].setChecked(True)

    def _show_rival(self) -> None:
        name = self._canvas.status.value.rival_strategy
        self.rival_menu.choices[name or NO_RIVAL].setChecked(True)
        self._run_rivals_continuously()

    def _show_activity(self) -> None:
        status = self._canvas.status.value
        self._timeline.race.setChecked(status.is_racing)
        self._timeline.continuous.setChecked(status.is_continuous)
        self._timeline.hold(status.is_timing)

    def _run_rivals_continuously(self) -> None:
        """Two strategies are timed in every frame, so that their labels are live."""
        switch = self._timeline.continuous
        switch.setChecked(bool(self._canvas.status.value.rival_strategy) and switch.isEnabled())
