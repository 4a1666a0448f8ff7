"""A compute shader, or a fragment shader that by default runs once for every pixel in view."""

import operator
from collections.abc import Callable, Hashable
from typing import Any

from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.errors import CompileError
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.grid import divide_up

GROUP_SIDE = 16

Call = Callable[..., object]
"""What makes a GL call, given the function and its arguments. A recording keeps it as well."""


class Program:
    """A linked GL program."""

    def __init__(
        self, code: str, is_compute: bool = False, *, vertex_code: str = "", version: int = 410
    ) -> None:
        self.is_compute = is_compute
        self._locations: dict[str, int] = {}
        self._name = int(GL.glCreateProgram())
        # A core profile draws nothing without a vertex array, even an empty one.
        self._vertex_array = int(GL.glGenVertexArrays(1))
        try:
            if is_compute:
                self._attach(GL.GL_COMPUTE_SHADER, code, 430)
            else:
                vertex_code = vertex_code or read_source("tileloupe.kernels.gl", "cover.glsl")
                self._attach(GL.GL_VERTEX_SHADER, vertex_code, version)
                self._attach(GL.GL_FRAGMENT_SHADER, code, version)
            GL.glLinkProgram(self._name)
            if not GL.glGetProgramiv(self._name, GL.GL_LINK_STATUS):
                raise CompileError("GLSL", _log(GL.glGetProgramInfoLog(self._name)), code)
        except CompileError:
            self.close()
            raise

    def _attach(self, kind: int, code: str, version: int) -> None:
        shader = GL.glCreateShader(kind)
        GL.glShaderSource(shader, f"#version {version} core\n{code}")
        GL.glCompileShader(shader)
        GL.glAttachShader(self._name, shader)
        GL.glDeleteShader(shader)  # It lives on for as long as it is attached.
        if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
            raise CompileError("GLSL", _log(GL.glGetShaderInfoLog(shader)), code)

    def __getitem__(self, uniform: str) -> int:
        """A uniform's location. One that the compiler dropped is -1, which GL ignores."""
        if uniform not in self._locations:
            self._locations[uniform] = int(GL.glGetUniformLocation(self._name, uniform))
        return self._locations[uniform]

    def use(self, call: Call = operator.call) -> None:
        call(GL.glUseProgram, self._name)
        if not self.is_compute:
            call(GL.glBindVertexArray, self._vertex_array)

    def cover(self, x: int, y: int, width: int, height: int, call: Call = operator.call) -> None:
        call(GL.glViewport, x, y, width, height)
        self.draw(call)

    def dispatch(self, width: int, height: int, call: Call = operator.call) -> None:
        """Run a compute shader, whose groups are GROUP_SIDE squared, over this many pixels."""
        call(GL.glDispatchCompute, divide_up(width, GROUP_SIDE), divide_up(height, GROUP_SIDE), 1)

    def draw(self, call: Call = operator.call) -> None:
        call(GL.glDrawArrays, GL.GL_TRIANGLES, 0, 3)

    def close(self) -> None:
        if self._name:
            GL.glDeleteProgram(self._name)
            GL.glDeleteVertexArrays(1, [self._vertex_array])
        self._name = 0


class ProgramCache:
    """Programs that are kept for reuse. On software GL, each takes about 2 MiB."""

    def __init__(self) -> None:
        self._programs: dict[Hashable, Program] = {}
        """The least recently used come first."""

    def get(self, key: Hashable, make: Callable[[], Program]) -> Program:
        program = self._programs.pop(key, None) or make()
        self._programs[key] = program
        return program

    def trim(self, count: int) -> None:
        """Close all but this many of the most recently used."""
        while len(self._programs) > count:
            self._programs.pop(next(iter(self._programs))).close()


def _log(log: Any) -> str:
    return log.decode(errors="replace") if isinstance(log, bytes) else str(log)
