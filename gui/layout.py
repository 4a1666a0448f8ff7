"""Where a window's docks and bars start out, and the commands that show and move them."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMainWindow, QSizePolicy, QToolBar, QWidget

from tileloupe.gui.actions import command, described, switch

_Area = Qt.DockWidgetArea
_LEAST_SIZE, _SCREEN_SHARE = QSize(1280, 900), 0.7


class DockEntry(NamedTuple):
    """A dock, with the key, the tooltip and the icon of the command that shows it."""

    dock: QDockWidget
    keys: str
    tip: str
    icon: str


class DockLayout(QObject):
    """Docks down both sides, and in tabs along the bottom. The first on the right starts open."""

    def __init__(
        self,
        window: QMainWindow,
        right: Sequence[DockEntry],
        bottom: Sequence[DockEntry],
        left: Sequence[DockEntry] = (),
    ) -> None:
        super().__init__(window)
        self._window = window
        self._left, self._right, self._bottom = (
            [entry.dock for entry in side] for side in (left, right, bottom)
        )
        self.toggles: list[QAction] = []
        for dock, keys, tip, icon in (*left, *right, *bottom):
            self.toggles.append(described(dock.toggleViewAction(), keys, tip, icon))
            self.toggles[-1].triggered.connect(dock.raise_)
        for toggle in self.toggles[: len(left)]:
            toggle.triggered.connect(self._share_left_side)
        tip = "Put the panels back where they started"
        self.commands = (
            command(self, "&Reset the layout", "", tip, self._place_docks),
            switch(self, "&Full screen", "F11", "Use the whole screen", self._fill_screen),
        )
        screen = window.screen().availableSize() - QSize(0, 40)
        window.resize(_LEAST_SIZE.expandedTo(screen * _SCREEN_SHARE).boundedTo(screen))
        self._place_docks()

    def _place_docks(self) -> None:
        window, right, bottom = self._window, self._right, self._bottom
        for dock in (*self._left, *right, *bottom):
            dock.hide()  # Side by side on their way to the tabs, they would widen the window.
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        for area, docks in (
            (_Area.LeftDockWidgetArea, self._left),
            (_Area.RightDockWidgetArea, right),
            (_Area.BottomDockWidgetArea, bottom),
        ):
            for dock in docks:
                dock.setFloating(False)
                window.addDockWidget(area, dock)
        for dock in bottom[1:]:
            window.tabifyDockWidget(bottom[0], dock)
        right[0].show()

    def _share_left_side(self) -> None:
        """Qt gives a dock that joins another only its least height."""
        shown = [dock for dock in self._left if dock.isVisible()]
        heights = [dock.sizeHint().height() for dock in shown]
        self._window.resizeDocks(shown, heights, Qt.Orientation.Vertical)

    def _fill_screen(self, is_on: bool) -> None:
        (self._window.showFullScreen if is_on else self._window.showNormal)()


def stack_bars(window: QMainWindow, *bars: QToolBar) -> None:
    """Each gets a row of its own."""
    window.setIconSize(QSize(20, 20))
    for bar in bars:
        bar.setMovable(False)
        bar.setObjectName(bar.windowTitle())
        window.addToolBar(bar)
        window.addToolBarBreak()


def bar_on_right(window: QMainWindow, title: str) -> QToolBar:
    bar = QToolBar(title, movable=False)
    bar.setObjectName(title)
    window.addToolBar(Qt.ToolBarArea.RightToolBarArea, bar)
    return bar


def fit_to_screen(dialog: QWidget, width: int, height: int) -> None:
    """Give it that size, or as much of it as the screen has room for."""
    dialog.resize(QSize(width, height).boundedTo(dialog.screen().availableSize() * 0.9))


def stretch() -> QWidget:
    """A gap that pushes the rest of a toolbar to the right."""
    gap = QWidget()
    gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    return gap
