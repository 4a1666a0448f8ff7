"""Giving the lab the picture's place in the window."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDockWidget, QFrame, QWidget

from tileloupe.gui.view.cover import CanvasCover

_COMMAND_KEYS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


def _leaves(event: QKeyEvent) -> bool:
    is_command = event.modifiers() == Qt.KeyboardModifier.ControlModifier
    return event.key() == (Qt.Key.Key_W if is_command else Qt.Key.Key_Escape)


class Cover(CanvasCover):
    """The lab's page over the canvas, for which the docks make way."""

    dismissed = Signal()

    def __init__(self, canvas: QWidget, page: QWidget, focused: QWidget) -> None:
        """`focused` is the part of the page that takes the focus in the canvas's stead."""
        self._hidden_docks, self._focused = list[QDockWidget](), focused
        super().__init__(canvas)
        self.setFrameShape(QFrame.Shape.StyledPanel)  # This frame is not opaque.
        self.setWidget(page)
        self.hide()

    def put_on(self) -> None:
        window = self.window()
        docks = [dock for dock in window.findChildren(QDockWidget) if not dock.isFloating()]
        # Of docks in tabs, the one in front is shown again last.
        open_docks = (dock for dock in docks if not dock.isHidden())
        self._hidden_docks = sorted(open_docks, key=lambda d: not d.visibleRegion().isEmpty())
        for dock in self._hidden_docks:
            dock.hide()
        window.installEventFilter(self)
        self.cover()
        self.show()
        self.raise_()
        self._focused.setFocus()

    def take_off(self) -> None:
        self.window().removeEventFilter(self)
        self.uncover()
        self.covered.setFocus()
        self.hide()
        for dock in self._hidden_docks:
            dock.show()
            dock.raise_()
        self._hidden_docks = []

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusIn and watched is self.parent():
            self._focused.setFocus()
        elif event.type() == QEvent.Type.Close:  # The window must remember the user's own docks.
            self.dismissed.emit()
        return super().eventFilter(watched, event)

    def event(self, event: QEvent) -> bool:
        """Plain keys are the lab's, or they would change a picture that cannot be seen."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            is_for_window = Qt.Key.Key_F1 <= event.key() <= Qt.Key.Key_F35 or event.text() == "?"
            if _leaves(event) or not (is_for_window or event.modifiers() & _COMMAND_KEYS):
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if _leaves(event):
            self.dismissed.emit()
