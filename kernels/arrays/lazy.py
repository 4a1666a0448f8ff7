"""Arrays that are read only as they are shown: Zarr's, Dask's, xarray's, h5py's, and stacks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tileloupe.kernels.arrays.request import letters_of
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import OpenImage
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.metadata import CHANNEL_AXIS, Metadata, Spacing
from tileloupe.tiles.pixels import LANES, PixelFormat
from tileloupe.tiles.readers.arrays import (
    SAMPLES,
    LazyArray,
    array_series,
    guessed_axes,
    named_axes,
    spaced,
)
from tileloupe.tiles.readers.size_limits import refuse_oversize
from tileloupe.tiles.series import Contents
from tileloupe.tiles.units import plain_unit

_LAZY_LIBRARIES = "dask", "h5py", "xarray", "zarr"
_EVEN_WITHIN = 1e-3


def lazy_image(given: Any, axes: str | None, limits: Limits) -> OpenImage | None:
    """None for what is no such array, and no pyramid of arrays. Raises ImageError."""
    is_pyramid = isinstance(given, list | tuple) and _is_pyramid(given)
    has_frames = isinstance(given, np.ndarray) and set(letters_of(axes or "")) - set("YXC")
    if not (is_pyramid or has_frames or _library_of(given)):
        return None
    arrays = given if is_pyramid else [given]
    if not hasattr(arrays[0], "shape"):
        raise ImageError(f"a {type(given).__name__} holds several arrays; pass one of them")
    levels, letters = list(map(_level_of, arrays)), _axes_of(arrays[0], axes)
    sizes, dtype = dict(zip(letters, levels[0].shape, strict=True)), levels[0].dtype
    samples = sizes.get(SAMPLES, 1)
    layout = PixelFormat.of_type(
        np.uint8 if dtype.kind == "b" else dtype.newbyteorder("="), samples
    )
    notes = _described(arrays[0], letters) if _library_of(arrays[0]) == "xarray" else Metadata()
    notes = replace(notes, is_rgb=layout.colour_channels == 3 and not notes.channel_names)
    series = array_series(levels, letters, notes, layout=layout)
    refuse_oversize(series, limits.decode_limit)
    return OpenImage(Path("array"), Contents("array", [series]), limits)


def _library_of(array: object) -> str:
    """Empty unless it is a lazy one's. Other packages derive their own arrays from Dask's."""
    names = (kind.__module__.partition(".")[0] for kind in type(array).__mro__)
    return next((name for name in names if name in _LAZY_LIBRARIES), "")


def _is_pyramid(arrays: Sequence[Any]) -> bool:
    if not (arrays and all(len(getattr(each, "shape", ())) > 1 for each in arrays)):
        return False
    if len({each.shape for each in arrays}) == 1 and not _library_of(arrays[0]):
        return False  # The channels of one image.
    for finer, coarser in pairwise(arrays):
        is_alike = (len(finer.shape), finer.dtype) == (len(coarser.shape), coarser.dtype)
        is_within = is_alike and all(np.less_equal(coarser.shape, finer.shape))
        if not is_within or finer.shape == coarser.shape:
            raise ImageError(
                f"a list of arrays is a pyramid of one type, from the largest down; here "
                f"{coarser.shape} {coarser.dtype} follows {finer.shape} {finer.dtype}"
            )
    return True


def _level_of(array: Any) -> LazyArray:
    if _library_of(array) != "xarray":
        return LazyArray.of(array)
    # xarray's `data` would load a file, unless Dask holds it.
    chunks = array.data.chunksize if array.chunks else None
    return LazyArray(array.shape, array.dtype, array.variable.__getitem__, chunks)


def _axes_of(array: Any, axes: str | None) -> str:
    shape = array.shape
    if axes is not None:
        letters = letters_of(axes)
        if not (len(set(letters)) == len(letters) == len(shape) and {"X", "Y"} <= set(letters)):
            raise ImageError(
                f"axes={axes!r} does not suit {shape}; give each axis a letter of its own"
            )
        if SAMPLES in axes.upper():
            return letters.replace("C", SAMPLES).replace("Q", CHANNEL_AXIS)
        return letters[:-1] + SAMPLES if letters[-1] == CHANNEL_AXIS else letters
    of_zarr = getattr(getattr(array, "metadata", None), "dimension_names", None)
    if names := array.dims if _library_of(array) == "xarray" else of_zarr:
        return named_axes(names, shape)
    has_planes = len(shape) == 3 and shape[0] <= LANES < shape[2]
    return "CYX" if has_planes else guessed_axes(shape)


def _described(array: Any, letters: str) -> Metadata:
    """From xarray's coordinates."""
    named = zip(letters, array.dims, strict=True)
    along = {letter: array.coords[name] for letter, name in named if name in array.coords}
    steps = {letter: _step_of(each) for letter, each in along.items()}
    channels = along.get(CHANNEL_AXIS, along.get(SAMPLES))
    has_names = channels is not None and channels.dtype.kind in "OUT"
    names = tuple(map(str, channels.values)) if channels is not None and has_names else ()
    return replace(spaced(steps), channel_names=names)


def _step_of(coordinate: Any) -> Spacing | None:
    """If it is even, and has a unit."""
    unit = coordinate.attrs.get("units")
    if not (isinstance(unit, str) and coordinate.dtype.kind in "uif" and coordinate.size > 1):
        return None
    steps = np.abs(np.diff(coordinate.values.astype(float)))
    is_even = steps.min() > 0 and np.ptp(steps) <= _EVEN_WITHIN * steps.mean()
    return Spacing(float(steps.mean()), plain_unit(unit)) if is_even else None
