"""Work for a thread, of which only the latest request matters."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from functools import partial
from time import monotonic
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from tileloupe.kernels.errors import reason_for
from tileloupe.tiles.background import in_background

_POLL_MS = 10
# Outdated work gets this long to finish, or during a drag nothing ever would.
_GRACE_S = 0.1


class Run:
    """What the work is given."""

    def __init__(self) -> None:
        self._grace_ends = monotonic() + _GRACE_S
        self.is_outdated = self.is_cancelled = False
        self.interim: list[Any] = []

    def check_in(self) -> None:
        if self.is_cancelled or (self.is_outdated and monotonic() > self._grace_ends):
            raise CancelledError

    def report(self, result: Any) -> None:
        """A result that a better one will follow."""
        self.interim = [result]
        self.check_in()


class Errand(QObject):
    answered = Signal(object)
    """Carries a result. Unless `is_done`, it is an interim one or answers an earlier request."""
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._key: object = None
        self._waiting: Callable[[Run], Any] | None = None
        self._running: tuple[Run, Future[Any]] | None = None
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._look)

    @property
    def is_done(self) -> bool:
        return not (self._waiting or self._running)

    def ask(self, key: object, work: Callable[[Run], Any], wait_s: float = 0) -> None:
        """Nothing happens if `key` equals the last. A quick answer may be waited for."""
        if key == self._key:
            return
        self._key, self._waiting = key, work
        if self._running:
            self._running[0].is_outdated = True
        self._look()
        if wait_s and self._running:
            wait([self._running[1]], wait_s)
            self._look()

    def cancel(self) -> None:
        self._key = self._waiting = None
        if self._running:
            self._running[0].is_cancelled = True

    def _look(self) -> None:
        if self._running:
            self._deliver(*self._running)
        if self._waiting and not self._running:
            run, work, self._waiting = Run(), self._waiting, None
            self._running = run, in_background(partial(work, run))
            self._poll.start()
        elif self.is_done:
            self._poll.stop()

    def _deliver(self, run: Run, future: Future[Any]) -> None:
        is_finished = future.done()
        error = future.exception() if is_finished else None
        results, run.interim = run.interim, []
        if is_finished:
            self._running, results = None, results if error else [future.result()]
        if results and not run.is_cancelled:
            self.answered.emit(results[0])
        if error and not (run.is_outdated or run.is_cancelled):
            self.failed.emit(reason_for(error))
