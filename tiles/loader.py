"""Reading tiles in worker threads, in the order that the view wants them now."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Event, Lock
from typing import Generic, TypeVar

from tileloupe.tiles.background import core_count, finished, start_worker
from tileloupe.tiles.pixels import Pixels

Key = TypeVar("Key", bound=Hashable)

# More would only take turns at the interpreter's lock, which the window needs too.
_MAX_WORKERS = 6


class TileLoader(Generic[Key]):
    """Worker threads that read the wanted tiles, most urgent first, and hold them until taken."""

    def __init__(self) -> None:
        self._room = min(core_count(), _MAX_WORKERS)
        self._wanted: Mapping[Key, Callable[[], Pixels]] = {}
        self._waiting: list[Key] = []
        self._running: set[Key] = set()
        self._arrived: dict[Key, Pixels | Exception] = {}
        self._lock, self._may_work = Lock(), Event()
        self._may_work.set()
        self._next_arrival, self._next_rest = Future[None](), Future[None]()

    @property
    def has_arrivals(self) -> bool:
        return bool(self._arrived)

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting or self._running)

    def when_idle(self) -> Future[None]:
        """A future that is done once no tile is being read or waits to be."""
        with self._lock:
            return self._next_rest if self.is_busy else finished()

    def when_arrived(self) -> Future[None]:
        """A future that is done once a tile can be taken, or none is to come."""
        with self._lock:
            return self._next_arrival if self.is_busy and not self._arrived else finished()

    def want(self, reads: Mapping[Key, Callable[[], Pixels]]) -> None:
        """Set the tiles to read, most urgent first.

        Any that were asked for earlier and are not among these are dropped.
        """
        with self._lock:
            self._wanted = reads
            self._arrived = {key: each for key, each in self._arrived.items() if key in reads}
            under_way = self._running | self._arrived.keys()
            self._waiting = [key for key in reversed(list(reads)) if key not in under_way]
            new_workers = min(self._room, len(self._waiting))
            self._room -= new_workers
        for _ in range(new_workers):
            start_worker(self._work)
        self._announce()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Start no reads in this block.

        Each GL call gives up the interpreter's lock, which busy workers are slow to return.
        """
        self._may_work.clear()
        try:
            yield
        finally:
            self._may_work.set()

    def take(self) -> tuple[Key, Pixels] | None:
        """One tile that has arrived. Raises what reading it raised."""
        with self._lock:
            if not self._arrived:
                return None
            key = next(iter(self._arrived))
            result = self._arrived.pop(key)
        if isinstance(result, Exception):
            raise result
        return key, result

    def _work(self) -> None:
        while self._may_work.wait():
            with self._lock:
                if not self._waiting:
                    self._room += 1
                    return
                key = self._waiting.pop()
                self._running.add(key)
                read = self._wanted[key]
            result: Pixels | Exception
            try:
                result = read()
            except Exception as error:
                result = error
            with self._lock:
                if key in self._wanted:
                    self._arrived[key] = result
                self._running.remove(key)
            self._announce()

    def _announce(self) -> None:
        due = []
        with self._lock:
            if self._arrived or not self.is_busy:
                due.append(self._next_arrival)
                self._next_arrival = Future()
            if not self.is_busy:
                due.append(self._next_rest)
                self._next_rest = Future()
        for future in due:
            future.set_result(None)
