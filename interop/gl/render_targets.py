"""Textures and renderbuffers of any format, and framebuffers made of them. Rows run upwards."""

from collections.abc import Sequence
from ctypes import c_void_p
from typing import Any, cast

import numpy as np

from tileloupe.interop.gl.formats import Format
from tileloupe.kernels.gl.api import GL, gl_checked
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.series import Size

# PyOpenGL's wrapper does not know the types of packed depth and stencil.
_tex_image: Any = cast(Any, GL.glTexImage2D).wrappedOperation


class Target:
    def __init__(
        self, size: Size, storage: Format, is_renderbuffer: bool = False, samples: int = 0
    ) -> None:
        self.size, self.format, self.is_renderbuffer = size, storage, is_renderbuffer
        self._alone: Framebuffer | None = None
        self.name = int((GL.glGenRenderbuffers if is_renderbuffer else GL.glGenTextures)(1))
        with gl_checked(f"allocating {size[0]}x{size[1]} pixels of {storage.name}", self.close):
            self._allocate(samples)

    def _allocate(self, samples: int) -> None:
        storage, size = self.format, self.size
        if self.is_renderbuffer:
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, self.name)
            GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, storage.storage, *size)
            return
        self.bind()
        for setting in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, setting, GL.GL_NEAREST)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MAX_LEVEL, 0)
        layout = storage.layout, storage.sample_type
        _tex_image(GL.GL_TEXTURE_2D, 0, storage.storage, *size, 0, *layout, None)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size[1], self.size[0], self.format.channels

    @property
    def nbytes(self) -> int:
        return self.size[0] * self.size[1] * self.format.channels * self.format.dtype.itemsize

    @property
    def framebuffer(self) -> "Framebuffer":
        """One that has just this attached."""
        self._alone = self._alone or Framebuffer([self])
        return self._alone

    def bind(self) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.name)

    def read_into(self, address: int) -> None:
        """A host address, or an offset into the bound pixel buffer."""
        layout = self.format.layout, self.format.sample_type
        layout = (GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT) if self.format.is_depth else layout
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self.framebuffer.name)
        GL.glReadPixels(0, 0, *self.size, *layout, c_void_p(address))

    def read(self) -> Pixels:
        pixels = np.empty(self.shape, self.format.dtype)
        self.read_into(pixels.ctypes.data)
        return pixels

    def write_from(self, address: int) -> None:
        self.bind()
        layout = self.format.layout, self.format.sample_type
        GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, *self.size, *layout, c_void_p(address))

    def close(self) -> None:
        if self._alone:
            self._alone.close()
        if self.name:
            (GL.glDeleteRenderbuffers if self.is_renderbuffer else GL.glDeleteTextures)(
                1, [self.name]
            )
        self.name = 0


class Framebuffer:
    """It does not own what is attached. Making one leaves it bound."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self.name, self.size = int(GL.glGenFramebuffers(1)), targets[0].size
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.name)
        colours: list[int] = []
        for target in targets:
            if not target.format.is_depth:
                colours.append(place := GL.GL_COLOR_ATTACHMENT0 + len(colours))
            elif target.format.has_stencil:
                place = GL.GL_DEPTH_STENCIL_ATTACHMENT
            else:
                place = GL.GL_DEPTH_ATTACHMENT
            if target.is_renderbuffer:
                GL.glFramebufferRenderbuffer(
                    GL.GL_FRAMEBUFFER, place, GL.GL_RENDERBUFFER, target.name
                )
            else:
                GL.glFramebufferTexture2D(
                    GL.GL_FRAMEBUFFER, place, GL.GL_TEXTURE_2D, target.name, 0
                )
        GL.glDrawBuffers(colours or [GL.GL_NONE])
        GL.glReadBuffer(colours[0] if colours else GL.GL_NONE)

    def draw_into(self) -> None:
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, self.name)
        GL.glViewport(0, 0, *self.size)

    def close(self) -> None:
        if self.name:
            GL.glDeleteFramebuffers(1, [self.name])
        self.name = 0
