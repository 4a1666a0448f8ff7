"""An offscreen GL context on Windows, from WGL."""

import ctypes
import struct
from contextlib import AbstractContextManager, ExitStack
from ctypes import c_int, c_void_p
from typing import Any

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.renderer import COMPUTE_VERSION, MINIMUM_VERSION

# Such a window gets no broadcasts, whose senders would wait for a thread that never answers.
_MESSAGE_ONLY = c_void_p(-3)
_DRAW_TO_WINDOW, _SUPPORT_OPENGL = 0x04, 0x20
_PIXEL_FORMAT = struct.pack("<2HI2B30x", 40, 1, _DRAW_TO_WINDOW | _SUPPORT_OPENGL, 0, 32)
_MAJOR_VERSION, _MINOR_VERSION, _PROFILE_MASK, _CORE_PROFILE = 0x2091, 0x2092, 0x9126, 1
_NO_CONTEXT = "no OpenGL 4.1 context could be made ({}); install the graphics card's own driver"


def _call(library: str, name: str, *arguments: Any, returns: Any = c_void_p) -> Any:
    function = getattr(ctypes.CDLL(library), name)
    function.restype = returns
    if not (result := function(*arguments)):
        raise GpuError(_NO_CONTEXT.format(f"{name} failed"))
    return returns(result)


def wgl_context() -> AbstractContextManager[object]:
    """Make a context current in the calling thread, which must also be the one to end it."""
    user32, place = ctypes.CDLL("user32"), (0, 0, 1, 1, _MESSAGE_ONLY)
    with ExitStack() as stack:
        window = _call("user32", "CreateWindowExW", 0, "STATIC", None, 0, *place, None, None, None)
        stack.callback(user32.DestroyWindow, window)
        surface = _call("user32", "GetDC", window)
        stack.callback(user32.ReleaseDC, window, surface)
        context = _context_for(surface)
        # Deleting a context also makes it no longer current.
        stack.callback(ctypes.CDLL("opengl32").wglDeleteContext, context)
        _call("opengl32", "wglMakeCurrent", surface, context, returns=c_int)
        return stack.pop_all()


def _context_for(surface: c_void_p) -> c_void_p:
    ctypes.CDLL("opengl32")  # GDI looks for pixel formats only once this is loaded.
    chosen = _call("gdi32", "ChoosePixelFormat", surface, _PIXEL_FORMAT, returns=c_int)
    _call("gdi32", "SetPixelFormat", surface, chosen, _PIXEL_FORMAT, returns=c_int)
    # Only a context of the old kind can tell where the function for the new kind is.
    old = _call("opengl32", "wglCreateContext", surface)
    _call("opengl32", "wglMakeCurrent", surface, old, returns=c_int)
    try:
        return _core_context(surface)
    finally:
        _call("opengl32", "wglDeleteContext", old, returns=c_int)


def _core_context(surface: c_void_p) -> c_void_p:
    address = _call("opengl32", "wglGetProcAddress", b"wglCreateContextAttribsARB")
    create = ctypes.CFUNCTYPE(c_void_p)(address.value)
    for major, minor in (COMPUTE_VERSION, MINIMUM_VERSION):
        wanted = _MAJOR_VERSION, major, _MINOR_VERSION, minor, _PROFILE_MASK, _CORE_PROFILE
        if context := create(surface, None, (c_int * 7)(*wanted, 0)):
            return c_void_p(context)
    raise GpuError(_NO_CONTEXT.format("the driver has only older versions"))
