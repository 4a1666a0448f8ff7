"""Files that may be packed whole with gzip, as maps and sky images often are."""

import gzip
import zlib
from typing import Any

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.limits import MIB, format_size
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers.candidate import START_BYTES, Candidate
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes

_SIGNATURE = b"\x1f\x8b\x08"


class UnpackedBytes:
    """A packed file's content, which is held in memory since gzip cannot seek."""

    def __init__(self, candidate: Candidate) -> None:
        self._content = bytearray()
        try:
            with gzip.open(candidate.path) as stream:
                while piece := stream.read(MIB):
                    self._content += piece
                    if len(self._content) > candidate.decode_limit:
                        raise ImageError(
                            f"it unpacks to more than {format_size(candidate.decode_limit)}; "
                            "unpack it first, or raise --decode-limit or TILELOUPE_DECODE_LIMIT"
                        )
        except EOFError:
            raise ImageError(CUT_OFF) from None
        self.size = len(self._content)

    def read(self, offset: int, count: int) -> bytes:
        if offset + count > self.size:
            raise ImageError(CUT_OFF)
        return bytes(memoryview(self._content)[offset : offset + count])

    def samples(
        self, offset: int, dtype: np.dtype[Any], steps: tuple[int, ...], chunk: Rect, channels: int
    ) -> Pixels:
        first = offset + chunk.y * steps[0] + chunk.x * steps[1]
        shape = chunk.height, chunk.width, channels
        return np.ndarray(shape, dtype, self._content, first, steps).astype(dtype.newbyteorder("="))


PlainBytes = FileBytes | UnpackedBytes


def plain_start(candidate: Candidate) -> bytes:
    """The first bytes, unpacked if need be. Empty if they cannot be."""
    if not candidate.start.startswith(_SIGNATURE):
        return candidate.start
    try:
        return zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(candidate.start, START_BYTES)
    except zlib.error:
        return b""


def plain_bytes(candidate: Candidate) -> PlainBytes:
    is_packed = candidate.start.startswith(_SIGNATURE)
    return UnpackedBytes(candidate) if is_packed else FileBytes(candidate.path)
