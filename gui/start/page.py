"""The start screen's content: the program's purpose, and columns of things to begin with."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QFont, QIcon, QPainter, QPaintEvent, QPalette, QPen, QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCommandLinkButton,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from tileloupe.gui.identity import ICON, NAME, PURPOSE
from tileloupe.gui.text import menu_text, plain_label, plain_tooltip
from tileloupe.gui.theme import accent_icon, muted_text

_WIDEST, _LEAST_COLUMN, _MARGIN, _GAP = 1040, 205, 24, 16
_ICON_SIDE, _LOGO_SIDE = 24, 76
# What a QCommandLinkButton takes of its width for its icon and margins.
_BESIDE_TEXT = _ICON_SIDE + 24
_HINT = "You can also drop files here, or paste an image with Ctrl+V."


class StartChoice(NamedTuple):
    """One thing to begin with."""

    title: str
    detail: str
    icon: str
    run: Callable[[], object]
    tip: str = ""
    """Given for a file. Its name and folder are then shortened to fit, and not wrapped."""


class _ChoiceButton(QCommandLinkButton):
    def __init__(self, choice: StartChoice) -> None:
        super().__init__(menu_text(choice.title), menu_text(choice.detail))
        self._choice = choice
        self.setIcon(accent_icon(choice.icon))
        self.setIconSize(QSize(_ICON_SIDE, _ICON_SIDE))
        self.setAccessibleName(choice.title)
        self.setAccessibleDescription(choice.detail)
        self.setToolTip(plain_tooltip(choice.tip))
        self.setAutoDefault(True)  # Enter presses it.
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)
        self.clicked.connect(lambda: choice.run())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt marks neither the focus nor the mouse on such a button."""
        accent = self.palette().highlight().color()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(accent, 1.5) if self.hasFocus() else Qt.PenStyle.NoPen)
            accent.setAlpha(50 if self.underMouse() else 0)
            painter.setBrush(accent)
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 5, 5)
        super().paintEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._choice.tip:
            metrics, room = self.fontMetrics(), self.width() - _BESIDE_TEXT
            # The title is bold.
            title = metrics.elidedText(
                self._choice.title, Qt.TextElideMode.ElideMiddle, room * 5 // 6
            )
            detail = metrics.elidedText(self._choice.detail, Qt.TextElideMode.ElideLeft, room)
            self.setText(menu_text(title))
            self.setDescription(menu_text(detail))


class StartPage(QWidget):
    """A heading above columns of buttons. In a narrow window the columns stand below each other."""

    def __init__(self, columns: Sequence[Mapping[str, Sequence[StartChoice] | str]]) -> None:
        """Each column has sections by their titles. A section has choices, or only a sentence."""
        super().__init__()
        self.buttons: list[QCommandLinkButton] = []
        body = QWidget(maximumWidth=_WIDEST)
        rows = QVBoxLayout(body)
        rows.setContentsMargins(0, 0, 0, 0)
        rows.setSpacing(_GAP)
        rows.addLayout(self._heading())
        self._columns = QHBoxLayout()
        for sections in columns:
            self._columns.addLayout(self._column(sections), 1)
        rows.addLayout(self._columns)
        rows.addWidget(self._muted(_HINT))
        around = QGridLayout(self)
        around.setContentsMargins(*[_MARGIN] * 4)
        around.addWidget(body, 1, 1)
        for place, (down, across) in enumerate(((2, 1), (0, 1000), (3, 1))):
            around.setRowStretch(place, down)
            around.setColumnStretch(place, across)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() >= self._columns.count() * (_LEAST_COLUMN + _GAP) + _MARGIN
        directions = QBoxLayout.Direction
        self._columns.setDirection(directions.LeftToRight if is_wide else directions.TopToBottom)
        for column in range(self._columns.count()):
            self._columns.setStretch(column, int(is_wide))

    def _heading(self) -> QGridLayout:
        logo, name, purpose = QLabel(), plain_label(NAME), plain_label(PURPOSE)
        logo.setPixmap(QIcon(str(ICON)).pixmap(QSize(_LOGO_SIDE, _LOGO_SIDE)))
        name.setFont(self._font(2.2, is_bold=True))
        purpose.setFont(self._font(1.15))
        purpose.setWordWrap(True)
        heading = QGridLayout()
        heading.setHorizontalSpacing(_GAP)
        heading.setVerticalSpacing(2)
        heading.setContentsMargins(6, 0, 0, 12)
        heading.addWidget(logo, 0, 0, 2, 1)
        heading.addWidget(name, 0, 1)
        heading.addWidget(purpose, 1, 1)
        heading.setColumnStretch(1, 1)
        return heading

    def _column(self, sections: Mapping[str, Sequence[StartChoice] | str]) -> QVBoxLayout:
        column = QVBoxLayout()
        column.setSpacing(2)
        for title, content in sections.items():
            if not content:
                continue
            label = self._muted(title)
            label.setFont(self._font(1.1, is_bold=True))
            label.setContentsMargins(8, 10 if column.count() else 0, 0, 4)
            column.addWidget(label)
            if isinstance(content, str):
                column.addWidget(self._muted(content))
                continue
            for choice in content:
                self.buttons.append(_ChoiceButton(choice))
                column.addWidget(self.buttons[-1])
        column.addStretch(1)
        return column

    def _font(self, scale: float, is_bold: bool = False) -> QFont:
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * scale)
        font.setBold(is_bold)
        return font

    def _muted(self, text: str) -> QLabel:
        label, palette = plain_label(text), self.palette()
        palette.setColor(QPalette.ColorRole.Text, muted_text(palette))
        label.setPalette(palette)
        label.setForegroundRole(QPalette.ColorRole.Text)
        label.setWordWrap(True)
        label.setContentsMargins(8, 0, 0, 0)
        return label
