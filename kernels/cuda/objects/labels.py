"""A frame's mask and labels on the GPU, and the launches that work on them."""

import struct
from enum import IntEnum, auto
from functools import lru_cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.cuda.device import Launcher
from tileloupe.kernels.cuda.kernel import Kernel, cuda_files
from tileloupe.kernels.cuda.stages.block import DeviceBlock
from tileloupe.kernels.cuda.stages.kernels import sample_type
from tileloupe.kernels.cuda.stages.operations import CudaOperations
from tileloupe.kernels.objects.extents import Extents
from tileloupe.kernels.objects.runs import ROW_LENGTH, Runs
from tileloupe.kernels.objects.store import BlockGrid, Labelling, RunStore
from tileloupe.kernels.stages.pool import borrowed_operations
from tileloupe.tiles.grid import Rect, divide_up

WORD_BITS = 32
NO_TABLE = struct.pack("Q4i", 0, 0, 0, 0, 0)
_THREADS, _PAINTED_ROWS = (32, 4), 4
_INT32 = np.dtype(np.int32)


class LabelStep(IntEnum):
    """Mirrors `Step` in label.cu."""

    SEED = 0
    MERGE = auto()
    MARK_OUTSIDE = auto()
    FILL_HOLES = auto()
    COUNT_IN_ROWS = auto()
    COUNT_ROWS = auto()
    NUMBER = auto()


@lru_cache(maxsize=64)
def object_kernel(name: str, dtype: np.dtype[Any] = _INT32) -> Kernel:
    """`dtype` is that of the samples that it reads or writes."""
    rows = _PAINTED_ROWS if name == "paint" else 1
    code = (
        f"#define ROWS {rows}\n#define CHANNEL_THREADS 1\n#define ROW_LENGTH {ROW_LENGTH}ll",
        cuda_files("glsl.cu", "pixels.cu"),
        "struct Half;",
        *(f"using {role} = {sample_type(dtype)};" for role in ("Out", "First", "Second")),
        cuda_files("stages/blocks.cu", "objects/bits.cu", f"objects/{name}.cu"),
    )
    return Kernel("\n".join(code), _THREADS, (_THREADS[0], _THREADS[1] * rows))


def launch(
    operations: CudaOperations, kernel: Kernel, size: tuple[int, int], values: bytes
) -> None:
    launcher = Launcher(operations.device, kernel)
    launcher.aim(Rect(0, 0, *size), values)
    launcher.launch_on(operations.stream)


class GpuMask:
    """A mask as bits, with the union-find forest that labels it; see bits.cu."""

    def __init__(self, operations: CudaOperations, bounds: Rect) -> None:
        self.bounds, self._ordinal = bounds, operations.device.ordinal
        self.size = words, height = divide_up(bounds.width, WORD_BITS), bounds.height
        """In words."""
        sizes = *[words * height] * 2, WORD_BITS * words * height, words * height, height + 2
        self._blocks = [operations.empty((size,), _INT32) for size in sizes]
        self.counts = self._blocks[-1][height:]
        """The number of objects, and that of missing pixels."""

    def packed(self, connectivity: int = 8) -> bytes:
        addresses = [each.address for each in self._blocks]
        return struct.pack("5Q4i", *addresses, *self.bounds[2:], self.size[0], connectivity == 8)

    def take_steps(
        self,
        operations: CudaOperations,
        connectivity: int,
        *steps: LabelStep,
        table: bytes = NO_TABLE,
    ) -> None:
        launcher, start = (
            Launcher(operations.device, object_kernel("label")),
            self.packed(connectivity),
        )
        sizes = {LabelStep.COUNT_IN_ROWS: (1, self.size[1]), LabelStep.COUNT_ROWS: (1, 1)}
        for step in steps:
            values = start + table + struct.pack("2i", step, 0)
            launcher.aim(Rect(0, 0, *sizes.get(step, self.size)), values)
            launcher.launch_on(operations.stream)

    def paint(self, operations: CudaOperations, numbers: NDArray[Any], address: int) -> None:
        """Write `numbers[object]`, with objects from 1, into contiguous memory of that type."""
        table = operations.from_host(numbers)
        values = self.packed() + struct.pack("2Q", table.address, address)
        launch(operations, object_kernel("paint", numbers.dtype), self.bounds[2:], values)

    def paint_on_host(self, numbers: NDArray[Any], out: NDArray[Any]) -> None:
        with borrowed_operations("cuda", self._ordinal) as borrowed:
            operations = cast(CudaOperations, borrowed)

            def fill(block: DeviceBlock) -> None:
                self.paint(operations, numbers, block.address)

            operations.fill_host(out, fill)

    def on_host(self, grid: BlockGrid, extents: Extents) -> Labelling:
        numbers, store = np.arange(len(extents.area) + 1), RunStore(grid)
        labels = np.empty((self.bounds.height, self.bounds.width), np.int32)
        self.paint_on_host(numbers.astype(np.int32), labels)
        for block in grid.blocks():
            store.add(Runs.of(labels[block.slices_in(self.bounds)], block), block)
        return Labelling(store, numbers, extents)
