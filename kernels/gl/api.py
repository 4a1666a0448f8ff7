"""PyOpenGL, loaded with its error checking off unless the program has loaded it already."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import OpenGL
from numpy.typing import NDArray

from tileloupe.kernels.errors import GpuError, OutOfMemoryError

# Checking makes the driver synchronous, which would distort every timing. It is read on import.
if "OpenGL.GL" not in sys.modules:
    OpenGL.ERROR_CHECKING = False

from OpenGL import GL, platform
from OpenGL.error import GLError

__all__ = ["GL", "GLError", "as_buffer", "check_errors", "gl_checked", "platform"]


def as_buffer(array: NDArray[Any]) -> Any:
    """For the type checker only, which does not know an array as a buffer before Python 3.12."""
    return array


def check_errors(doing: str) -> None:
    if code := GL.glGetError():
        raise _error_for(int(code), doing)


@contextmanager
def gl_checked(doing: str, undo: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Raises GpuError, also in a program that has left PyOpenGL to raise its own."""
    try:
        try:
            yield
        except GLError as error:
            raise _error_for(int(error.err), doing) from error
        check_errors(doing)
    except GpuError:
        undo()
        raise


def _error_for(code: int, doing: str) -> GpuError:
    if code == GL.GL_OUT_OF_MEMORY:
        return OutOfMemoryError(
            f"OpenGL ran out of memory while {doing}; zoom in or close other programs"
        )
    return GpuError(f"OpenGL reported error {code:#06x} while {doing}")
