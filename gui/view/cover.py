"""A page that lies over the whole canvas."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QScrollArea, QWidget


class CanvasCover(QScrollArea):
    """It takes the canvas's mouse and focus, between `cover` and `uncover`.

    The canvas stays where it is, since it would lose its GL context or never get one otherwise.
    Qt never paints a canvas that is wholly covered, so a cover must not count as opaque.
    """

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas, widgetResizable=True)
        self.covered = canvas
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def cover(self) -> None:
        # Only now, since a filter is called for every event, and would slow a slider.
        self.covered.installEventFilter(self)
        self.covered.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setGeometry(self.covered.rect())

    def uncover(self) -> None:
        self.covered.removeEventFilter(self)
        self.covered.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and watched is self.parent():
            self.setGeometry(self.covered.rect())
        return super().eventFilter(watched, event)
