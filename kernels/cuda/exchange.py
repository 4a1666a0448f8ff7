"""Taking GPU arrays from other libraries, by DLPack or the CUDA array interface."""

import ctypes
import math
import sys
from dataclasses import dataclass
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np

from tileloupe.kernels.cuda.context import OnStream
from tileloupe.kernels.cuda.driver import started_driver
from tileloupe.tiles.errors import ImageError

_DLPACK_CUDA_DEVICES = (2, 13)  # Plain and managed memory.
_MOST_SPREAD = 4
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f"}
_DLPACK_OTHER_NAMES = {4: "bfloat16", 5: "complex", 6: "bool"}


class _DlTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def span_of(
    shape: tuple[int, ...], steps: tuple[int, ...], dtype: np.dtype[Any]
) -> tuple[int, int]:
    """Where an array's bytes start, counted from its first sample, and how many there are."""
    start, size = 0, dtype.itemsize
    for side, step in zip(shape, steps, strict=True):
        start, size = start + (side - 1) * min(step, 0), size + (side - 1) * abs(step)
    return start, size


@dataclass(frozen=True)
class BorrowedArray:
    """The address and layout of another library's GPU array."""

    address: int
    shape: tuple[int, ...]
    steps: tuple[int, ...]
    """In bytes."""
    dtype: np.dtype[Any]
    owner: object
    """Keeps the memory alive."""

    @property
    def is_scattered(self) -> bool:
        _, size = span_of(self.shape, self.steps, self.dtype)
        return size > _MOST_SPREAD * math.prod(self.shape) * self.dtype.itemsize


def _has_cuda_dlpack(array: Any) -> bool:
    return hasattr(array, "__dlpack__") and array.__dlpack_device__()[0] in _DLPACK_CUDA_DEVICES


def detached(array: Any) -> Any:
    """The array without any PyTorch gradient, which would keep it from handing over its memory."""
    return array.detach() if library_of(array) == "torch" else array


def as_numpy(array: Any) -> Any:
    if np.ma.isMaskedArray(array):
        raise ImageError("masked arrays are not supported; use array.filled(nan) on floats")
    try:
        return np.asarray(array)
    except (TypeError, ValueError) as error:
        raise ImageError(f"this is not an array of integers or floats: {error}") from error


def flags_as_bytes(array: Any) -> Any:
    """A view of a boolean array as zeros and ones. Any other array stays as it is."""
    if not str(getattr(array, "dtype", "")).endswith("bool"):
        return array
    return array.view(sys.modules["torch"].uint8 if library_of(array) == "torch" else np.uint8)


def compact(array: Any) -> Any:
    """A packed copy of an array whose samples lie far apart, if CuPy or PyTorch can make one."""
    if library_of(array) == "torch":
        return array.contiguous()
    return array.copy() if library_of(array) == "cupy" else array


def is_on_gpu(array: object) -> bool:
    return _has_cuda_dlpack(array) or hasattr(array, "__cuda_array_interface__")


def ordinal_of(array: Any) -> int:
    if _has_cuda_dlpack(array):
        return int(array.__dlpack_device__()[1])
    address, driver = array.__cuda_array_interface__["data"][0], started_driver()
    attribute = driver.api.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    return int(driver.call("cuPointerGetAttribute", attribute, address)) if address else 0


def borrow(array: Any, device: OnStream) -> BorrowedArray:
    """Describe the array, and make the device's stream wait for whatever is still writing it."""
    borrowed = (
        _by_dlpack(array, device) if _has_cuda_dlpack(array) else _by_interface(array, device)
    )
    check_alignment(borrowed.dtype, borrowed.address, borrowed.steps)
    return borrowed


def check_alignment(dtype: np.dtype[Any], address: int, steps: tuple[int, ...]) -> None:
    if not dtype.isnative or math.gcd(address, *steps) % dtype.itemsize:
        raise ImageError("a GPU array must be aligned and in native byte order; copy it first")


def contiguous_steps(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, ...]:
    return tuple(accumulate(shape[::-1], mul, initial=dtype.itemsize))[-2::-1]


def _by_dlpack(array: Any, device: OnStream) -> BorrowedArray:
    # The capsule is never consumed, so its own destructor hands the memory back.
    capsule = array.__dlpack__(stream=int(device.stream))
    tensor = _DlTensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    if tensor.code not in _DLPACK_KINDS or tensor.lanes != 1:
        name = _DLPACK_OTHER_NAMES.get(tensor.code, "that kind")
        raise ImageError(f"samples of type {name} are not supported; use integers or floats")
    dtype = np.dtype(f"{_DLPACK_KINDS[tensor.code]}{tensor.bits // 8}")
    shape = tuple(tensor.shape[: tensor.ndim])
    steps = contiguous_steps(shape, dtype)
    if tensor.strides:
        # Wrapped to 64 bits, since a negative stride may have been divided as an unsigned number.
        strides = tensor.strides[: tensor.ndim]
        steps = tuple(ctypes.c_int64(stride * dtype.itemsize).value for stride in strides)
    return BorrowedArray(tensor.data + tensor.byte_offset, shape, steps, dtype, capsule)


def producer_stream(interface: dict[str, Any]) -> int | None:
    """The stream to wait for. The interface's 1 and 2 are the driver's own default streams."""
    if interface.get("stream") == 0:
        raise ImageError("the array names stream 0, which its interface forbids; use 1, 2 or None")
    # Before version 3 it names none, and producers used the default one.
    return interface.get("stream") if interface.get("version", 3) >= 3 else 1


def _by_interface(array: Any, device: OnStream) -> BorrowedArray:
    interface = array.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise ImageError("masked GPU arrays are not supported; mark missing samples with NaN")
    if (stream := producer_stream(interface)) is not None:
        driver = device.driver
        event = driver.call("cuEventCreate", 0)
        try:
            driver.call("cuEventRecord", event, stream)
            driver.call("cuStreamWaitEvent", device.stream, event, 0)
        finally:
            driver.release("cuEventDestroy", event)
    dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
    steps = tuple(interface.get("strides") or contiguous_steps(shape, dtype))
    return BorrowedArray(interface["data"][0], shape, steps, dtype, array)


def library_of(array: object) -> str:
    """The library that an array or any of its base classes comes from: "cupy", "torch" or ""."""
    return library_of_type(type(array))


def library_of_type(kind: type) -> str:
    names = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((name for name in names if name in ("cupy", "torch")), "")
