"""Linear device memory."""

from typing import Any

import numpy as np

from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.foreign import DeviceSource, gather
from tileloupe.kernels.job import Job
from tileloupe.kernels.resident import read_rgba
from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.pixels import LANES, Pixels

_ROW_ALIGNMENT = 128


def pitch_for(width: int, dtype: np.dtype[Any]) -> int:
    return divide_up(width * LANES * dtype.itemsize, _ROW_ALIGNMENT) * _ROW_ALIGNMENT


class DeviceBuffer:
    def __init__(self, device: Device, size: int) -> None:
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


class DeviceImage(DeviceBuffer):
    """RGBA pixels in padded rows."""

    def __init__(self, device: Device, width: int, height: int, dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = (width, height, dtype), dtype
        self.pitch = pitch_for(width, dtype)
        super().__init__(device, self.pitch * height)

    def fill(self, job: Job, region: Rect, x: int, y: int) -> None:
        if isinstance(job.source, DeviceSource):
            gather(self._device, job, region, self.address_of(x, y), self.pitch)
            return
        rgba, copy = read_rgba(job, region), self._copy_into(Rect(x, y, *region[2:]))
        copy.srcMemoryType = self._device.driver.api.CUmemorytype.CU_MEMORYTYPE_HOST
        copy.srcHost, copy.srcPitch = rgba.ctypes.data, copy.WidthInBytes
        self._device.driver.call("cuMemcpy2DAsync", copy, self._device.stream)

    def download(self, rgba: Pixels) -> None:
        """Fill a contiguous array of the image's own shape."""
        copy = self._copy_into(Rect(0, 0, rgba.shape[1], rgba.shape[0]))
        copy.srcMemoryType, copy.srcDevice = copy.dstMemoryType, self.address
        copy.dstMemoryType = self._device.driver.api.CUmemorytype.CU_MEMORYTYPE_HOST
        copy.srcPitch, copy.dstHost, copy.dstPitch = self.pitch, rgba.ctypes.data, copy.WidthInBytes
        self._device.driver.call("cuMemcpy2DAsync", copy, self._device.stream)
        self._device.wait()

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
