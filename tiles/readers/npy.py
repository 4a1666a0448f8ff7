"""NumPy's own files. Only the header is parsed, so nothing is ever unpickled."""

import math
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Axis, Metadata
from tileloupe.tiles.pixels import LANES, PixelFormat, Pixels
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes, raw_chunk
from tileloupe.tiles.series import Contents, Raster, Series

_MOST_GUESSED_CHANNELS = 16


class _NpyRaster(Raster):
    def __init__(
        self, file: FileBytes, offset: int, dtype: np.dtype[Any], shape: list[int], steps: list[int]
    ) -> None:
        self._file, self._offset, self._dtype, self._steps = file, offset, dtype, tuple(steps)
        self.size, self._channels = (shape[1], shape[0]), shape[2]
        self.chunk_size = raw_chunk(shape[2] * dtype.itemsize)

    def decode(self, chunk: Rect) -> Pixels:
        pixels = self._file.samples(self._offset, self._dtype, self._steps, chunk, self._channels)
        return pixels * np.uint8(255) if self._dtype.kind == "b" else pixels


def read(candidate: Candidate) -> Contents:
    file = FileBytes(candidate.path)
    with file.opened() as stream:
        is_first_version = npy_format.read_magic(stream) == (1, 0)
        parse = getattr(npy_format, f"read_array_header_{'1_0' if is_first_version else '2_0'}")
        stored_shape, is_fortran, dtype = parse(stream)
        start = stream.tell()
    if dtype.kind not in "buif" or dtype.itemsize > 8:
        held = "Python objects, which are never loaded" if dtype.hasobject else f"{dtype} values"
        raise ImageError(f"it holds {held}; save an array of integers or floats")
    if len(stored_shape) < 2 or min(stored_shape) < 1:
        raise ImageError(f"its array is shaped {stored_shape}; an image has two or more sides")
    if start + math.prod(stored_shape) * dtype.itemsize > file.size:
        raise ImageError(CUT_OFF)
    shape = [*stored_shape] if ends_in_channels(stored_shape) else [*stored_shape, 1]
    steps = [
        dtype.itemsize * math.prod(shape[:axis] if is_fortran else shape[axis + 1 :])
        for axis in range(len(shape))
    ]

    def raster(frame: int, _level: int) -> Raster:
        place = np.unravel_index(frame, shape[:-3])
        offset = start + sum(int(index) * step for index, step in zip(place, steps, strict=False))
        return _NpyRaster(file, offset, dtype, shape[-3:], steps[-3:])

    held_as = np.uint8 if dtype.kind == "b" else dtype.newbyteorder("=")
    series = Series(
        format=PixelFormat.of_type(held_as, shape[-1]),
        level_sizes=((shape[-2], shape[-3]),),
        raster=raster,
        axes=tuple(Axis("I", size) for size in shape[:-3] if size > 1),
        metadata=Metadata(is_rgb=shape[-1] == 3 or (shape[-1] == LANES and held_as == np.uint8)),
    )
    return Contents("NPY", [series])


def ends_in_channels(shape: tuple[int, ...]) -> bool:
    """The file names no axes, so a last side that is much like a channel count is taken for one."""
    if len(shape) == 2:
        return False
    last = shape[-1]
    is_few = last <= _MOST_GUESSED_CHANNELS and last < min(shape[-3:-1])
    return last <= LANES or is_few or 2 * last <= min(shape[-3:-1])
