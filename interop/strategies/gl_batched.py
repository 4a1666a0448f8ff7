"""Fragment shaders into one large texture.

Copies: none; the last pass draws into the atlas.
Waits: none.
"""

from typing import Any

import numpy as np

from tileloupe.interop.render.results import Atlas
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import GlStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.backend import Mode


class GlBatched(GlStrategy[Atlas]):
    name = "gl-batched"
    summary = "Fragment shaders, one draw per pass"

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> Atlas:
        return Atlas(slots, dtype)

    def render(self, job: Job) -> None:
        atlas = self.results
        self.devices.clock.enter(TimedStage.KERNELS, self.devices.gl.stopwatch)
        for region in job.regions:
            wraps = len(list(atlas.patches(region))) > 1
            last_pass = self.devices.gl.begin(
                job, region, Mode.WRAPPING_FRAGMENT if wraps else Mode.FRAGMENT
            )
            last_pass.draw(region, atlas.texture, *atlas.slots.texel_of(region))
