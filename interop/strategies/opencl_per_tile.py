"""OpenCL into a texture for each tile, each acquired on its own.

Copies: none; the kernel writes into the texture.
Waits: glFinish first and clFinish last, as OpenCL demands, and a hand-over for every tile.
"""

from ctypes import c_void_p
from typing import Any

import numpy as np

from tileloupe.interop.opencl.runtime import hand_over
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.opencl_base import ClStrategy, ClTileTextures
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.grid import Rect, split_into_tiles


class OpenClPerTile(ClStrategy[ClTileTextures]):
    name = "opencl-per-tile"
    summary = "A texture per tile; acquire, launch and release for each"

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> ClTileTextures:
        return ClTileTextures(self.backend, slots, dtype)

    def batches(self, tiles: list[Rect]) -> list[list[Rect]]:
        return [[tile] for tile in tiles]

    def render(self, job: Job) -> None:
        backend, results, clock = self.backend, self.results, self.devices.clock
        backend.begin(job)
        GL.glFinish()
        for tiles in self.batches([tile for r in job.regions for tile in split_into_tiles(r)]):
            clock.enter(TimedStage.MAP)
            images = [results.images[results.slots.index_of(tile)] for tile in tiles]
            listed = (c_void_p * len(images))(*images)
            hand_over(backend, "clEnqueueAcquireGLObjects", listed)
            try:
                clock.enter(TimedStage.KERNELS)
                for tile, image in zip(tiles, images, strict=True):
                    backend.launch(tile, image, 0, 0)
                clock.enter(TimedStage.UNMAP)
            finally:
                hand_over(backend, "clEnqueueReleaseGLObjects", listed)
                self.devices.hand_overs += 1
        backend.wait()
