"""Where the main window's parts start out."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QSizePolicy, QToolBar, QWidget

from tileloupe.gui.menus import Menus

if TYPE_CHECKING:
    from tileloupe.gui.window import MainWindow

_Area = Qt.DockWidgetArea
_LEAST_SIZE, _SCREEN_SHARE = QSize(1280, 900), 0.7


def lay_out(window: "MainWindow") -> None:
    # Only the docks may float: moving a GL view to another window destroys its context.
    window.setCentralWidget(window.canvas)
    window.setStatusBar(window.status)
    window.setAcceptDrops(True)
    window.setIconSize(QSize(20, 20))
    _add_bars(window, Menus(window, lambda: _place_docks(window)))
    screen = window.screen().availableSize() - QSize(0, 40)
    window.resize(_LEAST_SIZE.expandedTo(screen * _SCREEN_SHARE).boundedTo(screen))
    _place_docks(window)
    window.canvas.setFocus()


def _place_docks(window: "MainWindow") -> None:
    right = window.chain_dock, window.display_dock
    bottom = window.measure_dock, window.chart_dock
    window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
    for area, docks in ((_Area.RightDockWidgetArea, right), (_Area.BottomDockWidgetArea, bottom)):
        for dock in docks:
            dock.setFloating(False)
            window.addDockWidget(area, dock)
    window.tabifyDockWidget(*bottom)
    for dock in (*right, *bottom):
        dock.setVisible(dock is window.chain_dock)


def _add_bars(window: "MainWindow", menus: Menus) -> None:
    tools, gap = QToolBar("Tools"), QWidget()
    for bar in (tools, window.image_bar, window.notice):
        bar.setMovable(False)
        bar.setObjectName(bar.windowTitle())
        window.addToolBar(bar)
        window.addToolBarBreak()
    for group in menus.for_toolbar:
        tools.addActions(group)
        tools.addSeparator()
    tools.addAction(window.comparer.before)
    window.compare_controls.add_to(tools)
    gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    pickers = window.strategy_menu.picker("Strategy"), window.rival_menu.picker("Versus")
    for widget in (gap, *pickers):
        tools.addWidget(widget)
    tools.addSeparator()
    tools.addActions(menus.panels)
