"""The ways in which one GL image or buffer gets to a kernel, and back."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from tileloupe.interop import Capture
from tileloupe.interop.api.handles import SharedObject, share_own
from tileloupe.interop.gl.buffer import Buffer
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.memory import StagingBuffer
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.texture import GlImage, Texture


class PlaneHandle(NamedTuple):
    """Where a kernel finds an image: a surface or an address, with the other 0.

    It mirrors `Plane` in plane.cu.
    """

    surface: int = 0
    address: int = 0


class Port(ABC):
    """One way of bringing a GL image or buffer to a kernel, and its result back."""

    def send(self) -> SharedObject | None:
        """Start whatever copy comes before the kernel, and give what is to be mapped."""
        return None

    @abstractmethod
    def plane(self, view: Any) -> PlaneHandle:
        """Say where the kernel finds the data.

        `view` is what mapping gave, if anything was mapped.
        """

    def bring_back(self) -> None:
        """Copy the kernel's result to GL, if it is not there already."""
        return

    @abstractmethod
    def close(self) -> None: ...


class DirectPort(Port):
    """A port that maps the GL object itself. Copies: none."""

    def __init__(self, own: GlImage | Buffer) -> None:
        self._is_buffer = isinstance(own, Buffer)
        self._shared = share_own(own)

    def send(self) -> SharedObject:
        return self._shared

    def plane(self, view: Any) -> PlaneHandle:
        return PlaneHandle(address=view.address) if self._is_buffer else PlaneHandle(view.surface)

    def close(self) -> None:
        self._shared.close()


class DepthCapturePort(Port):
    """A port that maps a capture of the depth. Copies: a blit, and a shader into R32F."""

    def __init__(self, framebuffer: int) -> None:
        self._framebuffer, self._capture = framebuffer, Capture()

    def send(self) -> SharedObject:
        self._capture.take(self._framebuffer, colour=False)
        return self._capture.depth

    def plane(self, view: Any) -> PlaneHandle:
        return PlaneHandle(view.surface)

    def close(self) -> None:
        self._capture.close()


class PixelBufferPort(Port):
    """A port that maps a pixel buffer, into which the image is read.

    Copies: one by glReadPixels. For depth, NVIDIA's driver takes it through the host.
    """

    def __init__(self, target: GlImage) -> None:
        self._target, self._buffer = target, Buffer((target.nbytes // 4,), GL.GL_STREAM_COPY)
        self._shared: SharedObject | None = None

    def send(self) -> SharedObject:
        self._shared = self._shared or share_own(self._buffer)
        GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, self._buffer.name)
        self._target.read_into(0)
        GL.glBindBuffer(GL.GL_PIXEL_PACK_BUFFER, 0)
        return self._shared

    def plane(self, view: Any) -> PlaneHandle:
        return PlaneHandle(address=view.address)

    def close(self) -> None:
        if self._shared:
            self._shared.close()
        self._buffer.close()


class HostPort(Port):
    """A port through host memory, which shares nothing. Copies: across the bus twice each way."""

    def __init__(self, device: Device, own: GlImage | Buffer, reads: bool, writes: bool) -> None:
        self._own, self._reads, self._writes = own, reads, writes
        self._staging = StagingBuffer(device)

    def send(self) -> None:
        self._staging.reserve(self._own.nbytes)
        if self._reads:
            self._own.read_into(self._staging.on_host)
            self._staging.send_to_device(self._own.nbytes)

    def plane(self, view: Any) -> PlaneHandle:
        return PlaneHandle(address=self._staging.on_device)

    def bring_back(self) -> None:
        if self._writes:
            assert isinstance(self._own, Texture | Buffer), "GL cannot upload to a renderbuffer"
            self._staging.bring_to_host(self._own.nbytes)
            self._own.write_from(self._staging.on_host)

    def close(self) -> None:
        self._staging.close()
