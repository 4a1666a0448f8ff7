"""The samples under the cursor. Reading them may mean decoding and filtering, so a worker does."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import LatestTask
from tileloupe.gui.text import number_text
from tileloupe.kernels.evaluate.filtered import FilteredSource
from tileloupe.kernels.statistics.regions import Point
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import bounds_of

# A cached pixel is there by then, and its text does not flicker.
_BRIEF_WAIT_S = 0.002
_MOST_CHANNELS = 64
_PADDING = 3
_RESULT, _UNFILTERED = "result", "unfiltered"


class Probe(QLabel):
    """The label in the status bar with the pixel's values before and after the chain."""

    def __init__(self, store: SessionStore, status: Watched[Status]) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._store, self._status, self._task = store, status, LatestTask(self)
        self._position: Point | None = None
        self._task.answered.connect(self._show)
        self._task.failed.connect(lambda cause: self.setText(f"{self._place}: {cause}"))
        self.setAccessibleName("The pixel under the cursor")
        self.overflow: QLabel | None = None
        """Above the status bar, for a text that is too long for that."""
        status.watch(attrgetter("readings"), self._read)
        store.watch(attrgetter("shows_original"), self._read)

    def setText(self, text: str) -> None:
        super().setText(text)
        window, width = self.window(), self.fontMetrics().horizontalAdvance(text)
        if width <= self.width():
            if self.overflow:
                self.overflow.hide()
            return
        self.overflow = plate = self.overflow or _plate_on(window)
        plate.setText(text)
        width = min(width + 4 * _PADDING, window.width())
        height = plate.heightForWidth(width)
        plate.setGeometry(0, self.mapTo(window, QPoint()).y() - height - _PADDING, width, height)
        plate.show()
        plate.raise_()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (self.overflow and self.overflow.isVisible()):
            super().paintEvent(event)

    @property
    def _place(self) -> str:
        return "x {}, y {}".format(*self._position) if self._position else ""

    def point_at(self, position: Point | None) -> None:
        if position != self._position:
            self._position = position
            if not position:
                self._task.cancel()
            self.setText(self._place)
            self._read(_BRIEF_WAIT_S)

    def _read(self, wait_s: float = 0) -> None:
        status, position = self._status.value, self._position
        if not position:
            return
        if not Rect(0, 0, *status.image[:2]).contains(Rect(*position, 1, 1)):
            self._task.cancel()
            self.setText("")
            return
        before, after, other = status.readings
        shown = _UNFILTERED if self._store.session.shows_original else _RESULT
        sources = {
            name: each
            for name, each in ((shown, after), ("reference", other))
            if each and (each.chain or each.source is not before.source)
        }
        describe = partial(_describe, position, status.image.placement, before, sources)
        self._task.ask((position, status.image, before, sources), describe, wait_s)

    def _show(self, answer: tuple[Point, str]) -> None:
        if answer[0] == self._position:
            self.setText(f"{self._place}: {answer[1]}")


def _plate_on(window: QWidget) -> QLabel:
    plate = QLabel(window, textFormat=Qt.TextFormat.PlainText, wordWrap=True, margin=_PADDING)
    plate.setAutoFillBackground(True)
    plate.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    return plate


def _describe(
    position: Point,
    placement: Affine,
    before: FilteredSource,
    results: dict[str, FilteredSource],
    _token: Token,
) -> Iterator[tuple[Point, str]]:
    if shown := results.get(_RESULT) or results.get(_UNFILTERED):
        placement = shown.source.exact_placement()
    in_file = placement.inverse.pixel_at(*position)
    name = "source" if in_file == position else "source (x {}, y {})".format(*in_file)
    pixels = {name: (before, in_file)} | {key: (each, position) for key, each in results.items()}
    parts: list[str] = []
    for name, (source, place) in pixels.items():
        if parts and not source.source.origin.is_live:  # A live frame's text would flicker.
            yield position, "   ".join(parts)
        if bounds_of(source).contains(pixel := Rect(*place, 1, 1)):
            parts.append(f"{name} {_values(source, pixel)}")
    yield position, "   ".join(parts)


def _values(filtered: FilteredSource, pixel: Rect) -> str:
    samples, gaps = filtered.read_stored(pixel)
    if any(each.region.contains(pixel) for each in filtered.source.damage_at(0)):
        return "damaged"
    texts = [number_text(value) for value in samples[0, 0, :_MOST_CHANNELS].tolist()]
    is_missing = gaps is not None and bool(gaps.any())
    if is_missing and filtered.chain:  # What stands in for a missing result means nothing.
        assert gaps is not None
        return ", ".join("missing" if gap else t for t, gap in zip(texts, gaps[0, 0], strict=False))
    if samples.size > len(texts):
        texts.append("…")
    return ", ".join(texts) + (" (missing)" if is_missing else "")
