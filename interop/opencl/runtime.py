"""The OpenCL contexts of one GL context. They start on first use, which takes a while."""

import ctypes
import sys
from contextlib import closing
from ctypes import c_uint64, c_void_p

import numpy as np

from tileloupe.interop.opencl.api import OpenCl
from tileloupe.interop.opencl.backend import ClBackend
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.glx import current_glx
from tileloupe.kernels.gl.texture import Texture

_GL_CONTEXT, _GLX_DISPLAY, _WRITE_ONLY = 0x2008, 0x200A, 2


def shared_image(backend: ClBackend, texture: Texture) -> c_void_p:
    target = int(GL.GL_TEXTURE_2D)
    return backend.api.create(
        "clCreateFromGLTexture", backend.context, c_uint64(_WRITE_ONLY), target, 0, texture.name
    )


def hand_over(backend: ClBackend, function: str, images: "ctypes.Array[c_void_p]") -> None:
    backend.api.call(function, backend.queue, len(images), images, 0, None, None)


class ClRuntime:
    """The machine's OpenCL devices and the backends started on them.

    Making one raises GpuError if there is no device.
    """

    def __init__(self) -> None:
        self.api = OpenCl()
        self.devices = self.api.devices()
        self.started: dict[bool, ClBackend] = {}
        """The backends that have been started, by whether they share with GL."""

    def check_may_share(self) -> None:
        if not self.devices[0].is_gpu:
            raise GpuError(
                "OpenCL finds no GPU to share with; install the OpenCL part of its driver"
            )
        if sys.platform != "linux":
            raise GpuError("tileloupe shares with OpenCL only on Linux")
        if current_glx() is None:
            raise GpuError("OpenCL shares only with a GLX context; run with an X display")

    def backend(self, shares: bool) -> ClBackend:
        if shares not in self.started:
            self.started[shares] = (
                self._start_sharing() if shares else ClBackend(self.api, self.devices[0])
            )
        return self.started[shares]

    def _start_sharing(self) -> ClBackend:
        # Tried rather than looked up: NVIDIA's devices share without always listing the extension.
        context, display = current_glx() or (0, 0)
        refusals = []
        for device in (device for device in self.devices if device.is_gpu):
            backend = None
            try:
                backend = ClBackend(self.api, device, (_GL_CONTEXT, context, _GLX_DISPLAY, display))
                with closing(Texture(1, 1, np.dtype(np.uint8))) as texture:
                    self.api.release("clReleaseMemObject", shared_image(backend, texture))
                return backend
            except GpuError as error:
                refusals.append(f"{device.name}: {error}")
                if backend:
                    backend.close()
        raise GpuError(
            f"OpenCL cannot share with this GL context ({'; '.join(refusals)}); run GL on that GPU"
        )

    def close(self) -> None:
        while self.started:
            self.started.popitem()[1].close()
