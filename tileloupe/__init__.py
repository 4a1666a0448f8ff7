"""A tiled image viewer that filters on the GPU and measures what CUDA-OpenGL sharing costs."""

from importlib import import_module as _import_module
from pathlib import Path as _Path
from typing import TYPE_CHECKING

_HOMES = {
    "ImageWidget": ("gui.image_widget", "ImageWidget"),
    "TileloupeError": ("tiles.errors", "TileloupeError"),
    "freeze": ("kernels.process", "freeze"),
    "load_recipe": ("kernels.process", "load_recipe"),
    "objects": ("kernels.objects.api", "objects"),
    "open": ("tiles.image", "open_image"),
    "process": ("kernels.process", "process"),
    "save_recipe": ("kernels.process", "save_recipe"),
    "show": ("gui.live_view", "show"),
    "step": ("kernels.chain.python_step", "step"),
}
__all__ = [
    "ImageWidget",
    "TileloupeError",
    "__version__",
    "freeze",
    "load_recipe",
    "objects",
    "open",
    "process",
    "save_recipe",
    "show",
    "step",
]

# In a checkout the layers lie beside this package; an install puts them inside it.
_package = _Path(__file__).parent
if not (_package / "kernels" / "__init__.py").exists():
    __path__.append(str(_package.parent))

__version__: str = _import_module("tileloupe.tiles.version").VERSION

if TYPE_CHECKING:
    from tileloupe.gui.image_widget import ImageWidget
    from tileloupe.gui.live_view import show
    from tileloupe.kernels.chain.python_step import step
    from tileloupe.kernels.objects.api import objects
    from tileloupe.kernels.process import freeze, load_recipe, process, save_recipe
    from tileloupe.tiles.errors import TileloupeError
    from tileloupe.tiles.image import open_image as open
else:

    def __getattr__(name):
        """Load a public name on first use, so that importing the package stays quick."""
        if name not in _HOMES:
            raise AttributeError(f"module 'tileloupe' has no attribute {name!r}")
        module, own_name = _HOMES[name]
        globals()[name] = getattr(_import_module(f"tileloupe.{module}"), own_name)
        return globals()[name]
