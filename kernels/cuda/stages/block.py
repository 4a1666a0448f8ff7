"""Blocks of samples in device memory, and the memory that they borrow."""

import struct
from collections import defaultdict
from typing import Any

import numpy as np

from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.driver import CudaError
from tileloupe.kernels.cuda.exchange import contiguous_steps
from tileloupe.kernels.cuda.memory import DeviceBuffer

PACKED_BLOCK = struct.Struct("Q4q4i")
"""Mirrors `Block` in blocks.cu."""
_LEAST_BYTES = 4096


class DeviceBlock:
    """A strided view of device memory, which is sliced as a NumPy array is."""

    __slots__ = "address", "dtype", "owner", "shape", "steps"

    def __init__(
        self,
        address: int,
        shape: tuple[int, ...],
        steps: tuple[int, ...],
        dtype: np.dtype[Any],
        owner: object,
    ) -> None:
        """`steps` are in bytes, and `owner` keeps the memory alive."""
        self.address, self.shape, self.steps = address, shape, steps
        self.dtype, self.owner = dtype, owner

    def __getitem__(self, key: Any) -> "DeviceBlock":
        keys = key if isinstance(key, tuple) else (key,)
        if keys[0] is ...:
            keys = (slice(None),) * (len(self.shape) - len(keys) + 1) + keys[1:]
        address, shape, steps = self.address, [], []
        for each, length, step in zip(keys, self.shape, self.steps, strict=False):
            if isinstance(taken := range(length)[each], int):
                address += taken * step
            else:
                address += taken.start * step
                shape.append(len(taken))
                steps.append(taken.step * step)
        rest = slice(len(keys), None)
        sizes = (*shape, *self.shape[rest]), (*steps, *self.steps[rest])
        return DeviceBlock(address, *sizes, self.dtype, self.owner)

    def transpose(self, order: tuple[int, ...]) -> "DeviceBlock":
        shape, steps = (tuple(each[axis] for axis in order) for each in (self.shape, self.steps))
        return DeviceBlock(self.address, shape, steps, self.dtype, self.owner)

    def swapaxes(self, first: int, second: int) -> "DeviceBlock":
        order = list(range(len(self.shape)))
        order[first], order[second] = second, first
        return self.transpose(tuple(order))

    def packed(self) -> bytes:
        """Along an axis of length 1, every index reads the same, so it serves for any length."""
        steps = [step * (length > 1) for step, length in zip(self.steps, self.shape, strict=True)]
        return PACKED_BLOCK.pack(self.address, *steps, *self.shape)


class _Loan:
    """A buffer that goes back to its pool once no block refers to it."""

    def __init__(self, buffer: DeviceBuffer, spare: list[DeviceBuffer]) -> None:
        self.buffer, self._spare = buffer, spare

    def __del__(self) -> None:
        self._spare.append(self.buffer)


class BlockMemory:
    """Device memory for blocks that are all used on one stream, which orders their reuse."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._spare = defaultdict[int, list[DeviceBuffer]](list)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceBlock:
        steps = contiguous_steps(shape, dtype)
        # Four sizes to each doubling: few enough to be met again, and little is wasted.
        size = max(shape[0] * steps[0], _LEAST_BYTES)
        size += -size % (1 << size.bit_length() - 3)
        spare = self._spare[size]
        loan = _Loan(spare.pop() if spare else self._allocated(size), spare)
        return DeviceBlock(loan.buffer.address, shape, steps, dtype, loan)

    def _allocated(self, size: int) -> DeviceBuffer:
        try:
            return DeviceBuffer(self._context, size)
        except CudaError as error:
            if not error.is_out_of_memory:
                raise
        self._context.driver.call("cuCtxSynchronize")
        self.trim(0)
        return DeviceBuffer(self._context, size)

    def trim(self, kept_bytes: int) -> None:
        """Free spare buffers, the largest first. No kernel may still be using them."""
        held = sum([size * len(spare) for size, spare in self._spare.items()])
        for size in sorted(self._spare, reverse=True) if held > kept_bytes else ():
            while held > kept_bytes and self._spare[size]:
                self._spare[size].pop().close()
                held -= size
