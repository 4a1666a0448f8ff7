"""The lab's part of the main window: its page, its dock, its menus and its buttons."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMainWindow, QMenu, QToolButton, QWidget

from tileloupe.gui.actions import command, fill, switch
from tileloupe.gui.lab.chart_dock import ChartDock
from tileloupe.gui.lab.cover import Cover
from tileloupe.gui.lab.strategies import StrategyControls
from tileloupe.gui.lab.winners import Winners
from tileloupe.gui.layout import DockEntry
from tileloupe.gui.session.session import Session
from tileloupe.gui.view.canvas import Canvas
from tileloupe.interop.scenes import SCENES
from tileloupe.interop.scenes.scene import Scene
from tileloupe.interop.timing.frames import FrameTime

if TYPE_CHECKING:
    from tileloupe.gui.lab.page import LabPage


class LabViews(QObject):
    """All that the main window shows of the lab."""

    failed = Signal(str)
    about_to_switch = Signal()
    """The lab is about to cover the picture, or to give way to it."""

    def __init__(self, canvas: Canvas, window: QMainWindow, remembers: bool) -> None:
        super().__init__(window)
        self._canvas, self._window = canvas, window
        self._pickers: list[QToolButton] = []
        self.chart_dock = ChartDock()
        self.timeline = self.chart_dock.timeline
        self.strategies = StrategyControls(canvas, self.chart_dock, window)
        self.winners = Winners(canvas, remembers, self)
        self.winners.failed.connect(self.failed)
        new, tip = partial(command, self), "See what each way of sharing costs"
        self.toggle = switch(
            self, "Show the &lab", "Ctrl+Shift+L", tip, self._show, "flask-outline"
        )
        self.toggle.setIconText("Lab")
        self.race = new("&Race", "Ctrl+R", "Time every strategy on this machine", self._race)
        self._open = new("&Open a report…", "", "Show a saved JSON report", self._open_report)
        tip = "Save this machine's results"
        self._save = new("&Save the report…", "", tip, lambda: self.page.ask_to_save())
        self._save.setEnabled(False)
        tip = "Try each strategy, and say what runs here"
        self.doctor = new("&Doctor…", "F1", tip, self._call_doctor)
        self.compare_actions = [self.strategies.rival_menu.menuAction()]
        self.bottom_docks = [DockEntry(self.chart_dock, "F8", "The frame times", "speedometer")]

    @cached_property
    def page(self) -> "LabPage":
        """Made on first use, so that the first picture does not wait for it."""
        from tileloupe.gui.lab.page import LabPage

        page = LabPage(self._canvas, self.winners)
        self._cover = Cover(self._canvas, page, page.tabs)
        for signal in (self._cover.dismissed, page.leave_button.clicked):
            signal.connect(self.close)
        page.failed.connect(self.failed)
        page.ab_asked.connect(self._start_ab)
        page.reports.changed.connect(self._follow_page)
        page.race.timed.connect(self._chart_race)
        page.scene.switched.connect(lambda: self.timeline.log.clear())
        page.scene.timed.connect(self.timeline.add)
        page.scene.ab_started.connect(self.chart_dock.come_forward)
        # Whoever opens a file or starts a comparison wants to see it.
        self._canvas.store.watch(_what_is_asked_for, self._uncover)
        self.strategies.rival_menu.chosen.connect(self._on_rival_chosen)
        return page

    def make_menu(self) -> QMenu:
        scenes = [
            command(self, f"Scene: {s.name}", f"F{key}", s.summary, partial(self.show_scene, s))
            for key, s in enumerate(SCENES.values(), 5)
        ]
        return fill(
            QMenu("&Lab", self._window),
            [self.toggle, self.race, *self.compare_actions],
            [self.strategies.menu.menuAction(), self.winners.forget],
            scenes,
            [self._open, self._save],
        )

    def make_toolbar_widgets(self) -> list[QWidget]:
        self._pickers = [
            self.strategies.menu.picker("Strategy", "How tiles get into OpenGL"),
            self.strategies.rival_menu.picker("A/B", "Run a second strategy beside it, live"),
        ]
        button = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        button.setDefaultAction(self.toggle)
        return [*self._pickers, button]

    def open(self) -> "LabPage":
        self.toggle.setChecked(True)
        return self.page

    def show_scene(self, scene: type[Scene]) -> None:
        self.open().set_scene(scene.name)

    def close(self) -> None:
        """Go back to the picture. A race is cancelled, and the results stay."""
        self.toggle.setChecked(False)

    def _uncover(self) -> None:
        if not self._cover.isHidden():
            self.close()

    def _show(self, is_on: bool) -> None:
        page = self.page
        self.about_to_switch.emit()
        if is_on:
            self._cover.put_on()
        else:
            page.race.runner.cancel()
            if page.reports.scene:
                page.set_scene("")
                self.timeline.log.clear()
            self._cover.take_off()
        self.strategies.set_covered(is_on)

    def _race(self) -> None:
        self.open().race.start_or_cancel()

    def _open_report(self) -> None:
        self.open().ask_to_open()

    def _call_doctor(self) -> None:
        from tileloupe.gui.lab.doctor_dialog import DoctorDialog

        DoctorDialog(self._canvas).show()

    def _start_ab(self, first: str, second: str) -> None:
        self.strategies.start_ab(first, second)
        self.close()

    def _on_rival_chosen(self) -> None:
        if self._canvas.store.session.reference:
            self.close()

    def _follow_page(self) -> None:
        reports = self.page.reports
        self._save.setEnabled(bool(reports.own))
        for picker in self._pickers:  # A scene has pickers of its own.
            picker.setEnabled(not reports.scene)

    def _chart_race(self, frames: Sequence[FrameTime]) -> None:
        self.timeline.log.clear()
        for frame in frames:
            self.timeline.add(frame, "race")


def _what_is_asked_for(session: Session) -> object:
    """A file that is reloaded stays the same."""
    cursor = session.cursor
    return cursor.file.location if cursor.file else cursor.series_id, session.reference
