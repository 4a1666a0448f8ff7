"""A bar that reports a problem without stopping the work."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolBar

from tileloupe.gui.text import plain_label

_ROOM_FOR_BUTTON = 100


class NoticeBar(QToolBar):
    """One line of report, with a Dismiss button and perhaps one that mends the problem."""

    reported = Signal(str)

    def __init__(self) -> None:
        super().__init__("Notice", movable=False)
        self.label = plain_label()
        self.label.setWordWrap(True)
        self.label.setMargin(4)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setMinimumWidth(200)
        self.label.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(self.label)
        self.offered = self.addAction("")
        self.offered.setVisible(False)
        self.offered.triggered.connect(self._accept)
        self._run: Callable[[], object] = self.hide
        self.addAction("Dismiss").triggered.connect(self.hide)
        self.setStyleSheet(
            "QToolBar { background: #ffe9a8; border: 0; spacing: 4px } * { color: #3a2f00 }"
            "QToolButton { background: #fff6d8; border: 1px solid #b89a3e; border-radius: 3px }"
        )
        self._lasting = ""
        self.hide()

    @property
    def text(self) -> str:
        """What the user can read."""
        return "" if self.isHidden() or not self.label.width() else self.label.text()

    def report(self, text: str) -> None:
        self.label.setText(text)
        self.offered.setVisible(False)
        self._fit_height()
        self.show()
        self.reported.emit(text)

    def withdraw(self) -> None:
        """Take away the report on show. A lasting one comes back in its place."""
        if self._lasting:
            self.report(self._lasting)
        else:
            self.hide()

    def set_lasting(self, text: str) -> None:
        """A problem that stays reported until it is mended, which an empty text says."""
        self._lasting = text
        self.withdraw()

    def offer(self, text: str, run: Callable[[], object]) -> None:
        """Add a button to the report that is on show."""
        self._run = run
        self.offered.setText(text)
        self.offered.setVisible(True)
        self._fit_height()

    def _accept(self) -> None:
        self.hide()
        self._run()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_height()

    def _fit_height(self) -> None:
        """A toolbar would give wrapped text the height that it needs in a narrow column."""
        self.label.setMinimumHeight(0)
        width = self.window().width() - _ROOM_FOR_BUTTON * (1 + self.offered.isVisible())
        self.label.setFixedHeight(max(self.label.heightForWidth(width), 0))
