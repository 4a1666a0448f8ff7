"""Labels as a new GPU array of the caller's library."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from tileloupe.kernels.cuda.exchange import BorrowedArray, contiguous_steps
from tileloupe.kernels.cuda.libraries import library_for
from tileloupe.kernels.cuda.objects.labels import GpuMask
from tileloupe.kernels.cuda.stages.block import DeviceBlock
from tileloupe.kernels.cuda.stages.operations import CudaOperations
from tileloupe.kernels.objects.label_image import painted_labels
from tileloupe.kernels.objects.table import Selection
from tileloupe.kernels.stages.pool import borrowed_operations


def labels_like(
    array: Any,
    ordinal: int,
    frames: Sequence[Selection],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
) -> Any:
    library, sizes = library_for(array), (len(frames), *shape[-2:], 1)
    with borrowed_operations("cuda", ordinal) as borrowed:
        operations = cast(CudaOperations, borrowed)
        operations.stream = library.stream(operations.device)
        result = library.empty_like(BorrowedArray(0, shape, (), dtype, array), operations.device)
        blocks = DeviceBlock(result.address, sizes, contiguous_steps(sizes, dtype), dtype, result)
        for at, frame in enumerate(frames):
            numbers, findings = frame.numbers(frame.labels.astype(dtype)), frame.findings
            if isinstance(findings.pixels, GpuMask):
                findings.pixels.paint(operations, numbers, blocks[at].address)
            else:
                labels = painted_labels(findings.labelling, numbers, frame.shape.bounds())
                operations.copy(operations.from_host(labels[None, ..., None]), blocks[at : at + 1])
    return result.owner
