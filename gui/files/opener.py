"""Opening an image file in the background, and again whenever it changes."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.file_watcher import FileWatcher
from tileloupe.gui.task import LatestTask
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.image import ImageFile, Location, open_to_view
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.paths import ZARR_HEADERS
from tileloupe.tiles.readers import ENDINGS, OTHER_ENDINGS

# Some desktops' dialogs tell upper from lower case.
_PATTERNS = (f"*.{ending} *.{ending.upper()}" for ending in (*ENDINGS, *OTHER_ENDINGS))
FILE_TYPES = f"Images ({' '.join([*_PATTERNS, *ZARR_HEADERS])});;All (*)"
_WATCH_MS = 500
# Of a larger set, only the first file or the folder is watched.
_MOST_WATCHED = 16


class Opener(QObject):
    """The worker that opens the file asked for last, and reloads it when it changes."""

    opened = Signal(object, bool)
    """Carries the ImageFile, and whether it follows on from the one before, as a reload does."""
    failed = Signal(str)

    def __init__(self, limits: Limits, parent: QObject) -> None:
        super().__init__(parent)
        self._limits = limits
        self._file: ImageFile | None = None
        self._follows_on = self._is_reload_due = False
        self._opening, self._watcher = LatestTask(self), FileWatcher(self, _WATCH_MS)
        self._opening.answered.connect(lambda file: self.opened.emit(file, self._follows_on))
        self._opening.failed.connect(self.failed)
        self._opening.finished.connect(self._reload_if_due)
        self._watcher.changed.connect(self._on_changed)

    @property
    def is_busy(self) -> bool:
        return not self._opening.is_done

    def open(self, location: Location, follows_on: bool = False) -> None:
        self._follows_on = follows_on
        self._opening.start(partial(_open, location, self._limits))

    def watch(self, file: ImageFile | None) -> None:
        """This file is now on show, so any that is being opened is no longer wanted."""
        self._opening.cancel()
        self._file, self._is_reload_due = file, False
        if file:
            count = len(file.paths) if len(file.paths) <= _MOST_WATCHED else 1
            self._watcher.watch(file.paths[:count], file.identity[:count])
        else:
            self._watcher.watch(())

    def _on_changed(self) -> None:
        self._is_reload_due = True
        self._reload_if_due()

    def _reload_if_due(self) -> None:
        if self._is_reload_due and self._file and not self.is_busy:
            self._is_reload_due = False
            self.open(self._file.location, follows_on=True)


def _open(location: Location, limits: Limits, _token: Token) -> ImageFile:
    return open_to_view(location, limits)
