"""The GLSL passes as compute shaders, into one large texture. It is the fairest rival to CUDA.

Copies: none; the last pass stores into the atlas.
Waits: a memory barrier after each pass.
"""

from typing import Any

import numpy as np

from tileloupe.interop.devices import Devices
from tileloupe.interop.render.results import Atlas
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import GlStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.backend import Mode


class GlCompute(GlStrategy[Atlas]):
    name = "gl-compute"
    summary = "Compute shaders, one dispatch per pass"
    mode = Mode.COMPUTE

    def __init__(self, devices: Devices) -> None:
        super().__init__(devices)
        if not devices.renderer.has_compute_shaders:
            raise GpuError(
                f"compute shaders need OpenGL 4.3, and this is {devices.renderer.version}"
            )

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> Atlas:
        return Atlas(slots, dtype)

    def render(self, job: Job) -> None:
        atlas, backend = self.results, self.devices.gl
        self.devices.clock.enter(TimedStage.KERNELS, backend.stopwatch)
        for region in job.regions:
            backend.begin(job, region, self.mode).draw(
                region, atlas.texture, *atlas.slots.texel_of(region)
            )
