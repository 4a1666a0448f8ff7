"""Getting CUDA's results to OpenGL, and timing the ways of doing so.

`api` is the public sharing API, whose names in `__all__` work in any program's current GL context.
`strategies` bring filtered tiles into textures, which `render` holds and draws. `timing` and `lab`
measure them and the `scenes`. `gl` and `opencl` support these, and an `Engine` owns all of it for
one GL context.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

_HOMES = {
    "Capture": "api.capture",
    "mapped": "api.mapping",
    "share_buffer": "api.handles",
    "share_renderbuffer": "api.handles",
    "share_texture": "api.handles",
}
__all__ = ["Capture", "mapped", "share_buffer", "share_renderbuffer", "share_texture"]

if TYPE_CHECKING:
    from tileloupe.interop.api.capture import Capture
    from tileloupe.interop.api.handles import share_buffer, share_renderbuffer, share_texture
    from tileloupe.interop.api.mapping import mapped
else:

    def __getattr__(name):
        """Load a public name on first use, so that the package can be imported without OpenGL."""
        if name not in _HOMES:
            raise AttributeError(f"module 'tileloupe.interop' has no attribute {name!r}")
        return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
