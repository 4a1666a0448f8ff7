"""PNG, as a stream. No library writes all its kinds of chunk without holding the whole image."""

import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers.png import SIGNATURE, XMP_KEYWORD
from tileloupe.tiles.writers.base import RowWriter, Target

_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_ROW_ABOVE = 2
"""The filter that stores each byte's difference from the one above it."""
_ROWS_AT_ONCE = 64
_ASPECT_SCALE = 100_000
_KEYWORD = re.compile(r"[ -~\xa1-\xff]{1,79}")


class PngWriter(RowWriter):
    @staticmethod
    def kept(targets: Sequence[Target], name: str) -> list[Metadata]:
        (target,) = targets
        found = target.metadata
        return [
            Metadata(
                icc_profile=target.plain_profile,
                png_chunks=found.png_chunks,
                dpi=found.dpi if found.dpi and _fits(_per_metre(found.dpi)) else None,
                pixel_aspect=found.pixel_aspect if _fits(_shape(found.pixel_aspect)) else None,
                exif=found.exif,
                xmp=found.xmp,
                texts=tuple(each for each in found.texts if _KEYWORD.fullmatch(each[0])),
            )
        ]

    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        (target,) = targets
        layout = target.format
        self._deflate = zlib.compressobj()
        self._above = np.zeros((1, target.width * layout.pixel_bytes), np.uint8)
        form = 8 * layout.dtype.itemsize, _COLOUR_TYPES[layout.channels]
        header = b"IHDR", struct.pack(">2I2B3x", target.width, target.height, *form)
        self._start = SIGNATURE + b"".join(_chunk(*c) for c in (header, *_notes(target.metadata)))
        self._file = path.open("wb")

    def write_rows(self, top: int, rows: Pixels) -> None:
        if top == 0:
            self._file.write(self._start)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[first : first + _ROWS_AT_ONCE]
            lines = some.astype(rows.dtype.newbyteorder(">")).reshape(len(some), -1).view(np.uint8)
            filtered = np.insert(np.diff(lines, axis=0, prepend=self._above), 0, _ROW_ABOVE, axis=1)
            self._above = lines[-1:]
            if content := self._deflate.compress(filtered.data):
                self._file.write(_chunk(b"IDAT", content))

    def finish(self) -> None:
        self._file.write(_chunk(b"IDAT", self._deflate.flush()) + _chunk(b"IEND", b""))
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(content, zlib.crc32(kind))
    return len(content).to_bytes(4) + kind + content + checksum.to_bytes(4)


def _per_metre(dpi: tuple[float, float]) -> tuple[int, int]:
    return round(dpi[0] / 0.0254), round(dpi[1] / 0.0254)


def _shape(aspect: float | None) -> tuple[int, int]:
    return _ASPECT_SCALE, round(_ASPECT_SCALE * (aspect or 1))


def _fits(density: tuple[int, int]) -> bool:
    return all(0 < each < 2**31 for each in density)


def _notes(metadata: Metadata) -> Iterator[tuple[bytes, bytes]]:
    if metadata.icc_profile:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc_profile)
    yield from metadata.png_chunks
    if metadata.dpi:
        yield b"pHYs", struct.pack(">2IB", *_per_metre(metadata.dpi), 1)
    elif metadata.pixel_aspect:
        yield b"pHYs", struct.pack(">2IB", *_shape(metadata.pixel_aspect), 0)
    if metadata.exif:
        yield b"eXIf", metadata.exif
    texts = [(keyword, text.encode(errors="replace")) for keyword, text in metadata.texts]
    if metadata.xmp:
        texts.append((XMP_KEYWORD, metadata.xmp))
    for keyword, text in texts:
        start = keyword.encode("latin-1") + b"\0"
        if text.isascii() and keyword != XMP_KEYWORD:
            yield b"tEXt", start + text
        else:  # Uncompressed, and in no stated language.
            yield b"iTXt", start + bytes(4) + text
