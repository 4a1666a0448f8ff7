"""The top row of a step's card, by which it is folded, bypassed, moved and removed."""

from PySide6.QtCore import QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QCheckBox, QHBoxLayout, QToolButton, QWidget

from tileloupe.gui.filters.parts import bold_label, faint, tool_button
from tileloupe.gui.text import plain_tooltip
from tileloupe.gui.theme import TICK_BOX_STYLE
from tileloupe.kernels.chain.declaration import Filter

_GRIP_WIDTH = 7


class CardHeading(QWidget):
    """A click on it folds the card, and a drag moves it. Its buttons do both by keyboard."""

    dragged = Signal(QPoint, QPoint)
    """Carries where on the screen the drag began, and where it is."""
    dropped = Signal()

    def __init__(self, declared: Filter) -> None:
        super().__init__()
        self._pressed_at: QPoint | None = None
        self._is_dragged = False
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.setToolTip(plain_tooltip(f"{declared.summary}. Drag to move it, or click to fold it."))
        self._row, name = QHBoxLayout(self), declared.name
        self._row.setContentsMargins(_GRIP_WIDTH, 0, 0, 0)
        self._row.setSpacing(0)
        self.fold = self._add_button("", "Fold or unfold", f"Fold or unfold {name}")
        self.switch = QCheckBox()
        self.switch.setAccessibleName(f"Apply {name}")
        self.switch.setToolTip("Untick to bypass it")
        self.switch.setStyleSheet(f"QCheckBox{TICK_BOX_STYLE} QCheckBox {{ spacing: 0 }}")
        self.switch.setCursor(Qt.CursorShape.ArrowCursor)
        self._row.addWidget(self.switch)
        self._row.addSpacing(4)
        self._row.addWidget(bold_label(name), 1)
        self.up = self._add_button("↑", "Apply earlier", f"Apply {name} earlier")
        self.down = self._add_button("↓", "Apply later", f"Apply {name} later")
        self.remove = self._add_button("✕", "Remove", f"Remove {name}")

    def _add_button(self, symbol: str, tip: str, name: str) -> QToolButton:
        button = tool_button(symbol, name, tip)
        button.setAutoRaise(True)
        button.setCursor(Qt.CursorShape.ArrowCursor)
        self._row.addWidget(button)
        return button

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faint(self.palette(), 0.5))
            for x in (1, 5):
                for y in (-4, 0, 4):
                    painter.drawEllipse(QPointF(x, self.height() / 2 + y), 1, 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton:
            self._pressed_at, self._is_dragged = event.globalPosition().toPoint(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is not None:
            place = event.globalPosition().toPoint()
            distance = (place - self._pressed_at).manhattanLength()
            self._is_dragged |= distance >= QApplication.startDragDistance()
            if self._is_dragged:
                self.setCursor(Qt.CursorShape.ClosedHandCursor)
                self.dragged.emit(self._pressed_at, place)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton and self._pressed_at is not None:
            self._pressed_at = None
            self.setCursor(Qt.CursorShape.OpenHandCursor)
            if self._is_dragged:
                self.dropped.emit()
            else:
                self.fold.click()
