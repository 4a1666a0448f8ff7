"""Choosing a race's work, starting it, and following it."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from statistics import median
from time import monotonic

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from tileloupe.gui.lab.parts import choice_box, main_button
from tileloupe.gui.lab.reports import HeldReport, LabReports, ReportOrigin
from tileloupe.gui.lab.step_runner import Ending, StepRunner
from tileloupe.gui.session.session import Session
from tileloupe.gui.view.canvas import Canvas
from tileloupe.interop.engine import Engine
from tileloupe.interop.lab.results import RaceResult, Report
from tileloupe.interop.lab.run import Benchmark, Lab
from tileloupe.interop.lab.scene_run import SceneLab
from tileloupe.interop.lab.workload import FORMATS, Workload, WorkloadSize
from tileloupe.interop.scenes import SCENES
from tileloupe.interop.strategies import STRATEGIES
from tileloupe.interop.timing.race import Pause, Steps
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.tiles.grid import tiles_touching
from tileloupe.tiles.source import bounds_of

# The extents, and the milliseconds of GL work in flight. 64 goes first, as it gives the answer.
EXTENTS: dict[str, tuple[tuple[WorkloadSize, ...], float]] = {
    "1 to 256 tiles": ((64, 1, 4, 16, 256), 0),
    "1 to 1024 tiles": ((64, 1, 4, 16, 256, 1024), 0),
    "64 tiles": ((64,), 0),
    "This image": ((None,), 0),
    "1920x1080": (((1920, 1080),), 0),
    "1920x1080, busy GL": (((1920, 1080),), 5),
}
_SCENE_SIZES = {"1920x1080": (1920, 1080), "1024x768": (1024, 768), "3840x2160": (3840, 2160)}
_OWN_TYPE, _OWN_CHAIN = "Image's type", "Current chain"
_LONGEST_FRAME_MS, _MOST_OWN_TILES = 1000, 256
# Presenting the window takes longer than most frames of a race do.
_NEWS_INTERVAL_S = 0.2
_REMARKS = {
    Ending.CANCELLED: "Cancelled; these are the tile counts that had finished.",
    Ending.FAILED: "The race failed; these are the tile counts that had finished.",
}


class RaceBar(QWidget):
    """The Race button with its choices. It puts what a race finds among the lab's reports."""

    running_changed = Signal(bool)
    progressed = Signal(object)
    """Carries a Pause."""
    finished = Signal(object)
    """Carries the Report of a race that has run to its end."""
    timed = Signal(object)
    """Carries the FrameTimes from which the report's headline was worked out."""

    def __init__(self, canvas: Canvas, reports: LabReports) -> None:
        super().__init__()
        self._canvas, self._reports = canvas, reports
        self._lab: Benchmark | None = None
        self._report: Report | None = None
        self._published, self._next_news = 0, 0.0
        self.runner = StepRunner(canvas, self)
        self.runner.progressed.connect(self._on_step)
        self.runner.ended.connect(self._on_ended)
        self.button = main_button("Race", "Time every strategy on this machine (Ctrl+R)")
        self.button.setMinimumWidth(self.fontMetrics().horizontalAdvance("Cancel") + 52)
        self.button.clicked.connect(self.start_or_cancel)
        self.extent = choice_box("How much work a frame is", *EXTENTS)
        self.chain = choice_box("What is done to each tile", "Plain copy", _OWN_CHAIN)
        self.format = choice_box("The tiles' format", *map(str.upper, FORMATS), _OWN_TYPE)
        self.scene_size = choice_box("The size of the scene's picture", *_SCENE_SIZES)
        self._boxes = self.extent, self.chain, self.format, self.scene_size
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (self.button, *self._boxes):
            row.addWidget(widget)
        reports.changed.connect(self._show_state)
        self._show_state()

    def choose_the_users_work(self) -> None:
        """The image with its chain, or a part of one that is too large to race whole."""
        tiles = tiles_touching(bounds_of(self._canvas.source)).area
        self.extent.setCurrentText("This image" if tiles <= _MOST_OWN_TILES else "64 tiles")
        self.chain.setCurrentText(_OWN_CHAIN)
        self.format.setCurrentText(_OWN_TYPE)

    def start_or_cancel(self) -> None:
        if self.runner.is_running:
            self.runner.cancel()
            return
        self._report, self._published, self._next_news = None, 0, 0
        # While objects are counted, the picture is without the chain's filters.
        session = replace(self._canvas.store.session, counts_objects=False)
        self.runner.start(self._steps(self._chosen(session), session))
        self._show_state()
        self.running_changed.emit(True)

    def _chosen(self, session: Session) -> Callable[[Engine], Benchmark]:
        if scene := self._reports.scene:
            size = _SCENE_SIZES[self.scene_size.currentText()]
            return lambda engine: SceneLab(engine, SCENES[scene], size)
        extents, gl_work_ms = EXTENTS[self.extent.currentText()]
        cursor, chain = session.shown, session.staging.filters
        if self.chain.currentText() != _OWN_CHAIN:
            cursor, chain = session.cursor, ()
        dtype = FORMATS.get(self.format.currentText().lower())
        workload = Workload(cursor.source, chain, extents, dtype, gl_work_ms)
        return lambda engine: Lab(engine, workload, list(STRATEGIES), _LONGEST_FRAME_MS)

    def _steps(self, make_lab: Callable[[Engine], Benchmark], session: Session) -> Steps[None]:
        # An engine of its own, so that the view keeps its tiles.
        with closing(self._canvas.new_engine()) as engine, self._canvas.sources.kept_for(session):
            self._lab = lab = make_lab(engine)
            try:
                yield from lab.steps()
            finally:
                self._report = lab.report

    def _show_state(self) -> None:
        is_running = self.runner.is_running
        self.button.setText("Cancel" if is_running else "Race")
        for box in self._boxes:
            box.setVisible((box is self.scene_size) == bool(self._reports.scene))
            box.setEnabled(not is_running)

    def _on_step(self, pause: Pause) -> None:
        # A worker may be timing a frame, which painting would slow.
        if pause.awaited or monotonic() < self._next_news or not self._lab:
            return
        self._next_news = monotonic() + _NEWS_INTERVAL_S
        self.progressed.emit(pause)
        if len((report := self._lab.report).measured) > self._published:
            self._publish(report)

    def _on_ended(self, ending: Ending) -> None:
        report, lab, self._lab = self._report, self._lab, None
        is_whole = ending is Ending.FINISHED
        if report and lab and (report.measured or is_whole):
            report = self._publish(report, _REMARKS.get(ending, ""))
            counts = {result.tiles for result in report.headline}
            frames = [frame for frame in lab.frames if frame.tiles in counts]
            self.timed.emit([replace(f, tiles=0) for f in frames] if report.scene else frames)
        self._show_state()
        self.running_changed.emit(False)
        if is_whole:
            self.finished.emit(report)

    def _publish(self, report: Report, remark: str = "") -> Report:
        self._published, report = len(report.measured), self._with_presenting(report)
        self._reports.add(HeldReport(report, ReportOrigin.HERE, remark=remark))
        return report

    def _with_presenting(self, report: Report) -> Report:
        """Presenting is the window's cost, whatever the strategy."""
        if not self._canvas.present_times_ms:
            return report
        present = {TimedStage.PRESENT: median(self._canvas.present_times_ms)}
        results = [
            replace(result, stages_ms={**result.stages_ms, **present})
            if isinstance(result, RaceResult) and TimedStage.DRAW in result.stages_ms
            else result
            for result in report.results
        ]
        return replace(report, results=results)
