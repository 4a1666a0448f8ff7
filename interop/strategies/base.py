"""The contract that every strategy keeps."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from tileloupe.interop.devices import Devices
from tileloupe.interop.render.results import Results
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.cuda.kernel import SinkKind
from tileloupe.kernels.cuda.staging import SampleStage
from tileloupe.kernels.errors import FilterError, GpuError
from tileloupe.kernels.evaluate.job import Content, Job
from tileloupe.kernels.evaluate.resident import Residents
from tileloupe.kernels.gl.backend import Mode
from tileloupe.tiles.grid import TILE_SIZE, Rect, tiles_touching
from tileloupe.tiles.pixels import LANES, Pixels, to_rgba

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
    displays: ClassVar[bool] = True
    """False for a baseline, which only races."""
    result_copies: ClassVar[int] = 1
    """How many copies of the results it keeps in GPU memory."""
    spreads_samples: ClassVar[bool] = False
    """Whether `upload` lays fewer than four channels out as RGBA on the GPU, and so is quick."""

    def __init__(self, devices: Devices) -> None:
        self.devices = devices
        self._held: dict[Content, R] = {}
        self._kept: Collection[Content] = ()
        self._latest: Content | None = None

    @property
    def residents(self) -> Residents[Any] | None:
        """The GPU memory that it reads source tiles from, or None if it reads them on the host."""
        return None

    @abstractmethod
    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> R: ...

    def objection(self, chain: Chain) -> str:
        """The reason why it cannot run this chain, or nothing if it can."""
        return ""

    def compiling(self, job: Job, tuned: bool) -> list[Future[bytes]]:
        """Start compiling, and return what a frame waits for: with `tuned`, the fastest kernels."""
        return []

    def upload(self, job: Job, region: Rect, pixels: Pixels) -> None:
        """Make some source tiles resident, from RGBA or all their channels, in the tiles' type."""
        if residents := self.residents:
            rgba = pixels if pixels.shape[2] == LANES else to_rgba(pixels, job.image.format)
            residents.put(job, job.plan.halo, region, rgba)

    def prepare(self, job: Job) -> None:
        """Make sources resident, textures registered and kernels loaded."""
        if objection := self.objection(job.chain):
            raise FilterError(objection)
        results = self.results_for(job)
        for region in job.regions:
            results.reserve(region)

    def compute(self, job: Job) -> None:
        """The part of a frame that needs no GL context, and so may run in any thread."""

    @abstractmethod
    def render(self, job: Job) -> None:
        """Queue everything that brings the job's tiles into the result textures."""

    def render_halved(self, job: Job, halvings: int) -> int:
        """Bring a view that it has rendered before into one halving of its results, and no others.

        It returns which, up to `halvings`, or 0 if it has done nothing. It needs no `prepare`.
        """
        return 0

    @property
    def results(self) -> R:
        """The results of the job that was prepared last."""
        assert self._latest is not None, "prepare() comes first"
        return self._held[self._latest]

    def results_of(self, content: Content) -> R | None:
        return self._held.get(content)

    def results_showing(self, job: Job) -> R | None:
        """The result textures of the job's image, if they have room for its view."""
        results, view = self._held.get(job.content), tiles_touching(job.view)
        fits = results and view.width <= results.slots.columns and view.height <= results.slots.rows
        return results if fits else None

    def results_for(self, job: Job) -> R:
        self._latest = job.content
        if (results := self.results_showing(job)) is None:
            self._drop_all_but([each for each in self._kept if each != job.content])
            dtype = job.source.format.tile_dtype
            results = self._held[job.content] = self.allocate(self._slots_for(job), dtype)
        return results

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

    def keep_only(self, contents: Collection[Content]) -> None:
        """Keep the results of these contents, and free all others."""
        self._kept = contents
        self._drop_all_but(contents)
        if not contents:
            self.release_buffers()

    def release(self) -> None:
        """Free the result textures. The strategy stays usable."""
        self._drop_all_but(())
        self.release_buffers()

    def _drop_all_but(self, contents: Collection[Content]) -> None:
        for content in [each for each in self._held if each not in contents]:
            results = self._held.pop(content)
            results.release_halvings()
            results.close()

    def release_buffers(self) -> None:
        """Free the memory that frames pass through. It is called when no results are to be kept."""


class GlStrategy(Strategy[R]):
    """A strategy whose kernels are GL shaders."""

    mode: ClassVar[Mode] = Mode.FRAGMENT

    @property
    def residents(self) -> Residents[Any]:
        return self.devices.gl.residents

    def prepare(self, job: Job) -> None:
        super().prepare(job)
        self.devices.gl.prepare(job, self.mode)


class CudaStrategy(Strategy[R]):
    """A strategy whose kernels run in CUDA."""

    sink: ClassVar[SinkKind]
    spreads_samples = True

    def __init__(self, devices: Devices) -> None:
        super().__init__(devices)
        self.backend = devices.require_cuda()
        self._stage = SampleStage(self.backend.device)

    @property
    def residents(self) -> Residents[Any]:
        self.backend.device.make_current()
        return self.backend.residents

    def compiling(self, job: Job, tuned: bool) -> list[Future[bytes]]:
        return self.backend.compiling(job, self.sink, tuned)

    def prepare(self, job: Job) -> None:
        self.backend.prepare(job, self.sink)
        super().prepare(job)

    def upload(self, job: Job, region: Rect, pixels: Pixels) -> None:
        layout = job.image.format
        if pixels.shape[2] < LANES and self._stage.is_ready_for(layout):
            spread = partial(self._stage.spread, pixels, layout)
            self.residents.of(job).put_with(job, job.plan.halo, region, spread)
        else:
            super().upload(job, region, pixels)

    def release_buffers(self) -> None:
        self._stage.close()


class SharingStrategy(CudaStrategy[R]):
    """A CUDA strategy whose kernels write into mapped GL objects."""

    def __init__(self, devices: Devices) -> None:
        self.sharing = devices.require_sharing()
        super().__init__(devices)

    @contextmanager
    def mapped(self, resources: NDArray[np.uint64]) -> Iterator[None]:
        self.devices.clock.enter(TimedStage.MAP)
        with self.sharing.mapped(resources):
            self.devices.hand_overs += 1
            yield
            self.devices.clock.enter(TimedStage.UNMAP)
