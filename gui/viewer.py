"""Running the window as a program, attended or not."""

import signal
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QSaveFile, Qt
from PySide6.QtGui import QOpenGLContext

from tileloupe.gui.application import NO_GL_CONTEXT, application
from tileloupe.gui.pane import Progress, Settings, Status
from tileloupe.gui.window import MainWindow
from tileloupe.interop.lab.results import Measured, Report, Result, Unavailable, describe_machine
from tileloupe.interop.lab.tables import print_report
from tileloupe.interop.race import Race, Summary
from tileloupe.kernels.syntax import Catalog, format_step
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import Source


class Viewer:
    def __init__(
        self,
        image: ImageFile | Source,
        settings: Settings,
        paths: Sequence[Path],
        catalog: Catalog,
        *,
        limits: Limits,
        versus: str | None,
        race: bool,
        screenshot: Path | None,
    ) -> None:
        self._application = application()
        # The canvas would only stay black.
        if not QOpenGLContext().create():
            raise TileloupeError(NO_GL_CONTEXT)
        self._window = MainWindow(image, settings, paths, catalog, limits=limits)
        if versus:
            self._window.rival_menu.choices[versus].trigger()
        self._wants_race = race
        self._prints_races = race
        self._screenshot = screenshot
        self._has_shown_image = False
        self._failure = ""
        self._window.progressed.connect(self._on_progress)
        queued = Qt.ConnectionType.QueuedConnection
        self._window.canvas.could_not_start.connect(self._fail, queued)

    def run(self) -> None:
        """Returns once the window has closed. Raises TileloupeError if it could not do as asked."""
        # Python would see Ctrl+C only at the next event, and an idle window has none.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._window.show()
        self._application.exec()
        if self._failure:
            raise TileloupeError(self._failure)

    def _on_progress(self, progress: Progress) -> None:
        canvas = self._window.canvas
        assert canvas.pane
        has_failed = any(pane.status is Status.FAILED for pane in canvas.panes)
        if progress.finished_race and self._prints_races:
            print_report(self._report(progress.finished_race))
        if has_failed and progress.failure and (self._screenshot or not self._has_shown_image):
            self._fail(progress.failure)
        elif canvas.is_settled and self._wants_race:
            self._wants_race = False
            self._window.timeline.race.trigger()
        elif canvas.is_settled:
            self._has_shown_image = True
            if self._screenshot:
                self._save_and_close(self._screenshot)

    def _report(self, race: Race) -> Report:
        pane = self._window.canvas.pane
        assert pane
        results: list[Result] = [
            Measured(name, frames[-1].tiles, Summary.of(frames))
            for name, frames in race.frames.items()
        ]
        refusals = race.withdrawn | pane.engine.reasons_against(pane.settings.chain)
        results += [Unavailable(*refusal) for refusal in refusals.items()]
        filters = [format_step(step) for step in pane.settings.chain]
        return Report(
            describe_machine(pane.engine.devices),
            pane.source.name,
            filters,
            results,
            pane.source.format.dtype.name,
        )

    def _save_and_close(self, path: Path) -> None:
        self._screenshot = None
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
