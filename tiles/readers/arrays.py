"""Any array that can be sliced, with a name for each axis, as a series."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Metadata, PixelSize, Spacing
from tileloupe.tiles.missing import as_sample
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.npy import ends_in_channels
from tileloupe.tiles.readers.scaling import Scaling, scaled_type
from tileloupe.tiles.series import Raster, Series
from tileloupe.tiles.units import convert

PACKING_KEYS = "scale_factor", "add_offset", "_FillValue", "missing_value"
SAMPLES = "S"
"""The axis of the samples that make up one pixel, such as its red, green and blue."""
_SPELLINGS = {
    "X": "x col cols column columns width lon longitude",
    "Y": "y row rows height lat latitude",
    "Z": "z depth plane slice",
    "T": "t time frame",
    "C": "c ch channel channels band bands",
    SAMPLES: "s sample samples rgb rgba",
}
_LETTERS = {name: letter for letter, names in _SPELLINGS.items() for name in names.split()}
Index = tuple[slice, ...]
# A library's call costs about as much as decoding this many pixels a side.
_LEAST_SIDE = 512
_PLAIN_CHUNK = 512, 2048
_SLAB_BYTES, _SLABS_BYTES = 32 * MIB, 128 * MIB


@dataclass(frozen=True, eq=False)
class LazyArray:
    """One level of a series, as its library has it."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Index], Any]
    """Takes a slice for every axis, and keeps them all. Any thread may call it."""
    chunks: tuple[int, ...] | None = None
    """The shape that is decoded at once. None if any part costs only its own samples."""

    @classmethod
    def of(cls, array: Any) -> "LazyArray":
        """For Zarr's, Dask's, h5py's and NumPy's."""
        if any(map(math.isnan, array.shape)):
            raise ImageError("the array's size is unknown; call its compute_chunk_sizes() first")
        chunks = getattr(array, "chunksize", None) or getattr(array, "chunks", None)
        return cls(tuple(array.shape), np.dtype(array.dtype), array.__getitem__, chunks or None)


def unpacked(array: LazyArray, attributes: Mapping[str, object]) -> tuple[LazyArray, float | None]:
    """Its values and its nodata, by the attributes of NetCDF's conventions, which xarray writes."""
    numbers = {key: each for key, each in attributes.items() if isinstance(each, int | float)}
    scaling = Scaling(numbers.get("scale_factor", 1), numbers.get("add_offset", 0))
    fill = numbers.get("_FillValue", numbers.get("missing_value"))
    if scaling == Scaling():
        return array, None if fill is None else as_sample(fill, array.dtype)
    dtype = scaled_type(array.dtype, [scaling])
    dtype = dtype if fill is None else np.result_type(dtype, np.float32)

    def read(index: Index) -> Pixels:
        samples = np.asarray(array.read(index))
        values = scaling.applied(samples, dtype)
        return values if fill is None else np.where(samples == fill, np.nan, values)

    return replace(array, dtype=dtype, read=read), None


def guessed_axes(shape: Sequence[int]) -> str:
    """For an array whose file names none."""
    if len(shape) < 2:
        raise ImageError(f"its array is shaped {tuple(shape)}; an image has two or more sides")
    return ("YXS" if ends_in_channels(tuple(shape)) else "YX").rjust(len(shape), "I")


def names_rows_and_columns(names: Sequence[object]) -> bool:
    return {"Y", "X"} <= {_LETTERS.get(str(name).lower()) for name in names}


def named_axes(names: Sequence[object], shape: Sequence[int]) -> str:
    """From names such as "time" or "lat". Unless named, the last two that may be are Y and X."""
    letters = [_LETTERS.get(str(name).lower(), "I") for name in names]
    letters = ["I" if each in letters[:at] else each for at, each in enumerate(letters)]
    if set(letters) == {"I"}:
        return guessed_axes(shape)
    for needed in "XY":
        for replaceable in ("I", "Z", "T"):
            if needed not in letters and replaceable in letters:
                letters[len(letters) - 1 - letters[::-1].index(replaceable)] = needed
    if not {"X", "Y"} <= set(letters):
        raise ImageError(f"its axes are {', '.join(map(str, names))}; an image needs a Y and an X")
    if letters[-1] == CHANNEL_AXIS and SAMPLES not in letters:
        letters[-1] = SAMPLES
    return "".join(letters)


def spaced(steps: Mapping[str, Spacing | None]) -> Metadata:
    """From the step along each axis, by its letter."""
    across, down, size = steps.get("X"), steps.get("Y"), None
    if across and down:
        size = PixelSize(across.size, convert(down.size, down.unit, across.unit), across.unit)
    return Metadata(pixel_size=size, z_step=steps.get("Z"), time_step=steps.get("T"))


def array_series(
    levels: Sequence[LazyArray],
    axes: str,
    metadata: Metadata,
    *,
    layout: PixelFormat | None = None,
    orientation: int = 1,
) -> Series:
    """`axes` has a letter for each axis: Y, X, perhaps S, and those that frames lie along.

    The levels go from fine to coarse. Along the frames' axes, a coarser one may be shorter too.
    Without a `layout`, no channel is alpha. Raises ImageError.
    """
    first = levels[0]
    if min(first.shape) < 1:
        raise ImageError(f"its array is shaped {first.shape}, and so has no pixels")
    dtype = np.dtype(np.uint8) if first.dtype.kind == "b" else first.dtype.newbyteorder("=")
    samples = first.shape[axes.index(SAMPLES)] if SAMPLES in axes else 1
    layout = layout or PixelFormat.of_type(dtype, samples, has_alpha=False)
    reading = _Reading(levels, axes, layout.dtype)
    along = (Axis(axes[at], first.shape[at]) for at in reading.frame_axes)
    return Series(
        format=layout,
        level_sizes=tuple((each.shape[reading.x], each.shape[reading.y]) for each in levels),
        raster=partial(_Plane, reading),
        axes=tuple(axis for axis in along if axis.size > 1),
        orientation=orientation,
        metadata=metadata,
    )


@dataclass(eq=False)
class _Reading:
    """What the planes of one series share."""

    levels: Sequence[LazyArray]
    axes: str
    dtype: np.dtype[Any]
    slabs: PixelCache = field(default_factory=lambda: PixelCache(_SLABS_BYTES, 0))
    """Chunks that span several frames, so that each is decoded once and not for every frame."""

    def __post_init__(self) -> None:
        self.y, self.x = self.axes.index("Y"), self.axes.index("X")
        self.frame_axes = [at for at, name in enumerate(self.axes) if name not in "YX" + SAMPLES]
        self.pixel_axes = [self.axes.index(name) for name in "YX" + SAMPLES if name in self.axes]


class _Plane(Raster):
    def __init__(self, reading: _Reading, frame: int, level: int) -> None:
        self._reading, self._array = reading, reading.levels[level]
        shape, chunks, whole = self._array.shape, self._array.chunks, reading.levels[0].shape
        indices = np.unravel_index(frame, [whole[at] for at in reading.frame_axes])
        self._place = {
            at: int(index) * shape[at] // whole[at]
            for at, index in zip(reading.frame_axes, indices, strict=True)
        }
        self.size = shape[reading.x], shape[reading.y]
        down, across = (chunks[reading.y], chunks[reading.x]) if chunks else _PLAIN_CHUNK
        self._depths = {at: min(chunks[at], shape[at]) if chunks else 1 for at in self._place}
        frames = math.prod(self._depths.values())
        least = max(_LEAST_SIDE // math.isqrt(frames), 1)
        across = min(across * -(-least // across), self.size[0])
        down = min(down * -(-(least**2) // (across * down)), self.size[1])
        self.chunk_size = across, down
        samples = math.prod(shape[at] for at in reading.pixel_axes[2:])
        if across * down * samples * frames * self._array.dtype.itemsize > _SLAB_BYTES:
            self._depths = dict.fromkeys(self._place, 1)
        self.decodes_whole = frames == 1

    def decode(self, chunk: Rect) -> Pixels:
        reading, array = self._reading, self._array
        index = [slice(0, side) for side in array.shape]
        index[reading.y], index[reading.x] = (
            slice(chunk.y, chunk.bottom),
            slice(chunk.x, chunk.right),
        )
        within: list[slice | int] = [slice(None)] * len(index)
        for at, place in self._place.items():
            depth = self._depths[at]
            within[at], first = place % depth, place - place % depth
            index[at] = slice(first, min(first + depth, array.shape[at]))
        if math.prod(self._depths.values()) > 1:
            key = array, *(each.start for each in index)
            slab = reading.slabs.get(key, lambda: np.array(array.read(tuple(index))))
            pixels = slab[tuple(within)].copy()  # A view would keep the slab alive.
        else:
            pixels = np.asarray(array.read(tuple(index)))[tuple(within)]
        pixels = np.atleast_3d(pixels.transpose(np.argsort(np.argsort(reading.pixel_axes))))
        if pixels.dtype.kind == "b":
            return pixels * np.uint8(255)
        return pixels.astype(reading.dtype, copy=False)
