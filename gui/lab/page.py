"""The lab's page: what to race, the reports' headlines, and the views of them."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QPushButton,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from tileloupe.gui.lab.answer import answer_sheet
from tileloupe.gui.lab.headlines import Headlines
from tileloupe.gui.lab.parts import Remark, Sheet, choice_box, with_tip
from tileloupe.gui.lab.race_bar import RaceBar
from tileloupe.gui.lab.report_files import ReportPicker, ask_for_report, ask_to_save
from tileloupe.gui.lab.reports import HeldReport, LabReports, ReportOrigin
from tileloupe.gui.lab.rows import stages_sheet, times_sheet
from tileloupe.gui.lab.scaling import ScalingView
from tileloupe.gui.lab.strategy_menu import family_of
from tileloupe.gui.lab.winners import Winners
from tileloupe.gui.scenes.scene_view import SceneView
from tileloupe.gui.view.canvas import Canvas
from tileloupe.interop.lab import reading
from tileloupe.interop.lab.naming import is_named_as_report
from tileloupe.interop.lab.results import Report, names_by_reason
from tileloupe.interop.scenes import SCENES
from tileloupe.tiles.errors import TileloupeError

_SUBJECTS = {"Image tiles": ""} | {f"Scene: {name}": name for name in SCENES}
_SCENE, _ANSWER, _ALL, _STAGES, _SCALING = range(5)
_NO_RESULTS = "Nothing has been raced yet. Press Race to time every way on this machine."


class LabPage(QWidget):
    """The lab. Every view on it shows the same reports."""

    failed = Signal(str)
    ab_asked = Signal(str, str)

    def __init__(self, canvas: Canvas, winners: Winners) -> None:
        super().__init__(acceptDrops=True)
        self._canvas, self._winners = canvas, winners
        self.reports = reports = LabReports(self)
        self.subject = choice_box("What the lab works on", *_SUBJECTS)
        self.race = RaceBar(canvas, reports)
        self.open_button = with_tip(QPushButton("Open report…"), "Show a saved JSON report")
        self.save_button = with_tip(QPushButton("Save report…"), "Save this machine's results")
        self.leave_button = with_tip(QPushButton("Close lab"), "Go back to the picture (Esc)")
        self.headlines = Headlines(reports, winners, self._chosen_for)
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName("The lab's views")
        self.shares = with_tip(QCheckBox("As shares"), "Give every bar the same length")
        self.picker, self.footer = ReportPicker(reports), Remark()
        self.scene, self.scaling = SceneView(canvas.driver), ScalingView(reports)
        self._sheets = [
            Sheet(name, partial(self._sheet, tab))
            for tab, name in ((_ANSWER, "Answer"), (_ALL, "All strategies"), (_STAGES, "Stages"))
        ]
        self.views = QStackedWidget()
        titles = "Scene", *(sheet.accessibleName() for sheet in self._sheets), "Scaling"
        for title, view in zip(titles, (self.scene, *self._sheets, self.scaling), strict=True):
            self.tabs.addTab(title)
            self.views.addWidget(view)
        self._lay_out()
        self._connect()
        self.set_scene("")
        with suppress(TileloupeError):  # The lab works without it.
            reports.add(HeldReport(reading.load_report(reading.RECORDING), ReportOrigin.RECORDING))

    def _lay_out(self) -> None:
        top, middle, layout = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        top.addWidget(self.subject)
        top.addWidget(self.race)
        top.addStretch()
        for button in (self.open_button, self.save_button, self.leave_button):
            top.addWidget(button)
        middle.addWidget(self.tabs)
        middle.addSpacing(8)
        middle.addWidget(self.shares)
        middle.addStretch()
        middle.addWidget(self.picker)
        layout.setContentsMargins(10, 8, 10, 2)
        layout.addLayout(top)
        layout.addWidget(self.headlines)
        layout.addLayout(middle)
        layout.addWidget(self.views, 1)
        layout.addWidget(self.footer)

    def _connect(self) -> None:
        self.subject.activated.connect(lambda i: self.set_scene(list(_SUBJECTS.values())[i]))
        self.open_button.clicked.connect(self.ask_to_open)
        self.save_button.clicked.connect(self.ask_to_save)
        self.tabs.currentChanged.connect(self._show_tab)
        self.shares.toggled.connect(self._sheets[-1].refresh)
        self.reports.changed.connect(self._refresh)
        self.race.running_changed.connect(self._on_racing)
        self.race.progressed.connect(self.headlines.show_progress)
        self.race.runner.failed.connect(self.failed)
        self.scene.failed.connect(self.failed)
        self.scene.refusals_changed.connect(self._show_footer)
        self.scene.route_chosen.connect(self._show_headlines)
        self._winners.changed.connect(self._on_winner_taken)
        self._canvas.status.watch(attrgetter("refusals"), self._on_refusals)
        self._canvas.store.watch(attrgetter("strategy"), self._show_headlines)

    def set_scene(self, scene: str) -> None:
        """An empty name is the tiles."""
        self.race.runner.cancel()
        self.subject.setCurrentIndex(list(_SUBJECTS.values()).index(scene))
        if scene:
            self.scene.open(SCENES[scene], self._winners.of(scene))
        else:
            self.scene.stop()
        self.reports.set_scene(scene)
        with QSignalBlocker(self.tabs):  # Or the views that it passes would be filled for nothing.
            for tab, is_shown in ((_SCENE, scene), (_ANSWER, not scene), (_SCALING, not scene)):
                self.tabs.setTabVisible(tab, bool(is_shown))
            self.tabs.setTabText(_ALL, "All routes" if scene else "All strategies")
            self.tabs.setCurrentIndex(_SCENE if scene else _ANSWER)
        self._show_tab()

    def show_report(self, report: Report, path: Path) -> None:
        if report.scene != self.reports.scene:
            self.set_scene(report.scene)
        self.reports.add(HeldReport(report, ReportOrigin.FILE, path.absolute()))
        self._leave_the_scene()

    def ask_to_open(self) -> None:
        if path := ask_for_report(self, self._folder):
            self.open_report(path)

    def ask_to_save(self) -> None:
        try:
            if own := self.reports.own:
                ask_to_save(self, self._folder, own.report)
        except TileloupeError as error:
            self.failed.emit(str(error))

    def heightForWidth(self, width: int) -> int:
        """A scroll area would go by the height that the views prefer, and scroll for no reason."""
        return self.minimumSizeHint().height()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(_reports_in(event)))

    def dropEvent(self, event: QDropEvent) -> None:
        for path in _reports_in(event):
            self.open_report(path)

    @property
    def _folder(self) -> Path:
        return self._canvas.store.session.cursor.folder.absolute()

    def open_report(self, path: Path) -> None:
        try:
            self.show_report(reading.load_report(path), path)
        except TileloupeError as error:
            self.failed.emit(str(error))

    def _chosen_for(self, scene: str) -> str:
        return self.scene.canvas.route if scene else self._canvas.store.session.strategy

    def _on_winner_taken(self) -> None:
        if scene := self.reports.scene:
            self.scene.prefer(self._winners.of(scene))
        self._show_headlines()

    def _leave_the_scene(self) -> None:
        if self.tabs.currentIndex() == _SCENE:
            self.tabs.setCurrentIndex(_ALL)

    def _on_racing(self, is_racing: bool) -> None:
        """A scene's own frames would disturb the race's, and it draws none while it is hidden."""
        if is_racing:
            self._leave_the_scene()
        self.tabs.setTabEnabled(_SCENE, not is_racing)
        self.headlines.set_racing(is_racing)
        self._refresh()

    def _on_refusals(self) -> None:
        self._sheets[0].refresh()
        self._show_footer()

    def _show_tab(self) -> None:
        self.views.setCurrentIndex(self.tabs.currentIndex())
        self.shares.setVisible(self.tabs.currentIndex() == _STAGES)

    def _refresh(self) -> None:
        self.save_button.setEnabled(bool(self.reports.own))
        for sheet in self._sheets:
            sheet.refresh()
        self.scaling.refresh()
        self._show_headlines()
        self._show_footer()

    def _show_headlines(self) -> None:
        self.headlines.refresh()
        self.headlines.setVisible(bool(self.reports.shown) or self.race.runner.is_running)
        for card in self.headlines.cards:
            if card.use:
                self.setTabOrder(self.leave_button, card.use)

    def _sheet(self, tab: int) -> QWidget:
        if not (shown := self.reports.shown):
            words = Remark("" if self.race.runner.is_running else _NO_RESULTS)
            words.setAlignment(Qt.AlignmentFlag.AlignCenter)
            return words
        if tab == _ANSWER:
            return answer_sheet(shown, self._canvas.status.value.refusals, self.ab_asked.emit)
        return times_sheet(shown) if tab == _ALL else stages_sheet(shown, self.shares.isChecked())

    def _show_footer(self) -> None:
        shown, own = self.reports.shown, self.reports.own
        now = self.scene.refusals if self.reports.scene else self._canvas.status.value.refusals
        here = own.report.refusals if own else names_by_reason(now.items())
        others = {f"in {held.name}": held.report.refusals for held in shown if held is not own}
        lines = _refusal_lines({"on this machine": here, **others})
        if len({_work_of(held.report) for held in shown}) > 1:
            lines.insert(0, "These two reports are of different work, so compare them with care.")
        self.footer.setText("\n".join(lines))
        self.footer.setVisible(bool(lines))


def _refusal_lines(by_place: Mapping[str, Mapping[str, list[str]]]) -> list[str]:
    places: dict[str, list[str]] = {}
    for place, refusals in by_place.items():
        for why, names in refusals.items():
            places.setdefault(f"{family_of(names)} ({why})", []).append(place)
    return [f"Not run {' or '.join(where)}: {what}" for what, where in places.items()]


def _work_of(report: Report) -> object:
    sizes = frozenset(result.size or result.tiles for result in report.headline)
    return report.image, sizes, tuple(report.filters), report.dtype, bool(report.gl_work_ms)


def _reports_in(event: QDropEvent) -> list[Path]:
    paths = (Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
    return list(filter(is_named_as_report, paths))
