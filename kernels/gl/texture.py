"""An RGBA texture that can be filled, drawn into and read back."""

from ctypes import c_void_p
from typing import Any

import numpy as np

from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL, as_buffer, gl_checked
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import LANES, Pixels

# Always sized and four channels: CUDA is promised nothing about other formats.
_FORMATS = {
    "uint8": (GL.GL_RGBA8, GL.GL_UNSIGNED_BYTE),
    "uint16": (GL.GL_RGBA16, GL.GL_UNSIGNED_SHORT),
    "float16": (GL.GL_RGBA16F, GL.GL_HALF_FLOAT),
    "float32": (GL.GL_RGBA32F, GL.GL_FLOAT),
}


def full_scale(dtype: np.dtype[Any]) -> float:
    """The sample value that a shader reads as 1.0."""
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


class Texture:
    """Row 0 is the image's top row; only the display shader flips."""

    def __init__(self, width: int, height: int, dtype: np.dtype[Any]) -> None:
        self.width, self.height, self.dtype = width, height, dtype
        self.storage_format, self._sample_type = _FORMATS[dtype.name]
        self._framebuffer = 0
        self.name = int(GL.glGenTextures(1))
        self.bind()
        for setting in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, setting, GL.GL_NEAREST)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MAX_LEVEL, 0)
        layout = (GL.GL_RGBA, self._sample_type)
        with gl_checked(f"allocating a {width}x{height} {dtype} texture", self.close):
            GL.glTexImage2D(
                GL.GL_TEXTURE_2D, 0, self.storage_format, width, height, 0, *layout, None
            )

    def bind(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.name)

    def bind_framebuffer(self, target: int = GL.GL_DRAW_FRAMEBUFFER) -> None:
        if self._framebuffer:
            GL.glBindFramebuffer(target, self._framebuffer)
            return
        self._framebuffer = int(GL.glGenFramebuffers(1))
        GL.glBindFramebuffer(target, self._framebuffer)
        GL.glFramebufferTexture2D(target, GL.GL_COLOR_ATTACHMENT0, GL.GL_TEXTURE_2D, self.name, 0)

    def upload(self, region: Rect, rgba: Pixels) -> None:
        self.bind()
        samples = as_buffer(np.ascontiguousarray(rgba, self.dtype))
        GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, *region, GL.GL_RGBA, self._sample_type, samples)

    def unpack(self, region: Rect, first: c_void_p, row_pixels: int) -> None:
        """Upload from a host address, or from an offset into the bound pixel buffer."""
        self.bind()
        GL.glPixelStorei(GL.GL_UNPACK_ROW_LENGTH, row_pixels)
        GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, *region, GL.GL_RGBA, self._sample_type, first)
        GL.glPixelStorei(GL.GL_UNPACK_ROW_LENGTH, 0)

    def fill(self, job: Job, region: Rect, x: int, y: int) -> None:
        self.upload(Rect(x, y, region.width, region.height), job.read_rgba(region))

    def copy_from(self, other: "Texture", region: Rect, x: int, y: int) -> None:
        other.bind_framebuffer(GL.GL_READ_FRAMEBUFFER)
        self.bind()
        GL.glCopyTexSubImage2D(GL.GL_TEXTURE_2D, 0, x, y, *region)

    def read(self, region: Rect) -> Pixels:
        rgba = np.empty((region.height, region.width, LANES), self.dtype)
        self.bind_framebuffer(GL.GL_READ_FRAMEBUFFER)
        GL.glReadPixels(*region, GL.GL_RGBA, self._sample_type, as_buffer(rgba))
        return rgba

    def close(self) -> None:
        if self._framebuffer:
            GL.glDeleteFramebuffers(1, [self._framebuffer])
        if self.name:
            GL.glDeleteTextures(1, [self.name])
        self.name = self._framebuffer = 0
