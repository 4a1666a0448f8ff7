"""Pixels that are wanted again soon and do not fit in memory, in a file that has no name."""

import os
import weakref
from collections.abc import Hashable
from contextlib import suppress
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any, NamedTuple

import numpy as np
import platformdirs

from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.pixels import LANES, Channels, Pixels


class _Place(NamedTuple):
    start: int
    stop: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Spill:
    """A ring buffer on disk, in which the newest piece overwrites the oldest.

    Any thread may use it. A piece is stored in columns of a tile's width and a tile's channels, so
    that reading a narrow part of a very wide strip, or a few of many channels, costs no more than
    that part.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._start_empty()

    def _start_empty(self) -> None:
        self._lock, self._process = Lock(), os.getpid()
        self._file: IO[bytes] | None = None
        self._places: dict[Hashable, _Place] = {}
        self._size = self._next = 0

    def _turn(self) -> Lock:
        if self._process != os.getpid():  # A forked child would write over its parent's pieces.
            self._start_empty()
        return self._lock

    def __contains__(self, key: Hashable) -> bool:
        return self._process == os.getpid() and key in self._places

    def write(self, key: Hashable, piece: Pixels, room: int) -> bool:
        """`room` is how many bytes should stay readable. False if the disk cannot take it."""
        with self._turn():
            self._size = min(max(self._size, room), self._limit)
            if piece.nbytes > self._size:
                return False
            start = self._next if self._next + piece.nbytes <= self._size else 0
            self._next = stop = start + piece.nbytes
            self._places = {
                other: place
                for other, place in self._places.items()
                if place.stop <= start or stop <= place.start
            }
            try:
                file = self._opened()
                file.seek(start)
                for x in range(0, piece.shape[1], TILE_SIZE):
                    for first in range(0, piece.shape[2], LANES):
                        column = piece[:, x : x + TILE_SIZE, first : first + LANES]
                        file.write(np.ascontiguousarray(column).data)
                file.flush()
            except OSError:
                self._limit = 0
                return False
            self._places[key] = _Place(start, stop, piece.shape, piece.dtype)
            return True

    def read(self, key: Hashable, part: Rect, channels: Channels = None) -> Pixels | None:
        """`part` counts from the piece's corner. None if the piece is not here."""
        with self._turn():
            if not (place := self._places.get(key)):
                return None
            wanted = range(place.shape[2]) if channels is None else channels
            pixels = np.empty((part.height, part.width, len(wanted)), place.dtype)
            for x in range(part.x - part.x % TILE_SIZE, part.right, TILE_SIZE):
                band = Rect(x, part.y, min(TILE_SIZE, place.shape[1] - x), part.height)
                shared = band.clipped(part)
                target = pixels[shared.slices_in(part)]
                for first in sorted({channel - channel % LANES for channel in wanted}):
                    column = self._column(place, band, first)[shared.slices_in(band)]
                    for index, channel in enumerate(wanted):
                        if first <= channel < first + LANES:
                            target[..., index] = column[..., channel - first]
            return pixels

    def _column(self, place: _Place, band: Rect, first: int) -> Pixels:
        height, _, channels = place.shape
        lanes = min(LANES, channels - first)
        before = height * (band.x * channels + band.width * first) + band.y * band.width * lanes
        file = self._opened()
        file.seek(place.start + before * place.dtype.itemsize)
        content = file.read(band.area * lanes * place.dtype.itemsize)
        return np.frombuffer(content, place.dtype).reshape(band.height, band.width, lanes)

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            # Not the system's temporary folder, which is often memory.
            folder = platformdirs.user_cache_path("tileloupe", ensure_exists=True)
            self._file = TemporaryFile(dir=folder)  # noqa: SIM115
            self._close = weakref.finalize(self, _close_quietly, self._file)
        return self._file

    def clear(self) -> None:
        with self._turn():
            if self._file:
                self._close()
            self._file, self._places = None, {}
            self._size = self._next = 0


def _close_quietly(file: IO[bytes]) -> None:
    """On a full disk, closing tries the failed write once more."""
    with suppress(OSError):
        file.close()
