"""An offscreen GL context from GLX.

NVIDIA's driver refuses an EGL context in a process that already uses GLX, as Qt does.
"""

import ctypes
from ctypes import POINTER, byref, c_int, c_void_p
from typing import Any

from tileloupe.kernels.errors import GpuError

_DRAWABLE_TYPE, _PBUFFER_BIT, _RGBA_TYPE = 0x8010, 4, 0x8014
_PBUFFER_WIDTH, _PBUFFER_HEIGHT = 0x8041, 0x8040


def _call(library: str, name: str, *arguments: Any) -> c_void_p:
    try:
        function = getattr(ctypes.CDLL(library), name)
    except OSError as error:
        raise GpuError(f"{library} is missing") from error
    function.restype = c_int if name == "glXMakeContextCurrent" else c_void_p
    if not (result := function(*arguments)):
        raise GpuError(f"{name} failed")
    return c_void_p(result)


def make_glx_context_current() -> None:
    """Give the calling thread a context for life, on a new connection to DISPLAY."""
    display, gl = _call("libX11.so.6", "XOpenDisplay", None), "libGL.so.1"
    screen = ctypes.CDLL("libX11.so.6").XDefaultScreen(display)
    wanted = (c_int * 3)(_DRAWABLE_TYPE, _PBUFFER_BIT, 0)
    configs = _call(gl, "glXChooseFBConfig", display, screen, wanted, byref(c_int()))
    config = c_void_p(ctypes.cast(configs, POINTER(c_void_p))[0])
    size = (c_int * 5)(_PBUFFER_WIDTH, 1, _PBUFFER_HEIGHT, 1, 0)
    surface = _call(gl, "glXCreatePbuffer", display, config, size)
    context = _call(gl, "glXCreateNewContext", display, config, _RGBA_TYPE, None, 1)
    _call(gl, "glXMakeContextCurrent", display, surface, surface, context)


def current_glx() -> tuple[int, int] | None:
    """The calling thread's GLX context and its display, if it has one."""
    try:
        context, display = (
            _call("libGL.so.1", f"glXGetCurrent{n}") for n in ("Context", "Display")
        )
    except GpuError:
        return None
    return context.value or 0, display.value or 0
