"""A GL context with no display, from libEGL."""

import ctypes
from contextlib import AbstractContextManager, ExitStack
from ctypes import c_int32, c_void_p
from typing import Any

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.renderer import COMPUTE_VERSION, MINIMUM_VERSION, Renderer

_MAX_DEVICES = 32
_PLATFORM_DEVICE, _OPENGL_API, _END_OF_LIST = 0x313F, 0x30A2, 0x3038
_MAJOR_VERSION, _MINOR_VERSION, _PROFILE_MASK, _CORE_PROFILE = 0x3098, 0x30FB, 0x30FD, 1
_NO_CONTEXT = (
    "no OpenGL 4.1 context could be made without a display ({}); install the graphics driver's "
    "EGL library or Mesa's (libegl1, libegl-mesa0, libgl1-mesa-dri)"
)


def _egl(name: str, *arguments: Any, returns: Any = c_int32) -> Any:
    try:
        find = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
    except OSError as error:
        raise GpuError(_NO_CONTEXT.format("libEGL is missing")) from error
    find.restype = c_void_p
    address = find(name.encode())
    if not address or not (result := ctypes.CFUNCTYPE(returns)(address)(*arguments)):
        raise GpuError(_NO_CONTEXT.format(f"{name} failed"))
    return c_void_p(result) if returns is c_void_p else result


def _context_on(device: c_void_p) -> ExitStack:
    """Make one current, until what this returns is closed."""
    # The default display needs a window system; a device's own does not. It is never
    # terminated, since everything in the process shares it.
    display = _egl("eglGetPlatformDisplayEXT", _PLATFORM_DEVICE, device, None, returns=c_void_p)
    _egl("eglInitialize", display, None, None)
    _egl("eglBindAPI", _OPENGL_API)
    try:  # NVIDIA's driver gives no more than the version that is asked for.
        context = _new_context(display, *COMPUTE_VERSION)
    except GpuError:
        context = _new_context(display, *MINIMUM_VERSION)
    with ExitStack() as stack:
        stack.callback(_egl, "eglDestroyContext", display, context)
        _egl("eglMakeCurrent", display, None, None, context)
        stack.callback(_egl, "eglMakeCurrent", display, None, None, None)
        return stack.pop_all()


def _new_context(display: c_void_p, major: int, minor: int) -> Any:
    wanted = _MAJOR_VERSION, major, _MINOR_VERSION, minor, _PROFILE_MASK, _CORE_PROFILE
    attributes = (c_int32 * 7)(*wanted, _END_OF_LIST)
    return _egl("eglCreateContext", display, None, None, attributes, returns=c_void_p)


def headless_context() -> AbstractContextManager[object]:
    """Make a context current on an NVIDIA GPU, or else on other hardware, or else in software."""
    devices, count = (c_void_p * _MAX_DEVICES)(), c_int32()
    _egl("eglQueryDevicesEXT", _MAX_DEVICES, devices, ctypes.byref(count))
    ranked, refusal = [], GpuError(_NO_CONTEXT.format("EGL lists no device"))
    for index in range(count.value):
        try:
            with _context_on(c_void_p(devices[index])):
                is_nvidia = b"NVIDIA" in (GL.glGetString(GL.GL_VENDOR) or b"")
                ranked.append((not is_nvidia, Renderer.current().is_software, index))
        except GpuError as error:
            refusal = error
    if not ranked:
        raise refusal
    return _context_on(c_void_p(devices[min(ranked)[-1]]))
