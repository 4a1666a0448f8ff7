"""PyOpenGL, loaded with its error checking off unless the program has loaded it already."""

import sys
from typing import Any

import OpenGL
from numpy.typing import NDArray

from tileloupe.kernels.errors import GpuError, OutOfMemoryError

# Checking makes the driver synchronous, which would distort every timing. It is read on import.
if "OpenGL.GL" not in sys.modules:
    OpenGL.ERROR_CHECKING = False

from OpenGL import GL

__all__ = ["GL", "as_buffer", "check_errors"]


def as_buffer(array: NDArray[Any]) -> Any:
    """For the type checker only, which does not know an array as a buffer before Python 3.12."""
    return array


def check_errors(doing: str) -> None:
    code = GL.glGetError()
    if code == GL.GL_OUT_OF_MEMORY:
        raise OutOfMemoryError(
            f"OpenGL ran out of memory while {doing}; zoom in or close other programs"
        )
    if code != GL.GL_NO_ERROR:
        raise GpuError(f"OpenGL reported error {int(code):#06x} while {doing}")
