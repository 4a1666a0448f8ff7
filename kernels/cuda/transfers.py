"""Moving host arrays to the GPU and back, through a little pinned memory that is used again."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.memory import GrowingBuffer
from tileloupe.tiles.background import THREAD_NAME, core_count, share_out
from tileloupe.tiles.limits import MIB

PINNED_BYTES = 8 * MIB
MOST_STREAMS = 8
Task = TypeVar("Task")


def memory_order(array: NDArray[Any]) -> tuple[int, ...]:
    """The axes from the slowest to the fastest. A copy that keeps this order is a plain one."""
    return tuple(np.argsort([-abs(step) for step in array.strides], kind="stable").tolist())


def packed_steps(shape: Sequence[int], order: Sequence[int], size: int) -> tuple[int, ...]:
    """The steps of an array with no gaps, whose axes lie in this order."""
    steps = [0] * len(shape)
    for axis in reversed(order):
        steps[axis], size = size, size * shape[axis]
    return tuple(steps)


def _pieces(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Consecutive parts that each fit the pinned memory."""
    if rows := PINNED_BYTES // (array.nbytes // len(array)):
        for first in range(0, len(array), rows):
            yield array[first : first + rows]
    else:
        for part in array:
            yield from _pieces(part)


class TransferStream:
    """A CUDA stream with its own pinned and device memory, for one thread at a time."""

    def __init__(self, device: Device) -> None:
        self._call, self._release = device.driver.call, device.driver.release
        self.memory = GrowingBuffer(device)
        self._address = int(self._call("cuMemAllocHost", PINNED_BYTES))
        self._pinned: Any = (ctypes.c_char * PINNED_BYTES).from_address(self._address)
        flags = device.driver.api.CUstream_flags.CU_STREAM_NON_BLOCKING
        self.stream = self._call("cuStreamCreate", int(flags))

    def upload(self, array: NDArray[Any], address: int) -> None:
        """Queue a packed copy in native byte order. Wait for the stream before the next upload."""
        dtype = array.dtype.newbyteorder("=")
        for number, piece in enumerate([array] if array.nbytes <= PINNED_BYTES else _pieces(array)):
            if number:
                self.synchronize()
            np.copyto(np.ndarray(piece.shape, dtype, self._pinned), piece)
            self._call("cuMemcpyHtoDAsync", address, self._address, piece.nbytes, self.stream)
            address += piece.nbytes

    def download(self, address: int, array: NDArray[Any]) -> None:
        """Fill the array from packed samples, once all that is queued has run."""
        dtype = array.dtype.newbyteorder("=")
        for piece in [array] if array.nbytes <= PINNED_BYTES else _pieces(array):
            self._call("cuMemcpyDtoHAsync", self._address, address, piece.nbytes, self.stream)
            self.synchronize()
            np.copyto(piece, np.ndarray(piece.shape, dtype, self._pinned))
            address += piece.nbytes

    def synchronize(self) -> None:
        self._call("cuStreamSynchronize", self.stream)

    def close(self) -> None:
        self.memory.close()
        self._release("cuStreamDestroy", self.stream)
        self._release("cuMemFreeHost", self._address)


class TransferStreams:
    """Several streams, each with a thread, so that uploads, kernels and downloads overlap."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.most = min(max(core_count(), 2), MOST_STREAMS)
        self.started: list[TransferStream] = []
        self._threads = ThreadPoolExecutor(self.most - 1, THREAD_NAME)

    def reserve(self, count: int, size: int) -> list[TransferStream]:
        """This many streams, each with at least that much device memory."""
        while len(self.started) < count:
            self.started.append(TransferStream(self._device))
        for each in self.started[:count]:
            each.memory.reserve(size)
        return self.started[:count]

    def release(self) -> None:
        while self.started:
            self.started.pop().close()

    def share(
        self,
        streams: Sequence[TransferStream],
        work: Callable[[TransferStream, Task], None],
        tasks: Sequence[Task],
    ) -> None:
        """Do the tasks, in this thread too. No thread is left at work, even after an error."""

        def serve(stream: TransferStream, taken: Iterator[Task]) -> None:
            try:
                self._device.make_current()
                for task in taken:
                    work(stream, task)
            except BaseException:
                self._device.driver.release("cuStreamSynchronize", stream.stream)
                raise

        share_out(tasks, [partial(serve, stream) for stream in streams], self._threads.submit)
