"""Getting the session's frames ready to be shown: their pyramids, and the other file's frame."""

from operator import attrgetter

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.task import LatestTask
from tileloupe.kernels.statistics.similarity import check_alike
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pyramid_build import PyramidBuild
from tileloupe.tiles.source import Source


class PyramidBuilder(QObject):
    """The background builder of one frame's pyramid."""

    improved = Signal()
    """The frame has a better sketch or level to show."""
    remarked = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.cursor: ImageCursor | None = None
        self._build: PyramidBuild | None = None
        self.task = LatestTask(self, is_long=True)
        self.task.answered.connect(self._on_answered)
        self.task.failed.connect(self._on_failed)

    def move_to(self, cursor: ImageCursor | None) -> None:
        earlier, self.cursor = self.cursor, cursor
        if earlier is cursor:
            return
        self.task.cancel()
        file = cursor and cursor.file
        if earlier and earlier.file and earlier.file is not file:
            earlier.file.cache.clear()  # Not closed, since a worker may still be reading it.
        self._build = PyramidBuild(file, cursor.source) if cursor and file else None
        if self._build and self._build.is_needed:
            self.task.start(self._build.run)

    def _on_answered(self) -> None:
        self.improved.emit()
        if self.task.is_done and self._build and self._build.remark:
            self.remarked.emit(f"The pyramid is not kept for next time: {self._build.remark}")

    def _on_failed(self, reason: str) -> None:
        self.improved.emit()
        self.remarked.emit(f"The pyramid could not be built: {reason}")


class FrameSources(QObject):
    """The shown frame and the one that it is compared with, each with its pyramid builder."""

    improved = Signal()
    failed = Signal(str)

    def __init__(self, store: SessionStore, parent: QObject) -> None:
        super().__init__(parent)
        self._store = store
        self.pyramid, self._other_pyramid = PyramidBuilder(self), PyramidBuilder(self)
        self.reference: Source | None = None
        """The second pane's frame. None if there is no comparison, or its file does not suit."""
        self._refused: object = None
        """The pair that was last reported as not matching, which each frame need not repeat."""
        for builder in (self.pyramid, self._other_pyramid):
            builder.improved.connect(self.improved)
        self.pyramid.remarked.connect(self.failed)
        store.watch(attrgetter("cursor", "reference"), self._follow)

    def _follow(self) -> None:
        own, reference = self._store.session.cursor, self._store.session.reference
        self.pyramid.move_to(own)
        self.reference = own.source if reference else None
        refused, self._refused = self._refused, None
        if not (reference and reference.file):
            self._other_pyramid.move_to(None)
            return
        other = self._other_pyramid.cursor
        other = other if other and other.file is reference.file else ImageCursor.on(reference.file)
        try:
            other = _matching(other, own)
            self.reference = other.source
        except ImageError as error:  # The file is kept for the next image, which it may suit.
            self.reference, self._refused = None, (own.series_id, reference.file)
            if self._refused != refused:
                self.failed.emit(str(error))
        self._other_pyramid.move_to(other)


def _matching(other: ImageCursor, own: ImageCursor) -> ImageCursor:
    """The other file's frame that goes with ours. Raises ImageError if their shapes differ."""
    series = own.series if own.series < len(other.series_names) else 0
    if other.series != series:
        other = ImageCursor.on(other.image, series)
    is_stack = other.stack.positions > 1  # One frame can be the reference for a whole stack.
    check_alike(
        own.source, other.source, (own.stack.axes, other.stack.axes) if is_stack else ((), ())
    )
    return other.at(own.position) if is_stack and other.position != own.position else other
