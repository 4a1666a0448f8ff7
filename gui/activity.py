"""A progress bar for the status bar."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QToolButton, QWidget

from tileloupe.gui.text import plain_label


class Activity(QWidget):
    """A label and a bar for one piece of long work, perhaps with a Cancel button."""

    cancelled = Signal()

    def __init__(self, can_cancel: bool) -> None:
        super().__init__()
        self.label, self.bar = plain_label(), QProgressBar(maximum=100)
        self.bar.setMaximumWidth(110)
        self.label.setMaximumWidth(260)
        self.cancel = QToolButton(self)
        self.cancel.setText("Cancel")
        self.cancel.clicked.connect(self.cancelled)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        self.cancel.setVisible(can_cancel)
        for widget in (self.label, self.bar, self.cancel):
            # No taller than a line of text, or the canvas would be resized each time it appears.
            widget.setMaximumHeight(self.fontMetrics().height() + 2)
            row.addWidget(widget)

    def show_progress(self, text: str, share: float) -> None:
        self.label.setText(text)
        self.bar.setValue(int(100 * share))
        self.show()
