"""Busy work for GL, which stands in for an application's own rendering."""

from time import perf_counter

import numpy as np

from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.program import Program
from tileloupe.kernels.gl.texture import Texture

_SIDE = 256
_MOST_ROUNDS = 20_000
_CALIBRATIONS = 5


class GlLoad:
    """A draw that is calibrated to keep GL busy for a given time."""

    def __init__(self, wanted_ms: float) -> None:
        self._program = Program(read_source(__package__, "load.glsl"))
        self._target = Texture(_SIDE, _SIDE, np.dtype(np.uint8))
        self._rounds = 16
        self._time_ms()
        for _ in range(_CALIBRATIONS):
            self._rounds = max(round(self._rounds * min(wanted_ms / self._time_ms(), 16)), 1)
        self.measured_ms = self._time_ms()

    def _time_ms(self) -> float:
        GL.glFinish()
        start = perf_counter()
        self.queue()
        GL.glFinish()
        return (perf_counter() - start) * 1000

    def queue(self) -> None:
        self._program.use()
        self._target.bind_framebuffer()
        # Blending keeps a driver from dropping a draw that the next one covers.
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)
        for done in range(0, self._rounds, _MOST_ROUNDS):
            GL.glUniform1i(self._program["rounds"], min(self._rounds - done, _MOST_ROUNDS))
            self._program.cover(0, 0, _SIDE, _SIDE)
        GL.glDisable(GL.GL_BLEND)
        GL.glFlush()

    def close(self) -> None:
        self._program.close()
        self._target.close()
