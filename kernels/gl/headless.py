"""A GL context with no display, from EGL."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.renderer import MINIMUM_VERSION, Renderer

_MAX_DEVICES = 32
_NO_CONTEXT = (
    "no OpenGL 4.1 context could be made without a display; install the graphics driver's EGL "
    "library or Mesa's (libegl1, libegl-mesa0, libgl1-mesa-dri)"
)


@contextmanager
def headless_context() -> Iterator[None]:
    """Make a context current on an NVIDIA GPU, or else on other hardware, or else in software."""
    try:
        from OpenGL import EGL
        from OpenGL.EGL.EXT.device_enumeration import eglQueryDevicesEXT
        from OpenGL.error import Error

        devices, count = (EGL.EGLDeviceEXT * _MAX_DEVICES)(), ctypes.c_int32()
        eglQueryDevicesEXT(_MAX_DEVICES, devices, ctypes.pointer(count))
    except Exception as error:  # PyOpenGL reports a missing library in many ways.
        raise GpuError(_NO_CONTEXT) from error

    ranked = []
    for index, device in enumerate(devices[: count.value]):
        with suppress(GpuError, Error), _context_on(EGL, device):
            is_nvidia = b"NVIDIA" in (GL.glGetString(GL.GL_VENDOR) or b"")
            ranked.append((not is_nvidia, Renderer.current().is_software, index))
            if is_nvidia:
                break
    if not ranked:
        raise GpuError(_NO_CONTEXT)
    with _context_on(EGL, devices[min(ranked)[-1]]):
        yield


@contextmanager
def _context_on(egl: Any, device: Any) -> Iterator[None]:
    from OpenGL.EGL.EXT.platform_base import eglGetPlatformDisplayEXT
    from OpenGL.EGL.EXT.platform_device import EGL_PLATFORM_DEVICE_EXT

    # The default display needs a window system; a device's own display does not.
    display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, None)
    if not display or not egl.eglInitialize(display, None, None):
        raise GpuError(_NO_CONTEXT)
    try:
        egl.eglBindAPI(egl.EGL_OPENGL_API)
        attributes = (ctypes.c_int32 * 7)(
            *(egl.EGL_CONTEXT_MAJOR_VERSION, MINIMUM_VERSION[0]),
            *(egl.EGL_CONTEXT_MINOR_VERSION, MINIMUM_VERSION[1]),
            *(egl.EGL_CONTEXT_OPENGL_PROFILE_MASK, egl.EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT),
            egl.EGL_NONE,
        )
        context = egl.eglCreateContext(display, None, egl.EGL_NO_CONTEXT, attributes)
        no_surface = egl.EGL_NO_SURFACE
        if not context or not egl.eglMakeCurrent(display, no_surface, no_surface, context):
            raise GpuError(_NO_CONTEXT)
        try:
            yield
        finally:
            egl.eglMakeCurrent(display, no_surface, no_surface, egl.EGL_NO_CONTEXT)
    finally:
        egl.eglTerminate(display)
