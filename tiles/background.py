"""Work that must not hold up the window, nor for long the program's exit."""

import atexit
import ctypes
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")
THREAD_NAME = "tileloupe worker"
_M_ARENA_MAX, _HEAPS = -8, 2
_TURN_S = 0.1
_LAST_BLOCK_S = 5.0


def core_count() -> int:
    """The cores that this process may use, which in a container are not all."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_heaps() -> None:
    """Limit glibc to two heaps. Call it in our own program only, before its workers start.

    glibc gives threads up to eight heaps a core, and each keeps up to 64 MiB that is free.
    """
    if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
        with suppress(AttributeError):  # Another C library.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _HEAPS)


def start_worker(work: Callable[[], object]) -> None:
    """Run work in a daemon thread. An executor's threads would be waited for at exit."""
    threading.Thread(target=work, name=THREAD_NAME, daemon=True).start()


def _fulfil(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    start_worker(partial(_fulfil, future, work))
    return future


def finished() -> Future[None]:
    """A future that is done already."""
    future = Future[None]()
    future.set_result(None)
    return future


def wait_for(futures: Iterable[Future[Any]]) -> None:
    """Wait until all are done, in short turns. On Windows, Ctrl+C cannot end an unlimited wait."""
    for future in futures:
        while not future.done():
            # It wakes as soon as the future is done, and returns the work's error without raising.
            with suppress(TimeoutError, CancelledError):
                future.exception(_TURN_S)


def share_out(
    items: Iterable[Item],
    workers: Sequence[Callable[[Iterator[Item]], None]],
    start: Callable[[Callable[[], None]], Future[None]] = in_background,
) -> None:
    """Have each worker take items until none is left, the first of them in this thread.

    No thread is left at work, even after an error or Ctrl+C, since workers write into the caller's
    memory. `start` runs the others.
    """
    left, others = deque(items), list[Future[None]]()

    def serve(worker: Callable[[Iterator[Item]], None]) -> None:
        try:
            worker(_taken_from(left))
        finally:
            left.clear()

    try:
        # Once the main thread has ended, no other starts. This one then does it all.
        with suppress(RuntimeError):
            for worker in workers[1:]:
                others.append(start(partial(serve, worker)))
        workers[0](_taken_from(left))
    finally:
        left.clear()
        if others:
            _wait_despite_interrupts(others)
    for other in others:
        other.result(0)


def _taken_from(items: deque[Item]) -> Iterator[Item]:
    with suppress(IndexError):
        while True:
            yield items.popleft()


def _wait_despite_interrupts(futures: Sequence[Future[Any]]) -> None:
    try:
        wait_for(futures)
    except KeyboardInterrupt:
        _wait_despite_interrupts(futures)
        raise


def result_of(future: Future[T]) -> T:
    """Like `future.result()`, but Ctrl+C can interrupt it on every system."""
    wait_for([future])
    return future.result(0)


def in_parallel(
    work: Callable[[Item], T], items: Iterable[Item], workers: int | None = None
) -> Generator[T, None, None]:
    """Like `map`, in threads that run only a little ahead. Closing it drops what has not begun."""
    workers = workers or core_count()
    tasks: SimpleQueue[tuple[Future[T], Item] | None] = SimpleQueue()
    ahead: deque[Future[T]] = deque()

    def serve() -> None:
        while task := tasks.get():
            if task[0].set_running_or_notify_cancel():
                _fulfil(task[0], partial(work, task[1]))

    try:
        for number, item in enumerate(items):
            if number < workers:
                start_worker(serve)
            ahead.append(Future())
            tasks.put((ahead[-1], item))
            if len(ahead) > workers + workers // 2:
                yield result_of(ahead.popleft())
        while ahead:
            yield result_of(ahead.popleft())
    finally:
        for future in ahead:
            future.cancel()
        for _ in range(workers):
            tasks.put(None)


def has_running_work() -> bool:
    return any(thread.name.startswith(THREAD_NAME) for thread in threading.enumerate())


@atexit.register
def _let_workers_stop() -> None:
    """Cancelled work still finishes its block. A codec or driver may crash if Python ends first."""
    deadline = time.monotonic() + _LAST_BLOCK_S
    with suppress(KeyboardInterrupt):
        while has_running_work() and time.monotonic() < deadline:
            time.sleep(0.01)
