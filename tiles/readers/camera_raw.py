"""Camera RAW and DNG, developed by LibRaw, through rawpy, to linear light with sRGB's primaries."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes
from tileloupe.tiles.readers.size_limits import refuse_decoding
from tileloupe.tiles.readers.whole import WholeFrame
from tileloupe.tiles.series import Contents, Series

_COMPRESSION, _PHOTOMETRIC, _MAKE, _SUB_DIRECTORIES = 259, 262, 271, 330
_SONY_RAW_TYPE, _DNG_VERSION = 0x7000, 50706
_EXTENTS = (273, 279), (324, 325)  # The offsets and lengths of strips, and of tiles.
_RAW_PHOTOMETRICS = {32803, 34892}  # A mosaic, and linear raw.
_RAW_COMPRESSIONS = {32767, 32769, 32770, 32772, 34713, 65535}  # From Sony to Pentax.
_MARKS_AFTER_HEADER = b"CR\2", b"IIII", b"MMMM"  # Canon's and Phase One's.
_INTEGER_TYPES = {3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}
_IS_TURNED = 4


class _Directory:
    """A TIFF directory, whose values are read only on demand. The first by default."""

    def __init__(self, file: FileBytes, start: bytes, offset: int | None = None) -> None:
        self._file, self._start = file, start
        self._order = "<" if start.startswith(b"II") else ">"
        word, count = ("Q", "Q") if b"+" in start[2:4] else ("I", "H")
        self._word, size = self._order + word, struct.calcsize(word)
        at = offset or struct.unpack(self._word, self._bytes(size, size))[0]
        (entries,) = struct.unpack(self._order + count, self._bytes(at, struct.calcsize(count)))
        entry = struct.Struct(f"{self._order}HH{word}{size}s")
        table = self._bytes(at + struct.calcsize(count), entries * entry.size)
        self.tags = {code: rest for code, *rest in entry.iter_unpack(table)}

    def _bytes(self, offset: int, count: int) -> bytes:
        is_at_hand = offset + count <= len(self._start)
        return (
            self._start[offset : offset + count] if is_at_hand else self._file.read(offset, count)
        )

    def integers(self, code: int) -> tuple[int, ...]:
        kind, count, value = self.tags.get(code, (0, 0, b""))
        if kind not in _INTEGER_TYPES:
            return ()
        if (size := count * struct.calcsize(_INTEGER_TYPES[kind])) > len(value):
            value = self._bytes(struct.unpack(self._word, value)[0], size)
        return struct.unpack_from(f"{self._order}{count}{_INTEGER_TYPES[kind]}", value)

    @property
    def holds_raw(self) -> bool:
        return bool(
            _RAW_PHOTOMETRICS.intersection(self.integers(_PHOTOMETRIC))
            or _RAW_COMPRESSIONS.intersection(self.integers(_COMPRESSION))
            or _SONY_RAW_TYPE in self.tags
        )

    @property
    def end_of_pixels(self) -> int:
        pieces = (zip(*map(self.integers, codes), strict=False) for codes in _EXTENTS)
        return max((sum(piece) for each in pieces for piece in each), default=0)


def read(candidate: Candidate) -> Contents | None:
    """None for an ordinary TIFF."""
    file, start = FileBytes(candidate.path), candidate.start
    is_tiff = start[2:4].strip(b"\0") in (b"*", b"+")
    if is_tiff and not (_holds_raw(file, start) or start[8:].startswith(_MARKS_AFTER_HEADER)):
        return None
    with _opened(file) as raw:
        sizes, channels = raw.sizes, 1 if raw.num_colors == 1 else 3
    layout = PixelFormat.of_type(np.uint16, channels)
    size = (sizes.height, sizes.width) if sizes.flip & _IS_TURNED else (sizes.width, sizes.height)
    # LibRaw resamples oblong pixels, and Fujifilm's diagonal ones, which it lays out in a square.
    if sizes.pixel_aspect != 1 or sizes.width == sizes.height + 1:
        refuse_decoding(size[0] * size[1] * layout.pixel_bytes, candidate.decode_limit)
        size = _developed(file).shape[1::-1]
    series = Series(
        format=layout,
        level_sizes=(size,),
        raster=lambda _frame, _level: WholeFrame(size, partial(_developed, file)),
        metadata=Metadata(is_rgb=channels == 3, is_linear=True, dropped=("the camera's Exif",)),
    )
    return Contents("camera RAW", [series])


def _holds_raw(file: FileBytes, start: bytes) -> bool:
    """By how pixels are stored, since a developed TIFF may keep any of the camera's other tags."""
    try:
        first = _Directory(file, start)
    except ImageError:  # The TIFF reader says what is wrong.
        return False
    if _MAKE not in first.tags and _DNG_VERSION not in first.tags:
        return False
    others = [_Directory(file, start, offset) for offset in first.integers(_SUB_DIRECTORIES)]
    raws = [each for each in (first, *others) if each.holds_raw]
    # LibRaw would print a complaint, and for some codings fill the rest in.
    if any(each.end_of_pixels > file.size for each in raws):
        raise ImageError(CUT_OFF)
    return bool(raws)


@contextmanager
def _opened(file: FileBytes) -> Iterator[Any]:
    import rawpy

    try:
        with rawpy.RawPy() as raw:
            with file.opened() as stream:
                raw.open_buffer(stream)
            yield raw
    except (rawpy.LibRawFileUnsupportedError, rawpy.LibRawNotImplementedError) as error:
        raise ImageError(
            "it is camera RAW of a kind that LibRaw does not read; convert it to DNG or TIFF"
        ) from error
    except rawpy.LibRawIOError as error:
        raise ImageError(CUT_OFF) from error


def _developed(file: FileBytes) -> Pixels:
    """It comes upright."""
    with _opened(file) as raw:
        options = {"no_auto_bright": True, "output_bps": 16, "use_camera_wb": True}
        return np.atleast_3d(raw.postprocess(gamma=(1, 1), **options))
