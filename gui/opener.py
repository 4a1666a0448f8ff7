"""Decoding files in the background, and stepping through the ones that were named together."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from tileloupe.tiles.background import in_background
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers import open_image
from tileloupe.tiles.source import Source

_POLL_MS = 10


class Opener(QObject):
    opened = Signal(object)
    """Carries the Source."""
    failed = Signal(str)

    def __init__(self, paths: Sequence[Path], parent: QObject) -> None:
        super().__init__(parent)
        self.paths = list(paths)
        self._index = 0
        self._decoding: Future[Source] | None = None
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._deliver)

    @property
    def is_busy(self) -> bool:
        return self._decoding is not None

    def open(self, paths: Sequence[Path]) -> None:
        if paths:
            self.paths, self._index = list(paths), 0
            self._decode()

    def step(self, by: int) -> None:
        if len(self.paths) > 1:
            self._index = (self._index + by) % len(self.paths)
            self._decode()

    def _decode(self) -> None:
        # The newest request replaces any other, whose result is then never looked at.
        self._decoding = in_background(partial(open_image, self.paths[self._index]))
        self._poll.start()

    def _deliver(self) -> None:
        if self._decoding is None or not self._decoding.done():
            return
        decoded, self._decoding = self._decoding, None
        self._poll.stop()
        try:
            source = decoded.result()
        except ImageError as error:
            self.failed.emit(str(error))
        else:
            self.opened.emit(source)
