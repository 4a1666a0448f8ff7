"""The window's menus for its strategy and for A/B."""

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
        self._is_covered = False
        self._lent: tuple[str, str] | None = None
        """The user's strategy, and the one that stands in for it during an A/B from the lab."""
        best = {AUTO: "The best that runs here"} | STRATEGY_SUMMARIES
        alone = {NO_RIVAL: "Show one strategy"} | STRATEGY_SUMMARIES
        self.menu = StrategyMenu("S&trategy", best, self._store.session.strategy, parent)
        self.rival_menu = StrategyMenu("&A/B with a strategy", alone, NO_RIVAL, parent)
        for number, choice in zip(range(10), self.menu.choices.values(), strict=False):
            choice.setShortcut(f"Alt+{number}")
        self.menu.chosen.connect(self.choose)
        self.rival_menu.chosen.connect(self._on_rival_chosen)
        timeline.continuous.toggled.connect(self._on_continuous)
        timeline.visibility_changed.connect(self._on_timeline_shown)
        canvas.timed.connect(self._note_frame)
        watch = canvas.status.watch
        watch(attrgetter("refusals"), self._grey_out)
        watch(attrgetter("strategy"), self._show_chosen)
        watch(attrgetter("rival_strategy"), self._show_rival)
        watch(attrgetter("is_continuous", "is_timing"), self._show_activity)

    def choose(self, name: str) -> None:
        self._store.set(replace(self._store.session, strategy=name))

    def start_ab(self, first: str, second: str) -> None:
        """The user's own strategy comes back when it ends."""
        own = self._lent[0] if self._lent else self._store.session.strategy
        self.choose(first)
        self._on_rival_chosen(second)
        self._lent = own, first

    def _give_back_strategy(self) -> None:
        if self._lent and not self._canvas.status.value.rival_strategy:
            (own, lent), self._lent = self._lent, None
            if self._store.session.strategy == lent:
                self.choose(own)

    def set_covered(self, is_covered: bool) -> None:
        """A/B rests while the lab covers the picture, since its frames would disturb the lab's."""
        self._is_covered = is_covered
        self._keep_ab_live()

    def _on_rival_chosen(self, name: str) -> None:
        compare(self._store, None if name == NO_RIVAL else Reference(strategy=name))
        self._keep_ab_live()

    def _on_continuous(self, is_on: bool) -> None:
        self._canvas.set_continuous(is_on)
        if is_on:
            self._chart.come_forward()

    def _on_timeline_shown(self, is_shown: bool) -> None:
        self._canvas.times_every_frame = is_shown

    def _note_frame(self, pane: int, frame: FrameTime, workload: object) -> None:
        """Another chain or file in the second pane is other work, and stays out of the chart."""
        if not self._is_covered and (pane == 0 or self._canvas.status.value.rival_strategy):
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
        if name:
            self._timeline.log.clear()
        self._give_back_strategy()
        self._keep_ab_live()

    def _show_activity(self) -> None:
        status = self._canvas.status.value
        self._timeline.continuous.setChecked(status.is_continuous)
        self._timeline.hold(status.is_timing)

    def _keep_ab_live(self) -> None:
        """Two strategies are timed in every frame, so that their labels are live."""
        is_on = bool(self._canvas.status.value.rival_strategy) and not self._is_covered
        self._timeline.continuous.setChecked(is_on)
        self._timeline.live_box.setVisible(is_on)
