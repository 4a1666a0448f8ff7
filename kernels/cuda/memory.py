"""Linear device memory."""

from typing import Any

import numpy as np

from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.planes import pitch_for
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import LANES, Pixels


class DeviceBuffer:
    """A block of linear device memory."""

    def __init__(self, device: Context, size: int) -> None:
        self._device = device
        self.size = size
        self.address = int(device.driver.call("cuMemAlloc", size))

    def write(self, array: np.ndarray[Any, Any]) -> None:
        """Queue a copy of a contiguous array. The driver has taken the bytes when this returns."""
        arguments = self.address, array.ctypes.data, array.nbytes, self._device.stream
        self._device.driver.call("cuMemcpyHtoDAsync", *arguments)

    def clear(self) -> None:
        self._device.driver.call("cuMemsetD8Async", self.address, 0, self.size, self._device.stream)

    def read_into(self, array: np.ndarray[Any, Any]) -> None:
        arguments = array.ctypes.data, self.address, array.nbytes, self._device.stream
        self._device.driver.call("cuMemcpyDtoHAsync", *arguments)
        self._device.wait()

    def close(self) -> None:
        address, self.address = self.address, 0
        if address:
            self._device.wait_before_release()
            self._device.driver.release("cuMemFree", address)


class GrowingBuffer:
    """Device memory that is replaced whenever more is needed. Its contents are then lost."""

    def __init__(self, device: Context) -> None:
        self._device = device
        self._buffer: DeviceBuffer | None = None
        self.address = self.size = 0

    def reserve(self, size: int) -> None:
        if size > self.size:
            self.close()
            self._buffer = DeviceBuffer(self._device, size)
            self.address, self.size = self._buffer.address, size

    def write(self, array: np.ndarray[Any, Any]) -> None:
        """Make room for a contiguous array, and queue its copy."""
        self.reserve(array.nbytes)
        assert self._buffer
        self._buffer.write(array)

    def close(self) -> None:
        buffer, self._buffer, self.address, self.size = self._buffer, None, 0, 0
        if buffer:
            buffer.close()


class DeviceImage(DeviceBuffer):
    """RGBA pixels in padded rows."""

    def __init__(self, device: Device, width: int, height: int, dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = (width, height, dtype), dtype
        self.pitch = pitch_for(width, LANES * dtype.itemsize)
        super().__init__(device, self.pitch * height)
        self._device: Device = device

    def fill(self, job: Job, region: Rect, x: int, y: int) -> None:
        self.upload(Rect(x, y, region.width, region.height), job.read_rgba(region))

    def upload(self, region: Rect, rgba: Pixels) -> None:
        copy = self._copy_into(region)
        copy.srcMemoryType = self._device.driver.api.CUmemorytype.CU_MEMORYTYPE_HOST
        copy.srcHost, copy.srcPitch = rgba.ctypes.data, copy.WidthInBytes
        self._device.driver.call("cuMemcpy2DAsync", copy, self._device.stream)

    def read(self, region: Rect) -> Pixels:
        rgba = np.empty((region.height, region.width, LANES), self.dtype)
        copy = self._copy_into(region)
        copy.srcMemoryType, copy.srcDevice = copy.dstMemoryType, self.address_of(region.x, region.y)
        copy.dstMemoryType = self._device.driver.api.CUmemorytype.CU_MEMORYTYPE_HOST
        copy.srcPitch, copy.dstHost, copy.dstPitch = self.pitch, rgba.ctypes.data, copy.WidthInBytes
        self._device.driver.call("cuMemcpy2DAsync", copy, self._device.stream)
        self._device.wait()
        return rgba

    def copy_from(self, other: "DeviceImage", region: Rect, x: int, y: int) -> None:
        copy = self._copy_into(Rect(x, y, region.width, region.height))
        copy.srcMemoryType = copy.dstMemoryType
        copy.srcDevice, copy.srcPitch = other.address_of(region.x, region.y), other.pitch
        self._device.driver.call("cuMemcpy2DAsync", copy, self._device.stream)

    def address_of(self, x: int, y: int) -> int:
        return self.address + y * self.pitch + x * LANES * self.dtype.itemsize

    def _copy_into(self, region: Rect) -> Any:
        api = self._device.driver.api
        copy = api.CUDA_MEMCPY2D()
        copy.dstMemoryType = api.CUmemorytype.CU_MEMORYTYPE_DEVICE
        copy.dstDevice, copy.dstPitch = self.address_of(region.x, region.y), self.pitch
        copy.WidthInBytes, copy.Height = region.width * LANES * self.dtype.itemsize, region.height
        return copy


class StagingBuffer:
    """Device memory, and as much pinned host memory to bring it to."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._buffer: DeviceBuffer | None = None
        self.on_device = self.on_host = 0

    def reserve(self, size: int) -> None:
        if not (self._buffer and self.on_host and self._buffer.size >= size):
            self.close()
            self._buffer = DeviceBuffer(self._device, size)
            self.on_device = self._buffer.address
            self.on_host = int(self._device.driver.call("cuMemAllocHost", size))

    def send_to_device(self, size: int) -> None:
        arguments = self.on_device, self.on_host, size, self._device.stream
        self._device.driver.call("cuMemcpyHtoDAsync", *arguments)

    def bring_to_host(self, size: int) -> None:
        arguments = self.on_host, self.on_device, size, self._device.stream
        self._device.driver.call("cuMemcpyDtoHAsync", *arguments)
        self._device.wait()

    def close(self) -> None:
        if self._buffer:
            self._buffer.close()
        if self.on_host:
            self._device.driver.release("cuMemFreeHost", self.on_host)
        self._buffer, self.on_device, self.on_host = None, 0, 0
