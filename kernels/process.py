"""The Python API: filtering arrays, and chains as lists of written filters."""

import os
import warnings
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tileloupe.kernels.arrays import gpu, host, reshaping
from tileloupe.kernels.arrays.request import ArrayOptions, axes_named_by
from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.parameters import SideFile
from tileloupe.kernels.chain.steps import IS_BOUNDARY, Chain, cautions_of
from tileloupe.kernels.chain.syntax import Catalog, format_step
from tileloupe.kernels.chain.user_kernel import catalog_with
from tileloupe.kernels.cuda.libraries import library_for
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.backends import evaluator_for_gpu_array
from tileloupe.tiles.errors import ImageError

Array = TypeVar("Array")
FileName = str | os.PathLike[str]
Function = Callable[..., Any]
Filters = str | Function | Iterable[str | Function]
Kernels = FileName | Function | Iterable[FileName | Function]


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

    The result is of the input's array library, and is complete on return. It has the input's shape
    and type, unless a step such as crop or project changes them. A GPU array stays on the GPU. A
    filter is text, or a function of your own. `kernels` names files or functions of your own, for
    such text to use. `alpha` says whether the last channel is alpha, and `white` overrides the
    type's white. `axes` has a letter for each axis, such as "CYX" or "TCYX". `out` takes the result
    in place of a new array. Raises TileloupeError.
    """
    chain, options = parsed_chain(filters, kernels), array_options(array, axes, alpha, white)
    library, reshapes = library_for(array), any(map(IS_BOUNDARY, chain))
    result: Array
    if (ordinal := library.ordinal_of(array)) is None:
        result = (reshaping.on_host if reshapes else host.filtered)(
            array, chain, backend, options, out
        )
        return result
    cuda = evaluator_for_gpu_array(backend, ordinal)
    if reshapes:
        result = reshaping.on_gpu(array, library, ordinal, chain, options, out)
    else:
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
    """The filters, with the levels that `otsu` and the like find in this image written in."""
    chain, options = parsed_chain(filters, kernels), array_options(array, axes, alpha, white)
    library = library_for(array)
    if any(map(IS_BOUNDARY, chain)):
        steps = reshaping.measured(array, chain, backend, options)
    elif (ordinal := library.ordinal_of(array)) is None:
        steps = host.measured(array, chain, backend, options)
    else:
        cuda = evaluator_for_gpu_array(backend, ordinal)
        steps = gpu.measured(array, library, cuda, chain, options)
    return [format_step(step.frozen()) for step in steps]


def load_recipe(path: FileName, *, kernels: Kernels = ()) -> list[str]:
    """The filters in a recipe file or a preset, written as `process` takes them."""
    return list(map(format_step, recipe.load(Path(path), catalog_with(_own(kernels)))))


def save_recipe(path: FileName, filters: Filters, *, kernels: Kernels = ()) -> None:
    """Write filters to a recipe file, replacing any that is there."""
    recipe.save(Path(path), parsed_chain(filters, kernels))


def _own(kernels: Kernels) -> tuple[Path | Function, ...]:
    listed = [kernels] if isinstance(kernels, str | os.PathLike) or callable(kernels) else kernels
    return tuple(each if callable(each) else Path(each) for each in listed)


def array_options(
    array: object, axes: str | None, alpha: bool | None, white: float | None
) -> ArrayOptions:
    if axes is None and hasattr(array, "dims"):
        axes = axes_named_by(array)
    if not (axes is None or isinstance(axes, str)):
        raise ImageError(f'axes are written as letters, such as "CYX", and not as {axes!r}')
    return ArrayOptions(
        axes, None if alpha is None else bool(alpha), None if white is None else float(white)
    )


def _listed(filters: Filters) -> tuple[str | Function, ...]:
    if isinstance(filters, str) or callable(filters):
        return (filters,)
    for each in (listed := tuple(filters)):
        if not (isinstance(each, str) or callable(each)):
            raise FilterError("filters are functions, or text such as 'gaussian:sigma=2'")
    return listed


class _KeptChain(NamedTuple):
    chain: Chain
    cautions: list[str]
    files: list[SideFile]
    folder: str
    """The working folder, if the chain names any image by a relative name."""

    @property
    def is_outdated(self) -> bool:
        has_moved = self.folder and self.folder != os.getcwd()  # noqa: PTH109 - Path is slower.
        return bool(has_moved) or any(each.has_changed for each in self.files)


def parsed_chain(filters: Filters, kernels: Kernels, recipe_name: Path | None = None) -> Chain:
    """The same chain for the same texts and kernels, so that all that is kept for it is found.

    A recipe is read anew each time. The steps' cautions are given as warnings.
    """
    listed, own = _listed(filters), () if kernels == () else _own(kernels)
    try:
        contents = _contents_of(own) if own else ()
        hash((listed, own))
    except (OSError, ValueError, TypeError):  # Loading a kernel will say what is wrong with it.
        contents = None
    if recipe_name or contents is None:
        cautions = cautions_of(chain := recipe.assemble(recipe_name, listed, own)[0])
    else:
        if (kept := _kept_chain(listed, own, contents)).files and kept.is_outdated:
            _kept_chain.cache_clear()
            kept = _kept_chain(listed, own, contents)
        chain, cautions = kept.chain, kept.cautions
    for caution in cautions:
        warnings.warn(caution, stacklevel=3)
    return chain


def _contents_of(own: Iterable[Path | Function]) -> object:
    return tuple((each.absolute(), each.read_bytes()) for each in own if isinstance(each, Path))


@lru_cache(maxsize=32)
def _kept_chain(
    filters: tuple[str | Function, ...], own: tuple[Path | Function, ...], _contents: object
) -> _KeptChain:
    chain = recipe.assemble(None, filters, own)[0]
    files = [value for step in chain for value in step.values if isinstance(value, SideFile)]
    written = " ".join(map(str, filters))
    is_relative = any(str(each.path) not in written for each in files)
    return _KeptChain(chain, cautions_of(chain), files, str(Path.cwd()) if is_relative else "")


def chain_and_catalog(filters: Filters, kernels: Kernels) -> tuple[Chain, Catalog]:
    return recipe.assemble(None, _listed(filters), _own(kernels))


if hasattr(os, "register_at_fork"):
    # A child would share each open file's position with its parent.
    os.register_at_fork(after_in_child=_kept_chain.cache_clear)
