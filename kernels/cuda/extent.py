"""The least and the greatest samples of a GPU array, before float32 has rounded them."""

import struct
from contextlib import closing
from functools import cache
from typing import Any

import numpy as np

from tileloupe.kernels.cuda.device import Device, Launcher
from tileloupe.kernels.cuda.foreign import DeviceSource
from tileloupe.kernels.cuda.kernel import Kernel, cuda_files
from tileloupe.kernels.cuda.memory import DeviceBuffer
from tileloupe.kernels.cuda.planes import c_type
from tileloupe.kernels.evaluate.precision import Extent
from tileloupe.tiles.source import bounds_of

# Mirrors `Arguments` in extent.cu.
_ARGUMENTS = struct.Struct("Q3qQ3i")
_ROWS = 64


@cache
def extent_kernel(dtype: np.dtype[Any]) -> Kernel:
    defines = {
        "SAMPLE_TYPE": c_type(dtype),
        "IS_FLOAT": int(dtype.kind == "f"),
        "IS_SIGNED": int(dtype.kind == "i"),
        "ROWS": _ROWS,
    }
    code = "".join(f"#define {name} {value}\n" for name, value in defines.items())
    return Kernel(code + cuda_files("extent.cu"), (128, 1), (128, _ROWS))


def extents_of(device: Device, source: DeviceSource) -> dict[int, Extent]:
    """For each channel that has any sample, in an array of float64 or of integers."""
    layout, samples = source.format, source.samples
    keys = np.empty((layout.channels, 2), np.uint64)
    with closing(DeviceBuffer(device, keys.nbytes)) as found:
        sizes = source.width, source.height, layout.channels
        arguments = _ARGUMENTS.pack(samples.address, *samples.steps, found.address, *sizes)
        found.clear()
        Launcher(device, extent_kernel(layout.dtype)).launch(bounds_of(source), arguments)
        found.read_into(keys)
    ends, sign = np.stack([~keys[:, 1], keys[:, 0]], axis=1), np.uint64(1 << 63)
    if layout.is_float:
        ends = np.where(ends & sign, ends ^ sign, ~ends).view(np.float64)
    elif layout.dtype.kind == "i":
        ends = (ends ^ sign).view(np.int64)
    return {c: (low, high) for c, (low, high) in enumerate(ends.tolist()) if keys[c].any()}
