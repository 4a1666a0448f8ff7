"""Decoded pixels within a budget."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from threading import Lock

from tileloupe.tiles.pixels import Pixels

# Enough to step between a few frames.
_OVERSIZE_PIECES = 4


class PixelCache:
    """Drops what was used longest ago. Threads that want the same piece share one decode.

    A file that can only be decoded whole would push everything else out, and then be decoded again
    for each tile. So the latest few such pieces are held beside the budget, under their own limit.
    """

    def __init__(self, budget: int, oversize_limit: int, planes: int = 1) -> None:
        """`planes` is how many pieces one region may need, which must not push each other out."""
        self._largest_within = budget // (planes + 1)
        self._most_oversize = max(planes, _OVERSIZE_PIECES)
        self.budget, self._oversize_limit = budget, oversize_limit
        self.held_bytes = 0
        self._pieces: OrderedDict[Hashable, Pixels] = OrderedDict()
        self._oversize: OrderedDict[Hashable, Pixels] = OrderedDict()
        self._making: dict[Hashable, Future[Pixels]] = {}
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], Pixels]) -> Pixels:
        """The result is read-only, since other callers get the same array."""
        with self._lock:
            for pieces in (self._pieces, self._oversize):
                if key in pieces:
                    pieces.move_to_end(key)
                    return pieces[key]
            if not (awaited := self._making.get(key)):
                making = self._making[key] = Future()
        if awaited:
            return awaited.result()
        try:
            piece = make()
            piece.flags.writeable = False
            self._keep(key, piece)
            making.set_result(piece)
        except BaseException as error:
            making.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._making[key]
        return piece

    def _keep(self, key: Hashable, piece: Pixels) -> None:
        with self._lock:
            if piece.nbytes > self._largest_within:
                room = min(max(self._oversize_limit // piece.nbytes, 1), self._most_oversize)
                while len(self._oversize) >= room:
                    self._oversize.popitem(last=False)
                self._oversize[key] = piece
                return
            while self.held_bytes + piece.nbytes > self.budget:
                self.held_bytes -= self._pieces.popitem(last=False)[1].nbytes
            self._pieces[key] = piece
            self.held_bytes += piece.nbytes

    def clear(self) -> None:
        with self._lock:
            self._pieces.clear()
            self._oversize.clear()
            self.held_bytes = 0
