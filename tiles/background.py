"""Work that must hold up neither the window nor the program's exit."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")
THREAD_NAME = "tileloupe worker"


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start `work` in a daemon thread. An executor's threads would be waited for at exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=run, name=THREAD_NAME, daemon=True).start()
    return future


def has_running_work() -> bool:
    return any(thread.name.startswith(THREAD_NAME) for thread in threading.enumerate())
