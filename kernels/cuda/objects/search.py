"""A search for objects in one piece, of which only the table leaves the GPU."""

import struct
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.cuda.objects.labels import GpuMask, LabelStep, launch, object_kernel
from tileloupe.kernels.cuda.stages.block import DeviceBlock
from tileloupe.kernels.cuda.stages.operations import CudaOperations
from tileloupe.kernels.objects.extents import Extents
from tileloupe.kernels.objects.findings import ObjectFindings
from tileloupe.kernels.objects.request import Search
from tileloupe.kernels.objects.sums import PERIMETER_STEPS, Sums
from tileloupe.kernels.stages.pull import BlockPull

_FIXED_POINT = 2**32
_PERIMETER_STEPS = np.rint(PERIMETER_STEPS * _FIXED_POINT).astype(np.int64).tobytes()
_EXTENT_ROWS, _MOMENT_ROWS, _SAMPLE_ROWS = 6, 5, 4
_FAR = np.iinfo(np.int64).max


def search_on_gpu(search: Search, pull: BlockPull) -> ObjectFindings | None:
    """None if there are too many objects, since only a search in blocks drops small ones early."""
    operations, inputs, bounds = (
        cast(CudaOperations, pull.operations),
        search.inputs,
        search.grid.bounds,
    )
    mask, connectivity = GpuMask(operations, bounds), int(search.options.connectivity)
    _pack(operations, mask, inputs.objects.block(bounds, pull), search)
    labelling = LabelStep.SEED, LabelStep.MERGE
    if search.options.fill_holes:
        mask.take_steps(operations, 4, *labelling, LabelStep.MARK_OUTSIDE, LabelStep.FILL_HOLES)
    mask.take_steps(
        operations, connectivity, *labelling, LabelStep.COUNT_IN_ROWS, LabelStep.COUNT_ROWS
    )
    samples = inputs.measured.block(bounds, pull) if search.channels else None
    count, missing = operations.downloaded(mask.counts).tolist()
    if count > search.most_objects:
        return None
    rows = _EXTENT_ROWS + (_MOMENT_ROWS + 1 + _SAMPLE_ROWS * search.channels) * search.is_measured
    cells = np.zeros((rows, 0), np.int64)
    if count:
        operations.clear(table := operations.empty((rows, count), cells.dtype))
        packed = struct.pack("Q4i", table.address, count, search.channels, *bounds[:2])
        mask.take_steps(operations, connectivity, LabelStep.NUMBER, table=packed)
        given = samples or DeviceBlock(0, (1,) * 4, (0,) * 4, np.dtype(np.uint8), None)
        values = mask.packed(connectivity) + packed + given.packed() + _PERIMETER_STEPS
        launch(operations, object_kernel("measure", given.dtype), mask.size, values)
        cells = operations.downloaded(table)
    sums = _sums_in(cells[_EXTENT_ROWS:], search.channels) if search.is_measured else None
    return ObjectFindings(
        search.grid, Extents(*cells[:_EXTENT_ROWS]), sums, mask, bounds.area - missing
    )


def _pack(operations: CudaOperations, mask: GpuMask, given: DeviceBlock, search: Search) -> None:
    """To fill holes, the background is labelled first."""
    operations.clear(mask.counts)
    settings = struct.pack("d2i", search.inputs.objects.above, search.options.fill_holes, 0)
    values = mask.packed() + given.packed() + settings
    launch(operations, object_kernel("pack", given.dtype), mask.size, values)


def _sums_in(cells: NDArray[Any], channels: int) -> Sums:
    count = cells.shape[1]
    known, total, *keys = cells[_MOMENT_ROWS + 1 :].reshape(_SAMPLE_ROWS, channels, count)
    least, greatest = ((each ^ (each >> 63 & _FAR)).view(np.float64) for each in keys)
    shapes = _as_floats(cells[:_MOMENT_ROWS]), cells[_MOMENT_ROWS] / _FIXED_POINT
    samples = _as_floats(known), total.view(np.float64), least, greatest
    return Sums(*shapes, np.zeros(count, bool), *samples)


def _as_floats(rows: NDArray[np.int64]) -> NDArray[np.float64]:
    """In their own memory, since touching fresh memory takes longer than converting them."""
    floats = rows.view(np.float64)
    for target, row in zip(floats, rows, strict=True):
        target[:] = row
    return floats
