"""Shapes in GL's memory, and drawing them."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_void_p

import numpy as np

from tileloupe.interop.gl.buffer import Buffer
from tileloupe.interop.scenes.moment import Transform
from tileloupe.interop.scenes.shapes import MeshData
from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.gl.api import GL, as_buffer
from tileloupe.kernels.gl.program import Program

SKY = 0.09, 0.1, 0.13


class Mesh:
    """A shape in GL's buffers, ready to draw."""

    def __init__(self, shape: MeshData, reflected: Buffer | None = None) -> None:
        self._count, self._array = shape.triangles.size, int(GL.glGenVertexArrays(1))
        self._buffers = [int(name) for name in GL.glGenBuffers(2)]
        GL.glBindVertexArray(self._array)
        targets = GL.GL_ARRAY_BUFFER, GL.GL_ELEMENT_ARRAY_BUFFER
        for target, name, values in zip(targets, self._buffers, shape, strict=True):
            GL.glBindBuffer(target, name)
            GL.glBufferData(target, values.nbytes, as_buffer(values), GL.GL_STATIC_DRAW)
        for location in range(3):
            _attribute(location, 3, shape.vertices.strides[0], 12 * location)
        if reflected:
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, reflected.name)
            _attribute(3, 4, 0, 0)

    def draw(
        self, program: Program, view_projection: Transform, model: Transform | None = None
    ) -> None:
        program.use()
        matrices = {
            "view_projection": view_projection,
            "model": np.eye(4) if model is None else model,
        }
        for name, matrix in matrices.items():
            GL.glUniformMatrix4fv(program[name], 1, True, as_buffer(matrix.astype(np.float32)))
        GL.glBindVertexArray(self._array)
        GL.glDrawElements(GL.GL_TRIANGLES, self._count, GL.GL_UNSIGNED_INT, None)

    def close(self) -> None:
        if self._array:
            GL.glDeleteVertexArrays(1, [self._array])
            GL.glDeleteBuffers(len(self._buffers), self._buffers)
        self._array = 0


def _attribute(location: int, count: int, stride: int, offset: int) -> None:
    GL.glEnableVertexAttribArray(location)
    GL.glVertexAttribPointer(location, count, GL.GL_FLOAT, False, stride, c_void_p(offset))


def mesh_program(kind: str = "LIT") -> Program:
    code = f"#define {kind}\n{read_source(__package__, 'mesh.glsl')}"
    return Program(code, vertex_code=f"#define VERTEX\n{code}")


@contextmanager
def drawing_in_depth(background: tuple[float, float, float, float]) -> Iterator[None]:
    """Clear the bound framebuffer, and test depth while the block lasts."""
    GL.glClearColor(*background)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT | GL.GL_STENCIL_BUFFER_BIT)
    GL.glEnable(GL.GL_DEPTH_TEST)
    try:
        yield
    finally:
        GL.glDisable(GL.GL_DEPTH_TEST)
