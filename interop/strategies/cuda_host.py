"""Through pinned host memory. It shares nothing, so it works wherever CUDA does.

Copies: across the bus twice: from the GPU to the host, and by GL into the atlas.
Waits: for the kernels and the first copy, before GL may start the second.
"""

from ctypes import c_void_p
from typing import Any

import numpy as np

from tileloupe.interop.render.results import Atlas
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import CudaStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.cuda.memory import StagingBuffer
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.pixels import LANES


class StagedAtlas(Atlas):
    """An atlas, with the device and pinned host memory that its pixels pass through."""

    def __init__(self, device: Device, slots: Slots, dtype: np.dtype[Any]) -> None:
        super().__init__(slots, dtype)
        self.staging = StagingBuffer(device)

    def close(self) -> None:
        self.staging.close()
        super().close()


class CudaHost(CudaStrategy[StagedAtlas]):
    name = "cuda-host"
    summary = "CUDA, copied to pinned host memory and uploaded by GL"
    sink = SinkKind.LINEAR
    result_copies = 2

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> StagedAtlas:
        return StagedAtlas(self.backend.device, slots, dtype)

    def prepare(self, job: Job) -> None:
        super().prepare(job)
        largest = max(region.area for region in job.regions)
        self.results.staging.reserve(largest * LANES * self.results.dtype.itemsize)

    def render(self, job: Job) -> None:
        atlas, staging, clock = self.results, self.results.staging, self.devices.clock
        pixel_bytes = LANES * atlas.dtype.itemsize
        for region in job.regions:
            clock.enter(TimedStage.KERNELS, self.backend.stopwatch)
            pitch = region.width * pixel_bytes
            self.backend.begin(job, region).launch(region, Sink(staging.on_device, pitch))
            clock.enter(TimedStage.UPLOAD)
            staging.bring_to_host(pitch * region.height)
            for patch in atlas.patches(region):
                x, y = patch.region.x - region.x, patch.region.y - region.y
                first = c_void_p(staging.on_host + y * pitch + x * pixel_bytes)
                atlas.texture.unpack(patch.texels, first, region.width)
