"""Opening files in the background, and stepping through the ones that were named together."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from tileloupe.tiles.background import in_background
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import ImageFile, open_to_view
from tileloupe.tiles.limits import Limits

_POLL_MS = 10


class Opener(QObject):
    opened = Signal(object)
    """Carries the ImageFile."""
    failed = Signal(str)

    def __init__(self, paths: Sequence[Path], limits: Limits, parent: QObject) -> None:
        super().__init__(parent)
        self.paths, self._limits = list(paths), limits
        self._requested = self.paths
        self._index = 0
        self._decoding: Future[ImageFile] | None = None
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._deliver)

    @property
    def is_busy(self) -> bool:
        return self._decoding is not None

    def open(self, paths: Sequence[Path], index: int = 0) -> None:
        if paths:
            # The newest request replaces any other, whose result is then never looked at.
            self._decoding = in_background(partial(open_to_view, paths[index], self._limits))
            self._requested = list(paths)
            if len(paths) > 1:  # So that the user can step past a bad one among them.
                self.paths, self._index = list(paths), index
            self._poll.start()

    def step(self, by: int) -> None:
        if len(self.paths) > 1:
            self.open(self.paths, (self._index + by) % len(self.paths))

    def _deliver(self) -> None:
        if self._decoding is None or not self._decoding.done():
            return
        decoded, self._decoding = self._decoding, None
        self._poll.stop()
        try:
            file = decoded.result()
        except ImageError as error:
            self.failed.emit(str(error))
        else:
            self.paths = self._requested
            self.opened.emit(file)
