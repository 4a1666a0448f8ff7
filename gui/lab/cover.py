"""Giving the lab the picture's place in the window."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDockWidget, QFrame, QScrollArea, QWidget

_COMMAND_KEYS = (
    Qt.KeyboardModifier.ControlModifier
    | Qt.KeyboardModifier.AltModifier
    | Qt.KeyboardModifier.MetaModifier
)


def _leaves(event: QKeyEvent) -> bool:
    is_command = event.modifiers() == Qt.KeyboardModifier.ControlModifier
    return event.key() == (Qt.Key.Key_W if is_command else Qt.Key.Key_Escape)


class Cover(QScrollArea):
    """A page over the whole canvas, for which the docks make way.

    The canvas stays where it is, since it would lose its GL context or never get one otherwise,
    and races run in that context.
    """

    dismissed = Signal()

    def __init__(self, canvas: QWidget, page: QWidget, focused: QWidget) -> None:
        """`focused` is the part of the page that takes the focus in the canvas's stead."""
        super().__init__(canvas, widgetResizable=True)
        # Qt would never paint a canvas that is wholly covered, and this frame is not opaque.
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self._canvas, self._hidden_docks = canvas, list[QDockWidget]()
        self._focused = focused
        self.setWidget(page)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hide()

    def put_on(self) -> None:
        canvas, window = self._canvas, self._canvas.window()
        docks = [dock for dock in window.findChildren(QDockWidget) if not dock.isFloating()]
        # Of docks in tabs, the one in front is shown again last.
        open_docks = (dock for dock in docks if not dock.isHidden())
        self._hidden_docks = sorted(open_docks, key=lambda d: not d.visibleRegion().isEmpty())
        for dock in self._hidden_docks:
            dock.hide()
        # Only now, since a filter is called for every event, and would slow a slider.
        for watched in (canvas, window):
            watched.installEventFilter(self)
        canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setGeometry(canvas.rect())
        self.show()
        self.raise_()
        self._focused.setFocus()

    def take_off(self) -> None:
        canvas = self._canvas
        for watched in (canvas, canvas.window()):
            watched.removeEventFilter(self)
        canvas.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        canvas.setFocus()
        self.hide()
        for dock in self._hidden_docks:
            dock.show()
            dock.raise_()
        self._hidden_docks = []

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and watched is self._canvas:
            self.setGeometry(self._canvas.rect())
        elif event.type() == QEvent.Type.FocusIn and watched is self._canvas:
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
