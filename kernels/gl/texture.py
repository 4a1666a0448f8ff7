"""Textures and renderbuffers, and the framebuffers that are made of them.

Row 0 of a filtered image is its top row, and only the display shader flips it. Row 0 of anything
that GL has rendered in the usual way, such as a scene, is the bottom row.
"""

from collections.abc import Sequence
from ctypes import c_void_p
from typing import Any, cast

import numpy as np

from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL, as_buffer, gl_checked
from tileloupe.kernels.gl.formats import RGBA_OF, Format
from tileloupe.kernels.gl.objects import GlObject
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels

# PyOpenGL's wrapper does not know the types of packed depth and stencil.
_tex_image: Any = cast(Any, GL.glTexImage2D).wrappedOperation


def full_scale(dtype: np.dtype[Any]) -> float:
    """The sample value that a shader reads as 1.0."""
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


class GlImage(GlObject):
    """A texture or a renderbuffer: pixels that GL can draw into and read back."""

    def __init__(self, name: int, width: int, height: int, storage: Format) -> None:
        self.name, self.width, self.height, self.size = name, width, height, (width, height)
        self.format, self.dtype = storage, storage.dtype
        self.storage_format = storage.storage
        self.bounds = Rect(0, 0, width, height)
        self._framebuffer: Framebuffer | None = None

    @property
    def nbytes(self) -> int:
        return self.bounds.area * self.format.channels * self.dtype.itemsize

    @property
    def framebuffer(self) -> "Framebuffer":
        """A framebuffer with only this image attached. The first use makes it and binds it."""
        self._framebuffer = self._framebuffer or Framebuffer([self])
        return self._framebuffer

    def bind_framebuffer(self, target: int = GL.GL_DRAW_FRAMEBUFFER) -> None:
        """Bind the image for drawing or reading. A colour image changes no other binding."""
        if self._framebuffer or self.format.is_depth:
            GL.glBindFramebuffer(target, self.framebuffer.name)
        else:
            self._framebuffer = Framebuffer([self], target)

    def read(self, region: Rect | None = None) -> Pixels:
        """Copy a region, by default the whole image, into a new array."""
        region = region or self.bounds
        pixels = np.empty((region.height, region.width, self.format.channels), self.dtype)
        self.read_into(pixels.ctypes.data, region)
        return pixels

    def read_into(self, address: int, region: Rect | None = None) -> None:
        """Copy to a host address, or to an offset into the bound pixel buffer."""
        layout = self.format.layout, self.format.sample_type
        if self.format.is_depth:
            layout = GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT
        self.bind_framebuffer(GL.GL_READ_FRAMEBUFFER)
        GL.glReadPixels(*(region or self.bounds), *layout, c_void_p(address))

    def _delete(self) -> None:
        if self._framebuffer:
            self._framebuffer.close()


class Texture(GlImage):
    """A 2D texture with one level, which shaders read without filtering."""

    def __init__(self, width: int, height: int, storage: Format | np.dtype[Any]) -> None:
        """A sample type stands for the RGBA format of that type, which CUDA can always share."""
        storage = storage if isinstance(storage, Format) else RGBA_OF[storage]
        super().__init__(int(GL.glGenTextures(1)), width, height, storage)
        self._layout = storage.layout, storage.sample_type
        self.bind()
        for setting in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, setting, GL.GL_NEAREST)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MAX_LEVEL, 0)
        with gl_checked(f"allocating a {width}x{height} texture of {storage.name}", self.close):
            _tex_image(GL.GL_TEXTURE_2D, 0, self.storage_format, *self.size, 0, *self._layout, None)

    def bind(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.name)

    def upload(self, region: Rect, rgba: Pixels) -> None:
        self._write(region, as_buffer(np.ascontiguousarray(rgba, self.dtype)))

    def write_from(self, address: int) -> None:
        """Fill the whole texture from a host address."""
        self._write(self.bounds, c_void_p(address))

    def unpack(self, region: Rect, first: c_void_p, row_pixels: int) -> None:
        """Upload from a host address, or from an offset into the bound pixel buffer."""
        GL.glPixelStorei(GL.GL_UNPACK_ROW_LENGTH, row_pixels)
        self._write(region, first)
        GL.glPixelStorei(GL.GL_UNPACK_ROW_LENGTH, 0)

    def _write(self, region: Rect, samples: Any) -> None:
        self.bind()
        GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, *region, *self._layout, samples)

    def fill(self, job: Job, region: Rect, x: int, y: int) -> None:
        self.upload(Rect(x, y, region.width, region.height), job.read_rgba(region))

    def copy_from(self, other: "Texture", region: Rect, x: int, y: int) -> None:
        other.bind_framebuffer(GL.GL_READ_FRAMEBUFFER)
        self.bind()
        GL.glCopyTexSubImage2D(GL.GL_TEXTURE_2D, 0, x, y, *region)

    def _delete(self) -> None:
        super()._delete()
        GL.glDeleteTextures(1, [self.name])


class Renderbuffer(GlImage):
    """An image that GL can draw into, with several samples a pixel if asked, but not sample."""

    def __init__(self, width: int, height: int, storage: Format, samples: int = 0) -> None:
        super().__init__(int(GL.glGenRenderbuffers(1)), width, height, storage)
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, self.name)
        with gl_checked(f"allocating {width}x{height} pixels of {storage.name}", self.close):
            GL.glRenderbufferStorageMultisample(
                GL.GL_RENDERBUFFER, samples, self.storage_format, width, height
            )

    def _delete(self) -> None:
        super()._delete()
        GL.glDeleteRenderbuffers(1, [self.name])


class Framebuffer:
    """A set of images to draw into together. It does not own them."""

    def __init__(self, images: Sequence[GlImage], target: int = GL.GL_FRAMEBUFFER) -> None:
        """It is left bound to `target`. Only a single colour image allows another target."""
        self.name, self.size = int(GL.glGenFramebuffers(1)), images[0].size
        GL.glBindFramebuffer(target, self.name)
        colours: list[int] = []
        for image in images:
            if not image.format.is_depth:
                colours.append(place := GL.GL_COLOR_ATTACHMENT0 + len(colours))
            elif image.format.has_stencil:
                place = GL.GL_DEPTH_STENCIL_ATTACHMENT
            else:
                place = GL.GL_DEPTH_ATTACHMENT
            if isinstance(image, Renderbuffer):
                GL.glFramebufferRenderbuffer(target, place, GL.GL_RENDERBUFFER, image.name)
            else:
                GL.glFramebufferTexture2D(target, place, GL.GL_TEXTURE_2D, image.name, 0)
        if len(colours) != 1:  # GL's default is to draw into and read the first colour image.
            GL.glDrawBuffers(colours or [GL.GL_NONE])
            GL.glReadBuffer(colours[0] if colours else GL.GL_NONE)

    def draw_into(self) -> None:
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, self.name)
        GL.glViewport(0, 0, *self.size)

    def close(self) -> None:
        if self.name:
            GL.glDeleteFramebuffers(1, [self.name])
        self.name = 0
