"""The controls of the offscreen race, and its verdict."""

from dataclasses import replace
from statistics import median

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QGridLayout,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QWidget,
)

from tileloupe.gui.lab.lab_choices import LabChoices
from tileloupe.gui.lab.lab_runner import Ending, LabRunner
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.view.gl_view import GlView
from tileloupe.interop.lab.page import save_report
from tileloupe.interop.lab.results import RaceResult, Report
from tileloupe.interop.lab.verdict import verdict
from tileloupe.interop.timing.race import Pause
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.tiles.errors import TileloupeError

_REPORT_TYPES = "Web page (*.html);;JSON (*.json);;CSV (*.csv)"


class LabPanel(QWidget):
    """The controls of the offscreen race, and its verdict."""

    reported = Signal(object)
    busy = Signal(bool)
    failed = Signal(str)

    def __init__(self, canvas: GlView, choices: LabChoices) -> None:
        super().__init__()
        self._canvas, self.choices = canvas, choices
        self.report: Report | None = None
        self.runner = LabRunner(canvas)
        self.runner.progressed.connect(self._show_progress)
        self.runner.ended.connect(self._on_ended)
        self.runner.failed.connect(self.failed)
        self.run = QPushButton("Run")
        self.run.clicked.connect(self.run_or_cancel)
        self.save = QPushButton("Save report…")
        self.save.setEnabled(False)
        self.save.clicked.connect(self._ask_to_save)
        self.progress = QProgressBar()
        self.progress.hide()
        self.verdict = QPlainTextEdit(readOnly=True)
        self.verdict.setPlaceholderText("Run races them all offscreen, and says which to use.")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(choices.boxes[0], 0, 0, 1, 2)
        for index, widget in enumerate((*choices.boxes[1:], self.run, self.save)):
            grid.addWidget(widget, 1 + index // 2, index % 2)
        grid.addWidget(self.progress, 3, 0, 1, 2)
        grid.addWidget(self.verdict, 4, 0, 1, 2)

    def run_or_cancel(self) -> None:
        if self.runner.is_running:
            self.runner.cancel()
            return
        self.busy.emit(True)
        self.runner.start(self.choices.chosen())
        self.run.setText("Cancel")
        self.progress.show()

    def _show_progress(self, pause: Pause) -> None:
        self.progress.setValue(round(100 * pause.share_done))
        self.progress.setFormat(pause.doing)

    def _on_ended(self, report: Report | None) -> None:
        self.run.setText("Run")
        self.progress.hide()
        self.busy.emit(False)
        is_whole = self.runner.ending is Ending.FINISHED
        if not (report and (report.measured or is_whole)):
            return
        self.report = report = self._with_presenting(report)
        refusals = (f"{', '.join(names)}: {reason}" for reason, names in report.refusals.items())
        remark = [] if is_whole else [f"{self.runner.ending}; only finished tile counts are shown."]
        self.verdict.setPlainText(
            "\n".join((*remark, *verdict(report), "", report.title, *refusals))
        )
        self.save.setEnabled(True)
        self.reported.emit(report)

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

    def _ask_to_save(self) -> None:
        dialog = "Save report", "tileloupe-report.html", _REPORT_TYPES
        path = ask_where_to_save(self, *dialog)
        if path and self.report:
            try:
                save_report(self.report, path)
            except TileloupeError as error:
                self.failed.emit(str(error))
