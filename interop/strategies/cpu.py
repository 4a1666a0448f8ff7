"""OpenCV or SciPy on the host, uploaded.

Copies: into RGBA order on the host, unless the image has it, then across the bus into the atlas.
Waits: for the filters on the host, and for the driver to take the pixels.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from tileloupe.interop.devices import Devices
from tileloupe.interop.render.results import Atlas
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import Strategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels import cpu
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.pixels import Pixels, group_to_rgba


class Cpu(Strategy[Atlas]):
    name = "cpu"
    summary = "OpenCV or SciPy on the host, uploaded"
    computes_on_host = True

    def __init__(self, devices: Devices) -> None:
        super().__init__(devices)
        # By job, so that a worker whose job was abandoned can overwrite nothing.
        self._computed: WeakKeyDictionary[Job, list[Pixels]] = WeakKeyDictionary()

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> Atlas:
        return Atlas(slots, dtype)

    def objection(self, chain: Chain) -> str:
        return cpu.objection(chain)

    def compute(self, job: Job) -> None:
        self._computed[job] = [
            group_to_rgba(cpu.evaluate(job, region), job.image.format) for region in job.regions
        ]

    def render(self, job: Job) -> None:
        self.devices.clock.enter(TimedStage.UPLOAD)
        for region, rgba in zip(job.regions, self._computed.pop(job), strict=True):
            for patch in self.results.patches(region):
                patch.texture.upload(patch.texels, rgba[patch.region.slices_in(region)])
