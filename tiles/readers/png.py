"""What OpenImageIO leaves undone for PNG: telling of damage quietly, and animation."""

import struct
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers import refuse_decoding
from tileloupe.tiles.readers.raw import FileBytes
from tileloupe.tiles.series import Raster, Series, Size, pages

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4


def checked_frame_count(path: Path) -> int:
    """Raises for a damaged file, which libpng would report on standard error."""
    size, frames = path.stat().st_size, 1
    with path.open("rb") as file:
        file.seek(len(SIGNATURE))
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            length, kind = _HEADER.unpack(header)
            if kind == b"IEND":
                return frames
            if file.tell() + length + _CHECKSUM_BYTES > size:
                break
            is_first = file.tell() == len(SIGNATURE) + _HEADER.size
            if not kind.isalpha() or (is_first and kind not in (b"IHDR", b"CgBI")):
                raise ImageError("it is damaged: a chunk has no valid name")
            content = file.read(length)
            checksum, is_critical = zlib.crc32(content, zlib.crc32(kind)), kind[:1].isupper()
            if int.from_bytes(file.read(_CHECKSUM_BYTES)) != checksum and is_critical:
                raise ImageError("it is damaged: a checksum does not match")
            if kind == b"acTL":
                frames = int.from_bytes(content[:4])
    raise ImageError("the file is cut off before its end")


def animation(path: Path, still: Series, frames: int, decode_limit: int) -> Series:
    """Each frame builds on those before it, so all are decoded together."""
    file, size = FileBytes(path), still.level_sizes[0]
    refuse_decoding(frames * size[0] * size[1] * still.format.pixel_bytes, decode_limit)

    @cache
    def decoded() -> Pixels:
        import imagecodecs

        every = imagecodecs.apng_decode(file.read(0, file.size))
        # A still for viewers that cannot animate may come first.
        return np.reshape(every, (len(every), *size[::-1], -1))[-frames:]

    class AnimationFrame(Raster):
        def __init__(self, index: int, size: Size) -> None:
            self._index, self.size, self.chunk_size = index, size, size

        def decode(self, chunk: Rect) -> Pixels:
            return np.array(decoded()[self._index])

    return replace(
        still, raster=lambda frame, _level: AnimationFrame(frame, size), axes=pages(frames, "T")
    )
