"""An offscreen GL context from GLX.

NVIDIA's driver refuses an EGL context in a process that already uses GLX, as Qt does.
"""

import ctypes
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from ctypes import POINTER, byref, c_int, c_void_p
from functools import cache
from threading import Lock
from typing import Any

from tileloupe.kernels.errors import GpuError

_X11, _GL = "libX11.so.6", "libGL.so.1"
_DRAWABLE_TYPE, _PBUFFER_BIT, _RGBA_TYPE = 0x8010, 4, 0x8014
_PBUFFER_WIDTH, _PBUFFER_HEIGHT = 0x8041, 0x8040
_IGNORE_X_ERROR = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)(lambda _display, _event: 0)
_ignoring = Lock()
"""The process has one handler, which two threads at once would put back too early."""


def _call(library: str, name: str, *arguments: Any) -> c_void_p:
    try:
        function = getattr(ctypes.CDLL(library), name)
    except OSError as error:
        raise GpuError(f"{library} is missing") from error
    function.restype = c_int if name == "glXMakeContextCurrent" else c_void_p
    if not (result := function(*arguments)):
        raise GpuError(f"{name} failed")
    return c_void_p(result)


def glx_context() -> AbstractContextManager[object]:
    """Make a context current in the calling thread, which must also be the one to end it."""
    _keep_server_running()
    with _x_errors_ignored():
        context = _new_context()

    def end() -> None:
        with _x_errors_ignored():
            context.close()

    ending = ExitStack()
    ending.callback(end)
    return ending


@cache
def _keep_server_running() -> None:
    """Hold one connection for life, since an X server may end or reset with its last."""
    _call(_X11, "XOpenDisplay", None)


@contextmanager
def _x_errors_ignored() -> Iterator[None]:
    """Xlib's own handler ends the process when a display refuses, as a remote one often does."""
    set_handler = ctypes.CDLL(_X11).XSetErrorHandler
    set_handler.argtypes, set_handler.restype = [c_void_p], c_void_p
    with _ignoring:
        earlier = set_handler(_IGNORE_X_ERROR)
        try:
            yield
        finally:
            set_handler(earlier)


def _new_context() -> ExitStack:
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
