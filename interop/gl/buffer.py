"""A GL buffer object."""

from ctypes import c_void_p

import numpy as np

from tileloupe.kernels.gl.api import GL, gl_checked
from tileloupe.kernels.gl.objects import GlObject
from tileloupe.tiles.pixels import Pixels


class Buffer(GlObject):
    """A GL buffer of float32, which is written and read by the same calls as a `Texture`."""

    def __init__(self, shape: tuple[int, ...], usage: int = GL.GL_DYNAMIC_DRAW) -> None:
        self.shape, self.nbytes = shape, 4 * int(np.prod(shape))
        self.name = int(GL.glGenBuffers(1))
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.name)
        with gl_checked(f"allocating a buffer of {self.nbytes} bytes", self.close):
            GL.glBufferData(GL.GL_ARRAY_BUFFER, self.nbytes, None, usage)

    def write_from(self, address: int) -> None:
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.name)
        GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, self.nbytes, c_void_p(address))

    def read_into(self, address: int) -> None:
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.name)
        GL.glGetBufferSubData(GL.GL_ARRAY_BUFFER, 0, self.nbytes, c_void_p(address))

    def read(self) -> Pixels:
        values = np.empty(self.shape, np.float32)
        self.read_into(values.ctypes.data)
        return values

    def _delete(self) -> None:
        GL.glDeleteBuffers(1, [self.name])
