"""The contract that every strategy keeps."""

from abc import ABC, abstractmethod
from concurrent.futures import Future
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from tileloupe.interop.devices import Devices
from tileloupe.interop.results import Results
from tileloupe.interop.slots import Slots
from tileloupe.kernels.cuda.kernel import SinkKind
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.job import Job
from tileloupe.tiles.grid import TILE_SIZE, tiles_touching

R = TypeVar("R", bound=Results)

# A view gains a row or column of tiles by panning alone, which should not cost a reallocation.
_SPARE_SLOTS = 2


class Strategy(ABC, Generic[R]):
    """One way of getting filtered tiles into GL textures.

    A frame is `prepare`, which is not timed, then `compute` and `render`, which are. A strategy
    that cannot run on these devices raises GpuError from its constructor, with the reason.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    computes_on_host: ClassVar[bool] = False

    def __init__(self, devices: Devices) -> None:
        self.devices = devices
        self._results: R | None = None
        self._content: object = None

    @abstractmethod
    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> R: ...

    def compiling(self, job: Job, tuned: bool) -> list[Future[bytes]]:
        """Start compiling, and return what a frame waits for: with `tuned`, the fastest kernels."""
        return []

    def prepare(self, job: Job) -> None:
        """Make sources resident, textures registered and kernels loaded."""
        results = self.results_for(job)
        for region in job.regions:
            results.reserve(region)

    def compute(self, job: Job) -> None:
        """The part of a frame that needs no GL context, and so may run in any thread."""

    @abstractmethod
    def render(self, job: Job) -> None:
        """Queue everything that brings the job's tiles into the result textures."""

    @property
    def results(self) -> R:
        assert self._results is not None, "prepare() comes first"
        return self._results

    def results_showing(self, job: Job) -> R | None:
        """The result textures, if they are of the job's image and have room for its view."""
        if self._results is None or job.content != self._content:
            return None
        view, slots = tiles_touching(job.view), self._results.slots
        return self._results if view.width <= slots.columns and view.height <= slots.rows else None

    def results_for(self, job: Job) -> R:
        if self.results_showing(job) is None:
            self.release()
            self._results = self.allocate(self._slots_for(job), job.source.format.tile_dtype)
            self._content = job.content
        return self.results

    def _slots_for(self, job: Job) -> Slots:
        view, image = tiles_touching(job.view), tiles_touching(job.bounds)
        limit = self.devices.renderer.max_texture_size // TILE_SIZE
        if max(view.width, view.height) > limit:
            raise GpuError(
                f"{view.width}x{view.height} tiles at once are too many for "
                f"{self.devices.renderer.name}, which holds {limit} a side"
            )
        return Slots(
            min(view.width + _SPARE_SLOTS, image.width, limit),
            min(view.height + _SPARE_SLOTS, image.height, limit),
        )

    def release(self) -> None:
        """Free the result textures. The strategy stays usable."""
        results, self._results, self._content = self._results, None, None
        if results is not None:
            results.close()


class GlStrategy(Strategy[R]):
    def prepare(self, job: Job) -> None:
        super().prepare(job)
        self.devices.gl.prepare(job)


class CudaStrategy(Strategy[R]):
    sink: ClassVar[SinkKind]

    def __init__(self, devices: Devices) -> None:
        super().__init__(devices)
        self.sharing = devices.require_sharing()
        self.backend = self.sharing.backend

    def compiling(self, job: Job, tuned: bool) -> list[Future[bytes]]:
        return self.backend.compiling(job, self.sink, tuned)

    def prepare(self, job: Job) -> None:
        self.backend.prepare(job, self.sink)
        super().prepare(job)
