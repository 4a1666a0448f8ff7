"""Getting the session's frames ready to be shown: their pyramids, and the other file's frame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import attrgetter

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.gui.session.second_pane import matching_frame, second_session
from tileloupe.gui.session.session import Session
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.task import LatestTask
from tileloupe.kernels.stages.evaluation import StageSource
from tileloupe.kernels.stages.stacks import Reshaper
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pyramid_build import PyramidBuild
from tileloupe.tiles.source import Source

_frames_part = attrgetter("cursor", "reference", "shown")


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
        file = cursor and cursor.opened
        if earlier and earlier.opened and earlier.opened is not file:
            earlier.opened.cache.clear()  # Not closed, since a worker may still be reading it.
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
    moved = Signal()
    """The pyramid builders may have gone on to other frames."""

    def __init__(self, store: SessionStore, parent: QObject) -> None:
        super().__init__(parent)
        self._store = store
        self.pyramid, self._other_pyramid = PyramidBuilder(self), PyramidBuilder(self)
        self._second: ImageCursor | None = None
        """The second pane's frame. None if there is no comparison, or its file does not suit."""
        self._is_like_result = False
        self._refused: object = None
        """The pair that was last reported as not matching, which each frame need not repeat."""
        self._reshapers: set[Reshaper] = set()
        self._needed: tuple[Sequence[ImageCursor], Sequence[Source]] = (), ()
        self.lent: dict[object, Sequence[Session]] = {}
        """What other canvases show and races read, by borrower. Work on that is not ended."""
        for builder in (self.pyramid, self._other_pyramid):
            builder.improved.connect(self.improved)
        self.pyramid.remarked.connect(self.failed)
        store.watch(_frames_part, self._follow)
        store.watch(_frames_part, self.moved.emit)
        store.watch(attrgetter("object_query"), self.update_wanted_work)

    @property
    def second_session(self) -> Session | None:
        session = self._store.session
        if not (self._second and session.reference):
            return None
        return second_session(session, self._second, self._is_like_result)

    def _follow(self) -> None:
        session = self._store.session
        self.pyramid.move_to(session.cursor)
        reference, refused, self._refused = session.reference, self._refused, None
        self._second, self._is_like_result = session.cursor if reference else None, False
        if not (reference and reference.file):
            self._other_pyramid.move_to(None)
            return
        other = self._other_pyramid.cursor
        other = other if other and other.file is reference.file else ImageCursor.on(reference.file)
        if session.shown.stage and reference.chain is not None:
            with suppress(ImageError):
                other, self._is_like_result = matching_frame(other, session.shown), True
        try:
            other = self._second = (
                other if self._is_like_result else matching_frame(other, session.cursor)
            )
        except ImageError as error:  # The file is kept for the next image, which it may suit.
            self._second, self._refused = None, (session.cursor.series_id, reference.file)
            if self._refused != refused:
                self.failed.emit(str(error))
        self._other_pyramid.move_to(other)

    def is_at(self, frame: ImageCursor) -> bool:
        """Whether one of its builders sees to this frame's pyramid."""
        cursors = self.pyramid.cursor, self._other_pyramid.cursor
        return any(cursor and cursor.source is frame.source for cursor in cursors)

    def keep_working_on(self, cursors: Sequence[ImageCursor], sources: Sequence[Source]) -> None:
        """End any projection or other long work that none of these needs."""
        self._needed = cursors, sources
        self.update_wanted_work()

    @contextmanager
    def kept_for(self, session: Session) -> Iterator[None]:
        """Within the block, work on that session's picture is not ended, whatever is on show."""
        self.lent[key := object()] = [session]
        self.update_wanted_work()
        try:
            yield
        finally:
            del self.lent[key]
            self.update_wanted_work()

    def update_wanted_work(self) -> None:
        cursors, sources = self._needed
        lent = [session for sessions in self.lent.values() for session in sessions]
        searched = [*lent, self._store.session] if cursors else lent
        queries = [session.object_query for session in searched if session.object_query]
        cursors = [*cursors, *(each.shown for each in lent), *(each.cursor for each in queries)]
        sources = [*sources, *(each.source for each in cursors)]
        wanted = {s for each in sources if isinstance(each, StageSource) for s in each.stage.stages}
        wanted = wanted.union(*(each.needed_stages for each in queries))
        earlier, self._reshapers = self._reshapers, {each.reshaper for each in cursors}
        for reshaper in self._reshapers:
            reshaper.keep_to(wanted)
        for reshaper in earlier - self._reshapers:
            reshaper.rest()


class BorrowedSources(FrameSources):
    """The frames of a figure, which shares their caches and pyramids with the window's canvas.

    It ends no work and empties no cache. It builds a pyramid only once the lender has moved on.
    """

    def __init__(
        self, lender: FrameSources, second: Session | None, store: SessionStore, parent: QObject
    ) -> None:
        self._lender, self._second_session = lender, second
        self._key = object()
        super().__init__(store, parent)
        lender.lent[self._key] = [each for each in (store.session, second) if each]
        # The lender may have ended that work since the still was taken.
        lender.update_wanted_work()
        lender.improved.connect(self.improved)
        lender.moved.connect(self._take_over_pyramids)

    @property
    def second_session(self) -> Session | None:
        return self._second_session

    def _follow(self) -> None:
        """Its frames never change, but the lender may have left them already."""
        self._take_over_pyramids()

    def _take_over_pyramids(self) -> None:
        sessions = self._store.session, self._second_session
        for builder, session in zip((self.pyramid, self._other_pyramid), sessions, strict=True):
            if session and not any(each.is_at(session.cursor) for each in (self._lender, self)):
                builder.move_to(session.cursor)

    def keep_working_on(self, cursors: Sequence[ImageCursor], sources: Sequence[Source]) -> None:
        """With no cursors, the frames are given back."""
        if not cursors and self._key in self._lender.lent:
            del self._lender.lent[self._key]
            self._lender.moved.disconnect(self._take_over_pyramids)
            self._lender.update_wanted_work()
