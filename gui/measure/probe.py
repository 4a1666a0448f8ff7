"""The source's samples under the cursor. Reading them may mean decoding, so a worker does it."""

from concurrent.futures import Future, wait
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QLabel, QSizePolicy

from tileloupe.tiles.background import in_background
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import Source

_POLL_MS = 10
# A cached pixel is there by then, and its text does not flicker.
_BRIEF_WAIT_S = 0.002

_Place = tuple[Source, int, int]


class Probe(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._wanted: _Place | None = None
        self._reading: tuple[_Place, Future[str]] | None = None
        self._poll = QTimer(self, interval=_POLL_MS, singleShot=True)
        self._poll.timeout.connect(self._advance)

    def point_at(self, source: Source, position: tuple[int, int] | None) -> None:
        self._wanted = position and (source, *position)
        self.setText(f"x {position[0]}, y {position[1]}" if position else "")
        self._advance()

    def _advance(self) -> None:
        """One read at a time, and then the latest place."""
        if self._reading and self._reading[1].done() and self._reading[0] != self._wanted:
            self._reading = None
        if not self._wanted:
            return
        if not self._reading:
            self._reading = self._wanted, in_background(partial(_describe, *self._wanted))
            wait([self._reading[1]], _BRIEF_WAIT_S)
        place, text = self._reading
        if place == self._wanted and text.done():
            self.setText(text.result())
        else:
            self._poll.start()


def _describe(source: Source, x: int, y: int) -> str:
    try:
        samples, gaps = source.read_stored(Rect(x, y, 1, 1))
        if any(each.region.contains(Rect(x, y, 1, 1)) for each in source.damage_at(0)):
            return f"x {x}, y {y}: damaged"
    except TileloupeError as error:
        return f"x {x}, y {y}: {error}"
    texts = [f"{v:.6g}" if isinstance(v, float) else str(v) for v in samples[0, 0].tolist()]
    is_missing = gaps is not None and gaps.any()
    return f"x {x}, y {y}: source {', '.join(texts)}" + " (missing)" * bool(is_missing)
