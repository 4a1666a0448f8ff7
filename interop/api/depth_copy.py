"""Copying a depth texture into an R32F texture, which CUDA can share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.interop.gl.state import (
    SavedGlState,
    UsageError,
    ask,
    is_compatibility_profile,
    number,
    number_at,
)
from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.program import Program
from tileloupe.kernels.gl.renderer import COMPUTE_VERSION
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.grid import divide_up
from tileloupe.tiles.series import Size

VIEWPORT_ARRAY = b"GL_ARB_viewport_array"
_OLDEST_GLSL, _CLIP_DISTANCES = 330, 8
_GROUP_SIZE = 32, 8
_IMAGE_BINDING = ("NAME", "LEVEL", "LAYERED", "LAYER", "ACCESS", "FORMAT")
_ALPHA_TEST, _POLYGON_STIPPLE = 0x0BC0, 0x0B42


def checked_projection(given: Any) -> NDArray[np.float64]:
    """The projection as in mathematics. Its last row tells whether it was given transposed."""
    try:
        matrix = np.array(given, np.float64).reshape(4, 4)
    except (TypeError, ValueError):
        raise UsageError("projection= takes a 4x4 matrix, as an array or 16 numbers") from None
    for each in (matrix, matrix.T) if np.isfinite(matrix).all() and np.linalg.det(matrix) else ():
        if np.abs(each[3]).tolist() in ([0, 0, 1, 0], [0, 0, 0, 1]):
            return each
    raise UsageError(
        "projection= is no perspective or orthographic matrix; pass it without the view matrix"
    )


def has_compute_shaders() -> bool:
    return (number(GL.GL_MAJOR_VERSION), number(GL.GL_MINOR_VERSION)) >= COMPUTE_VERSION


class DepthCopy:
    """The shader that copies depth, whatever state the caller's context is in."""

    def __init__(self, extensions: set[bytes]) -> None:
        self._has_clip_control = b"GL_ARB_clip_control" in extensions
        self._has_viewport_array = VIEWPORT_ARRAY in extensions
        # A compute shader is the quicker, and depends on far less of the caller's state.
        self._is_compute, code = has_compute_shaders(), read_source(__package__, "depth.glsl")
        if self._is_compute:
            self._program = Program(f"#define IS_COMPUTE\n{code}", is_compute=True)
        else:
            self._program = Program(code, version=_OLDEST_GLSL)

    def run(
        self, state: SavedGlState, depths: Texture, result: Texture, projection: NDArray[Any] | None
    ) -> None:
        """Copy `depths` into `result`.

        `state` must already keep the framebuffers and the active texture.
        """
        program, unit = self._program, number(GL.GL_ACTIVE_TEXTURE) - GL.GL_TEXTURE0
        theirs = number(GL.GL_CURRENT_PROGRAM)
        if theirs and ask("glGetProgramiv", theirs, GL.GL_DELETE_STATUS):
            raise UsageError(
                f"program {theirs} is deleted but still in use, so it could not be put back; call "
                f"glUseProgram(0) before take()"
            )
        state.callback(GL.glUseProgram, theirs)
        state.keep(GL.GL_VERTEX_ARRAY_BINDING, GL.glBindVertexArray)
        state.keep(GL.GL_SAMPLER_BINDING, GL.glBindSampler, unit)
        program.use()
        depths.bind()
        GL.glBindSampler(unit, 0)
        GL.glUniform1i(program["depths"], unit)
        rows = (
            np.zeros((2, 4)) if projection is None else self._unprojection(projection, result.size)
        )
        for name, row in zip(("above", "below"), rows.tolist(), strict=True):
            GL.glUniform4f(program[name], *row)
        (self._dispatch if self._is_compute else self._draw)(state, result)

    def _unprojection(self, projection: NDArray[Any], size: Size) -> NDArray[Any]:
        """The rows that give the eye's z and w from (pixel x, pixel y, window depth, 1)."""
        near, far = map(float, GL.glGetDoublev(GL.GL_DEPTH_RANGE))
        starts_at_0 = self._has_clip_control and number(GL.GL_CLIP_DEPTH_MODE) == GL.GL_ZERO_TO_ONE
        low, span = (0, 1) if starts_at_0 else (-1, 2)
        scale = span / ((far - near) or 1)
        from_window = np.diag([2 / size[0], 2 / size[1], scale, 1])
        from_window[:3, 3] = -1, -1, low - near * scale
        rows: NDArray[Any] = (np.linalg.inv(projection) @ from_window)[2:]
        return rows

    def _dispatch(self, state: SavedGlState, result: Texture) -> None:
        queries = (getattr(GL, f"GL_IMAGE_BINDING_{fact}") for fact in _IMAGE_BINDING)
        state.callback(GL.glBindImageTexture, 0, *(number_at(q, 0) for q in queries))
        GL.glBindImageTexture(0, result.name, 0, False, 0, GL.GL_WRITE_ONLY, GL.GL_R32F)
        across, up = map(divide_up, result.size, _GROUP_SIZE)
        GL.glDispatchCompute(across, up, 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)

    def _draw(self, state: SavedGlState, result: Texture) -> None:
        state.disable(GL.GL_CULL_FACE, GL.GL_COLOR_LOGIC_OP, GL.GL_POLYGON_SMOOTH)
        state.disable(*(GL.GL_CLIP_DISTANCE0 + plane for plane in range(_CLIP_DISTANCES)))
        front, back = np.resize(GL.glGetIntegerv(GL.GL_POLYGON_MODE), 2).tolist()
        if is_compatibility_profile():
            state.disable(_ALPHA_TEST, _POLYGON_STIPPLE)
            state.callback(GL.glPolygonMode, GL.GL_BACK, back)
        state.callback(GL.glPolygonMode, GL.GL_FRONT_AND_BACK, front)
        GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_FILL)
        state.disable_first(GL.GL_BLEND)
        state.callback(GL.glColorMaski, 0, *map(bool, GL.glGetBooleanv(GL.GL_COLOR_WRITEMASK)))
        GL.glColorMaski(0, True, True, True, True)
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, result.framebuffer.name)
        viewport = GL.glGetFloatv(GL.GL_VIEWPORT).tolist()
        if self._has_viewport_array:
            state.callback(GL.glViewportIndexedf, 0, *viewport)
            GL.glViewportIndexedf(0, 0, 0, *result.size)
        else:
            state.callback(GL.glViewport, *map(int, viewport))
            GL.glViewport(0, 0, *result.size)
        self._program.draw()

    def close(self) -> None:
        self._program.close()
