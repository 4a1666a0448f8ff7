"""The main window's menus. Every action is in one."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from tileloupe.gui.actions import command, described, fill, switch
from tileloupe.gui.lab.doctor_dialog import DoctorDialog
from tileloupe.gui.view.canvas_mouse import ZOOM_STEP
from tileloupe.interop.scenes import SCENES

if TYPE_CHECKING:
    from tileloupe.gui.window import MainWindow


class Menus:
    def __init__(self, window: "MainWindow", reset_layout: Callable[[], None]) -> None:
        self._window, self._command = window, partial(command, window)
        self._reset_layout = reset_layout
        self.for_toolbar: list[list[QAction]] = []
        self.panels: list[QAction] = []
        bar = window.menuBar()
        self._file(bar.addMenu("&File"))
        self._edit(bar.addMenu("&Edit"))
        self._view(bar.addMenu("&View"))
        self._display(bar.addMenu("&Display"))
        bar.addMenu(window.chain_dock.picker.menu)
        self._measure(bar.addMenu("&Measure"))
        self._compare(bar.addMenu("&Compare"))
        bar.addMenu(self._strategy())
        self._windows(bar.addMenu("&Window"))
        tip = "Try each strategy, and say what runs here"
        doctor = self._command("&Doctor…", "F1", tip, lambda: DoctorDialog(window.canvas).show())
        fill(bar.addMenu("&Help"), [doctor])

    def _file(self, menu: QMenu) -> None:
        window, new = self._window, self._command
        opener, files, export = window.opener, window.chain_files, window.images.ask_to_export
        open_images = new(
            "&Open…", "Ctrl+O", "Open images", window.ask_for_files, "folder-open-outline"
        )
        steps = [
            new(
                "&Previous file",
                "PgUp",
                "Show the image before",
                partial(opener.step, -1),
                "chevron-left",
            ),
            new(
                "&Next file",
                "PgDown",
                "Show the next image",
                partial(opener.step, 1),
                "chevron-right",
            ),
        ]
        recipes = [
            new("&Load recipe…", "Ctrl+L", "Replace the chain", files.ask_to_load_recipe),
            new("Save re&cipe…", "Ctrl+Alt+S", "Save the chain alone", files.ask_to_save_recipe),
            new("Load &kernel…", "Ctrl+K", "Add a filter of your own", files.ask_to_load_kernel),
        ]
        as_shown, to_all = "Write 8-bit RGB as it is displayed", "Filter every image of a folder"
        exports = [
            new("&Export…", "Ctrl+E", "Write the result to a file", export, "export"),
            new("Export as s&hown…", "Ctrl+Shift+E", as_shown, partial(export, as_shown=True)),
            new(
                "Apply to &folder…",
                "Ctrl+B",
                to_all,
                window.images.ask_to_apply,
                "folder-play-outline",
            ),
        ]
        fill(
            menu,
            [open_images, window.memory.recent_menu.menuAction(), *steps],
            [*window.keeper.actions, window.keeper.unsaved_menu.menuAction()],
            recipes,
            exports,
            [new("&Quit", "Ctrl+Q", "Close the window. Unsaved work is kept.", window.close)],
        )
        self.for_toolbar += [[open_images, window.keeper.actions[1], *exports[::2]], steps]

    def _edit(self, menu: QMenu) -> None:
        window, history = self._window, self._window.history
        undo, redo = (
            history.createUndoAction(window, "&Undo"),
            history.createRedoAction(window, "&Redo"),
        )
        described(undo, "Ctrl+Z", "Take back the last edit", "undo")
        described(redo, "Ctrl+Shift+Z Ctrl+Y", "Make it again", "redo")
        search = window.chain_dock.focus_search
        fill(
            menu,
            [undo, redo],
            [self._command("&Search filters", "Ctrl+F", "Find one to add", search)],
        )
        self.for_toolbar.append([undo, redo])

    def _view(self, menu: QMenu) -> None:
        window, canvas, new = self._window, self._window.canvas, self._command

        def zoom_by(steps: int) -> None:
            canvas.zoom_to(canvas.camera.zoom * ZOOM_STEP**steps)

        one_to_one = "A screen pixel for each of the image's"
        zooms = [
            new("&Fit", "F 0 Ctrl+0", "Show the whole image", canvas.fit, "fit-to-screen-outline"),
            new("&100%", "1 Ctrl+1", one_to_one, partial(canvas.zoom_to, 1)),
            new("Zoom &in", "+ = Ctrl++", "Magnify", partial(zoom_by, 2), "magnify-plus-outline"),
            new("Zoom &out", "- Ctrl+-", "Reduce", partial(zoom_by, -2), "magnify-minus-outline"),
        ]
        grid = switch(window, "Tile &grid", "G", "Draw the tile borders", canvas.show_grid)
        frames = window.playback.play, *window.playback.steps
        fill(menu, zooms, [*window.overlays.switches.values(), grid], frames)
        self.for_toolbar.append(zooms[:2])

    def _display(self, menu: QMenu) -> None:
        editor, dock = self._window.display, self._window.display_dock
        maps = fill(QMenu("Colour &map", menu), editor.maps.values())
        fill(
            menu,
            [editor.auto, editor.full, editor.clipping],
            [maps.menuAction(), dock.channels.colour_menu.menuAction()],
            [dock.log, dock.every],
        )

    def _measure(self, menu: QMenu) -> None:
        regions, dock = self._window.regions, self._window.measure_dock
        tip = "Give lengths in physical units"
        size = self._command("Pixel &size…", "Ctrl+Shift+P", tip, self._window.calibration.ask)
        edits = [regions.delete, regions.clear]
        fill(menu, regions.tools.values(), edits, [size], dock.of_table, dock.of_profile)
        self.for_toolbar.append(list(regions.tools.values()))

    def _compare(self, menu: QMenu) -> None:
        window = self._window
        fill(
            menu,
            [*window.comparer.starters, window.rival_menu.menuAction(), window.comparer.end],
            window.compare_controls.layouts.values(),
            [window.likeness.large, window.likeness.copy],
        )

    def _strategy(self) -> QMenu:
        window, menu = self._window, self._window.strategy_menu
        for number, choice in zip(range(10), menu.choices.values(), strict=False):
            choice.setShortcut(f"Alt+{number}")
        tip = "Race offscreen, in full"
        lab = self._command("Run the &lab", "Ctrl+R", tip, window.chart_dock.run_lab)
        scenes = [
            self._command(f"Scene: {s.name}", f"F{key}", s.summary, partial(window.show_scene, s))
            for key, s in enumerate(SCENES.values(), 5)
        ]
        return fill(menu, [window.timeline.continuous, window.timeline.race, lab], scenes)

    def _windows(self, menu: QMenu) -> None:
        window = self._window
        for dock, keys, tip, icon in (
            (window.chain_dock, "F2", "The filters", "tune"),
            (window.display_dock, "F3", "The histogram, limits and colours", "chart-histogram"),
            (window.measure_dock, "F4", "The measurements", "ruler"),
            (window.chart_dock, "F8", "The frame times", "speedometer"),
        ):
            action = described(dock.toggleViewAction(), keys, tip, icon)
            action.triggered.connect(dock.raise_)
            self.panels.append(action)
        tip = "Put the panels back where they started"
        reset = self._command("&Reset the layout", "", tip, self._reset_layout)
        full = switch(window, "&Full screen", "F11", "Use the whole screen", self._fill_screen)
        fill(menu, self.panels, [reset, full], window.memory.themes.values())

    def _fill_screen(self, is_on: bool) -> None:
        (self._window.showFullScreen if is_on else self._window.showNormal)()
