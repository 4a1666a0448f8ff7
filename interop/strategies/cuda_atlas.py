"""All tiles in one large texture.

Copies: none; the last pass writes into the atlas.
Waits: the GPU changes hands once, for one resource, however many tiles there are. The host waits
for the kernels before the unmap.
"""

from typing import Any

import numpy as np

from tileloupe.interop.render.registered_results import SharedAtlas
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import SharingStrategy
from tileloupe.interop.timing.stages import Stage
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.evaluate.job import Job


class CudaAtlas(SharingStrategy[SharedAtlas]):
    name = "cuda-atlas"
    summary = "All tiles in one texture; one map, one launch per pass"
    sink = SinkKind.SURFACE

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> SharedAtlas:
        return SharedAtlas(self.sharing, slots, dtype)

    def render(self, job: Job) -> None:
        registration, slots = self.results.registration, self.results.slots
        with self.mapped(registration.resources):
            surface = registration.surface()
            self.devices.clock.enter(Stage.KERNELS, self.backend.stopwatch)
            for region in job.regions:
                atlas = Sink(surface, 0, *slots.texel_of(region), slots.width, slots.height)
                self.backend.begin(job, region).launch(region, atlas)
