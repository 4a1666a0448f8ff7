"""What the strategies of one GL context have in common."""

from tileloupe.interop.sharing import Sharing
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.errors import GpuError, NoDriverError
from tileloupe.kernels.gl.backend import GlBackend
from tileloupe.kernels.gl.renderer import Renderer


class Devices:
    def __init__(self, driver: Driver | None = None) -> None:
        self.renderer = Renderer.current()
        self.gl = GlBackend()
        self.sharing: Sharing | None = None
        self._sharing_refusal = ""
        self.advice = ""
        """What the user could do to get CUDA, on a machine that has an NVIDIA driver."""
        try:
            self.sharing = Sharing(driver or Driver(), self.renderer)
        except GpuError as error:
            self._sharing_refusal = str(error)
            self.advice = "" if isinstance(error, NoDriverError) else str(error)

    def require_sharing(self) -> Sharing:
        if self.sharing is None:
            raise GpuError(self._sharing_refusal)
        return self.sharing

    def release_images(self) -> None:
        self.gl.release_images()
        if self.sharing:
            self.sharing.backend.release_images()

    def close(self) -> None:
        if self.sharing:
            self.sharing.close()
        self.gl.close()
