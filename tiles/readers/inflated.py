"""Reading any part of a gzip or deflate stream, from any thread."""

import zlib
from bisect import bisect_right
from dataclasses import dataclass, replace
from io import FileIO
from threading import Lock

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes

GZIP, DEFLATE = 16 + zlib.MAX_WBITS, -zlib.MAX_WBITS
# A mark holds about 100 KiB, and a jump inflates up to the distance between two in vain.
_BYTES_BETWEEN_MARKS = 8 * MIB
_BYTES_READ = 2**16


@dataclass
class _Place:
    """A place in the stream, with the state that inflating goes on from."""

    inflated: int
    stored: int
    inflater: "zlib._Decompress"

    def copy(self) -> "_Place":
        return replace(self, inflater=self.inflater.copy())


class InflatedBytes:
    """A stream's inflated bytes. It leaves marks, so that going back does not start it anew."""

    def __init__(self, file: FileBytes, kind: int, start: int = 0) -> None:
        self._file, self._kind, self._lock = file, kind, Lock()
        self._marks = [_Place(0, start, zlib.decompressobj(kind))]
        self._latest: _Place | None = None

    def read(self, offset: int, count: int) -> bytes:
        content = self.read_at_most(offset, count)
        if len(content) < count:
            raise ImageError(CUT_OFF)
        return content

    def array(self, offset: int, count: int) -> Pixels:
        return np.frombuffer(self.read(offset, count), np.uint8)

    def read_at_most(self, offset: int, count: int) -> bytes:
        with self._lock, self._file.opened() as file:
            mark = self._marks[bisect_right(self._marks, offset, key=lambda at: at.inflated) - 1]
            place, self._latest = self._latest, None  # An error leaves it unusable.
            if not (place and mark.inflated <= place.inflated <= offset):
                place = mark.copy()
            parts = []
            while (left := offset + count - place.inflated) > 0:
                skipped = offset - place.inflated
                part = self._next(file, place, skipped if skipped > 0 else left)
                if part is None:
                    break
                if skipped <= 0:
                    parts.append(part)
            self._latest = place
        return b"".join(parts)

    def _next(self, file: FileIO, place: _Place, most: int) -> bytes | None:
        """Moves the place on. None at the end of the stream."""
        file.seek(place.stored)
        stored = file.read(min(most + 1024, _BYTES_READ))
        if place.inflater.eof:
            if not (self._kind == GZIP and stored.startswith(b"\x1f\x8b")):
                return None
            place.inflater = zlib.decompressobj(GZIP)  # Parallel packers join many streams.
        inflater = place.inflater
        part = inflater.decompress(stored, min(most, _BYTES_BETWEEN_MARKS))
        place.stored += len(stored) - len(
            inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        )
        place.inflated += len(part)
        if place.inflated >= self._marks[-1].inflated + _BYTES_BETWEEN_MARKS:
            self._marks.append(place.copy())
        return part if part or stored else None
