"""A tiled image viewer that filters on the GPU and measures what CUDA-OpenGL sharing costs."""

from pathlib import Path as _Path

__version__ = "0.1.0"
__all__ = ["__version__"]

# In a checkout the layers lie beside this package; an install puts them inside it.
_package = _Path(__file__).parent
if not (_package / "kernels" / "__init__.py").exists():
    __path__.append(str(_package.parent))
