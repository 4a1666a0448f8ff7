"""All tiles in one large texture.

Copies: none; the last pass writes into the atlas. A repeated, zoomed-out view of a GPU array is
reduced in CUDA instead, and only the reduced texture is written.
Waits: the GPU changes hands once, for one resource, however many tiles there are. The host waits
for the kernels before the unmap.
"""

from typing import Any

import numpy as np

from tileloupe.interop.devices import Devices
from tileloupe.interop.render.registered_results import SharedAtlas
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import SharingStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.cuda.halving import MOST_HALVINGS
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.cuda.reducer import CudaReducer
from tileloupe.kernels.evaluate.job import Job


class CudaAtlas(SharingStrategy[SharedAtlas]):
    name = "cuda-atlas"
    summary = "All tiles in one texture; one map, one launch per pass"
    sink = SinkKind.SURFACE

    def __init__(self, devices: Devices) -> None:
        super().__init__(devices)
        self._reducer = CudaReducer(self.backend)

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> SharedAtlas:
        return SharedAtlas(self.sharing, slots, dtype)

    def render(self, job: Job) -> None:
        if not job.source.is_on_gpu:  # The stream of GPU arrays has ended.
            self._reducer.close()
        results = self.results
        registration, slots = results.registration, results.slots
        with self.mapped(registration.resources):
            surface = registration.surface()
            self.devices.clock.enter(TimedStage.KERNELS, self.backend.stopwatch)
            for region in job.regions:
                atlas = Sink(surface, 0, *slots.texel_of(region), *registration.size)
                self.backend.begin(job, region).launch(region, atlas)

    def render_halved(self, job: Job, halvings: int) -> int:
        results, halvings = self.results_of(job.content), min(halvings, MOST_HALVINGS)
        if not (results and (halving := self._reducer.begin(job, halvings))):
            return 0
        registration, (x, y) = results.registration_of(halvings), results.slots.texel_of(job.view)
        with self.mapped(registration.resources):
            texels = Sink(
                registration.surface(), 0, x >> halvings, y >> halvings, *registration.size
            )
            halving.launch(self.backend.device, job.view, texels)
        return halvings

    def release_buffers(self) -> None:
        super().release_buffers()
        self._reducer.close()
