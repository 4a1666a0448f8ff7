"""A texture for each tile, all mapped in one call.

Copies: none; the last pass looks each tile's surface up in a table and writes into it.
Waits: the GPU changes hands once, and the host waits for the kernels before the unmap. The driver
still does some work for every texture.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.interop.api.registration import Sharing
from tileloupe.interop.render.registered_results import SharedTileTextures
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import SharingStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.cuda.memory import DeviceBuffer
from tileloupe.kernels.evaluate.job import Job


class TabledTileTextures(SharedTileTextures):
    """A texture for each tile, with a table of their surface objects in device memory."""

    def __init__(self, sharing: Sharing, slots: Slots, dtype: np.dtype[Any]) -> None:
        super().__init__(sharing, slots, dtype)
        self._surfaces = np.zeros_like(self.resources)
        self._table = DeviceBuffer(sharing.device, self._surfaces.nbytes)

    def surface_table(self, mapped_slots: NDArray[np.intp]) -> int:
        """The table's address, with the entries of these slots brought up to date."""
        surfaces = [self.registrations[slot].surface() for slot in mapped_slots.tolist()]
        if surfaces != self._surfaces[mapped_slots].tolist():
            self._surfaces[mapped_slots] = surfaces
            self._table.write(self._surfaces)
        return self._table.address

    def close(self) -> None:
        self._table.close()
        super().close()


class CudaBatched(SharingStrategy[TabledTileTextures]):
    name = "cuda-batched"
    summary = "A texture per tile; one map and one unmap for all, one launch per pass"
    sink = SinkKind.TILE_SURFACES

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> TabledTileTextures:
        return TabledTileTextures(self.sharing, slots, dtype)

    def render(self, job: Job) -> None:
        results, slots = self.results, self.results.slots
        wanted = np.concatenate([slots.indices_of(region).ravel() for region in job.regions])
        with self.mapped(results.resources[wanted]):
            table = results.surface_table(wanted)
            self.devices.clock.enter(TimedStage.KERNELS, self.backend.stopwatch)
            for region in job.regions:
                surfaces = Sink(table, 0, *slots.texel_of(region), slots.width, slots.height)
                self.backend.begin(job, region).launch(region, surfaces)
