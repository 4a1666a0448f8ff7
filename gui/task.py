"""The one way in which a worker thread reaches the window: a queued signal. Nothing polls.

A worker never holds a Qt object, only the number of one. So it cannot be the one to destroy it,
which could deadlock with the window.
"""

import atexit
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing
from functools import partial
from itertools import count
from threading import RLock
from time import monotonic
from typing import Any
from weakref import WeakValueDictionary

from PySide6.QtCore import QCoreApplication, QObject, Qt, Signal
from shiboken6 import Shiboken

from tileloupe.kernels.errors import reason_for
from tileloupe.tiles.background import in_background
from tileloupe.tiles.cancelling import Token

# Outdated work gets this long to finish, or during a drag nothing ever would.
_GRACE_S = 0.1

Work = Callable[[Token], Any]
"""It returns its answer. If it is a generator, each value is an answer that replaces the last."""


class _Switchboard(QObject):
    """The application's receiver of calls from other threads, which it passes on by number."""

    _called = Signal(int)

    def __init__(self, application: QCoreApplication) -> None:
        super().__init__(application)
        self._notifiers = WeakValueDictionary[int, "Notifier"]()
        self._numbers, self._queued = count(), set[int]()
        self._lock, self._is_open = RLock(), True
        self._called.connect(self._pass_on, Qt.ConnectionType.QueuedConnection)
        application.destroyed.connect(self._close, Qt.ConnectionType.DirectConnection)
        atexit.register(self._close)

    def line_to(self, notifier: "Notifier") -> Callable[[], None]:
        self._notifiers[number := next(self._numbers)] = notifier
        return partial(self._call, number)

    def _call(self, number: int) -> None:
        with self._lock:
            if self._is_open and number not in self._queued:
                self._queued.add(number)
                self._called.emit(number)

    def _pass_on(self, number: int) -> None:
        self._queued.discard(number)
        notifier = self._notifiers.get(number)
        if notifier and Shiboken.isValid(notifier):
            notifier.notified.emit()

    def _close(self) -> None:
        """Workers outlive the application when it is shut down, or the program exits."""
        with self._lock:
            self._is_open = False


def _switchboard() -> _Switchboard:
    application = QCoreApplication.instance()
    assert application
    found = application.findChild(_Switchboard, options=Qt.FindChildOption.FindDirectChildrenOnly)
    return found or _Switchboard(application)


class Notifier(QObject):
    """A signal for the window's thread, which any thread may ask for by calling `notify`.

    Calls that come before the signal has been sent are merged. Those after deletion do nothing.
    """

    notified = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.notify = _switchboard().line_to(self)

    def notify_when_done(self, futures: Iterable[Future[Any]]) -> None:
        """Once for each."""
        notify = self.notify
        for future in futures:
            future.add_done_callback(lambda _: notify())


class _Run:
    """One piece of work in its thread, and the newest things that it has had to say."""

    def __init__(self, work: Work, notify: Callable[[], None]) -> None:
        self._notify = notify
        self.token, self.started_at = Token(self._note_progress), monotonic()
        self.share_done: float | None = None
        self.interim: list[Any] = []
        self.is_outdated = self.is_dropped = False
        self.future = in_background(partial(self._carry_out, work))

    def _note_progress(self, share_done: float) -> None:
        self.share_done = share_done
        self._notify()

    def _carry_out(self, work: Work) -> Any:
        answer = work(self.token)
        if isinstance(answer, Generator):
            with closing(answer) as answers:
                for answer in answers:
                    self.interim = [answer]
                    self._notify()
                    self.token.check()
        return answer


class LatestTask(QObject):
    """Work in a thread, of which only the latest request matters."""

    answered = Signal(object)
    """Carries an answer. Unless `is_done`, it is an interim one or is to an earlier request."""
    progressed = Signal(float)
    """Carries the share that the work has reported to its token."""
    failed = Signal(str)
    finished = Signal()
    """Sent after the others, once no work is left."""

    def __init__(self, parent: QObject, is_long: bool = False) -> None:
        """`is_long` marks work that the window does not wait for to count as complete."""
        super().__init__(parent)
        self.is_long = is_long
        self._key: object = None
        self._waiting: Work | None = None
        self._run: _Run | None = None
        self._notifier = Notifier(self)
        self._notifier.notified.connect(self._take_news)

    @property
    def is_done(self) -> bool:
        return not (self._waiting or self._run)

    def ask(self, key: object, work: Work, wait_s: float = 0) -> None:
        """Run the work once the last has stopped, unless `key` equals the last's.

        An answer that comes within `wait_s` is delivered before this returns.
        """
        if key == self._key:
            return
        self._key, self._waiting = key, work
        if self._run:
            self._run.is_outdated = True
            self._run.token.cancel(at=self._run.started_at + _GRACE_S)
        self._take_news()
        if wait_s and self._run:
            wait([self._run.future], wait_s)
            self._take_news()

    def start(self, work: Work) -> Token:
        """Run the work now. The last is cancelled, and is not waited for."""
        self.cancel()
        return self._begin(work).token

    def cancel(self) -> None:
        """Nothing more is heard of any work so far."""
        self._key = self._waiting = None
        if self._run:
            self._run.is_dropped = True
            self._run.token.cancel()

    def _begin(self, work: Work) -> _Run:
        self._run = run = _Run(work, self._notifier.notify)
        self._notifier.notify_when_done([run.future])
        return run

    def _take_news(self) -> None:
        if run := self._run:
            self._deliver(run)
        if self._waiting and not self._run:
            work, self._waiting = self._waiting, None
            self._begin(work)
        elif run and self.is_done:
            self.finished.emit()

    def _deliver(self, run: _Run) -> None:
        is_finished = run.future.done()
        error = run.future.exception(0) if is_finished else None
        answers, run.interim = run.interim, []
        share_done, run.share_done = run.share_done, None
        if is_finished:
            self._run = None
            answers = answers if error else [run.future.result(0)]
        if run.is_dropped:
            return
        if share_done is not None:
            self.progressed.emit(share_done)
        if answers:
            self.answered.emit(answers[0])
        # Work on a result that has just left the screen is ended for it, before it is asked anew.
        if error and not (run.is_outdated or isinstance(error, CancelledError)):
            self.failed.emit(reason_for(error))
