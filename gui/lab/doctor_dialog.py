"""The doctor's findings in the window."""

from contextlib import nullcontext

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPlainTextEdit, QVBoxLayout

from tileloupe.gui.view.canvas import Canvas
from tileloupe.interop.lab.doctor import diagnose


class DoctorDialog(QDialog):
    """The dialog that shows the doctor's findings."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas.window())
        self.setWindowTitle("Doctor")
        canvas.makeCurrent()
        with canvas.in_turn():
            found = diagnose(nullcontext, canvas.driver, len(QGuiApplication.screens()))
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setPlainText(str(found))
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(self.text)
        layout.addWidget(buttons)
        self.resize(860, 520)
        self.finished.connect(self.deleteLater)
