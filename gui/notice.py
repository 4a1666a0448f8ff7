"""A bar that reports a problem without stopping the work."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QToolBar

from tileloupe.gui.text import plain_label


class NoticeBar(QToolBar):
    def __init__(self) -> None:
        super().__init__("Notice", movable=False)
        self._label = plain_label()
        self._label.setWordWrap(True)
        self._label.setMargin(4)
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.addWidget(self._label)
        self.addAction("Dismiss").triggered.connect(self.hide)
        self.setStyleSheet("QToolBar { background: #ffe9a8; border: 0 } * { color: #3a2f00 }")
        self.toggleViewAction().setVisible(False)
        self.hide()

    @property
    def text(self) -> str:
        return "" if self.isHidden() else self._label.text()

    def report(self, text: str) -> None:
        self._label.setText(text)
        self.show()
