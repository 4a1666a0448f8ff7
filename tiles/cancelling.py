"""Cancelling long work, and following its progress."""

import math
from collections.abc import Callable
from concurrent.futures import CancelledError
from time import monotonic


class Token:
    """The link between a piece of work and whoever asked for it. Any thread may use it.

    The work calls `check` or `report` between its blocks. Both raise CancelledError once the token
    has been cancelled. `on_progress` is called in the work's own thread, and may raise as well.
    """

    def __init__(self, on_progress: Callable[[float], object] = lambda _share: None) -> None:
        self._on_progress = on_progress
        self._deadline = math.inf
        self._parent: Token | None = None

    def child(self, on_progress: Callable[[float], object] = lambda _share: None) -> "Token":
        """A token for one part of the work. It is cancelled whenever this one is."""
        token = Token(on_progress)
        token._parent = self
        return token

    def cancel(self, at: float = -math.inf) -> None:
        """Cancel now, or once `time.monotonic` has passed `at`."""
        self._deadline = min(self._deadline, at)

    @property
    def is_cancelled(self) -> bool:
        return monotonic() > self._deadline or bool(self._parent and self._parent.is_cancelled)

    def check(self) -> None:
        if self.is_cancelled:
            raise CancelledError

    def report(self, share_done: float) -> None:
        self.check()
        self._on_progress(share_done)
