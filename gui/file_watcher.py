"""Noticing that a file has been saved again."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from tileloupe.tiles.image import identity_of


class FileWatcher(QObject):
    """A watch on some files. It reports a change once the file has stopped changing.

    It asks the file system at intervals, the only thing in the window that does. The system's own
    notices miss what another machine writes to a network drive, as instruments do.
    """

    changed = Signal()

    def __init__(self, parent: QObject, interval_ms: int) -> None:
        super().__init__(parent)
        self._paths: Sequence[Path] = ()
        self._known: object = None
        self._last_seen: object = None
        self._timer = QTimer(self, interval=interval_ms)
        self._timer.timeout.connect(self._look)

    def watch(self, paths: Sequence[Path], known: object = None) -> None:
        """`known` is their `identity_of` when they were read, if that was not just now."""
        self._paths = paths
        self._known = self._last_seen = known or self._identity()
        if paths:
            self._timer.start()
        else:
            self._timer.stop()

    def _identity(self) -> object:
        try:
            return identity_of(self._paths)
        except OSError:  # A file that is gone for a moment is being saved.
            return None

    def _look(self) -> None:
        before, self._last_seen = self._last_seen, self._identity()
        if before and before == self._last_seen != self._known:
            self._known = before
            self.changed.emit()
