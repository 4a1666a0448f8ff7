"""An offscreen GL context from GLX.

NVIDIA's driver refuses an EGL context in a process that already uses GLX, as Qt does.
"""

import ctypes
from contextlib import ExitStack
from ctypes import POINTER, byref, c_int, c_void_p
from typing import Any

from tileloupe.kernels.errors import GpuError

_X11, _GL = "libX11.so.6", "libGL.so.1"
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


def glx_context() -> ExitStack:
    """Make a context current in the calling thread, which must also be the one to end it."""
    wanted = (c_int * 3)(_DRAWABLE_TYPE, _PBUFFER_BIT, 0)
    size = (c_int * 5)(_PBUFFER_WIDTH, 1, _PBUFFER_HEIGHT, 1, 0)
    with ExitStack() as stack:
        display, x11 = _call(_X11, "XOpenDisplay", None), ctypes.CDLL(_X11)
        stack.callback(x11.XCloseDisplay, display)
        screen = x11.XDefaultScreen(display)
        configs = _call(_GL, "glXChooseFBConfig", display, screen, wanted, byref(c_int()))
        stack.callback(x11.XFree, configs)
        config, gl = c_void_p(ctypes.cast(configs, POINTER(c_void_p))[0]), ctypes.CDLL(_GL)
        surface = _call(_GL, "glXCreatePbuffer", display, config, size)
        stack.callback(gl.glXDestroyPbuffer, display, surface)
        context = _call(_GL, "glXCreateNewContext", display, config, _RGBA_TYPE, None, 1)
        stack.callback(gl.glXDestroyContext, display, context)
        _call(_GL, "glXMakeContextCurrent", display, surface, surface, context)
        stack.callback(gl.glXMakeContextCurrent, display, None, None, None)
        return stack.pop_all()


def current_glx() -> tuple[int, int] | None:
    """The calling thread's GLX context and its display, if it has one."""
    try:
        context, display = (_call(_GL, f"glXGetCurrent{n}") for n in ("Context", "Display"))
    except GpuError:
        return None
    return context.value or 0, display.value or 0
