"""The window's actions, in its menus and its toolbar."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QToolButton

from tileloupe.gui.lab.doctor_dialog import DoctorDialog
from tileloupe.gui.lab.strategy_menu import StrategyMenu
from tileloupe.gui.view.canvas_mouse import ZOOM_STEP
from tileloupe.gui.view.versus import Layout
from tileloupe.interop.scenes import SCENES

if TYPE_CHECKING:
    from tileloupe.gui.window import MainWindow


def add_action(menu: QMenu, text: str, keys: str, tip: str, run: Callable[[], object]) -> QAction:
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key) for key in keys.split()])
    action.setToolTip(f"{tip} ({keys.split()[0]})")
    action.triggered.connect(lambda: run())
    return action


def picker(title: str, menu: StrategyMenu) -> QToolButton:
    button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setMenu(menu)
    current = next(name for name, choice in menu.choices.items() if choice.isChecked())
    button.setText(f"{title}: {current} ")
    menu.chosen.connect(lambda name: button.setText(f"{title}: {name} "))
    return button


def add_layouts(menu: QMenu, arrange: Callable[[Layout], None]) -> None:
    menu.addSeparator()
    layouts = QActionGroup(menu)
    for layout in Layout:
        tip = f"Show A and B: {layout.value.lower()}"
        action = add_action(menu, layout.value, layout.value[0], tip, partial(arrange, layout))
        action.setCheckable(True)
        action.setChecked(layout is Layout.WIPE)
        layouts.addAction(action)


def build_menus(window: "MainWindow") -> None:
    canvas, opener, bar = window.canvas, window.opener, window.menuBar()

    file = bar.addMenu("&File")
    open_file = add_action(file, "&Open…", "Ctrl+O", "Open images", window.ask_for_files)
    add_action(file, "&Next file", "PgDown", "Show the next image", lambda: opener.step(1))
    add_action(file, "&Previous file", "PgUp", "Show the file before", lambda: opener.step(-1))
    file.addSeparator()
    export = window.images.ask_to_export
    export_file = add_action(file, "&Export…", "Ctrl+E", "Write the result to a file", export)
    tip = "Write 8-bit RGB with the display's contrast"
    add_action(file, "Export &as shown…", "Ctrl+Shift+E", tip, partial(export, as_shown=True))
    file.addSeparator()
    files = window.chain_files
    add_action(file, "&Load recipe…", "Ctrl+L", "Replace the chain", files.ask_to_load_recipe)
    add_action(file, "&Save recipe…", "Ctrl+S", "Save the chain", files.ask_to_save_recipe)
    add_action(
        file, "Load &kernel…", "Ctrl+K", "Add a filter of your own", files.ask_to_load_kernel
    )
    file.addSeparator()
    add_action(file, "&Quit", "Ctrl+Q", "Close the window", window.close)

    edit = bar.addMenu("&Edit")
    for action, keys in (
        (window.history.createUndoAction(window, "&Undo"), ["Ctrl+Z"]),
        (window.history.createRedoAction(window, "&Redo"), ["Ctrl+Shift+Z", "Ctrl+Y"]),
    ):
        action.setShortcuts([QKeySequence(key) for key in keys])
        edit.addAction(action)

    def zoom_by(factor: float) -> Callable[[], None]:
        return lambda: canvas.zoom_to(canvas.camera.zoom * factor)

    view = bar.addMenu("&View")
    fit = add_action(view, "&Fit", "F 0 Ctrl+0", "Show the whole image", canvas.fit)
    actual = add_action(view, "&100%", "1 Ctrl+1", "One pixel for each", lambda: canvas.zoom_to(1))
    add_action(view, "Zoom &in", "+ = Ctrl++", "Magnify", zoom_by(ZOOM_STEP**2))
    add_action(view, "Zoom &out", "- Ctrl+-", "Reduce", zoom_by(ZOOM_STEP**-2))
    grid: QAction = add_action(
        view, "Tile &grid", "G", "Draw the tile borders", lambda: canvas.show_grid(grid.isChecked())
    )
    grid.setCheckable(True)
    view.addSeparator()
    image = window.image_bar
    add_action(view, "&Auto contrast", "A", "Fit the contrast to what is in view", image.stretch)
    add_action(view, "Full &range", "Shift+A", "Show black to white", image.show_full_range)
    add_action(view, "&Next frame", ".", "One step along the last axis", partial(image.step, 1))
    add_action(view, "&Previous frame", ",", "One step back", partial(image.step, -1))
    view.addSeparator()
    add_action(
        view, "&Search filters", "Ctrl+F", "Find a filter to add", window.chain_dock.focus_search
    )
    view.addActions([window.chain_dock.toggleViewAction(), window.chart_dock.toggleViewAction()])

    bar.addMenu(window.chain_dock.picker.menu)
    strategies = window.strategy_menu
    strategies.addSeparator()
    strategies.addActions([window.timeline.continuous, window.timeline.race])
    add_action(
        strategies, "Run the &lab", "Ctrl+R", "Race offscreen, in full", window.chart_dock.run_lab
    )
    for number, choice in zip(range(10), strategies.choices.values(), strict=False):
        choice.setShortcut(f"Alt+{number}")
    bar.addMenu(strategies)

    add_layouts(window.rival_menu, canvas.arrange)
    bar.addMenu(window.rival_menu)
    scenes = bar.addMenu("S&cenes")
    scenes.setToolTipsVisible(True)
    for key, scene in enumerate(SCENES.values(), 5):
        show = partial(window.show_scene, scene)
        add_action(scenes, scene.name.capitalize(), f"F{key}", scene.summary, show)
    add_action(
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
    toolbar.addWidget(picker("Strategy", strategies))
    toolbar.addWidget(picker("Versus", window.rival_menu))
