"""JPEG 2000, bare or in JP2's boxes, through imagecodecs and a few tiles at a time."""

import struct
from collections import defaultdict
from dataclasses import dataclass
from typing import BinaryIO

import imagecodecs
import numpy as np

from tileloupe.tiles.background import core_count
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers import notes
from tileloupe.tiles.readers.boxes import boxed, boxes_in, boxes_of
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.convert import fitting_profile, straighten_alpha
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes
from tileloupe.tiles.series import Contents, Raster, Series

_START, _TILE_PART, _END = b"\xff\x4f", b"\xff\x90", b"\xff\xd9"
_LENGTH_TABLES, _PACKED_HEADERS = (b"\xff\x55", b"\xff\x57"), b"\xff\x60"
_JP2_START = boxed(b"jP  ", b"\r\n\x87\n") + boxed(b"ftyp", b"jp2 \0\0\0\0jp2 ")
_SRGB, _GREY, _SYCC = 16, 17, 18
_UNREAD_SPACES = {1: "YCbCr", 3: "YCbCr", 4: "YCbCr", 9: "PhotoYCC", 11: "CMY", 12: "CMYK"}
_UNREAD_SPACES |= {13: "YCCK", 14: "Lab", 19: "Jab", 24: "e-sYCC"}
_ALPHA, _ASSOCIATED_ALPHA = 1, 2
_OTHER_BOXES = {b"xml ": "XML", b"asoc": "GML or labels", b"uuid": "GeoJP2, Exif or XMP"}
_SIGNED = 0x80
# A call to the library costs about as much as decoding a much smaller piece.
_LEAST_SIDE = 512


class _Codestream:
    """A codestream's main header, and where each of its tiles lies in the file."""

    def __init__(self, file: FileBytes, start: int, end: int) -> None:
        self._file = file
        with file.opened() as stream:
            stream.seek(start + len(_START))
            self._size_segment, *others = _main_header(stream)
            self._parts = _tile_parts(stream, end)
        right, bottom, x, y, across, down, *corner = struct.unpack_from(
            ">8I", self._size_segment, 6
        )
        self.area = Rect(x, y, right - x, bottom - y)
        self._first_tile = Rect(corner[0], corner[1], across, down)
        self._columns = divide_up(right - corner[0], across)
        self._segments = b"".join(each for each in others if each[:2] not in _LENGTH_TABLES)
        components = self._size_segment[40:]
        self.depths = components[::3]
        self.steps = list(zip(components[1::3], components[2::3], strict=True))
        if len(self._parts) < self._columns * divide_up(bottom - corner[1], down):
            raise ImageError("it is cut off or incomplete: some of its tiles are missing")
        self.chunk_size = self.area.width, self.area.height
        is_aligned = corner == [x, y] and set(self.steps) == {(1, 1)}
        if is_aligned and all(each[:2] != _PACKED_HEADERS for each in others):
            self.chunk_size = (
                min(across * divide_up(_LEAST_SIDE, across), self.area.width),
                min(down * divide_up(_LEAST_SIDE, down), self.area.height),
            )

    def of_chunk(self, chunk: Rect) -> bytes:
        """A codestream of only these tiles. They keep their place, on which coding depends."""
        area, (x, y, across, down) = chunk.moved(self.area.x, self.area.y), self._first_tile
        columns = range((area.x - x) // across, divide_up(area.right - x, across))
        rows = range((area.y - y) // down, divide_up(area.bottom - y, down))
        corner = x + columns[0] * across, y + rows[0] * down
        grid = struct.pack(">8I", area.right, area.bottom, area.x, area.y, across, down, *corner)
        pieces = [_START, self._size_segment[:6], grid, self._size_segment[38:], self._segments]
        tiles = [row * self._columns + column for row in rows for column in columns]
        parts = [(*part, n) for n, tile in enumerate(tiles) for part in self._parts[tile]]
        for offset, length, number in sorted(parts):
            part = self._file.read(offset, length)
            pieces += part[:4], number.to_bytes(2), part[6:]
        return b"".join([*pieces, _END])


def _main_header(stream: BinaryIO) -> list[bytes]:
    segments = []
    while (start := stream.read(4))[:2] != _TILE_PART:
        if len(start) < 4:
            raise ImageError(CUT_OFF)
        if start[0] != 0xFF or (length := int.from_bytes(start[2:])) < 2:
            raise ImageError("it is damaged: its header cannot be read")
        segments.append(start + stream.read(length - 2))
    stream.seek(-len(start), 1)
    return segments


def _tile_parts(stream: BinaryIO, end: int) -> dict[int, list[tuple[int, int]]]:
    """The offset and length of each part of each tile."""
    parts, offset = defaultdict(list), stream.tell()
    while (header := stream.read(10))[:2] == _TILE_PART:
        length = int.from_bytes(header[6:]) or max(end - len(_END) - offset, len(header))
        parts[int.from_bytes(header[4:6])].append((offset, length))
        offset = stream.seek(offset + length)
    if header[:2] != _END:
        raise ImageError(CUT_OFF)
    return parts


@dataclass(frozen=True)
class _Header:
    """JP2's header box. A bare codestream's is empty."""

    boxes: dict[bytes, bytes]

    @property
    def profile(self) -> bytes | None:
        colour = self.boxes.get(b"colr", b"")
        return colour[3:] if colour[:1] in (b"\2", b"\3") else None

    @property
    def space(self) -> int:
        if self.profile:
            return {b"RGB ": _SRGB, b"CMYK": 12, b"Lab ": 14}.get(self.profile[16:20], _GREY)
        return int.from_bytes(self.boxes.get(b"colr", b"")[3:7])

    def role_of(self, channel: int) -> int:
        roles = struct.iter_unpack(">3H", self.boxes.get(b"cdef", b"")[2:])
        return next((role for number, role, _ in roles if number == channel), 0)

    def around(self, codestream: bytes, chunk: Rect) -> bytes:
        """A JP2 with no ICC profile, which the library would apply to the samples."""
        if not self.boxes:
            return codestream
        boxes = self.boxes | {
            b"ihdr": struct.pack(">2I", chunk.height, chunk.width) + self.boxes[b"ihdr"][8:],
            b"colr": b"\1\0\0" + self.space.to_bytes(4),
        }
        header = boxed(b"jp2h", b"".join(boxed(*each) for each in boxes.items()))
        return b"".join([_JP2_START, header, b"\0\0\0\0jp2c", codestream])


class _Tiles(Raster):
    def __init__(self, codestream: _Codestream, header: _Header, layout: PixelFormat) -> None:
        self._codestream, self._header, self._layout = codestream, header, layout
        self.size = codestream.area.width, codestream.area.height
        self.chunk_size = codestream.chunk_size

    def decode(self, chunk: Rect) -> Pixels:
        content = self._header.around(self._codestream.of_chunk(chunk), chunk)
        threads = core_count() if self.chunk_size == self.size else 1
        pixels = np.atleast_3d(imagecodecs.jpeg2k_decode(content, planar=False, numthreads=threads))
        if self._header.role_of(self._layout.channels - 1) == _ASSOCIATED_ALPHA:
            return straighten_alpha(pixels, int(self._layout.white).bit_length())
        return pixels


def read(candidate: Candidate) -> Contents:
    file = FileBytes(candidate.path)
    header, start, size, dropped = _Header({}), 0, file.size, []
    if not candidate.start.startswith(_START):
        boxes = boxes_of(file)
        places = {kind: (offset, size) for kind, offset, size in reversed(boxes)}
        if not {b"jp2h", b"jp2c"} <= places.keys():
            raise ImageError(CUT_OFF)
        header = _Header(_first_of_each(file.read(*places[b"jp2h"])))
        start, size = places[b"jp2c"]
        dropped = [f"its {name}" for kind, name in _OTHER_BOXES.items() if kind in places]
        if sum(box.kind == b"jp2c" for box in boxes) > 1:
            dropped.append("each codestream but the first")
    codestream = _Codestream(file, start, start + size)
    layout = _layout(codestream, header)
    raster = _Tiles(codestream, header, layout)
    series = Series(
        format=layout,
        level_sizes=(raster.size,),
        raster=lambda _frame, _level: raster,
        metadata=notes.with_dropped(_metadata(header, layout), dropped),
    )
    return Contents("JPEG 2000", [series])


def _first_of_each(content: bytes) -> dict[bytes, bytes]:
    boxes: dict[bytes, bytes] = {}
    for kind, box in boxes_in(content):
        boxes.setdefault(kind, box)
    return boxes


def _layout(codestream: _Codestream, header: _Header) -> PixelFormat:
    depths, steps = codestream.depths, codestream.steps
    if palette := header.boxes.get(b"pclr"):
        depths = palette[3 : 3 + palette[2]]
    if header.space in _UNREAD_SPACES:
        raise _unread(f"in {_UNREAD_SPACES[header.space]}")
    if len(set(depths)) > 1:
        raise _unread("with channels of different depths")
    if steps not in ([(1, 1)] * len(steps), *([(1, 1), s, s] for s in ((2, 1), (2, 2)))):
        raise _unread("with channels of different sizes")
    bits = (depths[0] & ~_SIGNED) + 1
    kind, size = "i" if depths[0] & _SIGNED else "u", 1 if bits <= 8 else 2 if bits <= 16 else 4
    has_alpha = len(depths) > 1 and header.role_of(len(depths) - 1) in (_ALPHA, _ASSOCIATED_ALPHA)
    return PixelFormat.of_type(
        f"{kind}{size}", len(depths), has_alpha if header.boxes else None, bits
    )


def _unread(how: str) -> ImageError:
    return ImageError(f"it is JPEG 2000 {how}, which tileloupe does not read; save it as TIFF")


def _metadata(header: _Header, layout: PixelFormat) -> Metadata:
    colours = layout.colour_channels
    is_rgb = colours == 3 or (colours > 3 and header.space in (_SRGB, _SYCC))
    profile, dropped = fitting_profile(header.profile, is_rgb)
    found = Metadata(is_rgb=is_rgb, icc_profile=profile, dropped=dropped)
    if grids := boxes_in(header.boxes.get(b"res ", b"")):
        down, down_per, across, across_per, *powers = struct.unpack(">4H2b", grids[0][1])
        if down_per and across_per:
            x, y = across / across_per * 10 ** powers[1], down / down_per * 10 ** powers[0]
            found = notes.with_density(found, round(x), round(y), "m")
    return found
