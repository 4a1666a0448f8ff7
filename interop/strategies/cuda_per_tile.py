"""A texture for each tile, each mapped on its own.

Copies: none; the last pass writes into the texture.
Waits: the GPU changes hands from GL to CUDA and back once for every tile, and each time the host
waits for the kernel before the unmap.
"""

from typing import Any

import numpy as np

from tileloupe.interop.render.registered_results import SharedTileTextures
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import SharingStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.grid import TILE_SIZE, split_into_tiles


class CudaPerTile(SharingStrategy[SharedTileTextures]):
    name = "cuda-per-tile"
    summary = "A texture per tile; map, launch and unmap for each"
    sink = SinkKind.SURFACE

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> SharedTileTextures:
        return SharedTileTextures(self.sharing, slots, dtype)

    def render(self, job: Job) -> None:
        results = self.results
        for region in job.regions:
            self.devices.clock.enter(TimedStage.KERNELS, self.backend.stopwatch)
            last_pass = self.backend.begin(job, region)
            for tile in split_into_tiles(region):
                registration = results.registrations[results.slots.index_of(tile)]
                with self.mapped(registration.resources):
                    surface = Sink(registration.surface(), width=TILE_SIZE, height=TILE_SIZE)
                    self.devices.clock.enter(TimedStage.KERNELS, self.backend.stopwatch)
                    last_pass.launch(tile, surface)
