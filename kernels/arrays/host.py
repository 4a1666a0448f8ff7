"""Filtering an array that is in host memory, on any backend."""

import importlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.arrays.recycling import recycled_empty
from tileloupe.kernels.arrays.request import (
    ArrayOptions,
    ArrayRequest,
    check_output,
    measured_job,
    request_for,
)
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.cuda.libraries import library_for
from tileloupe.kernels.evaluate.backends import on_backend, warn_of_failure
from tileloupe.kernels.evaluate.evaluator import Evaluator, frame_source
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.tiles.errors import ImageError

Part = tuple[NDArray[Any], NDArray[Any]]
"""Some frames of the input, and the same frames of the result."""
_OVERLAP_EFFORT: Any = 10_000  # NumPy's annotations allow only 0 and -1.


def filtered(array: Any, chain: Chain, backend: str, options: ArrayOptions, out: Any) -> Any:
    is_tensor = type(array) is not np.ndarray and exchange.library_of(array) == "torch"
    given = exchange.as_numpy(array.detach() if is_tensor else array)
    request = request_for(chain, given.shape, given.dtype, options)
    request.warn()
    result = (
        recycled_empty(given.shape, given.dtype)
        if out is None
        else writable(out, given.shape, given.dtype)
    )
    parts: Iterable[Part] = [(given, result)]
    if out is not None and may_overlap(array, given, out, result):
        parts = _copied_parts(request, given, result)
    for part in parts:
        on_backend(backend, chain, partial(_fill, request, *part), warn_of_failure)
    if out is not None:
        library_for(out).note_written(out)
        return out
    return importlib.import_module("torch").from_numpy(result) if is_tensor else result


def measured(array: Any, chain: Chain, backend: str, options: ArrayOptions) -> Chain:
    """The chain with what it finds in the array, which is one frame."""
    given = exchange.as_numpy(exchange.detached(array))
    request = request_for(chain, given.shape, given.dtype, options)
    request.warn()
    request.check_is_one_frame()

    def measure(evaluator: Evaluator) -> Chain:
        source = frame_source(request.job, request.view(given)[(0,) * len(request.stack)])
        with evaluator.in_use():
            return Measurements(source).measured(chain, evaluator)

    return on_backend(backend, chain, measure, warn_of_failure)


def writable(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    library = library_for(out)
    is_array = isinstance(out, np.ndarray) or exchange.library_of(out) == "torch"
    if not is_array or library.ordinal_of(out) is not None:
        raise ImageError("out must be a NumPy array or a tensor in host memory, as the input is")
    if not library.is_writable(out) or not (result := exchange.as_numpy(out)).flags.writeable:
        raise ImageError("out cannot be written: it is read-only, or needs a gradient")
    check_output(shape, dtype, result, result.strides)
    written: NDArray[Any] = result
    return written


def _are_maps_of_one_file(first: object, second: object) -> bool:
    if not (isinstance(first, np.memmap) and isinstance(second, np.memmap)):
        return False
    return first.filename is not None and first.filename == second.filename


def may_overlap(array: Any, given: NDArray[Any], out: Any, result: NDArray[Any]) -> bool:
    """For the input and the output, each as the caller has passed it and as NumPy's view of it."""
    if _are_maps_of_one_file(array, out):
        return True
    try:
        return bool(np.shares_memory(given, result, max_work=_OVERLAP_EFFORT))
    except np.exceptions.TooHardError:
        return True


def _copied_parts(
    request: ArrayRequest, given: NDArray[Any], result: NDArray[Any]
) -> Iterator[Part]:
    """In place, a stack is copied one frame at a time, so that it may be larger than memory."""
    if (given.ctypes.data, given.strides) != (result.ctypes.data, result.strides):
        yield given.copy("K"), result
        return
    stack_axes = request.order[: len(request.stack)]
    lengths = [length if axis in stack_axes else 1 for axis, length in enumerate(given.shape)]
    for index in np.ndindex(*lengths):
        frame = tuple(
            slice(place, place + 1) if axis in stack_axes else slice(None)
            for axis, place in enumerate(index)
        )
        yield given[frame].copy("K"), result[frame]


def _fill(
    request: ArrayRequest, given: NDArray[Any], result: NDArray[Any], evaluator: Evaluator
) -> None:
    """The arrays may have fewer frames than the request."""
    if evaluator.name == "cuda":
        request = request.by_channel or request
    frames, results = request.view(given), request.view(result)
    with evaluator.in_use():
        if not request.is_measured:
            evaluator.filter_arrays(request.job, frames, results)
            return
        for index in np.ndindex(*frames.shape[:-3]):
            measurements = Measurements(frame_source(request.job, frames[index]))
            job = measured_job(request, measurements.measured(request.job.chain, evaluator))
            evaluator.filter_arrays(job, frames[index][None], results[index][None])
