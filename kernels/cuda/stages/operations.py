"""The stages' operations on one CUDA stream, whose blocks stay on the GPU."""

import ctypes
import importlib
import math
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.cuda.context import callers_context_kept
from tileloupe.kernels.cuda.device import Device, Launcher
from tileloupe.kernels.cuda.driver import started_driver
from tileloupe.kernels.cuda.evaluator import CudaEvaluator
from tileloupe.kernels.cuda.foreign import DeviceSource, StridedSamples
from tileloupe.kernels.cuda.libraries import library_for
from tileloupe.kernels.cuda.planes import DeviceView, c_type
from tileloupe.kernels.cuda.runs import KEPT_BYTES
from tileloupe.kernels.cuda.stages.block import PACKED_BLOCK, BlockMemory, DeviceBlock
from tileloupe.kernels.cuda.stages.kernels import STATES, Defines, operation_kernel
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.stages.host import on_host
from tileloupe.kernels.stages.operations import (
    FRACTION_BITS,
    Blend,
    Block,
    Mix,
    Operations,
    Taps,
    Warp,
    real_type,
)
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.source import Source

_MOST_GRID = 2**16 - 1
_MOST_KEPT_BLOCKS, _MOST_RECORDINGS = 64, 32
_MOST_TAPS_IN_FLOAT32 = 256
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_MOST_CHANNEL_THREADS = 8
# These find a pixel's taps once for all its channels, or read all of them for each.
_WHOLE_PIXEL_KERNELS = "warp", "mix"
_NAMES_IN_CUDA = {"min": "least", "max": "greatest"}


class _RecordedLaunch(NamedTuple):
    launcher: Launcher
    addresses: list[tuple[ctypes.c_uint64, int, int]]
    """Each argument that points into one of the call's arrays, that array's number, and how far."""


class CudaOperations(Operations):
    """Operations that are queued on a stream, and are complete once `in_use` ends."""

    is_on_gpu, most_samples = True, 2**25

    def __init__(self, ordinal: int) -> None:
        with callers_context_kept(driver := started_driver()):
            self.device = Device(driver, driver.call("cuDeviceGet", ordinal))
        self.stream: Any = None
        """Its own, unless it is set to a caller's within `in_use`."""
        self._memory = BlockMemory(self.device)
        self._kept: dict[Hashable, DeviceBlock] = {}
        self._recordings: dict[Hashable, list[_RecordedLaunch]] = {}
        self._launches: list[tuple[Launcher, Sequence[DeviceBlock]]] | None = None
        """Those of the call under way, for as long as nothing but launches has been needed."""

    @cached_property
    def evaluator(self) -> CudaEvaluator:
        return CudaEvaluator(self.device.ordinal)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        callers, self.stream = self.device.take_thread(), self.device.stream
        try:
            yield
            self._wait()
        except BaseException:
            self.device.driver.release("cuStreamSynchronize", self.stream)
            raise
        finally:
            self._memory.trim(KEPT_BYTES)
            self.device.give_thread_back(callers)

    def release(self) -> None:
        with self.in_use():
            self._recordings.clear()
            self._kept.clear()
            self._memory.trim(0)
            self.device.forget_all()
        super().release()

    def _wait(self) -> None:
        self.device.driver.call("cuStreamSynchronize", self.stream)

    def replay(self, key: Hashable, addresses: Sequence[int]) -> bool:
        """Launch what was recorded under the key, on arrays at these addresses, if anything was."""
        for launcher, arguments in (launches := self._recordings.get(key, ())):
            for argument, array, offset in arguments:
                argument.value = addresses[array] + offset
            launcher.launch_on(self.stream)
        return bool(launches)

    @contextmanager
    def recording(self, key: Hashable, arrays: Sequence[DeviceBlock]) -> Iterator[None]:
        """Keep this block's launches, if they go from array to array and depend on no sample."""
        self._launches = []
        try:
            yield
            if self._launches:
                self._recordings[key] = [_recorded(*each, arrays) for each in self._launches]
            if len(self._recordings) > _MOST_RECORDINGS:
                del self._recordings[next(iter(self._recordings))]
        finally:
            self._launches = None

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceBlock:
        self._launches = None
        return self._memory.empty(shape, dtype)

    def from_host(self, samples: NDArray[Any]) -> DeviceBlock:
        block, packed = self.empty(samples.shape, samples.dtype), np.ascontiguousarray(samples)
        # The driver has taken the bytes when this returns.
        copy = block.address, packed.ctypes.data, packed.nbytes, self.stream
        self.device.driver.call("cuMemcpyHtoDAsync", *copy)
        return block

    def to_host(self, block: DeviceBlock) -> NDArray[Any]:
        out = np.empty(block.shape, block.dtype)
        self.fill_host(out, partial(self.copy, block))
        return out

    def downloaded(self, block: DeviceBlock) -> NDArray[Any]:
        """A contiguous block with any number of axes."""
        self._download(block, out := np.empty(block.shape, block.dtype))
        return out

    def _download(self, block: DeviceBlock, out: NDArray[Any]) -> None:
        copy = out.ctypes.data, block.address, out.nbytes, self.stream
        self.device.driver.call("cuMemcpyDtoHAsync", *copy)
        self._wait()

    def clear(self, block: DeviceBlock) -> None:
        """A contiguous block."""
        self.device.driver.call(
            "cuMemsetD8Async", block.address, 0, _bytes_of([block]), self.stream
        )

    def fill_host(self, out: NDArray[Any], fill: Callable[[Block], None]) -> None:
        fill(block := self.empty(out.shape, out.dtype.newbyteorder("=")))
        is_direct = out.flags.c_contiguous and out.dtype.isnative
        packed = out if is_direct else np.empty(block.shape, block.dtype)
        self._download(block, packed)
        if not is_direct:
            out[...] = packed

    def copy_of_span(self, array: DeviceBlock) -> DeviceBlock:
        """A copy of an array with any number of axes, and of all that lies between its samples."""
        start, size = exchange.span_of(array.shape, array.steps, array.dtype)
        memory = self.empty((size,), np.dtype(np.uint8))
        copy = memory.address, array.address + start, size, self.stream
        self.device.driver.call("cuMemcpyDtoDAsync", *copy)
        return DeviceBlock(memory.address - start, array.shape, array.steps, array.dtype, memory)

    def kept(self, key: Hashable, make: Callable[[], Block]) -> DeviceBlock:
        launches = self._launches
        self._kept[key] = block = self._kept.pop(key, None) or make()
        self._launches = launches
        while len(self._kept) > _MOST_KEPT_BLOCKS or _bytes_of(self._kept.values()) > KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
            self._recordings.clear()  # They may read it.
            self._launches = None
        return block

    def in_place(self, source: Source) -> DeviceBlock | None:
        if not (isinstance(source, DeviceSource) and source.ordinal == self.device.ordinal):
            return None
        shape, samples = (1, source.height, source.width, source.format.channels), source.samples
        return DeviceBlock(samples.address, shape, (0, *samples.steps), source.format.dtype, source)

    def as_source(self, frame: DeviceBlock, layout: PixelFormat) -> Source:
        self._wait()  # The evaluator has its own streams.
        self._launches = None
        (_, height, width, _), (_, row, column, channel) = frame.shape, frame.steps
        samples = StridedSamples(frame.address, (row, column, channel))
        return DeviceSource(samples, width, height, layout, self.device.ordinal)

    def copy(
        self, given: DeviceBlock, out: DeviceBlock, whole: np.dtype[Any] | None = None
    ) -> None:
        if whole is not None:
            self._launch("copy", (out, given), (("WHOLE", c_type(whole)),), real=out.dtype)
            return
        self._launch("copy", _for_moving(out, given))

    def filter(self, job: Job, given: DeviceBlock, region: Rect, out: DeviceBlock) -> None:
        self._launches = None
        views = _view_from_origin(given, region), _view_from_origin(out, job.view)
        with self.evaluator.in_use():
            self.evaluator.filter_on_device(job, out.shape[:1], *views, self.stream)

    def resample(
        self, given: Block, taps: tuple[Taps, Taps], blend: Blend, layout: PixelFormat, out: Block
    ) -> None:
        counts = [each.weights.shape[1] for each in taps]
        real = _FLOAT64 if math.prod(counts) > _MOST_TAPS_IN_FLOAT32 else real_type(given.dtype)
        values, held = b"", []
        for each, count in zip(taps, counts, strict=True):
            held += [
                self._table(each, "indices", each.indices.dtype),
                self._table(each, "weights", real),
            ]
            values += struct.pack("QQq", held[-2].address, held[-1].address, count)
        defines = (
            ("PICKS", blend is Blend.PICK),
            ("SKIPS_MISSING", blend is Blend.AVERAGE and layout.is_float),
            ("HAS_ALPHA", layout.has_straight_alpha),
        )
        blocks = _for_moving(out, given) if blend is Blend.PICK else (out, given)
        self._launch("resample", blocks, defines, values + struct.pack("d", layout.black), real)

    def _table(self, taps: Taps, name: str, dtype: np.dtype[Any]) -> DeviceBlock:
        return self.kept((taps, dtype), lambda: self.from_host(getattr(taps, name).astype(dtype)))

    def warp(self, given: Block, warp: Warp, layout: PixelFormat, out: Block) -> None:
        back = [each * (1 << FRACTION_BITS) for each in warp.back]
        corners = *warp.given[:2], *warp.wanted[:2]
        values = struct.pack("9d4i", *back, *(warp.outside or (0, 0)), layout.black, *corners)
        defines = (
            ("HAS_OUTSIDE", warp.outside is not None),
            ("LAST_IS_ALPHA", layout.has_alpha),
            ("SKIPS_MISSING", False),
            ("HAS_ALPHA", layout.has_straight_alpha),
        )
        self._launch("warp", (out, given), defines, values)

    def reduce(self, method: str, blocks: Iterable[Block], frames: int, out: Block) -> None:
        if method == "median":
            self._launch("median", (out, *blocks))
            return
        (struct_name, size), state, done = STATES[method], None, 0
        defines = ("STATE", struct_name), ("STATE_BYTES", size)
        for block in blocks:
            resumes, done = done > 0, done + block.shape[0]
            if done < frames and not state:
                state = self.empty(out.shape, np.dtype(f"V{size}"))
            values = struct.pack("2i", resumes, done < frames)
            self._launch("reduce", (out, block, state) if state else (out, block), defines, values)

    def combine(self, operation: str, first: Block, second: Block, out: Block) -> None:
        defines = (("OPERATION", _NAMES_IN_CUDA.get(operation, operation)),)
        self._launch(
            "combine", (out, first, second), defines, real=real_type(first.dtype, second.dtype)
        )

    def mix(self, given: Block, mix: Mix, out: Block) -> None:
        weights = np.zeros((3, 3))
        weights[: len(mix.weights), : given.shape[3]] = mix.weights
        values = weights.tobytes() + struct.pack(
            "4d", mix.offset, *(mix.density_range or (0, 1, 0))
        )
        defines = ("INPUTS", given.shape[3]), ("TAKES_DENSITIES", mix.density_range is not None)
        self._launch("mix", (out, given), defines, values)

    def call(self, function: Callable[[Any], Any], library: str, frame: Block) -> Block:
        self._launches = None
        if library == "numpy":
            samples = np.empty(frame.shape, _FLOAT32)
            self.fill_host(samples, partial(self.copy, frame))
            return self._taken(function(samples[0]))
        module, ordinal = importlib.import_module(library), self.device.ordinal
        with module.cuda.Device(ordinal) if library == "cupy" else module.cuda.device(ordinal):
            where = {} if library == "cupy" else {"device": ordinal}
            array = module.empty(frame.shape[1:], dtype=module.float32, **where)
            # Its memory may be that of an array which the library's own kernels still read.
            self.copy(frame, self._borrowed(array))
            self._wait()
            return self._taken(function(array))

    def _borrowed(self, array: Any) -> DeviceBlock:
        """One frame of another library's, once that library's stream has come to rest."""
        library = library_for(array)
        found = library.borrow(array, self.device)
        exchange.check_alignment(found.dtype, found.address, found.steps)
        self.device.driver.call("cuStreamSynchronize", library.stream(self.device))
        return DeviceBlock(found.address, (1, *found.shape), (0, *found.steps), found.dtype, found)

    def _taken(self, array: Any) -> DeviceBlock:
        """A copy, since the function's own memory may be reused as soon as it is dropped."""
        if library_for(array).ordinal_of(array) != self.device.ordinal:
            return self.from_host(on_host(array)[None])
        theirs = self._borrowed(array)
        self.copy(theirs, ours := self.empty(theirs.shape, theirs.dtype))
        self._wait()
        return ours

    def _launch(
        self,
        name: str,
        blocks: tuple[DeviceBlock, ...],
        defines: Defines = (),
        values: bytes = b"",
        real: np.dtype[Any] | None = None,
    ) -> None:
        """The blocks are the result and one or two inputs."""
        out, first, second = blocks = (*blocks, blocks[1])[:3]
        types = (
            out.dtype,
            first.dtype,
            second.dtype,
            real_type(first.dtype) if real is None else real,
        )
        (frames, height, width, channels), (*_, column_step, channel_step) = out.shape, out.steps
        is_interleaved = abs(channel_step) < abs(column_step) and name not in _WHOLE_PIXEL_KERNELS
        threads = min(channels, _MOST_CHANNEL_THREADS) if is_interleaved else 1
        kernel = operation_kernel(name, types, defines, threads)
        launcher = Launcher(self.device, kernel)
        grid = Rect(0, 0, width * threads, min(height, _MOST_GRID * kernel.block_pixels[1]))
        launcher.aim(
            grid, b"".join(map(DeviceBlock.packed, blocks)) + values, min(frames, _MOST_GRID)
        )
        launcher.launch_on(self.stream)
        if self._launches is not None:
            self._launches.append((launcher, blocks))


def _for_moving(out: DeviceBlock, given: DeviceBlock) -> tuple[DeviceBlock, ...]:
    """Blocks of one type as bits, so that a NaN keeps its own, and one kernel serves a size."""
    if given.dtype != out.dtype:
        return out, given
    bits = np.dtype(f"u{out.dtype.itemsize}")
    return tuple(DeviceBlock(b.address, b.shape, b.steps, bits, b.owner) for b in (out, given))


def _bytes_of(blocks: Iterable[DeviceBlock]) -> int:
    return sum([block.shape[0] * block.steps[0] for block in blocks])


def _recorded(
    launcher: Launcher, blocks: Sequence[DeviceBlock], arrays: Sequence[DeviceBlock]
) -> _RecordedLaunch:
    addresses = []
    for place, block in enumerate(blocks):
        for number, array in enumerate(arrays):
            if block.owner is array.owner:
                argument = ctypes.c_uint64.from_buffer(
                    launcher.arguments, place * PACKED_BLOCK.size
                )
                addresses.append((argument, number, block.address - array.address))
    return _RecordedLaunch(launcher, addresses)


def _view_from_origin(block: DeviceBlock, region: Rect) -> DeviceView:
    """As if it held the whole image, of which only this region will be touched."""
    _, row, column, _ = block.steps
    return DeviceView(block.address - region.y * row - region.x * column, block.steps)
