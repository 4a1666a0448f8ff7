"""What the OpenCL strategies have in common."""

from ctypes import c_void_p
from typing import Any, ClassVar

import numpy as np

from tileloupe.interop.devices import Devices
from tileloupe.interop.opencl.backend import ClBackend
from tileloupe.interop.opencl.runtime import shared_image
from tileloupe.interop.render.results import TileTextures
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import R, Strategy
from tileloupe.kernels.chain.steps import Chain, enabled_steps
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import Residents
from tileloupe.kernels.gl.texture import Texture


class ClTileTextures(TileTextures):
    """A texture for each tile, each with the OpenCL image that shares it."""

    def __init__(self, backend: ClBackend, slots: Slots, dtype: np.dtype[Any]) -> None:
        super().__init__(slots, dtype)
        self._backend = backend
        self.images: dict[int, c_void_p] = {}

    def _share(self, slot: int, texture: Texture) -> None:
        self.images[slot] = shared_image(self._backend, texture)

    def close(self) -> None:
        while self.images:
            self._backend.api.release("clReleaseMemObject", self.images.popitem()[1])
        super().close()


class ClStrategy(Strategy[R]):
    """A strategy whose kernel runs in OpenCL."""

    shares: ClassVar[bool] = True

    def __init__(self, devices: Devices) -> None:
        super().__init__(devices)
        self._runtime = devices.require_opencl()
        if self.shares:
            self._runtime.check_may_share()

    @property
    def backend(self) -> ClBackend:
        return self._runtime.backend(self.shares)

    @property
    def residents(self) -> Residents[Any]:
        return self.backend.residents

    def objection(self, chain: Chain) -> str:
        if step := next((step for step in enabled_steps(chain) if step.filter.window), None):
            return f"OpenCL runs only the copy and point filters, not {step.filter.name}"
        return ""

    def prepare(self, job: Job) -> None:
        super().prepare(job)
        if len(job.plan.fusions) > 1:
            raise FilterError("OpenCL runs one pass, and these point filters are too many for it")
        self.backend.prepare(job)
