"""An offscreen GL context on macOS, from CGL."""

import ctypes
from contextlib import AbstractContextManager, ExitStack
from ctypes import byref, c_int, c_void_p
from typing import Any

from tileloupe.kernels.errors import GpuError

_FRAMEWORK = "/System/Library/Frameworks/OpenGL.framework/OpenGL"
_ALLOW_OFFLINE_RENDERERS, _PROFILE, _CORE_4_1 = 96, 99, 0x4100


def _call(name: str, *arguments: Any) -> None:
    if code := getattr(ctypes.CDLL(_FRAMEWORK), name)(*arguments):
        raise GpuError(f"no OpenGL 4.1 context could be made ({name} gave error {code})")


def cgl_context() -> AbstractContextManager[object]:
    """Make a context current in the calling thread, which must also be the one to end it."""
    wanted = (c_int * 4)(_PROFILE, _CORE_4_1, _ALLOW_OFFLINE_RENDERERS, 0)
    pixel_format, context = c_void_p(), c_void_p()
    with ExitStack() as stack:
        _call("CGLChoosePixelFormat", wanted, byref(pixel_format), byref(c_int()))
        stack.callback(_call, "CGLDestroyPixelFormat", pixel_format)
        _call("CGLCreateContext", pixel_format, None, byref(context))
        stack.callback(_call, "CGLDestroyContext", context)
        _call("CGLSetCurrentContext", context)
        stack.callback(_call, "CGLSetCurrentContext", None)
        return stack.pop_all()
