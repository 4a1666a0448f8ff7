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
    """Docks down the right, of which the first starts open, and docks in tabs along the bottom."""

    def __init__(
        self, window: QMainWindow, right: Sequence[DockEntry], bottom: Sequence[DockEntry]
    ) -> None:
        super().__init__(window)
        self._window = window
        self._right, self._bottom = ([entry.dock for entry in side] for side in (right, bottom))
        self.toggles: list[QAction] = []
        for dock, keys, tip, icon in (*right, *bottom):
            self.toggles.append(described(dock.toggleViewAction(), keys, tip, icon))
            self.toggles[-1].triggered.connect(dock.raise_)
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
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        for area, docks in (
            (_Area.RightDockWidgetArea, right),
            (_Area.BottomDockWidgetArea, bottom),
        ):
            for dock in docks:
                dock.setFloating(False)
                window.addDockWidget(area, dock)
        for dock in bottom[1:]:
            window.tabifyDockWidget(bottom[0], dock)
        for dock in (*right, *bottom):
            dock.setVisible(dock is right[0])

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


def stretch() -> QWidget:
    """A gap that pushes the rest of a toolbar to the right."""
    gap = QWidget()
    gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    return gap
