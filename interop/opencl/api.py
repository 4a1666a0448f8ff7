"""Checked calls into the OpenCL loader. pyopencl's wheels are built without GL sharing."""

import ctypes
import sys
from ctypes import byref, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, NamedTuple

from tileloupe.kernels.errors import GpuError

_ALL_DEVICES, _GPU = 0xFFFFFFFF, 4
_DEVICE_TYPE, _DEVICE_NAME = 0x1000, 0x102B
_MOST = 16
_LOADER, _CURE = {
    "win32": ("OpenCL.dll", "it comes with the graphics card's own driver"),
    "darwin": ("/System/Library/Frameworks/OpenCL.framework/OpenCL", "this macOS has none"),
}.get(sys.platform, ("libOpenCL.so.1", "install ocl-icd-libopencl1"))


class ClDevice(NamedTuple):
    """An OpenCL device and its platform."""

    platform: c_void_p
    handle: c_void_p
    name: str
    is_gpu: bool


def sizes(*values: int) -> "ctypes.Array[c_size_t]":
    return (c_size_t * len(values))(*values)


class OpenCl:
    """The OpenCL loader, with calls that raise GpuError on failure."""

    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL(_LOADER)
        except OSError as error:
            raise GpuError(f"OpenCL is not installed; {_CURE}") from error

    def call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self._library, function)(*arguments):
            raise GpuError(f"{function} failed with OpenCL error {status}")

    def create(self, function: str, *arguments: Any) -> c_void_p:
        """Call a function that returns an object and gives its status through a last argument."""
        status, create = c_int32(), getattr(self._library, function)
        create.restype = c_void_p
        handle = create(*arguments, byref(status))
        if status.value or not handle:
            raise GpuError(f"{function} failed with OpenCL error {status.value}")
        return c_void_p(handle)

    def release(self, function: str, handle: c_void_p) -> None:
        getattr(self._library, function)(handle)

    def devices(self) -> list[ClDevice]:
        """GPUs first. Raises GpuError if there is none at all."""
        found = [
            self._describe(platform, device)
            for platform in self._listed("clGetPlatformIDs")
            for device in self._listed("clGetDeviceIDs", platform, c_uint64(_ALL_DEVICES))
        ]
        if not found:
            raise GpuError("OpenCL finds no device; install the OpenCL part of your GPU's driver")
        return sorted(found, key=lambda device: not device.is_gpu)

    def _listed(self, function: str, *arguments: Any) -> list[c_void_p]:
        handles, count = (c_void_p * _MOST)(), c_uint32()
        failed = getattr(self._library, function)(*arguments, _MOST, handles, byref(count))
        return [] if failed else [c_void_p(handle) for handle in handles[: count.value]]

    def _describe(self, platform: c_void_p, device: c_void_p) -> ClDevice:
        name, kind = ctypes.create_string_buffer(256), c_uint64()
        for key, value in ((_DEVICE_NAME, name), (_DEVICE_TYPE, kind)):
            self.call(
                "clGetDeviceInfo", device, key, c_size_t(ctypes.sizeof(value)), byref(value), None
            )
        return ClDevice(
            platform, device, name.value.decode(errors="replace"), bool(kind.value & _GPU)
        )
