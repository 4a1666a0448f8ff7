"""Handing GL textures to CUDA and back. The GL context must be current for every call."""

import platform
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.driver import CudaError, Driver
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.formats import Format
from tileloupe.kernels.gl.objects import GlObject
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.series import Size

# Not WRITE_DISCARD: that would give up the tiles of an atlas that a frame does not redo.
_REGISTER_FOR_SURFACE_WRITES = 4
_WRITE_DISCARD = 2
_ARRAY_FORMATS = {"uint8": 0x01, "uint16": 0x02, "uint32": 0x03, "float16": 0x10, "float32": 0x20}
_ARRAY_FORMATS |= {"int8": 0x08, "int16": 0x09, "int32": 0x0A}
_READ_AS_STORED = 1


def is_wsl() -> bool:
    return "microsoft" in platform.release().lower()


def explain_refusal(renderer: str, error: CudaError) -> str:
    if error.is_out_of_memory or error.is_sticky:
        return str(error)
    cure = (
        "GL is probably on another GPU; start with __NV_PRIME_RENDER_OFFLOAD=1 "
        "__GLX_VENDOR_LIBRARY_NAME=nvidia, or plug the monitor into the NVIDIA card"
    )
    if sys.platform == "win32":
        cure = (
            "GL is probably on another GPU; in Settings > Display > Graphics, give python.exe "
            "high performance, or plug the monitor into the NVIDIA card"
        )
    elif is_wsl():
        cure = "WSL2 has no sharing; use cuda-host, or run outside WSL"
    return f"CUDA cannot share with OpenGL on {renderer}: {error}. {cure}"


def device_behind_gl(driver: Driver) -> Any:
    every_device = driver.api.CUGLDeviceList.CU_GL_DEVICE_LIST_ALL
    count, devices = driver.call("cuGLGetDevices", 1, every_device)
    if not count:
        raise CudaError("cuGLGetDevices", 100, "CUDA_ERROR_NO_DEVICE")
    return devices[0]


class Sharing:
    """A CUDA context on the GPU that GL uses, in which GL objects are registered and mapped."""

    def __init__(self, device: Context) -> None:
        self.device, self.driver = device, device.driver
        self.live_registrations = 0

    def probe(self) -> None:
        """Raise CudaError if sharing fails.

        Some systems name a device, and refuse only at registration.
        """
        with closing(Texture(1, 1, np.dtype(np.uint8))) as texture:
            TextureRegistration(self, texture).close()

    @contextmanager
    def mapped(self, resources: NDArray[np.uint64], stream: int | None = None) -> Iterator[None]:
        """Map all of a contiguous array of resources in one call, and unmap them in one.

        The map waits for earlier GL work. The unmap comes once the stream, by default the
        device's own, has finished. After a fault it never comes.
        """
        stream = stream or self.device.stream
        # The bindings take a list of resources only as its address.
        arguments = len(resources), resources.ctypes.data, stream
        self.driver.call("cuGraphicsMapResources", *arguments)
        try:
            yield
        finally:
            # Without this wait, a fault would first show as a GL call that never returns.
            try:
                self.driver.call("cuStreamSynchronize", stream)
            finally:  # Ctrl+C often comes in that wait. After a fault, no call is made.
                self.driver.call("cuGraphicsUnmapResources", *arguments)


class Registration:
    """The registration of one GL object with CUDA. Close it before the object.

    This is the only place that knows what to do after a CUDA fault: the object cannot be
    unregistered then, so `close` makes sure that a protected object is never deleted.
    """

    def __init__(self, sharing: Sharing, function: str, *arguments: int) -> None:
        self._sharing, self._driver = sharing, sharing.driver
        sharing.device.make_current()
        self._resource = self._driver.call(function, *arguments)
        self.resources = np.array([int(self._resource)], np.uint64)
        self._protected: GlObject | None = None
        sharing.live_registrations += 1

    def protect(self, registered: GlObject) -> None:
        """Keep the registered object from being deleted if it cannot be unregistered."""
        self._protected = registered

    def close(self) -> None:
        resource, self._resource = self._resource, None
        if resource is not None:
            self._driver.release("cuGraphicsUnregisterResource", resource)
            self._sharing.live_registrations -= 1
            # After a fault CUDA takes no calls, so the object stays registered and may be mapped.
            # GL could wait for ever if it were deleted.
            if self._protected and self._driver.fault:
                self._protected.abandon()


class BufferRegistration(Registration):
    """The registration of a buffer, which CUDA sees as linear memory."""

    def __init__(self, sharing: Sharing, buffer: int, discards: bool = False) -> None:
        """Set `discards` if, after every map, kernels rewrite all that GL will read."""
        flags = _WRITE_DISCARD if discards else 0
        super().__init__(sharing, "cuGraphicsGLRegisterBuffer", buffer, flags)

    def memory(self) -> tuple[int, int]:
        """The address and the size. Ask after every map: the buffer may have moved."""
        address, size = self._driver.call("cuGraphicsResourceGetMappedPointer", self._resource)
        return int(address), int(size)


class ImageRegistration(Registration):
    """The registration of a texture or renderbuffer, which CUDA sees as an array.

    Ask for its array, surface or texture object after every map, since the array may have moved.
    """

    def __init__(
        self, sharing: Sharing, name: int, target: int, size: Size, layout: Format
    ) -> None:
        flags = _REGISTER_FOR_SURFACE_WRITES
        super().__init__(sharing, "cuGraphicsGLRegisterImage", name, int(target), flags)
        self.size, self.format = size, layout
        self._array = self._surface = self._texture_object = 0

    def array(self) -> Any:
        array = self._driver.call("cuGraphicsSubResourceGetMappedArray", self._resource, 0, 0)
        if int(array) != self._array:
            self._check_layout(array)
            self._destroy_objects()
            self._array = int(array)
        return array

    def surface(self) -> int:
        array = self.array()
        if not self._surface:
            self._surface = int(self._driver.call("cuSurfObjectCreate", self._described(array)))
        return self._surface

    def texture_object(self) -> int:
        array, api = self.array(), self._driver.api
        if not self._texture_object:
            sampling = api.CUDA_TEXTURE_DESC()
            sampling.addressMode = [api.CUaddress_mode.CU_TR_ADDRESS_MODE_CLAMP] * 3
            sampling.flags = _READ_AS_STORED
            made = self._driver.call("cuTexObjectCreate", self._described(array), sampling, None)
            self._texture_object = int(made)
        return self._texture_object

    def _described(self, array: Any) -> Any:
        description = self._driver.api.CUDA_RESOURCE_DESC()
        description.resType = self._driver.api.CUresourcetype.CU_RESOURCE_TYPE_ARRAY
        description.res.array.hArray = array
        return description

    def _check_layout(self, array: Any) -> None:
        layout, (width, height) = self._driver.call("cuArrayGetDescriptor", array), self.size
        found = layout.Width, layout.Height, layout.NumChannels, int(layout.Format)
        if found != (width, height, self.format.channels, _ARRAY_FORMATS[self.format.dtype.name]):
            raise GpuError(
                f"CUDA maps {width}x{height} pixels of {self.format.name} as {found[0]}x{found[1]} "
                f"with {found[2]} channels of format {found[3]:#x}; if the image was given new "
                f"storage, share it again"
            )

    def _destroy_objects(self) -> None:
        made = {"cuSurfObjectDestroy": self._surface, "cuTexObjectDestroy": self._texture_object}
        self._array = self._surface = self._texture_object = 0
        for function, handle in made.items():
            if handle:
                self._sharing.device.wait_before_release()
                self._driver.release(function, handle)

    def close(self) -> None:
        self._destroy_objects()
        super().close()


class TextureRegistration(ImageRegistration):
    """The registration of one of our own textures."""

    def __init__(self, sharing: Sharing, texture: Texture) -> None:
        super().__init__(sharing, texture.name, GL.GL_TEXTURE_2D, texture.size, texture.format)
        self.protect(texture)
