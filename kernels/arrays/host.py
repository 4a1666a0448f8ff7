"""Filtering an array that is in host memory, on any backend."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.arrays.recycling import recycled_empty
from tileloupe.kernels.arrays.request import (
    ArrayRequest,
    Meaning,
    check_output,
    measured_job,
    request_for,
)
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.cuda.evaluator import CudaEvaluator
from tileloupe.kernels.cuda.libraries import library_for
from tileloupe.kernels.evaluate.backends import on_backend, warn_of_failure
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.source import ArraySource


def filtered(array: Any, chain: Chain, backend: str, meaning: Meaning, out: Any) -> Any:
    is_tensor = type(array) is not np.ndarray and exchange.library_of(array) == "torch"
    given = exchange.as_numpy(array.detach() if is_tensor else array)
    request = request_for(chain, given.shape, given.dtype, meaning)
    request.warn()
    result = recycled_empty(given.shape, given.dtype) if out is None else _writable(out, given)
    if out is not None and np.may_share_memory(given, result):
        given = given.copy()

    def fill(evaluator: Evaluator) -> None:
        with evaluator.in_use():
            _fill(evaluator, request, request.view(given), request.view(result))

    on_backend(backend, chain, fill, warn_of_failure)
    if out is not None:
        return out
    return importlib.import_module("torch").from_numpy(result) if is_tensor else result


def measured(array: Any, chain: Chain, backend: str, meaning: Meaning) -> Chain:
    """The chain with what it finds in the array, which is one frame."""
    given = exchange.as_numpy(exchange.detached(array))
    request = request_for(chain, given.shape, given.dtype, meaning)
    request.warn()
    request.check_is_one_frame()

    def measure(evaluator: Evaluator) -> Chain:
        source = _source_of(request, request.view(given)[(0,) * len(request.stack)])
        with evaluator.in_use():
            return Measurements(source).measured(chain, evaluator)

    return on_backend(backend, chain, measure, warn_of_failure)


def _writable(out: Any, given: NDArray[Any]) -> NDArray[Any]:
    library = library_for(out)
    is_array = isinstance(out, np.ndarray) or exchange.library_of(out) == "torch"
    if not is_array or library.ordinal_of(out) is not None:
        raise ImageError("out must be a NumPy array or a tensor in host memory, as the input is")
    if not library.is_writable(out) or not (result := exchange.as_numpy(out)).flags.writeable:
        raise ImageError("out cannot be written: it is read-only, or needs a gradient")
    check_output(given.shape, given.dtype, result, result.strides)
    written: NDArray[Any] = result
    return written


def _source_of(request: ArrayRequest, frame: NDArray[Any]) -> ArraySource:
    source = ArraySource(frame)
    source.format = request.job.source.format
    return source


def _fill(
    evaluator: Evaluator, request: ArrayRequest, frames: NDArray[Any], results: NDArray[Any]
) -> None:
    cuda = evaluator if isinstance(evaluator, CudaEvaluator) and request.job.chain else None
    if cuda and not request.is_measured:
        cuda.filter_on_host(request.job, frames, results)
        return
    for index in np.ndindex(*request.stack):
        source, chain = _source_of(request, frames[index]), request.job.chain
        if request.is_measured:
            chain = Measurements(source).measured(chain, evaluator)
        if cuda:
            job = measured_job(request, chain)
            cuda.filter_on_host(job, frames[index][None], results[index][None])
        else:
            evaluator.evaluate_into(Job.whole(source, chain), results[index])
