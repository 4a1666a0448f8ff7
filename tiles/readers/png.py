"""What OpenImageIO leaves undone for PNG: telling of damage quietly, notes, and animation."""

import struct
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers import notes
from tileloupe.tiles.readers.raw import FileBytes
from tileloupe.tiles.readers.size_limits import refuse_decoding
from tileloupe.tiles.series import Raster, Series, Size, pages

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4
XMP_KEYWORD = "XML:com.adobe.xmp"
_OF_PIXELS = b"IHDR", b"CgBI", b"PLTE", b"tRNS", b"IDAT", b"fcTL", b"fdAT", b"iCCP"
_OF_COLOUR = b"gAMA", b"cHRM", b"sRGB", b"cICP"
_LONGEST_TEXT = 2**20

Chunk = tuple[bytes, bytes]
"""Its kind and its content."""


def checked_chunks(path: Path) -> list[Chunk]:
    """All but the pixels. Raises for damage, which libpng would report on standard error."""
    size, chunks = path.stat().st_size, list[Chunk]()
    with path.open("rb") as file:
        file.seek(len(SIGNATURE))
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            length, kind = _HEADER.unpack(header)
            if kind == b"IEND":
                return chunks
            if file.tell() + length + _CHECKSUM_BYTES > size:
                break
            is_first = file.tell() == len(SIGNATURE) + _HEADER.size
            if not kind.isalpha() or (is_first and kind not in (b"IHDR", b"CgBI")):
                raise ImageError("it is damaged: a chunk has no valid name")
            content = file.read(length)
            checksum, is_critical = zlib.crc32(content, zlib.crc32(kind)), kind[:1].isupper()
            if int.from_bytes(file.read(_CHECKSUM_BYTES)) != checksum and is_critical:
                raise ImageError("it is damaged: a checksum does not match")
            if kind not in _OF_PIXELS:
                chunks.append((kind, content))
    raise ImageError("the file is cut off before its end")


def frame_count(chunks: list[Chunk]) -> int:
    return int.from_bytes(dict(chunks).get(b"acTL", b"\1")[:4])


def described(found: Metadata, chunks: list[Chunk]) -> Metadata:
    colour_chunks = {kind: content for kind, content in chunks if kind in _OF_COLOUR}
    texts, dropped = [], []
    for kind, content in chunks:
        try:
            if kind == b"pHYs":
                x, y, is_metric = struct.unpack(">2IB", content)
                found = notes.with_density(found, x, y, "m" if is_metric else None)
            elif kind == b"eXIf":
                found = notes.with_exif(found, content)
            elif kind in (b"tEXt", b"zTXt", b"iTXt"):
                texts.append(_text(kind, content))
            elif kind not in _OF_COLOUR:
                dropped.append(notes.TIMING if kind == b"acTL" else f"the {kind.decode()} chunk")
        except (struct.error, zlib.error, ValueError):
            dropped.append(f"a damaged or very long {kind.decode()} chunk")
    xmp = dict(texts).get(XMP_KEYWORD)
    return replace(
        notes.with_dropped(found, dropped),
        png_chunks=tuple(colour_chunks.items()),
        xmp=xmp.encode(errors="surrogateescape") if xmp else None,
        texts=tuple(each for each in texts if each[0] not in (XMP_KEYWORD, "Software")),
    )


def _text(kind: bytes, content: bytes) -> tuple[str, str]:
    keyword, text = content.split(b"\0", 1)
    is_packed = kind == b"zTXt"
    if kind == b"iTXt":
        is_packed, (_language, _translation, text) = any(text[:1]), text[2:].split(b"\0", 2)
    elif is_packed:
        text = text[1:]
    if is_packed:
        inflate = zlib.decompressobj()
        text = inflate.decompress(text, _LONGEST_TEXT)
        if not inflate.eof:
            raise ValueError
    encoding = "utf-8" if kind == b"iTXt" else "latin-1"
    return keyword.decode("latin-1"), text.decode(encoding, errors="surrogateescape")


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
