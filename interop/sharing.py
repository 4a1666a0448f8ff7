"""Handing GL textures to CUDA and back. The GL context must be current for every call."""

import platform
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.driver import CudaError, Driver
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.pixels import LANES

# Not WRITE_DISCARD: that would give up the tiles of an atlas that a frame does not redo.
_REGISTER_FOR_SURFACE_WRITES = 4
_WRITE_DISCARD = 2
_ARRAY_FORMATS = {"uint8": 0x01, "uint16": 0x02, "float16": 0x10, "float32": 0x20}


def is_wsl() -> bool:
    return "microsoft" in platform.release().lower()


def explain_refusal(renderer: Renderer, error: CudaError) -> str:
    cure = (
        "GL is probably on another GPU; start with __NV_PRIME_RENDER_OFFLOAD=1 "
        "__GLX_VENDOR_LIBRARY_NAME=nvidia, or plug the monitor into the NVIDIA card"
    )
    if is_wsl():
        cure = "WSL2 has no sharing; use cuda-host, or run outside WSL"
    return f"CUDA cannot share with OpenGL on {renderer.name}: {error}. {cure}"


def device_behind_gl(driver: Driver) -> Any:
    every_device = driver.api.CUGLDeviceList.CU_GL_DEVICE_LIST_ALL
    count, devices = driver.call("cuGLGetDevices", 1, every_device)
    if not count:
        raise CudaError("cuGLGetDevices", 100, "CUDA_ERROR_NO_DEVICE")
    return devices[0]


class Sharing:
    """Raises CudaError if the device cannot share with the current GL context."""

    def __init__(self, device: Device) -> None:
        self.device, self.driver = device, device.driver
        self.live_registrations = 0
        # Some systems name a device and refuse only at registration.
        with closing(Texture(1, 1, np.dtype(np.uint8))) as texture:
            TextureRegistration(self, texture).close()

    @contextmanager
    def mapped(self, resources: NDArray[np.uint64]) -> Iterator[None]:
        """Map all of a contiguous array of resources in one call, and unmap them in one.

        The map waits for earlier GL work, and later GL work waits for the unmap. That covers the
        device's one stream, so nothing else needs to wait.
        """
        # The bindings take a list of resources only as its address.
        arguments = len(resources), resources.ctypes.data, self.device.stream
        self.driver.call("cuGraphicsMapResources", *arguments)
        try:
            yield
        except BaseException:
            self.driver.release("cuGraphicsUnmapResources", *arguments)
            raise
        self.driver.call("cuGraphicsUnmapResources", *arguments)


class Registration:
    """One GL object's standing with CUDA. Close it before the object."""

    def __init__(self, sharing: Sharing, function: str, *arguments: int) -> None:
        self._sharing, self._driver = sharing, sharing.driver
        sharing.device.make_current()
        self._resource = self._driver.call(function, *arguments)
        self.resources = np.array([int(self._resource)], np.uint64)
        sharing.live_registrations += 1

    def close(self) -> None:
        resource, self._resource = self._resource, None
        if resource is not None:
            self._driver.release("cuGraphicsUnregisterResource", resource)
            self._sharing.live_registrations -= 1


class BufferRegistration(Registration):
    """For a buffer whose contents matter only from one frame's kernels to its own copy."""

    def __init__(self, sharing: Sharing, buffer: int) -> None:
        super().__init__(sharing, "cuGraphicsGLRegisterBuffer", buffer, _WRITE_DISCARD)

    def address(self) -> int:
        """Ask after every map: the buffer may have moved."""
        return int(self._driver.call("cuGraphicsResourceGetMappedPointer", self._resource)[0])


class TextureRegistration(Registration):
    def __init__(self, sharing: Sharing, texture: Texture) -> None:
        target, flags = int(GL.GL_TEXTURE_2D), _REGISTER_FOR_SURFACE_WRITES
        super().__init__(sharing, "cuGraphicsGLRegisterImage", texture.name, target, flags)
        self._texture = texture
        self._array = self._surface = 0

    def surface(self) -> int:
        """The surface object to write through. Ask after every map: the array may have moved."""
        array = self._driver.call("cuGraphicsSubResourceGetMappedArray", self._resource, 0, 0)
        if int(array) != self._array:
            self._check_layout(array)
            self._destroy_surface()
            description = self._driver.api.CUDA_RESOURCE_DESC()
            description.resType = self._driver.api.CUresourcetype.CU_RESOURCE_TYPE_ARRAY
            description.res.array.hArray = array
            self._surface = int(self._driver.call("cuSurfObjectCreate", description))
            self._array = int(array)
        return self._surface

    def _check_layout(self, array: Any) -> None:
        texture, layout = self._texture, self._driver.call("cuArrayGetDescriptor", array)
        found = layout.Width, layout.Height, layout.NumChannels, int(layout.Format)
        if found != (texture.width, texture.height, LANES, _ARRAY_FORMATS[texture.dtype.name]):
            raise GpuError(
                f"CUDA maps a {texture.width}x{texture.height} RGBA {texture.dtype} texture as "
                f"{found[0]}x{found[1]} with {found[2]} channels of format {found[3]:#x}; "
                f"use a gl strategy with this driver"
            )

    def _destroy_surface(self) -> None:
        surface, self._surface, self._array = self._surface, 0, 0
        if surface:
            self._sharing.device.wait_before_release()
            self._driver.release("cuSurfObjectDestroy", surface)

    def close(self) -> None:
        self._destroy_surface()
        super().close()
