"""A GL timer query."""

import ctypes
from typing import Any

from tileloupe.kernels.gl.api import GL


class GlStopwatch:
    """A clock on GL's command queue."""

    def __init__(self) -> None:
        self._query = int(GL.glGenQueries(1)[0])

    def start(self) -> None:
        GL.glBeginQuery(GL.GL_TIME_ELAPSED, self._query)

    def stop(self) -> float:
        GL.glEndQuery(GL.GL_TIME_ELAPSED)
        nanoseconds: Any = (ctypes.c_uint64 * 1)()
        GL.glGetQueryObjectui64v(self._query, GL.GL_QUERY_RESULT, nanoseconds)
        return int(nanoseconds[0]) / 1e6

    def close(self) -> None:
        if self._query:
            GL.glDeleteQueries(1, [self._query])
        self._query = 0
