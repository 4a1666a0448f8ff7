"""The OpenCL kernel with nothing shared: a baseline that shows no picture.

Copies: none. Waits: for the kernel.
"""

from typing import Any

import numpy as np

from tileloupe.interop.opencl.backend import ClImage
from tileloupe.interop.render.results import UnsharedResults
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.opencl_base import ClStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.evaluate.job import Job


class OpenClComputeOnly(ClStrategy[UnsharedResults[ClImage]]):
    name = "opencl-compute-only"
    summary = "The OpenCL kernel alone, with nothing shared"
    displays = shares = False

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> UnsharedResults[ClImage]:
        return UnsharedResults(
            slots, dtype, ClImage(self.backend, slots.width, slots.height, dtype)
        )

    def render(self, job: Job) -> None:
        self.devices.clock.enter(TimedStage.KERNELS)
        self.backend.begin(job)
        for region in job.regions:
            for piece, x, y in self.results.slots.pieces(region):
                self.backend.launch(piece, self.results.image.handle, x, y)
        self.backend.wait()
