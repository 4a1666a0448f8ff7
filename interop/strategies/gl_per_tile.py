"""Fragment shaders into a texture for each tile.

Copies: none; the last pass draws into the texture.
Waits: none, but every tile is a framebuffer switch and a draw.
"""

from typing import Any

import numpy as np

from tileloupe.interop.render.results import TileTextures
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import GlStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.evaluate.job import Job


class GlPerTile(GlStrategy[TileTextures]):
    name = "gl-per-tile"
    summary = "Fragment shaders, tile by tile"

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> TileTextures:
        return TileTextures(slots, dtype)

    def render(self, job: Job) -> None:
        self.devices.clock.enter(TimedStage.KERNELS, self.devices.gl.stopwatch)
        for region in job.regions:
            last_pass = self.devices.gl.begin(job, region)
            for patch in self.results.patches(region):
                last_pass.draw(*patch)
