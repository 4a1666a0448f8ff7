"""The one way to an offscreen GL context on Windows and on macOS. Linux has EGL and GLX."""

import sys

from tileloupe.kernels.gl.cgl import make_cgl_context_current
from tileloupe.kernels.gl.wgl import make_wgl_context_current

_BY_SYSTEM = {"win32": make_wgl_context_current, "darwin": make_cgl_context_current}
make_native_context_current = _BY_SYSTEM.get(sys.platform)
