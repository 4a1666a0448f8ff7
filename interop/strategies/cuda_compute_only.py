"""The CUDA kernels with nothing shared: a baseline that shows no picture.

Copies: none. Waits: none.
"""

from typing import Any

import numpy as np

from tileloupe.interop.render.results import UnsharedResults
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import CudaStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.cuda.memory import DeviceImage
from tileloupe.kernels.evaluate.job import Job


class CudaComputeOnly(CudaStrategy[UnsharedResults[DeviceImage]]):
    name = "cuda-compute-only"
    summary = "The CUDA kernels alone, with nothing shared"
    sink = SinkKind.LINEAR
    displays = False

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> UnsharedResults[DeviceImage]:
        return UnsharedResults(
            slots, dtype, DeviceImage(self.backend.device, slots.width, slots.height, dtype)
        )

    def render(self, job: Job) -> None:
        image = self.results.image
        self.devices.clock.enter(TimedStage.KERNELS, self.backend.stopwatch)
        for region in job.regions:
            last_pass = self.backend.begin(job, region)
            for piece, x, y in self.results.slots.pieces(region):
                last_pass.launch(piece, Sink(image.address_of(x, y), image.pitch))
