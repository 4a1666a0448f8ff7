"""Opening files in the background: named ones, the next one, and one that has changed."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from tileloupe.tiles.background import in_background
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.folder import neighbour_of
from tileloupe.tiles.image import ImageFile, identity_of, open_to_view
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.readers import ENDINGS, OTHER_ENDINGS

# Some desktops' dialogs tell upper from lower case.
_PATTERNS = (f"*.{ending} *.{ending.upper()}" for ending in (*ENDINGS, *OTHER_ENDINGS))
FILE_TYPES = f"Images ({' '.join(_PATTERNS)});;All (*)"
_POLL_MS, _WATCH_MS = 10, 500


class Opener(QObject):
    opened = Signal(object, bool)
    """Carries the ImageFile, and whether it is to be shown as the one before was."""
    failed = Signal(str)

    def __init__(
        self, file: ImageFile | None, paths: Sequence[Path], limits: Limits, parent: QObject
    ) -> None:
        super().__init__(parent)
        self._file, self._limits = file, limits
        self.named = list(paths) if len(paths) > 1 else []
        self.place = file.path if file else None
        """Where stepping goes on from. It passes a bad file too, so that none is a dead end."""
        self._opening: Future[ImageFile] | None = None
        self._keeps_view = False
        self._seen: object = None
        self._tried: object = None
        self._poll, self._watch = QTimer(self, interval=_POLL_MS), QTimer(self, interval=_WATCH_MS)
        self._poll.timeout.connect(self._deliver)
        # By asking, since a watch is lost when a file is replaced, and is blind on network drives.
        self._watch.timeout.connect(self._reload_if_changed)
        self._watch.start()

    @property
    def is_busy(self) -> bool:
        return self._opening is not None

    def open(self, paths: Sequence[Path]) -> None:
        if len(paths) > 1:
            self.named, self.place = list(paths), paths[0]
        if paths:
            self._start(paths[0], keeps_view=False)

    def watch(self, file: ImageFile | None) -> None:
        """In place of the last file, and of any that is being opened."""
        self._opening, self._file = None, file

    def adopt(self, file: ImageFile, named: Sequence[Path]) -> None:
        """Show a file that has been opened elsewhere."""
        self.watch(file)
        self.place, self.named = file.path, list(named)
        self.opened.emit(file, False)

    def step(self, by: int) -> None:
        """Through the files that were opened together, or else through the folder."""
        if not self.place:
            return
        try:
            if self.place in self.named:
                place = self.named[(self.named.index(self.place) + by) % len(self.named)]
            else:
                place = neighbour_of(self.place, by)
        except ImageError as error:
            self.failed.emit(str(error))
            return
        self.place = place
        self._start(place, keeps_view=True)

    def stop(self) -> None:
        self._watch.stop()
        self._opening = None

    def _start(self, path: Path, keeps_view: bool) -> None:
        # The newest request replaces any other, whose result is then never looked at.
        self._opening = in_background(partial(open_to_view, path, self._limits))
        self._keeps_view = keeps_view
        self._poll.start()

    def _reload_if_changed(self) -> None:
        if not self._file or self.is_busy:
            return
        path, before, self._seen = self._file.path, self._seen, None
        with suppress(OSError):
            self._seen = identity_of(self._file.paths)
        # Only once it has held still for a moment, or it could be read while half written.
        if (
            self._seen
            and self._seen == before
            and self._seen not in (self._file.identity, self._tried)
        ):
            self._tried = self._seen
            self._start(path, keeps_view=True)

    def _deliver(self) -> None:
        if self._opening is None:
            self._poll.stop()
        if self._opening is None or not self._opening.done():
            return
        opening, self._opening = self._opening, None
        self._poll.stop()
        try:
            self._file = opening.result()
        except ImageError as error:
            self.failed.emit(str(error))
            return
        self.place = self._file.path
        self.named = self.named if self.place in self.named else []
        self.opened.emit(self._file, self._keeps_view)
