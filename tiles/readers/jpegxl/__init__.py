"""JPEG XL, through imagecodecs."""

import math
import re
from typing import Any

import imagecodecs
import numpy as np

from tileloupe.tiles.background import core_count
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.boxes import Box, boxes_of
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.convert import fitting_profile, straighten_alpha
from tileloupe.tiles.readers.jpegxl.header import ALPHA, BLACK, CodestreamHeader, read_header
from tileloupe.tiles.readers.jpegxl.profile import profile_of
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes
from tileloupe.tiles.readers.whole import whole_series
from tileloupe.tiles.series import Contents

_BARE = b"\xff\x0a"
_HEADER_BYTES = 2**14
# Each part of a split codestream begins with its number.
_CODESTREAM_OFFSETS = {b"jxlc": 0, b"jxlp": 4}
_OTHER_BOXES = {b"Exif": "its Exif", b"xml ": "its XMP", b"brob": "its compressed Exif or XMP"}
_OTHER_BOXES |= {b"jhgm": "its gain map"}


def read(candidate: Candidate) -> Contents:
    file = FileBytes(candidate.path)
    boxes = [Box(b"jxlc", 0, file.size)] if candidate.start.startswith(_BARE) else boxes_of(file)
    header = read_header(_start_of_codestream(file, boxes))
    layout, (width, height) = _layout(header), header.size
    frames = _frame_count(file, width * height * layout.channels) if header.is_animated else 1

    def decode() -> Pixels:
        pixels = _decoded(file, keeporientation=True, numthreads=core_count())
        if layout.channels > 1 and pixels.shape[-3:] != (height, width, layout.channels):
            return np.moveaxis(pixels.reshape(frames, layout.channels, height, width), 1, 3)
        if layout.has_alpha and header.extra_channels[0].is_associated:
            pixels = straighten_alpha(pixels.reshape(-1, width, layout.channels), header.bits)
        return pixels.reshape(frames, height, width, layout.channels)

    series = whole_series(
        decode,
        header.size,
        layout,
        _metadata(file, header, boxes),
        frames=frames,
        orientation=header.orientation,
        decode_limit=candidate.decode_limit,
    )
    return Contents("JPEG XL", [series])


def _start_of_codestream(file: FileBytes, boxes: list[Box]) -> bytes:
    start = b""
    for kind, offset, size in boxes:
        if kind in _CODESTREAM_OFFSETS and len(start) < _HEADER_BYTES:
            start += file.read(offset, min(size, _HEADER_BYTES))[_CODESTREAM_OFFSETS[kind] :]
    return start


def _layout(header: CodestreamHeader) -> PixelFormat:
    kinds = [channel.kind for channel in header.extra_channels]
    has_alpha = kinds == [ALPHA]
    if BLACK in kinds:
        raise _unread("in CMYK")
    if header.bits not in ((16, 32) if header.is_float else range(17)):
        raise _unread(f"with {header.bits}-bit samples")
    dtype = f"f{header.bits // 8}" if header.is_float else "u2" if header.bits > 8 else "u1"
    channels = (1 if header.is_grey else 3) + len(kinds)
    return PixelFormat.of_type(dtype, channels, has_alpha, header.bits)


def _unread(how: str) -> ImageError:
    return ImageError(f"it is JPEG XL {how}, which tileloupe does not read; save it as TIFF")


def _decoded(file: FileBytes, **options: Any) -> Pixels:
    try:
        return imagecodecs.jpegxl_decode(file.read(0, file.size), **options)
    except imagecodecs.JpegxlError as error:
        if "NEED_MORE_INPUT" in str(error):
            raise ImageError(CUT_OFF) from error
        raise


def _frame_count(file: FileBytes, frame_samples: int) -> int:
    """The library counts without decoding, and tells only when it is given too little room."""
    try:
        _decoded(file, out=np.empty(0, np.uint8))
    except ValueError as error:
        if needed := re.search(r"shape=\(\d+(, \d+)+\)", str(error)):
            return math.prod(map(int, re.findall(r"\d+", needed[0]))) // frame_samples
    raise ImageError("its frames cannot be counted with this version of imagecodecs")


def _metadata(file: FileBytes, header: CodestreamHeader, boxes: list[Box]) -> Metadata:
    stored = profile_of(file.read(0, file.size)) if header.needs_profile else None
    profile, dropped = fitting_profile(stored, is_rgb=not header.is_grey)
    lacks_profile = header.needs_profile and not stored
    others = dict.fromkeys(_OTHER_BOXES[box.kind] for box in boxes if box.kind in _OTHER_BOXES)
    return Metadata(
        is_rgb=not header.is_grey,
        is_linear=header.is_linear,
        icc_profile=profile,
        cautions=("its colour profile cannot be read, so it counts as sRGB",)
        if lacks_profile
        else (),
        dropped=(*dropped, *others),
    )
