"""Public: mapping shared objects, and what they give while they are mapped."""

import importlib
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from tileloupe.interop.api.handles import SharedBuffer, SharedImage, SharedObject
from tileloupe.interop.gl.state import UsageError, require_context
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.gl.formats import RGBA_OF

_LEGACY_STREAM = 1


@contextmanager
def mapped(*shared: SharedObject, stream: Any = None) -> Iterator[tuple[Any, ...]]:
    """Hand these to CUDA in one driver call, and back to GL in another when the block ends.

    Work on `stream` waits for earlier GL work, and the end of the block waits for that stream. By
    default it is PyTorch's or CuPy's current one.
    """
    _check(shared)
    if not shared:
        yield ()
        return
    sharing, stream = shared[0].sharing, _stream_handle(stream, shared[0].sharing.device.ordinal)
    resources = np.concatenate([each.registration.resources for each in shared])
    views = [
        MappedImage(each, stream) if isinstance(each, SharedImage) else MappedBuffer(each, stream)
        for each in shared
    ]
    with sharing.device.current(), sharing.mapped(resources, stream), ExitStack() as stack:
        for each, view in zip(shared, views, strict=True):
            each.is_mapped = True
            stack.callback(view.end)
        yield tuple(views)


def _check(shared: Sequence[SharedObject]) -> None:
    if not shared:
        require_context("mapped()")
    for place, each in enumerate(shared):
        if not isinstance(each, SharedObject):
            raise UsageError(
                f"mapped() takes what share_texture(), share_renderbuffer() and share_buffer() "
                f"return, each as an argument of its own, not {each!r}"
            )
        each.check_usable()
        if each.is_mapped:
            raise UsageError(f"{each} is mapped already; use what the outer `with mapped()` gave")
        if str(each) in map(str, shared[:place]):
            raise UsageError(f"{each} is listed twice; name it once in mapped()")
        if each.sharing is not shared[0].sharing:
            raise UsageError(f"{each} is on another GPU than {shared[0]}; map them apart")


def _stream_handle(stream: Any, ordinal: int) -> int:
    if stream is None:
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        if torch and torch.cuda.is_initialized():
            stream = torch.cuda.current_stream(ordinal).cuda_stream
        if cupy and not stream:
            stream = cupy.cuda.get_current_stream(ordinal).ptr
    try:
        return (
            int(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream or 0)))
            or _LEGACY_STREAM
        )
    except (TypeError, ValueError):
        raise UsageError(
            f"stream= takes a CuPy or PyTorch stream or a handle, not {stream!r}"
        ) from None


class _MappedObject:
    """CUDA's view of a shared object, which is valid only inside one `mapped` block."""

    def __init__(self, shared: SharedObject, stream: int) -> None:
        self._shared, self._has_ended = shared, False
        # Kept alive until the block has waited for the copies to and from them.
        self._lent: list[exchange.BorrowedArray] = []
        self.driver, self.stream = shared.sharing.driver, stream
        self._ordinal = shared.sharing.device.ordinal

    def end(self) -> None:
        self._has_ended, self._shared.is_mapped = True, False

    def _check_mapped(self) -> None:
        if self._has_ended:
            raise UsageError(
                f"{self._shared} has been unmapped; use it only inside its `with mapped()` block, "
                f"and take it anew from each"
            )

    def _on_cupy_device(self) -> Any:
        return importlib.import_module("cupy").cuda.Device(self._ordinal)


class MappedBuffer(_MappedObject):
    """A buffer while it is mapped.

    Its arrays are views of the buffer's own memory, and must not be used once the block has ended.
    """

    def _memory(self) -> tuple[int, int]:
        self._check_mapped()
        assert isinstance(self._shared, SharedBuffer)
        return self._shared.registration.memory()

    @property
    def address(self) -> int:
        return self._memory()[0]

    @property
    def nbytes(self) -> int:
        return self._memory()[1]

    def as_cupy(self, dtype: Any = "uint8", shape: int | Sequence[int] = -1) -> Any:
        with self._on_cupy_device():
            return importlib.import_module("cupy").asarray(self._viewed(dtype, shape))

    def as_torch(self, dtype: Any = "uint8", shape: int | Sequence[int] = -1) -> Any:
        view = self._viewed(dtype, shape)
        return importlib.import_module("torch").as_tensor(view, device=f"cuda:{self._ordinal}")

    def _viewed(self, given: Any, shape: int | Sequence[int]) -> object:
        (address, size), sides = self._memory(), np.atleast_1d(shape).tolist()
        is_torch_type = exchange.library_of(given) == "torch"
        dtype = np.dtype(str(given).removeprefix("torch.") if is_torch_type else given)
        known = math.prod(side for side in sides if side != -1) * dtype.itemsize
        if not 0 < known <= size or sides.count(-1) > 1 or min(sides) < -1:
            raise UsageError(
                f"{self._shared} has {size} bytes, which do not make {dtype} shaped {tuple(sides)}"
            )
        layout = tuple(size // known if side == -1 else side for side in sides)
        interface = {"shape": layout, "typestr": dtype.str, "data": (address, False), "version": 3}
        return SimpleNamespace(__cuda_array_interface__=interface)


class MappedImage(_MappedObject):
    """A texture or renderbuffer while it is mapped.

    Row 0 is the bottom one, as everywhere in GL.
    """

    def __init__(self, shared: SharedImage, stream: int) -> None:
        super().__init__(shared, stream)
        self._registration, self.shape, self.dtype = shared.registration, shared.shape, shared.dtype

    @property
    def surface(self) -> int:
        """A cudaSurfaceObject_t, to read and write through."""
        self._check_mapped()
        return self._registration.surface()

    @property
    def texture(self) -> int:
        """A cudaTextureObject_t that gives the stored values at pixel coordinates, unfiltered."""
        self._check_mapped()
        return self._registration.texture_object()

    def _refuse_linear_view(self, *_: object, **__: object) -> NoReturn:
        raise UsageError(
            f"{self._shared} is not linear memory, so no array can be a view of it; copy it by "
            f"to_cupy(), to_torch() or copy_to(), or hand a kernel its .surface or .texture"
        )

    as_cupy = as_torch = __array__ = _refuse_linear_view
    address = __cuda_array_interface__ = property(_refuse_linear_view)

    def to_cupy(self) -> Any:
        with self._on_cupy_device():
            return self.copy_to(importlib.import_module("cupy").empty(self.shape, self.dtype))

    def to_torch(self) -> Any:
        torch = importlib.import_module("torch")
        dtype, device = getattr(torch, self.dtype.name), f"cuda:{self._ordinal}"
        return self.copy_to(torch.empty(self.shape, dtype=dtype, device=device))

    def copy_to(self, array: Any) -> Any:
        self._copy(array, "src", "dst")
        return array

    def copy_from(self, array: Any) -> None:
        self._copy(array, "dst", "src")

    def _copy(self, array: Any, image_side: str, array_side: str) -> None:
        self._check_mapped()
        borrowed, api = self._borrow(array), self.driver.api
        self._lent.append(borrowed)
        copy, (height, width, channels) = api.CUDA_MEMCPY2D(), self.shape
        copy.WidthInBytes, copy.Height = width * channels * self.dtype.itemsize, height
        for name, value in {
            f"{image_side}MemoryType": api.CUmemorytype.CU_MEMORYTYPE_ARRAY,
            f"{image_side}Array": self._registration.array(),
            f"{array_side}MemoryType": api.CUmemorytype.CU_MEMORYTYPE_DEVICE,
            f"{array_side}Device": borrowed.address,
            f"{array_side}Pitch": max(borrowed.steps[0], copy.WidthInBytes),
        }.items():
            setattr(copy, name, value)
        self.driver.call("cuMemcpy2DAsync", copy, self.stream)

    def _borrow(self, array: Any) -> exchange.BorrowedArray:
        array = exchange.detached(array)
        if not exchange.is_on_gpu(array):
            raise UsageError("this array is not on a GPU; move it by cupy.asarray() or .cuda()")
        if (ordinal := exchange.ordinal_of(array)) != self._ordinal:
            raise UsageError(
                f"the array is on GPU {ordinal} and GL on GPU {self._ordinal}; move it"
            )
        found, (height, width, channels) = exchange.borrow(array, self), self.shape
        shape, steps = (*found.shape, 1)[: max(len(found.shape), 3)], (*found.steps, 0, 0)[:3]
        if (shape, found.dtype) != (self.shape, self.dtype):
            fitting = RGBA_OF.get(found.dtype) if shape == self.shape and channels == 4 else None
            raise UsageError(
                f"{self._shared} is {self._registration.format.name}, so it holds {self.dtype} "
                f"shaped {self.shape}, but the array is {found.dtype} shaped {found.shape}; "
                f"convert the array"
                + (f", or allocate the image as {fitting.name}" if fitting else "")
            )
        pixel_bytes = channels * self.dtype.itemsize
        is_packed = (width == 1 or steps[1] == pixel_bytes) and (
            channels == 1 or steps[2] == self.dtype.itemsize
        )
        if not is_packed or (height > 1 and steps[0] < width * pixel_bytes):
            raise UsageError(
                "the array's rows are not contiguous; use .contiguous() or cupy.ascontiguousarray()"
            )
        return found
