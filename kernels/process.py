"""The Python API: filtering arrays, and chains as lists of written filters."""

import importlib
import math
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.steps import Chain, changed_channels
from tileloupe.kernels.chain.syntax import Catalog, format_step
from tileloupe.kernels.chain.user_kernel import catalog_with, explained_compile_errors
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.cuda.evaluator import CudaEvaluator
from tileloupe.kernels.cuda.foreign import DeviceSource, StridedSamples
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.backends import (
    evaluator_for_gpu_array,
    on_backend,
    warn_of_failure,
)
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import LANES, PixelFormat, picked, quantize
from tileloupe.tiles.source import ArraySource, Source, check_shape

_SUSPICIOUS_CHANNELS = 16
T = TypeVar("T")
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

    def filtered(
        source: Source, evaluator: Evaluator, borrowed: exchange.BorrowedArray | None
    ) -> Any:
        job = Job.whole(source, Measurements(source).measured(chain, evaluator))
        changed = changed_channels(chain, job.image)
        if not borrowed:
            return _host_result(array, job, evaluator, changed)
        assert isinstance(evaluator, CudaEvaluator)
        result = exchange.empty_like(array, borrowed, evaluator.device)
        evaluator.evaluate_into(job, _strided(exchange.borrow(result, evaluator.device)), changed)
        return result

    result: Array = _run_on_array(array, chain, backend, alpha, white, filtered)
    return result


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

    def measured(source: Source, evaluator: Evaluator, _: object) -> Chain:
        return Measurements(source).measured(chain, evaluator)

    steps = _run_on_array(array, chain, backend, alpha, white, measured)
    return [format_step(step.frozen()) for step in steps]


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


def _run_on_array(
    array: Any,
    chain: Chain,
    backend: str,
    alpha: bool | None,
    white: float | None,
    work: Callable[[Source, Evaluator, exchange.BorrowedArray | None], T],
) -> T:
    array = exchange.detached(array)
    if not exchange.is_on_gpu(array):
        source = ArraySource(exchange.as_numpy(array), has_alpha=alpha)
        source.format = _with_white(source.format, white)
        _warn_of_shape(source)

        def on_host(evaluator: Evaluator) -> T:
            with evaluator.in_use():
                return work(source, evaluator, None)

        return on_backend(backend, chain, on_host, warn_of_failure)
    cuda = evaluator_for_gpu_array(backend, exchange.ordinal_of(array))
    with cuda.in_use(), explained_compile_errors(chain):
        borrowed = exchange.borrow(array, cuda.device)
        check_shape(borrowed.shape)
        height, width, channels = (*borrowed.shape, 1)[:3]
        pixel_format = PixelFormat.of_type(borrowed.dtype, channels, alpha)
        pixel_format = _with_white(pixel_format, white)
        on_gpu = DeviceSource(_strided(borrowed), width, height, pixel_format, cuda.device.ordinal)
        _warn_of_shape(on_gpu)
        return work(on_gpu, cuda, borrowed)


def _warn_of_shape(source: Source) -> None:
    if source.height <= LANES and source.format.channels > _SUSPICIOUS_CHANNELS:
        shape = source.height, source.width, source.format.channels
        cure = "if its channels come first, move them last, as by permute(1, 2, 0)"
        warnings.warn(f"{shape} is taken as (height, width, channels); {cure}", stacklevel=4)


def _with_white(pixel_format: PixelFormat, white: float | None) -> PixelFormat:
    if white is None:
        return pixel_format
    highest = (
        np.finfo(np.float32).max if pixel_format.is_float else np.iinfo(pixel_format.dtype).max
    )
    if not (math.isfinite(white) and pixel_format.black < white <= highest):
        raise ImageError(f"white must be above {pixel_format.black:g} and fit {pixel_format.dtype}")
    return replace(pixel_format, white=float(white))


def _strided(borrowed: exchange.BorrowedArray) -> StridedSamples:
    by_row, by_column, by_channel = (*borrowed.steps, 0)[:3]
    return StridedSamples(borrowed.address, (by_row, by_column, by_channel))


def _host_result(array: Any, job: Job, evaluator: Evaluator, changed: list[int]) -> Any:
    is_tensor = exchange.library_of(array) == "torch"
    result = np.array(array.detach().numpy() if is_tensor else array, order="C")
    planes = result.reshape(job.view.height, job.view.width, -1)
    layout = job.source.format
    for block in evaluator.blocks(job) if changed else ():
        target = planes[block.view.slices_in(job.view)]
        for group, places in block.groups_with(changed):
            pixels = evaluator.evaluate_group(group)
            pixels = pixels if pixels.dtype == layout.dtype else quantize(pixels, layout)
            if len(places) == layout.channels:
                target[...] = pixels
            else:
                target[..., list(places)] = picked(pixels, list(places.values()))
    return importlib.import_module("torch").from_numpy(result) if is_tensor else result
