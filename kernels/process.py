"""The Python API: filtering arrays, and chains as lists of written filters."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from tileloupe.kernels.arrays import gpu, host
from tileloupe.kernels.arrays.request import ArrayOptions
from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.steps import Chain, side_files
from tileloupe.kernels.chain.syntax import Catalog, format_step
from tileloupe.kernels.chain.user_kernel import catalog_with
from tileloupe.kernels.cuda.libraries import library_for
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.backends import evaluator_for_gpu_array
from tileloupe.tiles.errors import ImageError

Array = TypeVar("Array")
FileName = str | os.PathLike[str]
Filters = str | Iterable[str]
Kernels = FileName | Iterable[FileName]


def process(
    array: Array,
    filters: Filters = (),
    backend: str = "auto",
    *,
    kernels: Kernels = (),
    alpha: bool | None = None,
    white: float | None = None,
    axes: str | None = None,
    out: Array | None = None,
) -> Array:
    """Filter an image shaped (height, width) or (height, width, channels), or a stack of them.

    The result has the input's shape, type and array library, and is complete on return. A GPU
    array stays on the GPU. `kernels` names files of your own filters. `alpha` says whether the last
    channel is alpha, and `white` overrides the type's white. `axes` has a letter for each axis,
    such as "CYX" or "TCYX", and each frame is filtered on its own. `out` takes the result in place
    of a new array. Raises TileloupeError.
    """
    chain, options = _parse(filters, kernels), _options(axes, alpha, white)
    library = library_for(array)
    result: Array
    if (ordinal := library.ordinal_of(array)) is None:
        result = host.filtered(array, chain, backend, options, out)
    else:
        cuda = evaluator_for_gpu_array(backend, ordinal)
        result = gpu.filtered(array, library, cuda, chain, options, out)
    return result


def freeze(
    array: object,
    filters: Filters,
    backend: str = "auto",
    *,
    kernels: Kernels = (),
    alpha: bool | None = None,
    white: float | None = None,
    axes: str | None = None,
) -> list[str]:
    """The filters, with the levels that `auto-levels` and `otsu` find in this image written in."""
    chain, options = _parse(filters, kernels), _options(axes, alpha, white)
    library = library_for(array)
    if (ordinal := library.ordinal_of(array)) is None:
        steps = host.measured(array, chain, backend, options)
    else:
        cuda = evaluator_for_gpu_array(backend, ordinal)
        steps = gpu.measured(array, library, cuda, chain, options)
    return [format_step(step.frozen()) for step in steps]


def load_recipe(path: FileName, *, kernels: Kernels = ()) -> list[str]:
    """The filters in a recipe file, written as `process` takes them."""
    return list(map(format_step, recipe.load(Path(path), catalog_with(_paths(kernels)))))


def save_recipe(path: FileName, filters: Filters, *, kernels: Kernels = ()) -> None:
    """Write filters to a recipe file, replacing any that is there."""
    recipe.save(Path(path), _parse(filters, kernels))


def _paths(kernels: Kernels) -> list[Path]:
    return list(map(Path, [kernels] if isinstance(kernels, str | os.PathLike) else kernels))


def _options(axes: str | None, alpha: bool | None, white: float | None) -> ArrayOptions:
    if not (axes is None or isinstance(axes, str)):
        raise ImageError(f'axes are written as letters, such as "CYX", and not as {axes!r}')
    return ArrayOptions(
        axes, None if alpha is None else bool(alpha), None if white is None else float(white)
    )


def _texts(filters: Filters) -> tuple[str, ...]:
    if isinstance(filters, str):
        return (filters,)
    for text in (texts := tuple(filters)):
        if not isinstance(text, str):
            raise FilterError("filters are written as text, such as 'gaussian:sigma=2'")
    return texts


def _parse(filters: Filters, kernels: Kernels) -> Chain:
    """The same chain for the same texts and kernels, so that all that is kept for it is found."""
    texts, paths = _texts(filters), () if kernels == () else tuple(_paths(kernels))
    chain = None
    with suppress(OSError, ValueError):  # Loading the kernel will say what is wrong.
        contents = tuple((path.absolute(), path.read_bytes()) for path in paths) if paths else ()
        chain = _kept_chain(texts, paths, contents)
    return recipe.assemble(None, texts, paths)[0] if chain is None else chain


@lru_cache(maxsize=32)
def _kept_chain(texts: tuple[str, ...], paths: tuple[Path, ...], _contents: object) -> Chain | None:
    """None for a chain that reads image files, which must be checked for changes each time."""
    chain = recipe.assemble(None, texts, paths)[0]
    return None if side_files(chain) else chain


def chain_and_catalog(filters: Filters, kernels: Kernels) -> tuple[Chain, Catalog]:
    return recipe.assemble(None, _texts(filters), _paths(kernels))
