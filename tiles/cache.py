"""Decoded pixels within a budget."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from threading import Lock

from tileloupe.tiles.background import result_of
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Channels, Pixels, picked
from tileloupe.tiles.spill import Spill

# Enough to step between a few frames.
_OVERSIZE_PIECES = 4
# Bands differ in height, and the ring wastes its end.
_SPILLED_BANDS = 2


class PixelCache:
    """A cache of decoded pieces within a budget, which drops what was used longest ago.

    Threads that want the same piece share one decode.

    A file that can only be decoded whole would push everything else out, and then be decoded again
    for each tile. So the latest few such pieces are held beside the budget, under their own limit.
    A band of pieces that would push each other out goes to disk instead.
    """

    def __init__(
        self, budget: int, oversize_limit: int, planes: int = 1, disk_limit: int = 0
    ) -> None:
        """`planes` is how many pieces one region may need, which must not push each other out."""
        self._largest_within = budget // (planes + 1)
        self._most_oversize = max(planes, _OVERSIZE_PIECES)
        self.budget, self._oversize_limit = budget, oversize_limit
        self.held_bytes = 0
        self._pieces: OrderedDict[Hashable, Pixels] = OrderedDict()
        self._oversize: OrderedDict[Hashable, Pixels] = OrderedDict()
        self._making: dict[Hashable, Future[Pixels]] = {}
        self._spill = Spill(disk_limit)
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], Pixels]) -> Pixels:
        """The cached piece, or else a new one.

        It is read-only, since other callers get the same array.
        """
        piece = self._piece(key, make, band=1)
        assert piece is not None
        return piece

    def part_of(
        self, key: Hashable, make: Callable[[], Pixels], part: Rect, channels: Channels, band: int
    ) -> Pixels:
        """`band` counts the pieces like this one that will all be wanted again, in turn."""
        while True:
            if (piece := self._piece(key, make, band)) is not None:
                return picked(piece[part.y : part.bottom, part.x : part.right], channels)
            if (spilled := self._spill.read(key, part, channels)) is not None:
                return spilled

    def _piece(self, key: Hashable, make: Callable[[], Pixels], band: int) -> Pixels | None:
        """The piece, made if need be, or None if it is on disk."""
        with self._lock:
            for pieces in (self._pieces, self._oversize):
                if key in pieces:
                    pieces.move_to_end(key)
                    return pieces[key]
            if key in self._spill:
                return None
            if not (awaited := self._making.get(key)):
                making = self._making[key] = Future()
        if awaited:
            return result_of(awaited)
        try:
            piece = make()
            piece.flags.writeable = False
            room = _SPILLED_BANDS * band * piece.nbytes
            if self._can_hold(band, piece.nbytes) or not self._spill.write(key, piece, room):
                self._keep(key, piece)
            making.set_result(piece)
        except BaseException as error:
            making.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._making[key]
        return piece

    def _can_hold(self, count: int, size: int) -> bool:
        if size > self._largest_within:
            return count <= self._oversize_room(size)
        return count == 1 or count * size <= self.budget

    def _oversize_room(self, size: int) -> int:
        return min(max(self._oversize_limit // size, 1), self._most_oversize)

    def _keep(self, key: Hashable, piece: Pixels) -> None:
        with self._lock:
            if piece.nbytes > self._largest_within:
                while len(self._oversize) >= self._oversize_room(piece.nbytes):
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
        self._spill.clear()
