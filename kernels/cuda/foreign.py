"""Another library's GPU array as a source, and results written into one."""

import struct
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tileloupe.kernels.cuda.device import Device, Launcher
from tileloupe.kernels.cuda.kernel import Kernel, cuda_files
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.source import Source

# Mirrors `Arguments` in foreign.cu.
_ARGUMENTS = struct.Struct("Q3qQ3qQq4i4ii2f")
_INTEGER_TYPES = {1: "char", 2: "short", 4: "int", 8: "long long"}
_FLOAT_TYPES = {2: "Half", 4: "float", 8: "double"}


@dataclass(frozen=True)
class StridedSamples:
    """Samples in device memory. Steps are in bytes, by row, column and channel."""

    address: int
    steps: tuple[int, int, int]


class DeviceSource(Source):
    """A source whose pixels are in device memory."""

    levels, name, is_on_gpu = 1, "GPU array", True

    def __init__(
        self,
        samples: StridedSamples,
        width: int,
        height: int,
        pixel_format: PixelFormat,
        ordinal: int,
    ) -> None:
        self.ordinal = ordinal
        self.samples, self.format = samples, pixel_format
        self.width, self.height = width, height

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        raise ImageError("a GPU array can be filtered by the cuda backend only")


def c_type(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "f":
        return _FLOAT_TYPES[dtype.itemsize]
    return f"{'unsigned' if dtype.kind == 'u' else 'signed'} {_INTEGER_TYPES[dtype.itemsize]}"


@cache
def moving_kernel(dtype: np.dtype[Any], tile_dtype: np.dtype[Any]) -> Kernel:
    types = f"#define SAMPLE_TYPE {c_type(dtype)}\n#define LANE_TYPE {c_type(tile_dtype)}\n"
    return Kernel(types + cuda_files("glsl.cu", "pixels.cu", "foreign.cu"), (64, 4), (64, 4))


def gather(device: Device, job: Job, region: Rect, address: int, pitch: int) -> None:
    """Lay a region of the job's DeviceSource out as RGBA at `address`."""
    channels = job.image.format.lane_channels
    _move(device, job, region, (address, pitch), StridedSamples(0, (0, 0, 0)), channels, ())


def scatter(
    device: Device,
    job: Job,
    address: int,
    pitch: int,
    output: StridedSamples,
    changed: Collection[int],
) -> None:
    """Write the job's view from the RGBA at `address`; its other channels come from the source."""
    by_lane = {lane: channel for channel, lane in job.image.format.channel_lanes.items()}
    _move(
        device, job, job.view, (address, pitch), output, tuple(map(by_lane.get, range(4))), changed
    )


def _move(
    device: Device,
    job: Job,
    region: Rect,
    rgba: tuple[int, int],
    output: StridedSamples,
    channels: tuple[int | None, ...],
    changed: Collection[int],
) -> None:
    source = job.source
    assert isinstance(source, DeviceSource)
    arguments = _ARGUMENTS.pack(
        *(source.samples.address, *source.samples.steps, output.address, *output.steps),
        *rgba,
        *region,
        *(-1 if channel is None else channel for channel in channels),
        sum((channel in changed) << lane for lane, channel in enumerate(channels)),
        *(source.format.black, source.format.white),
    )
    kernel = moving_kernel(source.format.dtype, source.format.tile_dtype)
    Launcher(device, kernel).launch(region, arguments)
