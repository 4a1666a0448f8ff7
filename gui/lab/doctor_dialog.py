"""The doctor's findings in the window."""

from contextlib import closing, nullcontext

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QPlainTextEdit,
    QProgressBar,
    QVBoxLayout,
)

from tileloupe.gui.lab.step_runner import StepRunner
from tileloupe.gui.view.canvas import Canvas
from tileloupe.interop.lab.doctor import Diagnosis, examination
from tileloupe.interop.strategies import STRATEGIES
from tileloupe.interop.timing.race import Pause, Steps


class DoctorDialog(QDialog):
    """The dialog that shows the doctor's findings as they come in."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas.window())
        self.setWindowTitle("Doctor")
        self._found = Diagnosis()
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setAccessibleName("Findings")
        self.text.setPlaceholderText("Examining this machine…")
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.progress = QProgressBar(maximum=len(STRATEGIES), value=0)
        self.progress.setAccessibleName("Strategies tried")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (self.text, self.progress, buttons):
            layout.addWidget(widget)
        self.resize(860, 520)

        runner = StepRunner(canvas, self)
        runner.progressed.connect(self._show_findings)
        runner.ended.connect(self._show_findings)
        runner.ended.connect(self.progress.hide)
        self.finished.connect(runner.cancel)
        self.finished.connect(self.deleteLater)
        runner.start(_examining(self._found, canvas))

    def _show_findings(self) -> None:
        self.text.setPlainText(str(self._found))
        self.progress.setValue(len(self._found.strategies))


def _examining(found: Diagnosis, canvas: Canvas) -> Steps[None]:
    displays = len(QGuiApplication.screens())
    with closing(examination(found, nullcontext, canvas.driver, displays)) as steps:
        for awaited in steps:
            yield Pause(awaited=awaited)
