"""Whatever CUDA and OpenGL share. The names in `__all__` work in anyone's current GL context."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

_HOMES = {
    "Capture": "capture",
    "mapped": "mapping",
    "share_buffer": "shared",
    "share_renderbuffer": "shared",
    "share_texture": "shared",
}
__all__ = ["Capture", "mapped", "share_buffer", "share_renderbuffer", "share_texture"]

if TYPE_CHECKING:
    from tileloupe.interop.capture import Capture
    from tileloupe.interop.mapping import mapped
    from tileloupe.interop.shared import share_buffer, share_renderbuffer, share_texture
else:

    def __getattr__(name):
        """Load a public name on first use, so that the package can be imported without OpenGL."""
        if name not in _HOMES:
            raise AttributeError(f"module 'tileloupe.interop' has no attribute {name!r}")
        return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
