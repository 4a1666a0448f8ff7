"""Running a window as a program, attended or not."""

import gc
import signal
from abc import ABC, abstractmethod
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import QEvent, QSaveFile, Qt, QTimer
from PySide6.QtGui import QOpenGLContext

from tileloupe.gui.application import NO_GL_CONTEXT, application
from tileloupe.gui.lab.strategy_menu import StrategyMenu
from tileloupe.gui.lab.timeline import Timeline
from tileloupe.gui.scenes.scene_runner import SceneStep
from tileloupe.gui.scenes.scene_window import SceneWindow
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.workspace import Workspace
from tileloupe.gui.task import LatestTask
from tileloupe.gui.window import MainWindow
from tileloupe.interop.lab.machine import describe_machine
from tileloupe.interop.lab.results import Report, results_of
from tileloupe.interop.scenes.scene import Scene
from tileloupe.interop.strategies import AUTO
from tileloupe.interop.timing.race import Race
from tileloupe.kernels.chain.syntax import format_step
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.limits import Limits


class WindowProgram(ABC):
    """A window as the command line runs it: perhaps with a race, and a screenshot at the end."""

    _window: MainWindow | SceneWindow
    _rival_menu: StrategyMenu
    _timeline: Timeline

    def __init__(self) -> None:
        self._application = application()
        # The canvas would only stay black.
        if not QOpenGLContext().create():
            raise TileloupeError(NO_GL_CONTEXT)
        self._has_shown_picture = False
        self._failure = ""

    def run(self, versus: str | None, race: bool, screenshot: Path | None) -> None:
        """Returns once the window has closed. Raises TileloupeError if it could not do as asked."""
        self._wants_race = self._prints_races = race
        self._screenshot = screenshot
        if versus:
            self._rival_menu.choices[versus].trigger()
        self._window.canvas.could_not_start.connect(self._fail, Qt.ConnectionType.QueuedConnection)
        # Python would see Ctrl+C only at the next event, and an idle window has none.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._window.show()
        gc.freeze()  # Going through all that the imports have left would hold the window.
        self._application.exec()
        if self._failure:
            raise TileloupeError(self._failure)

    @abstractmethod
    def _report(self, race: Race) -> Report: ...

    def _on_race_finished(self, race: Race) -> None:
        if self._prints_races:
            from tileloupe.interop.lab.terminal import print_report  # Rich is slow to load.

            print_report(self._report(race))

    def _on_failed(self, failure: str) -> None:
        """A window that has had a picture goes on, unless nobody is there to look at it."""
        if self._screenshot or not self._has_shown_picture:
            self._fail(failure)

    def _on_complete(self) -> None:
        if self._wants_race:
            self._wants_race = False
            self._timeline.race.trigger()
            return
        self._has_shown_picture = True
        if self._screenshot:
            self._save_and_close(self._screenshot)

    def _save_and_close(self, path: Path) -> None:
        self._screenshot = None
        if self._timeline.isVisible():
            self._timeline.show_log()
        # Labels that have just changed get their room only through a posted event.
        self._application.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        file = QSaveFile(str(path))
        kind = path.suffix.removeprefix(".") or "png"
        if not (
            file.open(QSaveFile.OpenModeFlag.WriteOnly)
            and self._window.grab().save(file, kind)
            and file.commit()
        ):
            self._failure = f"cannot write {path}: {file.errorString()}"
        self._window.close()

    def _fail(self, message: str) -> None:
        self._failure = message
        self._window.close()


class ImageProgram(WindowProgram):
    """The main window as a program."""

    _window: MainWindow

    def __init__(self, session: Session, limits: Limits, remembers: bool) -> None:
        super().__init__()
        self._window = window = MainWindow(session, None, limits, remembers)
        self._rival_menu, canvas = window.lab.strategies.rival_menu, window.canvas
        self._timeline = window.lab.timeline
        # Through the event loop, so that every view has started its work on the new picture.
        self._check = QTimer(window, singleShot=True)
        self._check.timeout.connect(self._check_if_complete)
        canvas.status.watch(attrgetter("is_settled"), self._check.start)
        for task in window.findChildren(LatestTask):
            task.finished.connect(self._check.start)
        canvas.failed.connect(self._on_canvas_failed)
        canvas.race_finished.connect(self._on_race_finished)

    def start_with(
        self, workspace: Workspace | None, options: ObjectOptions | None, is_bare: bool
    ) -> None:
        """`options` are a recipe's. `is_bare` says that the user has named nothing to show."""
        window = self._window
        if workspace:
            window.workspaces.show(workspace)
        elif file := window.store.session.cursor.file:
            window.window_state.note_file(file.path)
        elif is_bare:
            window.start_screen.show()
        elif not window.has_remembered_layout:  # The test chart is there to be timed.
            window.lab.chart_dock.come_forward()
        if options:
            window.store.set(window.store.session.counting_with(options))
        window.workspaces.recover(at_once=is_bare)

    def _check_if_complete(self) -> None:
        if self._window.is_at_rest if self._screenshot else self._window.canvas.is_settled:
            self._on_complete()

    def _on_canvas_failed(self, failure: str) -> None:
        if self._window.canvas.status.value.has_failed:
            self._on_failed(failure)

    def _report(self, race: Race) -> Report:
        pane = self._window.canvas.pane
        assert pane
        return Report(
            describe_machine(pane.engine.devices),
            pane.source.name,
            [format_step(step) for step in pane.request.chain],
            results_of(race, pane.engine.reasons_against(pane.request.chain)),
            pane.source.format.dtype.name,
        )


class SceneProgram(WindowProgram):
    """A scene's window as a program."""

    _window: SceneWindow

    def __init__(self, scene: type[Scene], route: str) -> None:
        super().__init__()
        self._window, self._size = SceneWindow(scene, route), ""
        self._rival_menu = self._window.rival_menu
        self._timeline = self._window.timeline
        self._window.progressed.connect(self._on_step)

    def _on_step(self, step: SceneStep) -> None:
        canvas = self._window.canvas
        is_racing = step.is_of_race or bool(canvas.runner and canvas.runner.race)
        self._size = "x".join(map(str, step.routes[0].scene.size)) if step.routes else self._size
        if step.finished_race:
            self._on_race_finished(step.finished_race)
        if step.failure and not is_racing and (canvas.route != AUTO or canvas.rival):
            self._on_failed(step.failure)
        elif step.routes and not is_racing:
            self._on_complete()

    def _report(self, race: Race) -> Report:
        runner = self._window.canvas.runner
        assert runner
        machine, results = describe_machine(runner.engine.devices), results_of(race, runner.refused)
        return Report(machine, self._size, [], results, scene=runner.scene.name)
