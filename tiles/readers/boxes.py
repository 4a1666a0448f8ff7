"""The boxes that JPEG 2000, JPEG XL, AVIF and MP4 files are made of."""

import struct
from collections.abc import Iterator
from io import SEEK_END, BytesIO
from typing import BinaryIO, NamedTuple

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes

_HEADER = struct.Struct(">I4s")
_TO_THE_END, _HAS_LONG_SIZE = 0, 1


class Box(NamedTuple):
    """A box's kind, and where its content lies."""

    kind: bytes
    offset: int
    size: int


def boxes_of(file: FileBytes) -> list[Box]:
    """The outermost ones. Raises ImageError if the file ends within one."""
    with file.opened() as stream:
        return list(_walk(stream))


def boxes_in(content: bytes) -> list[tuple[bytes, bytes]]:
    """The kind and content of each."""
    return [(kind, content[at : at + size]) for kind, at, size in _walk(BytesIO(content))]


def boxed(kind: bytes, content: bytes) -> bytes:
    return _HEADER.pack(_HEADER.size + len(content), kind) + content


def _walk(stream: BinaryIO) -> Iterator[Box]:
    start, end = 0, stream.seek(0, SEEK_END)
    while start + _HEADER.size <= end:
        stream.seek(start)
        size, kind = _HEADER.unpack(stream.read(_HEADER.size))
        if size == _HAS_LONG_SIZE:
            size = int.from_bytes(stream.read(8))
        elif size == _TO_THE_END:
            size = end - start
        offset = stream.tell()
        # Phones append notes of their own, which are no boxes.
        if start + size < offset or not (kind.isascii() and kind.decode().isprintable()):
            return
        if (start := start + size) > end:
            raise ImageError(CUT_OFF)
        yield Box(kind, offset, start - offset)
