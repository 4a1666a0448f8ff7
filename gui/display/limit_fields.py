"""The display limits as two numbers to type."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from tileloupe.gui.actions import button_for
from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.text import plain_label
from tileloupe.kernels.chain.parameters.numbers import read_number


class LimitFields(QWidget):
    """The lower and the upper limit of some channels, with the Auto and Full buttons."""

    def __init__(self, editor: DisplayEditor) -> None:
        super().__init__()
        self._editor, self._channels = editor, tuple[int, ...]()
        self.low, self.high = QLineEdit(), QLineEdit()
        for field, shade in ((self.low, "black"), (self.high, "full brightness")):
            field.setFixedWidth(field.fontMetrics().horizontalAdvance("-0.0001234") + 12)
            field.setToolTip(f"The sample that shows as {shade}. No data changes.")
            field.setPlaceholderText("varies")
            field.setAccessibleName(f"The limit for {shade}")
            field.returnPressed.connect(self._on_typed)
            field.installEventFilter(self)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (self.low, plain_label("to"), self.high):
            row.addWidget(widget)
        for action in (editor.auto, editor.full):
            row.addWidget(button_for(action))
        row.addStretch()

    def show_channels(self, channels: tuple[int, ...] = ()) -> None:
        """Show the limits of these channels, or with none, of all that are on show."""
        self._channels = channels
        self._show_limits()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # The user may be on the way to the other field, to make the pair valid.
        if event.type() == QEvent.Type.FocusOut and not (
            self.low.hasFocus() or self.high.hasFocus()
        ):
            self._on_typed()
        return False

    def _on_typed(self) -> None:
        if self.low.isModified() or self.high.isModified():
            low, high = (read_number(field.text()) for field in (self.low, self.high))
            for field in (self.low, self.high):
                field.setModified(False)
            self._editor.set_limits(low, high, self._channels)
            self._show_limits()  # After a refusal too.

    def _show_limits(self) -> None:
        display = self._editor.display
        channels = [c for c in self._channels if c in display.channels] or display.channels
        by_end = zip(*(display.ranges[channel] for channel in channels), strict=True)
        for field, ends in zip((self.low, self.high), by_end, strict=True):
            if not field.isModified():
                field.setText(f"{ends[0]:.7g}" if len(set(ends)) == 1 else "")
                field.setCursorPosition(0)
