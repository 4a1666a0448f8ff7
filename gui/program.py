"""Running a window as a program, attended or not."""

import signal
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QSaveFile, Qt, QTimer
from PySide6.QtGui import QOpenGLContext

from tileloupe.gui.application import NO_GL_CONTEXT, application
from tileloupe.gui.collector import collecting_here
from tileloupe.gui.scenes.scene_stage import SceneStep
from tileloupe.gui.scenes.scene_window import SceneWindow
from tileloupe.gui.storage.workspace import Workspace
from tileloupe.gui.view.state import Progress, Settings, Status
from tileloupe.gui.window import MainWindow
from tileloupe.interop.lab.machine import describe_machine
from tileloupe.interop.lab.results import Report, results_of
from tileloupe.interop.race import Race
from tileloupe.interop.scenes.scene import Scene
from tileloupe.interop.strategies import AUTO
from tileloupe.kernels.syntax import Catalog, format_step
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import Source

_POLL_MS = 20


class WindowProgram(ABC):
    _window: MainWindow | SceneWindow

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
            self._window.rival_menu.choices[versus].trigger()
        self._window.canvas.could_not_start.connect(self._fail, Qt.ConnectionType.QueuedConnection)
        # Python would see Ctrl+C only at the next event, and an idle window has none.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._window.show()
        with collecting_here():
            self._application.exec()
        if self._failure:
            raise TileloupeError(self._failure)

    @abstractmethod
    def _report(self, race: Race) -> Report: ...

    def _after_paint(self, is_complete: bool, failure: str, race: Race | None) -> None:
        if race and self._prints_races:
            from tileloupe.interop.lab.terminal import print_report  # Rich is slow to load.

            print_report(self._report(race))
        if failure and (self._screenshot or not self._has_shown_picture):
            self._fail(failure)
        elif is_complete and self._wants_race:
            self._wants_race = False
            self._window.timeline.race.trigger()
        elif is_complete:
            self._has_shown_picture = True
            if self._screenshot:
                self._save_and_close(self._screenshot)

    def _save_and_close(self, path: Path) -> None:
        self._screenshot = None
        if self._window.timeline.isVisible():
            self._window.timeline.show_log()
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
    _window: MainWindow

    def __init__(
        self,
        image: ImageFile | Source,
        settings: Settings,
        paths: Sequence[Path],
        catalog: Catalog,
        limits: Limits,
        remembers: bool,
    ) -> None:
        super().__init__()
        self._window = MainWindow(image, settings, paths, catalog, None, limits, remembers)
        self._window.progressed.connect(self._on_progress)
        self._again = QTimer(singleShot=True, interval=_POLL_MS)
        self._again.timeout.connect(lambda: self._on_progress(Progress()))

    def start_with(self, workspace: Workspace | None, is_bare: bool) -> None:
        """`is_bare` says that the user has named nothing to show."""
        window = self._window
        if workspace:
            window.keeper.show(workspace)
        elif window.showing.file:
            window.memory.note_file(window.showing.file.path)
        elif not window.has_remembered_layout:  # The test chart is there to be timed.
            window.chart_dock.come_forward()
        window.keeper.recover(at_once=is_bare)

    def _on_progress(self, progress: Progress) -> None:
        window, canvas = self._window, self._window.canvas
        has_failed = any(pane.status is Status.FAILED for pane in canvas.panes)
        is_complete = window.is_at_rest if self._screenshot else canvas.is_settled
        if canvas.is_settled and not is_complete:
            self._again.start()
        self._after_paint(is_complete, progress.failure * has_failed, progress.finished_race)

    def _report(self, race: Race) -> Report:
        pane = self._window.canvas.pane
        assert pane
        return Report(
            describe_machine(pane.engine.devices),
            pane.source.name,
            [format_step(step) for step in pane.settings.chain],
            results_of(race, pane.engine.reasons_against(pane.settings.chain)),
            pane.source.format.dtype.name,
        )


class SceneProgram(WindowProgram):
    _window: SceneWindow

    def __init__(self, scene: type[Scene], route: str) -> None:
        super().__init__()
        self._window, self._size = SceneWindow(scene, route), ""
        self._window.progressed.connect(self._on_step)

    def _on_step(self, step: SceneStep) -> None:
        canvas = self._window.canvas
        is_racing = bool(step.finished_race or (canvas.stage and canvas.stage.race))
        falls_back = is_racing or (canvas.route == AUTO and not canvas.rival)
        self._size = "x".join(map(str, step.routes[0].scene.size)) if step.routes else self._size
        is_complete = bool(step.routes) and not is_racing
        self._after_paint(is_complete, step.failure * (not falls_back), step.finished_race)

    def _report(self, race: Race) -> Report:
        stage = self._window.canvas.stage
        assert stage
        machine, results = describe_machine(stage.engine.devices), results_of(race, stage.refused)
        return Report(machine, self._size, [], results, scene=stage.scene.name)
