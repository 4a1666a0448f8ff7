"""MRC and CCP4 files of electron microscopy. mrcfile describes the header and the modes."""

import struct
from typing import Any

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Axis, Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.gzipped import plain_bytes, plain_start
from tileloupe.tiles.readers.planes import Place, known_pixel_size, known_spacing, plane_series
from tileloupe.tiles.readers.raw import CUT_OFF, raw_chunk
from tileloupe.tiles.readers.size_limits import MAX_SIDE
from tileloupe.tiles.series import Contents

_HEADER_BYTES = 1024
_FOUR_BITS = 101
_SEVERAL_SAMPLES = {3: ("i2", 2), 4: ("f4", 2), 16: ("u1", 3)}
"""The type and count of a pixel's samples, in the complex modes and in IMOD's RGB."""
_IMOD_STAMP, _DELTAVISION_STAMP = 1146047817, -16224
_VOLUME_STACKS = range(401, 631)


def read(candidate: Candidate) -> Contents | None:
    start = plain_start(candidate)
    if not (order := _byte_order(start)):
        return None
    if struct.unpack_from(f"{order}h", start, 96) == (_DELTAVISION_STAMP,):
        raise ImageError(
            "it is DeltaVision's variant of MRC, which tileloupe does not read; "
            "convert it to OME-TIFF, for example with Bio-Formats"
        )
    from mrcfile.dtypes import HEADER_DTYPE

    file = plain_bytes(candidate)
    head = file.read(0, _HEADER_BYTES)
    header = np.frombuffer(head, HEADER_DTYPE.newbyteorder(order))[0]
    width, height, sections, mode = (int(header[key]) for key in ("nx", "ny", "nz", "mode"))
    dtype, samples = _sample_type(mode, head, order)
    pixel_bytes = samples * dtype.itemsize
    row_bytes = (width + 1) // 2 if mode == _FOUR_BITS else width * pixel_bytes
    first, steps = _HEADER_BYTES + int(header["nsymbt"]), (row_bytes, pixel_bytes, dtype.itemsize)
    if first + sections * height * row_bytes > file.size:
        raise ImageError(CUT_OFF)
    axes = _axes(header, candidate.path.name.lower())
    depth = axes[1].size

    def read_chunk(place: Place, _level: int, chunk: Rect) -> Pixels:
        offset = first + (place[0] * depth + place[1]) * height * row_bytes
        if mode != _FOUR_BITS:
            return file.samples(offset, dtype, steps, chunk, samples)
        packed = chunk._replace(x=chunk.x // 2, width=(chunk.width + 1) // 2)
        pairs = file.samples(offset, dtype, steps, packed, 1)
        return np.dstack([pairs & 15, pairs >> 4]).reshape(chunk.height, -1, 1)[:, : chunk.width]

    across, down, deep = _voxel_size(header)
    metadata = Metadata(
        channel_names=("real", "imaginary") if samples == 2 else (),
        is_rgb=samples == 3,
        pixel_size=known_pixel_size(across, down, "Å"),
        z_step=known_spacing(deep, "Å") if depth > 1 else None,
        dropped=("the MRC's extended header",) if first > _HEADER_BYTES else (),
    )
    bits = 4 if mode == _FOUR_BITS else None
    layout = PixelFormat.of_type(dtype.newbyteorder("="), samples, False, bits)
    sizes = [(width, height)]
    series = plane_series(read_chunk, layout, sizes, raw_chunk(pixel_bytes), axes, metadata)
    return Contents("MRC", [series])


def _byte_order(start: bytes) -> str:
    """The order in which the header makes sense, or nothing if it is no MRC header.

    Files from before 2000 have neither the mark nor the machine's stamp, and some stamps are wrong.
    """
    if len(start) < 216:
        return ""
    is_marked = start[208:211] == b"MAP"
    for order in "><" if start[212] == 0x11 else "<>":
        *sides, mode = struct.unpack_from(f"{order}4i", start)
        *directions, extended = struct.unpack_from(f"{order}3i16xi", start, 64)
        has_sides = 0 < min(sides) <= max(sides) < MAX_SIDE
        has_directions = is_marked or sorted(directions) == [1, 2, 3]
        if has_sides and has_directions and 0 <= mode < 2**16 and extended >= 0:
            return order
    return ""


def _sample_type(mode: int, head: bytes, order: str) -> tuple[np.dtype[Any], int]:
    from mrcfile.utils import dtype_from_mode

    stamp, flags = struct.unpack_from(f"{order}2i", head, 152)
    # Bytes are signed by the standard, but in IMOD's files only if a flag says so.
    if mode == _FOUR_BITS or (mode == 0 and stamp == _IMOD_STAMP and not flags & 1):
        return np.dtype(np.uint8), 1
    if mode in _SEVERAL_SAMPLES:
        code, samples = _SEVERAL_SAMPLES[mode]
        return np.dtype(order + code), samples
    try:
        return dtype_from_mode(mode).newbyteorder(order), 1
    except ValueError:
        raise ImageError(f"it is an MRC of mode {mode}, which tileloupe does not read") from None


def _axes(header: Any, name: str) -> tuple[Axis, Axis]:
    """The images or volumes of a stack, and the sections of a volume."""
    sections, group, depth = int(header["nz"]), int(header["ispg"]), int(header["mz"])
    if group in _VOLUME_STACKS and depth > 0 and sections % depth == 0:
        return Axis("I", sections // depth), Axis("Z", depth)
    # Space group 0 means a stack of images, but older programs wrote it for volumes too.
    if group > 0 or name.removesuffix(".gz").endswith((".rec", ".map")):
        return Axis("I", 1), Axis("Z", sections)
    return Axis("I", sections), Axis("Z", 1)


def _voxel_size(header: Any) -> list[float]:
    """From column to column, row to row and section to section, whichever axes those are."""
    cell = [(float(header["cella"][axis]), int(header[f"m{axis}"])) for axis in "xyz"]
    sizes = [length / count if count > 0 else 0 for length, count in cell]
    directions = [int(header[key]) - 1 for key in ("mapc", "mapr", "maps")]
    return [sizes[axis] for axis in directions] if sorted(directions) == [0, 1, 2] else sizes
