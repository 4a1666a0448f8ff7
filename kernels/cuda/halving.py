"""Reducing samples in device memory by 2, 4 or 8, or not at all, into tile pixels."""

import struct
from functools import cache
from typing import Any

import numpy as np

from tileloupe.kernels.cuda.device import Device, Launcher
from tileloupe.kernels.cuda.foreign import StridedSamples
from tileloupe.kernels.cuda.kernel import Kernel, Sink, SinkKind, cuda_files
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import LANES, PixelFormat

# A thread reads every pixel under its result, so more would leave too few threads.
MOST_HALVINGS = 3
_THREADS = 32, 8
_TYPES = {
    "B": ("unsigned char", "unsigned"),
    "H": ("unsigned short", "uint2"),
    "f": ("float", "uint4"),
}
# Mirrors `Arguments` in halve.cu.
_ARGUMENTS = struct.Struct("Q2q4qQq4i2ii2f")

Lanes = tuple[int | None, ...]
"""The channel that each lane takes. None marks padding."""
RGBA: Lanes = tuple(range(LANES))


@cache
def halving_kernel(
    dtype: np.dtype[Any], halvings: int, has_alpha: bool, is_packed: bool, sink: SinkKind
) -> Kernel:
    sample, word = _TYPES[dtype.char]
    defines = {
        "SAMPLE_TYPE": sample,
        "WORD_TYPE": word,
        "HALVINGS": halvings,
        "IS_FLOAT": int(dtype.kind == "f"),
        "HAS_ALPHA": int(has_alpha),
        "IS_PACKED": int(is_packed),
        "WRITES_SURFACE": int(sink is SinkKind.SURFACE),
    }
    lines = "".join(f"#define {name} {value}\n" for name, value in defines.items())
    across, down = _THREADS
    return Kernel(lines + cuda_files("halve.cu"), _THREADS, (across << halvings, down << halvings))


class CudaHalving:
    """The reduction of one region, whose samples have the format's tile type."""

    def __init__(
        self,
        corner: StridedSamples,
        lanes: Lanes,
        layout: PixelFormat,
        halvings: int,
        sink: SinkKind,
    ) -> None:
        """`corner` has the address of the region's first pixel."""
        self._corner, self._lanes, self._layout = corner, lanes, layout
        (by_row, by_column, by_channel), dtype = corner.steps, layout.tile_dtype
        is_aligned = (corner.address | by_row | by_column) % (LANES * dtype.itemsize) == 0
        is_packed = is_aligned and lanes == RGBA and by_channel == dtype.itemsize
        self.kernel = halving_kernel(dtype, halvings, layout.has_straight_alpha, is_packed, sink)

    def launch(self, device: Device, region: Rect, sink: Sink) -> None:
        """The region starts on a tile corner, and ends on one or at the image's edge.

        The sink must hold the reduced region, whose sides are rounded up.
        """
        by_row, by_column, by_channel = self._corner.steps
        arguments = _ARGUMENTS.pack(
            *(self._corner.address, by_row, by_column),
            *[(channel or 0) * by_channel for channel in self._lanes],
            *(*sink, region.width, region.height),
            sum([(channel is not None) << lane for lane, channel in enumerate(self._lanes)]),
            *(self._layout.black, self._layout.white),
        )
        Launcher(device, self.kernel).launch(region, arguments)
