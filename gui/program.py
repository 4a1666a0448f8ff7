"""Running the window as a program, attended or not."""

import gc
import signal
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QSaveFile, Qt, QTimer
from PySide6.QtGui import QOpenGLContext

from tileloupe.gui.application import NO_GL_CONTEXT, application
from tileloupe.gui.interrupts import on_interrupt
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.workspace import Workspace
from tileloupe.gui.task import LatestTask
from tileloupe.gui.window import MainWindow
from tileloupe.interop.lab.results import Report
from tileloupe.interop.scenes.scene import Scene
from tileloupe.interop.strategies import AUTO
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.limits import Limits

if TYPE_CHECKING:
    from tileloupe.gui.scenes.scene_runner import SceneStep
    from tileloupe.gui.scenes.scene_view import SceneView


class WindowProgram:
    """The main window as the command line runs it: perhaps with a race, and a screenshot."""

    def __init__(self, session: Session, limits: Limits, remembers: bool) -> None:
        self._application = application()
        # The canvas would only stay black.
        if not QOpenGLContext().create():
            raise TileloupeError(NO_GL_CONTEXT)
        self._has_shown_picture = self._wants_race = self._is_racing = False
        self._screenshot: Path | None = None
        self._failure = ""
        self._scene: SceneView | None = None
        self._window = window = MainWindow(session, None, limits, remembers)
        canvas = window.canvas
        # Through the event loop, so that every view has started its work on the new picture.
        self._check = QTimer(window, singleShot=True)
        self._check.timeout.connect(self._check_if_complete)
        canvas.status.watch(attrgetter("is_settled"), self._check.start)
        for task in window.findChildren(LatestTask):
            task.finished.connect(self._check.start)
        canvas.failed.connect(self._on_canvas_failed)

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
        if options:
            window.store.set(window.store.session.counting_with(options))
        window.workspaces.recover(at_once=is_bare)

    def keep_strategy(self) -> None:
        """The user has named it, so no remembered winner replaces it."""
        self._window.lab.winners.starts_with_winner = False

    def start_ab(self, rival: str) -> None:
        self._window.lab.strategies.rival_menu.choices[rival].trigger()

    def open_lab(self, reports: Mapping[Path, Report]) -> None:
        page = self._window.lab.open()
        for path, report in reports.items():
            page.show_report(report, path)

    def open_scene(self, scene: type[Scene], route: str | None, rival: str | None) -> None:
        """Without a route, it takes the remembered one."""
        lab = self._window.lab
        lab.show_scene(scene)
        self._scene = view = lab.page.scene
        if route:
            view.choose(route)
        else:  # The card is not known until GL has started.
            self._window.canvas.started.connect(lambda: view.prefer(lab.winners.of(scene.name)))
        if rival:
            view.choose_rival(rival)
        view.progressed.connect(self._on_scene_step)
        view.canvas.could_not_start.connect(self._fail, Qt.ConnectionType.QueuedConnection)

    def run(self, race: bool, screenshot: Path | None) -> None:
        """Returns once the window has closed. Raises TileloupeError if it could not do as asked."""
        self._wants_race, self._screenshot = race, screenshot
        canvas = self._window.canvas
        canvas.could_not_start.connect(self._fail, Qt.ConnectionType.QueuedConnection)
        if screenshot:
            canvas.timed.connect(lambda: self._check.start())
        with self._ending_on_interrupt():
            self._window.show()
            gc.freeze()  # Going through all that the imports have left would hold the window.
            self._application.exec()
        if self._failure:
            raise TileloupeError(self._failure)

    def _ending_on_interrupt(self) -> AbstractContextManager[None]:
        if sys.platform != "linux":  # There an unfinished export has a name, and must be removed.
            return on_interrupt(partial(QTimer.singleShot, 0, self._application.closeAllWindows))
        # Python would see Ctrl+C only at the next event, and an idle window has none.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        return nullcontext()

    def _check_if_complete(self) -> None:
        window = self._window
        if self._scene and not self._has_shown_picture:
            return
        if not self._screenshot:
            is_complete = window.canvas.is_settled
        else:  # A/B's labels have no times until each strategy has had a warm frame.
            is_live = window.canvas.status.value.is_continuous
            is_complete = window.is_at_rest and (
                not is_live or window.compare_controls.overlay.has_times
            )
        if is_complete:
            self._on_complete()

    def _on_scene_step(self, step: "SceneStep") -> None:
        assert self._scene
        canvas = self._scene.canvas
        if step.failure and (canvas.route != AUTO or canvas.rival):
            self._on_failed(step.failure)
        elif step.routes and (not canvas.rival or self._scene.overlay.has_times):
            self._has_shown_picture = True
            self._check_if_complete()

    def _on_canvas_failed(self, failure: str) -> None:
        if self._window.canvas.status.value.has_failed:
            self._on_failed(failure)

    def _on_failed(self, failure: str) -> None:
        """A window that has had a picture goes on, unless nobody is there to look at it."""
        if self._screenshot or not self._has_shown_picture:
            self._fail(failure)

    def _on_complete(self) -> None:
        self._has_shown_picture = True
        if self._wants_race:
            self._start_race()
        elif self._screenshot and not self._is_racing:
            self._save_and_close(self._screenshot)

    def _start_race(self) -> None:
        self._wants_race, self._is_racing = False, True
        race = self._window.lab.open().race
        race.finished.connect(self._on_race_finished)
        race.runner.failed.connect(self._on_failed)
        race.choose_the_users_work()
        race.start_or_cancel()

    def _on_race_finished(self, report: Report) -> None:
        from tileloupe.interop.lab.terminal import print_report  # Rich is slow to load.

        print_report(report)
        self._is_racing = False
        self._check.start()

    def _save_and_close(self, path: Path) -> None:
        self._screenshot = None
        if (timeline := self._window.lab.timeline).isVisible():
            timeline.show_log()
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
