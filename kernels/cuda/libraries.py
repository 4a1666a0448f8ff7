"""How each array library's GPU arrays are read and made.

CuPy and PyTorch are asked directly, and our kernels join their current stream. That saves more
than a small image takes to filter. Any other array comes by DLPack or the CUDA array interface.
"""

import importlib
import math
import re
import weakref
from functools import cache, lru_cache
from typing import Any

import numpy as np

from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.exchange import BorrowedArray
from tileloupe.tiles.errors import ImageError


class DeviceArray:
    """A GPU array that we return when the input's library is neither CuPy nor PyTorch."""

    def __init__(self, device: Context, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = shape, dtype
        self.address = int(device.driver.call("cuMemAlloc", dtype.itemsize * math.prod(shape)))
        # The caller owns it, and expects an array to free itself.
        weakref.finalize(self, _free, device, self.address)
        layout = {"shape": shape, "typestr": dtype.str, "data": (self.address, False)}
        self.__cuda_array_interface__ = {**layout, "version": 3, "stream": None}


def _free(device: Context, address: int) -> None:
    with device.current_for_release():  # The collector may be in any thread.
        device.driver.release("cuMemFree", address)


class Library:
    """An array library that we know nothing of. Methods that take a device need it current."""

    def ordinal_of(self, array: Any) -> int | None:
        """The array's GPU, or None for a host array."""
        return exchange.ordinal_of(array) if exchange.is_on_gpu(array) else None

    def stream(self, device: Context) -> Any:
        """A stream on which a borrowed array is ready."""
        return device.stream

    def borrow(self, array: Any, device: Context) -> BorrowedArray:
        return exchange.borrow(array, device)

    def empty_like(self, given: BorrowedArray, device: Context) -> BorrowedArray:
        """A new array of this library with the given shape and type. It is the result's `owner`."""
        array = DeviceArray(device, given.shape, given.dtype)
        steps = exchange.contiguous_steps(given.shape, given.dtype)
        return BorrowedArray(array.address, given.shape, steps, given.dtype, array)

    def is_writable(self, array: Any) -> bool:
        return not getattr(array, "__cuda_array_interface__", {"data": (0, False)})["data"][1]

    def note_written(self, array: Any) -> None:
        """Tell the library that we have changed an array of the caller's."""


class _NumPy(Library):
    def ordinal_of(self, array: Any) -> None:
        return None


class _CuPy(Library):
    def __init__(self) -> None:
        self._cupy = importlib.import_module("cupy")

    def ordinal_of(self, array: Any) -> int:
        ordinal: int = array.data.device_id
        return ordinal

    def stream(self, device: Context) -> int:
        stream: int = self._cupy.cuda.get_current_stream().ptr
        return stream

    def borrow(self, array: Any, device: Context) -> BorrowedArray:
        return BorrowedArray(array.data.ptr, array.shape, array.strides, array.dtype, array)

    def empty_like(self, given: BorrowedArray, device: Context) -> BorrowedArray:
        return self.borrow(self._cupy.empty(given.shape, given.dtype), device)


class _Torch(Library):
    def __init__(self) -> None:
        self._torch = importlib.import_module("torch")

    def ordinal_of(self, array: Any) -> int | None:
        if array.layout != self._torch.strided or array.is_neg():
            raise ImageError("this tensor is sparse or negated; use to_dense() or resolve_neg()")
        return array.get_device() if array.is_cuda else None

    def stream(self, device: Context) -> int:
        stream: int = self._torch.cuda.current_stream(device.ordinal).cuda_stream
        return stream

    def borrow(self, array: Any, device: Context) -> BorrowedArray:
        dtype = _numpy_type(array.dtype)
        steps = tuple(map(dtype.itemsize.__mul__, array.stride()))
        return BorrowedArray(array.data_ptr(), tuple(array.shape), steps, dtype, array)

    def empty_like(self, given: BorrowedArray, device: Context) -> BorrowedArray:
        tensor: Any = given.owner
        dtype = _torch_type(given.dtype)
        return self.borrow(tensor.new_empty(given.shape, dtype=dtype), device)

    def is_writable(self, array: Any) -> bool:
        return not array.requires_grad

    def note_written(self, array: Any) -> None:
        if not array.is_inference():  # Or autograd would use the changed values unawares.
            self._torch.autograd.graph.increment_version(array)


@cache
def _numpy_type(torch_type: object) -> np.dtype[Any]:
    name = str(torch_type).removeprefix("torch.")
    if not re.fullmatch(r"u?int(8|16|32|64)|float(16|32|64)", name):
        raise ImageError(f"samples of type {name} are not supported; use integers or floats")
    return np.dtype(name)


@cache
def _torch_type(dtype: np.dtype[Any]) -> object:
    return getattr(importlib.import_module("torch"), dtype.name)


def library_for(array: object) -> Library:
    kind: type = type(array)
    return _library_for(kind)


@lru_cache(maxsize=16)
def _library_for(kind: type) -> Library:
    known = {"cupy": _CuPy, "torch": _Torch}
    other = _NumPy if kind is np.ndarray else Library
    return known.get(exchange.library_of_type(kind), other)()
