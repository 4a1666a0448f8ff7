"""Our own copy of another library's GPU array, made without touching host memory."""

import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.driver import CudaError
from tileloupe.kernels.cuda.exchange import BorrowedArray, span_of
from tileloupe.kernels.cuda.foreign import DeviceSource, StridedSamples
from tileloupe.kernels.cuda.memory import DeviceBuffer
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import PixelFormat, Pixels


class Snapshot(DeviceSource):
    """A copy of one frame of another library's GPU array, as a source."""

    def __init__(
        self,
        context: Context,
        samples: StridedSamples,
        width: int,
        height: int,
        layout: PixelFormat,
    ) -> None:
        super().__init__(samples, width, height, layout, context.ordinal)
        self._context = context

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        """Download a region, for the probe, an export, or a strategy that does not use CUDA."""
        (by_row, by_column, by_channel), channels = self.samples.steps, self.format.channels
        first = self.samples.address + y * by_row + x * by_column
        if abs(by_channel) <= abs(by_row):
            return self._download(first, (height, width, channels))
        # Planes lie far apart, and what is between them is not wanted.
        planes = (first + channel * by_channel for channel in range(channels))
        return np.dstack([self._download(plane, (height, width, 1)) for plane in planes])

    def _download(self, first: int, shape: tuple[int, int, int]) -> Pixels:
        start, size = span_of(shape, self.samples.steps, self.format.dtype)
        content = np.empty(size, np.uint8)
        try:
            with self._context.current():
                self._context.driver.call("cuMemcpyDtoH", content.ctypes.data, first + start, size)
        except CudaError as error:  # No other strategy could do better.
            raise ImageError(f"the array can no longer be read from the GPU: {error}") from error
        return np.ndarray(shape, self.format.dtype, content, -start, self.samples.steps)


class Snapshots:
    """A pool of device memory for snapshots, so that a stream of frames needs only a few.

    A snapshot's memory is used again once nothing refers to it. The pool owns the context, and
    frees everything once it and all its snapshots are dropped.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self._spare: deque[DeviceBuffer] = deque()
        weakref.finalize(self, _close, context, self._spare).atexit = False

    def take(self, array: BorrowedArray, layout: PixelFormat, stream: Any) -> Snapshot:
        """`array` is shaped (height, width, channels), and is ready on the stream. The context must
        be current."""
        (start, size), context = span_of(array.shape, array.steps, array.dtype), self.context
        buffer = self._buffer_of(size)
        try:
            copy = buffer.address, array.address + start, size, stream
            context.driver.call("cuMemcpyDtoDAsync", *copy)
            context.driver.call("cuStreamSynchronize", stream)
        except BaseException:
            buffer.close()
            raise
        (height, width, _), (by_row, by_column, by_channel) = array.shape, array.steps
        samples = StridedSamples(buffer.address - start, (by_row, by_column, by_channel))
        snapshot = Snapshot(context, samples, width, height, layout)
        weakref.finalize(snapshot, self._keep_spare, buffer)
        return snapshot

    def _keep_spare(self, buffer: DeviceBuffer) -> None:
        self._spare.append(buffer)

    def _buffer_of(self, size: int) -> DeviceBuffer:
        while self._spare:
            if (buffer := self._spare.pop()).size == size:
                return buffer
            buffer.close()
        return DeviceBuffer(self.context, size)

    def free_spares(self) -> None:
        _free(self.context, self._spare)


def _free(context: Context, buffers: deque[DeviceBuffer]) -> None:
    with suppress(CudaError), context.current():
        while buffers:
            buffers.pop().close()


def _close(context: Context, buffers: deque[DeviceBuffer]) -> None:
    _free(context, buffers)
    context.close()
