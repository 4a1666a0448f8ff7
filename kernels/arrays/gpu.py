"""Filtering an array that is on a GPU, where it is."""

from typing import Any

import numpy as np

from tileloupe.kernels.arrays.request import (
    ArrayOptions,
    ArrayRequest,
    check_output,
    measured_job,
    request_for,
)
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.chain.user_kernel import explained_compile_errors
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.evaluator import CudaEvaluator
from tileloupe.kernels.cuda.exchange import BorrowedArray
from tileloupe.kernels.cuda.foreign import DeviceSource, StridedSamples
from tileloupe.kernels.cuda.libraries import Library, library_for
from tileloupe.kernels.cuda.planes import DeviceView
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.tiles.errors import ImageError


def filtered(
    array: Any, library: Library, cuda: CudaEvaluator, chain: Chain, options: ArrayOptions, out: Any
) -> Any:
    device = cuda.device
    with cuda.in_use():
        given, stream = library.borrow(array, device), library.stream(device)
        request = request_for(chain, given.shape, given.dtype, options)
        request.warn()
        request = request.by_channel or request
        if out is None:
            _fill(cuda, request, given, result := library.empty_like(given, device), stream)
            return result.owner
        result = writable(out, given.shape, given.dtype, device, stream)
        if overlap(given, result):
            copy = library.empty_like(given, device)
            _fill(cuda, request_for((), given.shape, given.dtype, options), given, copy, stream)
            given = copy
        _fill(cuda, request, given, result, stream)
        library_for(out).note_written(out)
        return out


def measured(
    array: Any, library: Library, cuda: CudaEvaluator, chain: Chain, options: ArrayOptions
) -> Chain:
    """The chain with what it finds in the array, which is one frame."""
    with cuda.in_use():
        given = library.borrow(array, cuda.device)
        request = request_for(chain, given.shape, given.dtype, options)
        request.warn()
        request.check_is_one_frame()
        cuda.device.driver.call("cuStreamSynchronize", library.stream(cuda.device))
        return _measured(cuda, request, DeviceView(given.address, request.steps(given.steps)))


def writable(
    out: Any, shape: tuple[int, ...], dtype: np.dtype[Any], device: Context, stream: Any
) -> BorrowedArray:
    library = library_for(out)
    if library.ordinal_of(out) != device.ordinal:
        raise ImageError("out must be an array on the same GPU as the input")
    if not library.is_writable(out):
        raise ImageError("out cannot be written: it is read-only, or needs a gradient")
    result = library.borrow(out, device)
    check_output(shape, dtype, result, result.steps)
    if int(own_stream := library.stream(device)) != int(stream):
        device.driver.call("cuStreamSynchronize", own_stream)
    return result


def overlap(first: BorrowedArray, second: BorrowedArray) -> bool:
    start, size = exchange.span_of(first.shape, first.steps, first.dtype)
    other_start, other_size = exchange.span_of(second.shape, second.steps, second.dtype)
    return -other_size < (second.address + other_start) - (first.address + start) < size


def _fill(
    cuda: CudaEvaluator,
    request: ArrayRequest,
    given: BorrowedArray,
    result: BorrowedArray,
    stream: Any,
) -> None:
    source = DeviceView(given.address, request.steps(given.steps))
    output = DeviceView(result.address, request.steps(result.steps))
    if not request.is_measured:
        cuda.filter_on_device(request.job, request.stack, source, output, stream)
        return
    cuda.device.driver.call("cuStreamSynchronize", stream)  # Statistics run on our own streams.
    for index in np.ndindex(*request.stack):
        job = measured_job(request, _measured(cuda, request, source.frame(index)))
        cuda.filter_on_device(job, (1,), source.frame(index), output.frame(index), stream)


def _measured(cuda: CudaEvaluator, request: ArrayRequest, frame: DeviceView) -> Chain:
    empty, chain, (*_, row, column, channel) = request.job.source, request.job.chain, frame.steps
    exchange.check_alignment(empty.format.dtype, *frame)
    samples = StridedSamples(frame.address, (row, column, channel))
    source = DeviceSource(samples, empty.width, empty.height, empty.format, cuda.device.ordinal)
    with explained_compile_errors(chain):
        return Measurements(source).measured(chain, cuda)
