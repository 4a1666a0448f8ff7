"""The one way to an offscreen GL context on Windows and on macOS. Linux has EGL and GLX."""

import sys

from tileloupe.kernels.gl.cgl import cgl_context
from tileloupe.kernels.gl.wgl import wgl_context

_BY_SYSTEM = {"win32": wgl_context, "darwin": cgl_context}
native_context = _BY_SYSTEM.get(sys.platform)
