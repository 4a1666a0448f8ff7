"""The Python API: filtering arrays, and chains as lists of written filters."""

import importlib
import math
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tileloupe.kernels import recipe
from tileloupe.kernels.backends import checked_backend, choose_evaluator, cuda_evaluator
from tileloupe.kernels.chain import Chain, changed_channels
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.cuda.evaluator import CudaEvaluator
from tileloupe.kernels.cuda.foreign import DeviceSource, Strided
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluator import Evaluator
from tileloupe.kernels.job import Job
from tileloupe.kernels.statistics.measure import Measurements
from tileloupe.kernels.syntax import Catalog, format_step
from tileloupe.kernels.user_kernel import catalog_with, explained_compile_errors
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import LANES, PixelFormat
from tileloupe.tiles.source import ArraySource, Source, check_shape

_SUSPICIOUS_CHANNELS = 16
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
) -> Array:
    """Filter an image shaped (height, width) or (height, width, channels) into a new array.

    The result has the input's shape, type and array library, and is complete on return. A GPU
    array stays on the GPU. `kernels` names files of your own filters. `alpha` says whether the last
    channel is alpha, and `white` overrides the type's white. Raises TileloupeError.
    """
    chain = _parse(filters, kernels)
    with _opened(array, chain, backend, alpha, white) as (source, evaluator, borrowed):
        if source.height <= LANES and source.format.channels > _SUSPICIOUS_CHANNELS:
            shape = source.height, source.width, source.format.channels
            cure = "if its channels come first, move them last, as by permute(1, 2, 0)"
            warnings.warn(f"{shape} is taken as (height, width, channels); {cure}", stacklevel=2)
        job = Job.whole(source, Measurements(source).measured(chain, evaluator))
        changed = changed_channels(chain, job.image)
        result: Any
        if borrowed:
            assert isinstance(evaluator, CudaEvaluator)
            result = exchange.empty_like(array, borrowed, evaluator.device)
            output = exchange.borrow(result, evaluator.device)
            evaluator.evaluate_into(job, _strided(output), changed)
        else:
            result = _host_result(array, job, evaluator, changed)
    return result  # type: ignore[no-any-return]


def freeze(
    array: object,
    filters: Filters,
    backend: str = "auto",
    *,
    kernels: Kernels = (),
    alpha: bool | None = None,
    white: float | None = None,
) -> list[str]:
    """The filters, with the levels that `auto-levels` and `otsu` find in this image written in."""
    chain = _parse(filters, kernels)
    with _opened(array, chain, backend, alpha, white) as (source, evaluator, _):
        return [format_step(s.frozen()) for s in Measurements(source).measured(chain, evaluator)]


def load_recipe(path: FileName, *, kernels: Kernels = ()) -> list[str]:
    """The filters in a recipe file, written as `process` takes them."""
    return list(map(format_step, recipe.load(Path(path), catalog_with(_paths(kernels)))))


def save_recipe(path: FileName, filters: Filters, *, kernels: Kernels = ()) -> None:
    """Write filters to a recipe file, replacing any that is there."""
    recipe.save(Path(path), _parse(filters, kernels))


def _paths(kernels: Kernels) -> list[Path]:
    return list(map(Path, [kernels] if isinstance(kernels, str | os.PathLike) else kernels))


def _parse(filters: Filters, kernels: Kernels) -> Chain:
    return chain_and_catalog(filters, kernels)[0]


def chain_and_catalog(filters: Filters, kernels: Kernels) -> tuple[Chain, Catalog]:
    texts = [filters] if isinstance(filters, str) else list(filters)
    if not all(isinstance(text, str) for text in texts):
        raise FilterError("filters are written as text, such as 'gaussian:sigma=2'")
    return recipe.assemble(None, texts, _paths(kernels))


@contextmanager
def _opened(
    array: Any, chain: Chain, backend: str, alpha: bool | None, white: float | None
) -> Iterator[tuple[Source, Evaluator, exchange.Borrowed | None]]:
    array = exchange.detached(array)
    if not exchange.is_on_gpu(array):
        source = ArraySource(exchange.as_numpy(array), has_alpha=alpha)
        source.format = _with_white(source.format, white)
        evaluator = choose_evaluator(backend, chain)
        with evaluator.in_use(), explained_compile_errors(chain):
            yield source, evaluator, None
        return
    if checked_backend(backend) not in ("auto", "cuda"):
        raise FilterError(f"the {backend} backend cannot read a GPU array; copy it or use cuda")
    cuda = cuda_evaluator(exchange.ordinal_of(array))
    with cuda.in_use(), explained_compile_errors(chain):
        borrowed = exchange.borrow(array, cuda.device)
        check_shape(borrowed.shape)
        height, width, channels = (*borrowed.shape, 1)[:3]
        pixel_format = PixelFormat.of_type(borrowed.dtype, channels, alpha)
        pixel_format = _with_white(pixel_format, white)
        yield (
            DeviceSource(_strided(borrowed), width, height, pixel_format, cuda.device.ordinal),
            cuda,
            borrowed,
        )


def _with_white(pixel_format: PixelFormat, white: float | None) -> PixelFormat:
    if white is None:
        return pixel_format
    highest = (
        np.finfo(np.float32).max if pixel_format.is_float else np.iinfo(pixel_format.dtype).max
    )
    if not (math.isfinite(white) and pixel_format.black < white <= highest):
        raise ImageError(f"white must be above {pixel_format.black:g} and fit {pixel_format.dtype}")
    return replace(pixel_format, white=float(white))


def _strided(borrowed: exchange.Borrowed) -> Strided:
    by_row, by_column, by_channel = (*borrowed.steps, 0)[:3]
    return Strided(borrowed.address, (by_row, by_column, by_channel))


def _host_result(array: Any, job: Job, evaluator: Evaluator, changed: list[int]) -> Any:
    is_tensor = exchange.library_of(array) == "torch"
    result = np.array(array.detach().numpy() if is_tensor else array, order="C")
    planes = result.reshape(job.view.height, job.view.width, -1)
    chosen = changed if len(changed) < planes.shape[2] else slice(None)
    for block in evaluator.blocks(job) if changed else ():
        with np.errstate(over="ignore"):
            pixels = evaluator.evaluate(block)
            planes[block.view.slices_in(job.view)][..., chosen] = pixels[..., chosen]
    return importlib.import_module("torch").from_numpy(result) if is_tensor else result
