"""Counting the objects of the whole frame, in the background."""

from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from PySide6.QtCore import QObject, QTimer

from tileloupe.gui.pipeline.count import Count, count_objects
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import LatestTask

# A count would take the cores from the previews, so it waits until a slider rests.
_REST_MS = 200


@dataclass(frozen=True)
class CountState:
    """How far the count has come. With none of these, it is off or has been cancelled."""

    count: Count | None = None
    share_done: float | None = None
    """Given while it is under way. `count` may then be of other limits, for a moment."""
    failure: str = ""
    is_searching: bool = False
    """Whether a worker is reading the image, which may take long."""

    @property
    def whole(self) -> Count | None:
        """The count of the session as it is now."""
        return self.count if self.share_done is None else None


class ObjectCounter(QObject):
    """The worker that follows the session's query, and publishes what it has as `state`."""

    def __init__(self, store: SessionStore, parent: QObject) -> None:
        super().__init__(parent)
        self._store, self.state = store, Watched(CountState())
        self._last: Count | None = None
        """It outlasts switching the count off and on."""
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self._search)
        self._task = LatestTask(self, is_long=True)
        self._task.answered.connect(self._take)
        self._task.progressed.connect(
            lambda share: self.state.set(CountState(None, share, is_searching=True))
        )
        self._task.failed.connect(lambda reason: self.state.set(CountState(failure=reason)))
        self._task.finished.connect(self._note_end)
        store.watch(attrgetter("object_query"), self.start)
        store.watch(attrgetter("cursor"), self._let_go_of_other_frame)

    @property
    def is_counting(self) -> bool:
        return self.state.value.share_done is not None

    def start(self) -> None:
        query, count = self._store.session.object_query, self._last
        if query and count and count.serves(query):
            self._rest.stop()
            self.state.set(CountState(count, 0))
            self._task.ask(object(), lambda _token: count.answering(query))
        elif query:
            self._last = None
            self._task.cancel()
            self._rest.start()
            self.state.set(CountState(None, 0))
        else:
            self.cancel()

    def cancel(self) -> None:
        self._rest.stop()
        self._task.cancel()
        self.state.set(CountState())

    def _search(self) -> None:
        if query := self._store.session.object_query:
            self._task.start(partial(count_objects, query))
            self.state.set(CountState(None, 0, is_searching=True))

    def _let_go_of_other_frame(self) -> None:
        if self._last and self._last.query.cursor is not self._store.session.cursor:
            self._last = None

    def _take(self, count: Count) -> None:
        self._last = count
        self.state.set(CountState(count, None if self._task.is_done else 0))

    def _note_end(self) -> None:
        """Work on a stage can be ended by the canvas, with no word."""
        if self.is_counting and not self._rest.isActive():
            self.state.set(CountState())
