"""`process` for a chain with boundaries, whose result need not be shaped like the array."""

import importlib
import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np
import psutil
from numpy.typing import NDArray

from tileloupe.kernels.arrays import gpu, host
from tileloupe.kernels.arrays.recycling import recycled_empty
from tileloupe.kernels.arrays.request import (
    ArrayOptions,
    format_of,
    letters_of,
    order_of,
    warning_about,
)
from tileloupe.kernels.chain.steps import Chain, with_findings
from tileloupe.kernels.chain.user_kernel import explained_compile_errors
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.cuda.exchange import BorrowedArray
from tileloupe.kernels.cuda.libraries import Library, library_for
from tileloupe.kernels.cuda.stages.block import DeviceBlock
from tileloupe.kernels.cuda.stages.operations import CudaOperations
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.backends import on_backend, warn_of_failure
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.stages.evaluation import Evaluation, Purpose
from tileloupe.kernels.stages.frames import ArrayFrames, frames_in, stride_of
from tileloupe.kernels.stages.plan import stage_after
from tileloupe.kernels.stages.pool import borrowed_operations
from tileloupe.kernels.stages.pull import BlockPull
from tileloupe.kernels.stages.shape import Shape
from tileloupe.kernels.stages.stage import InputStage, Portion, Stage
from tileloupe.tiles.background import core_count, share_out
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import split_into_blocks
from tileloupe.tiles.limits import GIB, format_size
from tileloupe.tiles.metadata import Axis, Metadata

_PIECE_WIDTH, _PIECE_HEIGHT = 2048, 512
_PIECE_PIXELS = _PIECE_WIDTH * _PIECE_HEIGHT
_MOST_GPU_THREADS = 4


@dataclass(frozen=True, eq=False)
class ReshapeRequest:
    """A chain with boundaries, for arrays of one shape and type."""

    stage: Stage
    order: tuple[int, ...]
    """The array's axes, as `order_of` gives them."""
    result_shape: tuple[int, ...]
    result_order: tuple[int, ...]
    result_bytes: int
    warning: str

    def warn(self) -> None:
        if self.warning:
            warnings.warn(self.warning, stacklevel=4)

    def runs(self) -> Iterator[range]:
        """All of the result's positions, in runs along its longest axis."""
        sizes = [axis.size for axis in self.stage.shape.axes] or [1]
        along = sizes.index(max(sizes))
        stride, length = stride_of(sizes, along), sizes[along]
        for outer in range(0, math.prod(sizes), stride * length):
            for first in range(outer, outer + stride):
                yield range(first, outer + stride * length, stride)

    def check_fits(self, memory_bytes: int, where: str) -> None:
        if self.result_bytes > memory_bytes:
            raise FilterError(
                f"{self.stage.chain[-1].filter.name}: the result would take "
                f"{format_size(self.result_bytes)}, which is more than {where} has; crop first, or "
                f"write it to a file with tileloupe run"
            )


@lru_cache(maxsize=32)
def reshape_request_for(
    chain: Chain, shape: tuple[int, ...], dtype: np.dtype[Any], options: ArrayOptions
) -> ReshapeRequest:
    """Raises TileloupeError."""
    *stack, rows, columns, channels = order = order_of(shape, options.axes)
    letters, lengths = letters_of(options.axes or ""), (*shape, 1, 1)
    stack = [axis for axis in stack if axis < len(shape)]
    layout = format_of(dtype, lengths[channels], options)
    axes = tuple(Axis(letters[axis], shape[axis]) for axis in stack)
    notes = Metadata(is_rgb=layout.colour_channels == 3)
    stage = stage_after(InputStage(Shape(shape[columns], shape[rows], layout, notes, axes)), chain)
    made = stage.shape
    # The result's length along each of the array's axes that it has. New channels come last.
    kept = {stack[at]: axis.size for at, axis in zip(stage.kept_axes, made.axes, strict=True)}
    kept |= {rows: made.height, columns: made.width}
    has_become_grey = options.axes is None and layout.channels > 1
    if made.format.channels > 1 or (channels < len(shape) and not has_become_grey):
        kept[channels] = made.format.channels
    places = {axis: place for place, axis in enumerate(sorted(kept))}
    result_order = [places[stack[at]] for at in stage.kept_axes] or [len(places)]
    lacking = len(places) + (not stage.kept_axes)
    result_order += [places[rows], places[columns], places.get(channels, lacking)]
    result_shape = tuple(kept[axis] for axis in places)
    size = math.prod(result_shape) * made.stored_format.dtype.itemsize
    warning = warning_about(shape, options)
    return ReshapeRequest(stage, order, result_shape, tuple(result_order), size, warning)


def _host_view(array: NDArray[Any], order: Sequence[int]) -> NDArray[Any]:
    return array[(..., *[None] * (len(order) - array.ndim))].transpose(order)


def _device_view(array: BorrowedArray, order: tuple[int, ...]) -> DeviceBlock:
    lacking = len(order) - len(array.shape)
    shape, steps = (*array.shape, *[1] * lacking), (*array.steps, *[0] * lacking)
    return DeviceBlock(array.address, shape, steps, array.dtype, array).transpose(order)


def on_host(array: Any, chain: Chain, backend: str, options: ArrayOptions, out: Any) -> Any:
    given = exchange.as_numpy(exchange.detached(array))
    request = reshape_request_for(chain, given.shape, given.dtype, options)
    request.warn()
    shape, dtype = request.result_shape, request.stage.shape.stored_format.dtype
    if out is None:
        if request.result_bytes > GIB:
            request.check_fits(psutil.virtual_memory().total, "this machine")
        result = recycled_empty(shape, dtype)
    else:
        result = host.writable(out, shape, dtype)
        given = given.copy("K") if host.may_overlap(array, given, out, result) else given
    frames = ArrayFrames(_host_view(given, request.order), request.stage.stages[0].shape)
    fill = partial(_fill_host, request, frames, _host_view(result, request.result_order))
    _warn_of(on_backend(backend, chain, fill, warn_of_failure))
    if out is not None:
        library_for(out).note_written(out)
        return out
    is_tensor = exchange.library_of(array) == "torch"
    return importlib.import_module("torch").from_numpy(result) if is_tensor else result


def _fill_host(
    request: ReshapeRequest, frames: ArrayFrames, result: NDArray[Any], evaluator: Evaluator
) -> set[str]:
    """Gives the stages' cautions."""
    evaluation, bounds = (
        Evaluation(frames, Purpose.ARRAY, evaluator.name),
        request.stage.shape.bounds(),
    )
    together = max(_PIECE_PIXELS // bounds.area, 1)
    pieces = [
        Portion(run[first : first + together], 0, region)
        for run in request.runs()
        for first in range(0, len(run), together)
        for region in split_into_blocks(bounds, _PIECE_WIDTH, _PIECE_HEIGHT)
    ]

    def serve(taken: Iterator[Portion]) -> None:
        for piece in taken:
            target = frames_in(result, piece.positions)[:, *piece.region.slices_in(bounds)]
            evaluation.fill(request.stage, piece, target)

    threads = {"cuda": _MOST_GPU_THREADS, "gl": 1}.get(evaluator.name, core_count())
    # A user's function runs in the caller's thread, with the caller's settings and debugger.
    threads = 1 if any(each.calls_python for each in request.stage.stages) else threads
    share_out(pieces, [serve] * min(threads, len(pieces)))
    return evaluation.cautions


def _warn_of(cautions: set[str]) -> None:
    for caution in cautions:
        warnings.warn(caution, stacklevel=4)


def on_gpu(
    array: Any, library: Library, ordinal: int, chain: Chain, options: ArrayOptions, out: Any
) -> Any:
    with borrowed_operations("cuda", ordinal) as borrowed:
        operations = cast(CudaOperations, borrowed)
        device = operations.device
        given, operations.stream = library.borrow(array, device), library.stream(device)
        request = reshape_request_for(chain, given.shape, given.dtype, options)
        request.warn()
        shape, dtype = request.result_shape, request.stage.shape.stored_format.dtype
        if out is None:
            request.check_fits(device.total_bytes, "the GPU")
            result = library.empty_like(BorrowedArray(0, shape, (), dtype, given.owner), device)
        else:
            result = gpu.writable(out, shape, dtype, device, operations.stream)
        must_copy = out is not None and gpu.overlap(given, result)
        key = request, given.steps, result.steps, math.gcd(given.address, result.address, 8)
        if must_copy or not operations.replay(key, (given.address, result.address)):
            _warn_of(_fill_on_gpu(request, operations, key, given, result, must_copy))
    if out is not None:
        library_for(out).note_written(out)
    return result.owner if out is None else out


def _fill_on_gpu(
    request: ReshapeRequest,
    operations: CudaOperations,
    key: object,
    given: BorrowedArray,
    result: BorrowedArray,
    must_copy: bool,
) -> set[str]:
    """Gives the stages' cautions."""
    for array in (given, result):
        exchange.check_alignment(array.dtype, array.address, array.steps)
    source, target = _device_view(given, request.order), _device_view(result, request.result_order)
    with operations.recording(key, (source, target)), explained_compile_errors(request.stage.chain):
        if must_copy:
            source = operations.copy_of_span(source)
        frames = ArrayFrames(source, request.stage.stages[0].shape, operations.device.ordinal)
        evaluation = Evaluation(frames, Purpose.ARRAY, "cuda")
        pull = BlockPull(evaluation, request.stage, operations, evaluation.token)
        for run in request.runs():
            pull.carry_out(Portion(run, 0, request.stage.shape.bounds()), frames_in(target, run))
    return evaluation.cautions


def frames_of(
    array: Any, chain: Chain, options: ArrayOptions
) -> tuple[ReshapeRequest, ArrayFrames]:
    """The array's frames where they lie, ready to be read on any stream. Raises TileloupeError."""
    library = library_for(array)
    if (ordinal := library.ordinal_of(array)) is None:
        given = exchange.as_numpy(exchange.detached(array))
        request = reshape_request_for(chain, given.shape, given.dtype, options)
        return request, ArrayFrames(_host_view(given, request.order), request.stage.stages[0].shape)
    with borrowed_operations("cuda", ordinal) as borrowed:
        operations = cast(CudaOperations, borrowed)
        found = library.borrow(array, operations.device)
        operations.stream = library.stream(operations.device)
    exchange.check_alignment(found.dtype, found.address, found.steps)
    request = reshape_request_for(chain, found.shape, found.dtype, options)
    view = _device_view(found, request.order)
    return request, ArrayFrames(view, request.stage.stages[0].shape, ordinal)


def measured(array: Any, chain: Chain, backend: str, options: ArrayOptions) -> Chain:
    """The chain with what it finds in the array."""
    request, frames = frames_of(array, chain, options)
    return _measured(request, frames, chain, backend if frames.ordinal is None else "cuda")


def _measured(request: ReshapeRequest, frames: ArrayFrames, chain: Chain, backend: str) -> Chain:
    request.warn()
    for stage in request.stage.stages[1:]:
        count = stage.shape.positions
        if count > 1 and any(step.unknowns for step in stage.steps):
            raise ImageError(f"levels are frozen on one frame, and these are {count}; pick one")
    return with_findings(
        chain, Evaluation(frames, Purpose.ARRAY, backend).measured_steps(request.stage)
    )
