"""The controls of the offscreen race, and its verdict."""

from dataclasses import replace
from pathlib import Path
from statistics import median

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QGridLayout,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QWidget,
)

from tileloupe.gui.canvas import Canvas
from tileloupe.gui.lab_runner import LabRunner
from tileloupe.interop.lab.page import save_report
from tileloupe.interop.lab.results import Measured, Report
from tileloupe.interop.lab.run import Pause
from tileloupe.interop.lab.verdict import verdict
from tileloupe.interop.lab.workload import FORMATS, SWEEP, Extent, Workload
from tileloupe.interop.stages import Stage
from tileloupe.tiles.errors import TileloupeError

# The extents, and the milliseconds of GL work in flight.
EXTENTS: dict[str, tuple[tuple[Extent, ...], float]] = {
    "Sweep, 1 to 1024 tiles": (SWEEP, 0),
    "64 tiles": ((64,), 0),
    "This image": ((None,), 0),
    "1920x1080": (((1920, 1080),), 0),
    "1920x1080 with 5 ms of GL work": (((1920, 1080),), 5),
}
_REPORT_TYPES = {"Web page (*.html)": ".html", "JSON (*.json)": ".json", "CSV (*.csv)": ".csv"}


def _choices(*texts: str) -> QComboBox:
    box = QComboBox()
    box.addItems(texts)
    return box


class LabPanel(QWidget):
    reported = Signal(object)
    busy = Signal(bool)
    failed = Signal(str)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self.report: Report | None = None
        self.runner = LabRunner(canvas)
        self.runner.progressed.connect(self._show_progress)
        self.runner.ended.connect(self._on_ended)
        self.runner.failed.connect(self.failed)
        self.chain = _choices("Plain copy", "Current chain")
        self.format = _choices(*map(str.upper, FORMATS))
        self.extent = _choices(*EXTENTS)
        self.run = QPushButton("Run")
        self.run.clicked.connect(self.run_or_cancel)
        self.save = QPushButton("Save report…")
        self.save.setEnabled(False)
        self.save.clicked.connect(self._ask_to_save)
        self.progress = QProgressBar()
        self.progress.hide()
        self.verdict = QPlainTextEdit(readOnly=True)
        self.verdict.setPlaceholderText(
            "Run races every strategy offscreen, and says which to use."
        )
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.extent, 0, 0, 1, 2)
        for index, widget in enumerate((self.chain, self.format, self.run, self.save)):
            grid.addWidget(widget, 1 + index // 2, index % 2)
        grid.addWidget(self.progress, 3, 0, 1, 2)
        grid.addWidget(self.verdict, 4, 0, 1, 2)

    def run_or_cancel(self) -> None:
        if self.runner.is_running:
            self.runner.cancel()
            return
        extents, gl_work_ms = EXTENTS[self.extent.currentText()]
        chain = self._canvas.settings.chain if self.chain.currentIndex() else ()
        dtype = FORMATS[self.format.currentText().lower()]
        self.busy.emit(True)
        self.runner.start(Workload(self._canvas.source, chain, extents, dtype, gl_work_ms))
        self.run.setText("Cancel")
        self.progress.show()

    def _show_progress(self, pause: Pause) -> None:
        self.progress.setValue(round(100 * pause.share_done))
        self.progress.setFormat(pause.doing)

    def _on_ended(self, report: Report | None) -> None:
        self.run.setText("Run")
        self.progress.hide()
        self.busy.emit(False)
        if not (report and (report.measured or self.runner.has_finished)):
            return
        self.report = report = self._with_presenting(report)
        refusals = (f"{', '.join(names)}: {reason}" for reason, names in report.refusals.items())
        remark = (
            [] if self.runner.has_finished else ["Cancelled; only finished tile counts are shown."]
        )
        self.verdict.setPlainText(
            "\n".join((*remark, *verdict(report), "", report.title, *refusals))
        )
        self.save.setEnabled(True)
        self.reported.emit(report)

    def _with_presenting(self, report: Report) -> Report:
        """Presenting is the window's cost, whatever the strategy."""
        if not self._canvas.present_times_ms:
            return report
        present = {Stage.PRESENT: median(self._canvas.present_times_ms)}
        results = [
            replace(result, stages_ms={**result.stages_ms, **present})
            if isinstance(result, Measured) and Stage.DRAW in result.stages_ms
            else result
            for result in report.results
        ]
        return replace(report, results=results)

    def _ask_to_save(self) -> None:
        dialog = "Save report", "tileloupe-report.html", ";;".join(_REPORT_TYPES)
        name, _ = QFileDialog.getSaveFileName(self, *dialog)
        if name and self.report:
            try:
                save_report(self.report, Path(name))
            except TileloupeError as error:
                self.failed.emit(str(error))
