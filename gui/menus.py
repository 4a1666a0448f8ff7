"""The window's actions, in its menus and its toolbar."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QToolButton

from tileloupe.gui.canvas_mouse import ZOOM_STEP
from tileloupe.gui.doctor_dialog import DoctorDialog
from tileloupe.gui.strategy_menu import StrategyMenu
from tileloupe.gui.versus import Layout

if TYPE_CHECKING:
    from tileloupe.gui.window import MainWindow


def _add(menu: QMenu, text: str, keys: str, tip: str, run: Callable[[], object]) -> QAction:
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key) for key in keys.split()])
    action.setToolTip(f"{tip} ({keys.split()[0]})")
    action.triggered.connect(lambda: run())
    return action


def _picker(title: str, menu: StrategyMenu) -> QToolButton:
    button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setMenu(menu)
    current = next(name for name, choice in menu.choices.items() if choice.isChecked())
    button.setText(f"{title}: {current} ")
    menu.chosen.connect(lambda name: button.setText(f"{title}: {name} "))
    return button


def build_menus(window: "MainWindow") -> None:
    canvas, opener, bar = window.canvas, window.opener, window.menuBar()

    file = bar.addMenu("&File")
    open_file = _add(file, "&Open…", "Ctrl+O", "Open images", window.ask_for_files)
    _add(file, "&Next file", "PgDown", "Show the next file opened", lambda: opener.step(1))
    _add(file, "&Previous file", "PgUp", "Show the file before", lambda: opener.step(-1))
    file.addSeparator()
    export = window.images.ask_to_export
    export_file = _add(file, "&Export…", "Ctrl+E", "Write the result to a file", export)
    tip = "Write 8-bit RGB with the display's contrast"
    _add(file, "Export &as shown…", "Ctrl+Shift+E", tip, partial(export, as_shown=True))
    file.addSeparator()
    files = window.chain_files
    _add(file, "&Load recipe…", "Ctrl+L", "Replace the chain", files.ask_to_load_recipe)
    _add(file, "&Save recipe…", "Ctrl+S", "Save the chain", files.ask_to_save_recipe)
    _add(file, "Load &kernel…", "Ctrl+K", "Add a filter of your own", files.ask_to_load_kernel)
    file.addSeparator()
    _add(file, "&Quit", "Ctrl+Q", "Close the window", window.close)

    def zoom_by(factor: float) -> Callable[[], None]:
        return lambda: canvas.zoom_to(canvas.camera.zoom * factor)

    view = bar.addMenu("&View")
    fit = _add(view, "&Fit", "F 0 Ctrl+0", "Show the whole image", canvas.fit)
    actual = _add(view, "&100%", "1 Ctrl+1", "One pixel for each", lambda: canvas.zoom_to(1))
    _add(view, "Zoom &in", "+ = Ctrl++", "Magnify", zoom_by(ZOOM_STEP**2))
    _add(view, "Zoom &out", "- Ctrl+-", "Reduce", zoom_by(ZOOM_STEP**-2))
    grid: QAction = _add(
        view, "Tile &grid", "G", "Draw the tile borders", lambda: canvas.show_grid(grid.isChecked())
    )
    grid.setCheckable(True)
    view.addSeparator()
    image = window.image_bar
    _add(view, "&Auto contrast", "A", "Fit the contrast to what is in view", image.stretch)
    _add(view, "Full &range", "Shift+A", "Show black to white", image.show_full_range)
    _add(view, "&Next frame", ".", "One step along the last axis", partial(image.step, 1))
    _add(view, "&Previous frame", ",", "One step back", partial(image.step, -1))
    view.addSeparator()
    _add(view, "&Search filters", "Ctrl+F", "Find a filter to add", window.chain_dock.focus_search)
    view.addActions([window.chain_dock.toggleViewAction(), window.chart_dock.toggleViewAction()])

    bar.addMenu(window.chain_dock.picker.menu)
    strategies = window.strategy_menu
    strategies.addSeparator()
    strategies.addActions([window.timeline.continuous, window.timeline.race])
    _add(strategies, "Run the &lab", "Ctrl+R", "Race offscreen, in full", window.chart_dock.run_lab)
    for number, choice in zip(range(10), strategies.choices.values(), strict=False):
        choice.setShortcut(f"Alt+{number}")
    bar.addMenu(strategies)

    window.rival_menu.addSeparator()
    layouts = QActionGroup(window)
    for layout in Layout:
        tip = f"Show A and B: {layout.value.lower()}"
        action = _add(
            window.rival_menu, layout.value, layout.value[0], tip, partial(canvas.arrange, layout)
        )
        action.setCheckable(True)
        action.setChecked(layout is canvas.versus_layout)
        layouts.addAction(action)
    bar.addMenu(window.rival_menu)
    _add(
        bar.addMenu("&Help"),
        "&Doctor…",
        "F1",
        "What runs here",
        lambda: DoctorDialog(canvas).show(),
    )

    toolbar = window.addToolBar("Toolbar")
    toolbar.setMovable(False)
    toolbar.addActions([open_file, export_file])
    toolbar.addSeparator()
    toolbar.addActions([fit, actual, grid])
    toolbar.addSeparator()
    toolbar.addWidget(_picker("Strategy", strategies))
    toolbar.addWidget(_picker("Versus", window.rival_menu))
