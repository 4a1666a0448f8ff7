"""A banner that reports without stopping the work, and without moving the picture."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAccessible, QAccessibleEvent, QHideEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QMainWindow, QPushButton, QWidget

from tileloupe.gui.text import plain_label

_WIDEST, _MARGIN = 760, 8
SUCCESS_LASTS_MS = 6000


class Tone(Enum):
    """A kind of notice, with its icon, its background and its ink."""

    SUCCESS = "check-circle", "#d5f1da", "#124a1e"
    WARNING = "alert", "#ffe9a8", "#3a2f00"
    ERROR = "close-octagon", "#ffd9d6", "#6b100a"


class Notice(NamedTuple):
    """How some work has ended."""

    text: str
    tone: Tone


class NoticeBar(QFrame):
    """One report over the top of the canvas, perhaps with a button that mends the problem."""

    reported = Signal(str)

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window, self.tone = window, Tone.ERROR
        self._icon, self.label = QLabel(), plain_label()
        self.label.setWordWrap(True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.offered, self.dismiss = QPushButton(), QPushButton("Dismiss")
        self.offered.clicked.connect(self._accept)
        self.offered.hide()
        self.dismiss.clicked.connect(self.hide)
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 5, 6, 5)
        row.addWidget(self._icon)
        row.addWidget(self.label, 1)
        for button in (self.offered, self.dismiss):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            row.addWidget(button)
        self._run: Callable[[], object] = self.hide
        self._lasting = ""
        self._expiry = QTimer(self, singleShot=True, interval=SUCCESS_LASTS_MS)
        self._expiry.timeout.connect(self.withdraw)
        self.hide()

    @property
    def _below(self) -> QWidget:
        return self._window.centralWidget() or self._window

    @property
    def text(self) -> str:
        """What the user can read."""
        return "" if self.isHidden() else self.label.text()

    def report(self, text: str, tone: Tone = Tone.ERROR) -> None:
        """A success goes by itself."""
        self.label.setText(text)
        self.offered.hide()
        self._take_tone(tone)
        if tone is Tone.SUCCESS:
            self._expiry.start()
        else:
            self._expiry.stop()
        self.show()
        self._place()
        self.setAccessibleName(f"{tone.name.capitalize()}: {text}")
        QAccessible.updateAccessibility(QAccessibleEvent(self, QAccessible.Event.Alert))
        self.reported.emit(text)

    def warn(self, text: str) -> None:
        self.report(text, Tone.WARNING)

    def tell(self, notice: Notice) -> None:
        self.report(*notice)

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
        self._expiry.stop()
        self.offered.setText(text)
        self.offered.show()
        self._place()

    def _accept(self) -> None:
        self.hide()
        self._run()

    def _take_tone(self, tone: Tone) -> None:
        import qtawesome  # Only now, since it takes whichever Qt is loaded.

        self.tone, (icon, background, ink) = tone, tone.value
        self._icon.setPixmap(qtawesome.icon(f"mdi6.{icon}", color=ink).pixmap(20))
        self.setStyleSheet(
            f"NoticeBar {{ background: {background}; border: 1px solid {ink}; border-radius: 4px }}"
            f"* {{ color: {ink} }} QPushButton:focus {{ border-width: 2px }}"
            f"QPushButton {{ background: #a0ffffff; border: 1px solid {ink}; padding: 3px 10px;"
            " border-radius: 3px }"
        )

    def showEvent(self, event: QShowEvent) -> None:
        # Only while it is shown, since a filter costs a call for each of the canvas's frames.
        self._below.installEventFilter(self)
        self._place()

    def hideEvent(self, event: QHideEvent) -> None:
        self._below.removeEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Move):
            self._place()
        return False

    def _place(self) -> None:
        row, below = self.layout(), self._below.geometry()
        assert row
        row.invalidate()
        in_one_line = self.label.fontMetrics().boundingRect(self.label.text()).width() + _MARGIN
        wanted = row.sizeHint().width() - self.label.sizeHint().width() + in_one_line
        width = min(wanted, _WIDEST, self._window.width() - 2 * _MARGIN)
        left = max(below.center().x() - width // 2, _MARGIN)
        self.setGeometry(left, below.top() + _MARGIN, width, row.heightForWidth(width))
        self.raise_()
