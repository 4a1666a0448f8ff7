"""What the strategies of one GL context have in common."""

from collections.abc import Collection
from functools import cached_property

from tileloupe.interop.api.registration import Sharing, device_behind_gl, explain_refusal
from tileloupe.interop.opencl.runtime import ClRuntime
from tileloupe.interop.timing.stages import StageClock
from tileloupe.kernels.cuda.backend import CudaBackend
from tileloupe.kernels.cuda.context import callers_context_kept
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.driver import CudaError, Driver
from tileloupe.kernels.errors import GpuError, NoDriverError
from tileloupe.kernels.evaluate.job import Content
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.backend import GlBackend
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.tiles.limits import GIB, MIB, share_of_memory


class Devices:
    """The backends of one GL context: GL, and whichever of CUDA, sharing and OpenCL work."""

    def __init__(self, driver: Driver | None = None) -> None:
        self.renderer = Renderer.current()
        self.gl = GlBackend()
        self.clock = StageClock(self.drain)
        self.hand_overs = 0
        """How many maps (CUDA) and acquires (OpenCL) have been made so far."""
        self.cuda: CudaBackend | None = None
        self.sharing: Sharing | None = None
        self.opencl: ClRuntime | None = None
        self.advice = ""
        """What the user could do to get sharing, on a machine that has an NVIDIA driver."""
        self._cuda_refusal = self._opencl_refusal = ""
        try:
            (driver := driver or Driver()).start()
            with callers_context_kept(driver, even_if_none=False):
                self._start_cuda(driver)
        except GpuError as error:
            self._cuda_refusal = str(error)
            self.advice = "" if isinstance(error, NoDriverError) else self.advice or str(error)
        try:
            self.opencl = ClRuntime()
        except GpuError as error:
            self._opencl_refusal = str(error)

    def _start_cuda(self, driver: Driver) -> None:
        try:
            handle = device_behind_gl(driver)
        except CudaError as error:
            self.advice = explain_refusal(self.renderer.name, error)
            handle = driver.call("cuDeviceGet", 0)
        self.cuda = CudaBackend(Device(driver, handle))
        try:
            if not self.advice:
                (sharing := Sharing(self.cuda.device)).probe()
                self.sharing = sharing
        except CudaError as error:
            self.advice = explain_refusal(self.renderer.name, error)

    def give_up_cuda(self, reason: str) -> None:
        cuda, self.cuda, self.sharing = self.cuda, None, None
        self._cuda_refusal, self.advice = reason, ""
        if cuda:
            cuda.close()

    def require_cuda(self) -> CudaBackend:
        if self.cuda is None:
            raise GpuError(self._cuda_refusal)
        return self.cuda

    def require_sharing(self) -> Sharing:
        if self.sharing is None:
            raise GpuError(self.advice or self._cuda_refusal)
        return self.sharing

    def require_opencl(self) -> ClRuntime:
        if self.opencl is None:
            raise GpuError(self._opencl_refusal)
        return self.opencl

    def drain(self) -> None:
        """Wait until every API has finished its queued work."""
        GL.glFinish()
        if self.cuda and not self.cuda.device.driver.fault:  # GL's own frames go on.
            self.cuda.device.wait()
        for backend in self.opencl.started.values() if self.opencl else ():
            backend.wait()

    @cached_property
    def default_budget(self) -> int:
        """The bytes that a view's tiles may take. A software renderer's memory is the host's."""
        if self.renderer.is_software:
            return share_of_memory(8, 768 * MIB)
        return self.cuda.device.total_bytes // 3 if self.cuda else share_of_memory(8, GIB)

    def keep_only(self, contents: Collection[Content]) -> None:
        self.gl.residents.keep_only(contents)
        if self.cuda:
            self.cuda.residents.keep_only(contents)
        for backend in self.opencl.started.values() if self.opencl else ():
            backend.residents.keep_only(contents)

    def release_images(self) -> None:
        self.keep_only(())
        self.gl.release_images()
        if self.cuda:
            self.cuda.release_images()

    def close(self) -> None:
        if self.opencl:
            self.opencl.close()
        if self.cuda:
            self.cuda.close()
        self.gl.close()
