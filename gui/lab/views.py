"""The lab's part of the main window: its docks, menus and buttons."""

from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMainWindow, QMenu, QWidget

from tileloupe.gui.actions import command, fill
from tileloupe.gui.lab.chart_dock import ChartDock
from tileloupe.gui.lab.doctor_dialog import DoctorDialog
from tileloupe.gui.lab.lab_choices import StrategyChoices
from tileloupe.gui.lab.strategies import StrategyControls
from tileloupe.gui.layout import DockEntry
from tileloupe.gui.scenes.scene_window import SceneWindow
from tileloupe.gui.view.canvas import Canvas
from tileloupe.interop.scenes import SCENES
from tileloupe.interop.scenes.scene import Scene


class LabViews(QObject):
    """All that the main window shows of the lab."""

    failed = Signal(str)

    def __init__(self, canvas: Canvas, window: QMainWindow, remembers: bool) -> None:
        super().__init__(window)
        self._canvas = canvas
        self.scene_window: SceneWindow | None = None
        self.chart_dock = ChartDock(canvas, StrategyChoices(canvas.store))
        self.timeline = self.chart_dock.timeline
        self.strategies = StrategyControls(canvas, self.chart_dock, window)
        self.chart_dock.lab.failed.connect(self.failed)
        self.race = command(
            self, "Run the &lab", "Ctrl+R", "Race offscreen, in full", self.chart_dock.run_lab
        )
        tip = "Try each strategy, and say what runs here"
        self.doctor = command(self, "&Doctor…", "F1", tip, lambda: DoctorDialog(canvas).show())
        self.compare_actions = [self.strategies.rival_menu.menuAction()]
        self.bottom_docks = [DockEntry(self.chart_dock, "F8", "The frame times", "speedometer")]

    def make_menu(self) -> QMenu:
        scenes = [
            command(
                self,
                f"Scene: {scene.name}",
                f"F{key}",
                scene.summary,
                partial(self.show_scene, scene),
            )
            for key, scene in enumerate(SCENES.values(), 5)
        ]
        timing = self.timeline.continuous, self.timeline.race, self.race
        return fill(self.strategies.menu, timing, scenes)

    def make_toolbar_widgets(self) -> list[QWidget]:
        return [
            self.strategies.menu.picker("Strategy"),
            self.strategies.rival_menu.picker("Versus"),
        ]

    def show_scene(self, scene: type[Scene]) -> None:
        """One at a time, or each would disturb the other's times."""
        self.close()
        self.scene_window = SceneWindow(scene, driver=self._canvas.driver)
        self.scene_window.show()

    def close(self) -> None:
        window, self.scene_window = self.scene_window, None
        if window:
            window.close()
            window.deleteLater()
