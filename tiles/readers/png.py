"""A check of a PNG's chunks. libpng reports damage on standard error, where we cannot catch it."""

import struct
import zlib
from pathlib import Path

from tileloupe.tiles.errors import ImageError

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4


def refuse_damaged(path: Path) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(len(SIGNATURE))
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            length, kind = _HEADER.unpack(header)
            if kind == b"IEND":
                return
            if file.tell() + length + _CHECKSUM_BYTES > size:
                break
            checksum = zlib.crc32(file.read(length), zlib.crc32(kind))
            is_critical = kind[:1].isupper()
            if int.from_bytes(file.read(_CHECKSUM_BYTES)) != checksum and is_critical:
                raise ImageError("it is damaged: a checksum does not match")
    raise ImageError("the file is cut off before its end")
