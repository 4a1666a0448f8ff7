"""Evaluating a chain with CUDA kernels."""

import ctypes
import struct
from concurrent.futures import Future
from functools import partial

from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.kernel import PLANE_COUNT, Kernel, Sink, SinkKind, kernel_for
from tileloupe.kernels.cuda.memory import DeviceBuffer, DeviceImage, pitch_for
from tileloupe.kernels.job import Job
from tileloupe.kernels.passes import SCRATCH_DTYPE, SOURCE, Pass, portable_passes
from tileloupe.kernels.resident import ResidentSource
from tileloupe.tiles.grid import Rect, divide_up

# These mirror `Arguments` in arguments.cu.
_TARGET_AND_REGION = struct.Struct("Qq4i4i")
_PLANE = struct.Struct("Qq4i")
_MAX_ARGUMENT_BYTES = 4096


def _packed_plane(address: int, pitch: int, held: Rect) -> bytes:
    return _PLANE.pack(address, pitch, held.x, held.y, held.right - 1, held.bottom - 1)


class BoundPass:
    """A pass whose inputs are queued or resident, until the next use of the backend."""

    def __init__(self, device: Device, kernel: Kernel, planes: list[bytes]) -> None:
        self._device, self._kernel = device, kernel
        self._function = device.function(kernel.code)
        inputs = b"".join((planes * PLANE_COUNT)[:PLANE_COUNT])
        self._arguments = ctypes.create_string_buffer(
            bytes(_TARGET_AND_REGION.size) + inputs + kernel.values, _MAX_ARGUMENT_BYTES
        )
        self._argument_list = ctypes.c_void_p(ctypes.addressof(self._arguments))

    def launch(self, region: Rect, sink: Sink) -> None:
        _TARGET_AND_REGION.pack_into(self._arguments, 0, *sink, *region)
        across, down = self._kernel.block_pixels
        self._device.driver.call(
            "cuLaunchKernel",
            self._function,
            *(divide_up(region.width, across), divide_up(region.height, down), 1),
            *(*self._kernel.threads, 1),
            0,
            self._device.stream,
            ctypes.addressof(self._argument_list),
            0,
        )


class CudaBackend:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.resident = ResidentSource(partial(DeviceImage, device))
        self._scratch: dict[int, DeviceBuffer] = {}

    def compiling(self, job: Job, sink: SinkKind) -> list[Future[bytes]]:
        """Start compiling the job's kernels, and return those that `prepare` would wait for."""
        cubins = [self.device.compiler.request(k.code) for _, k in self._kernels(job, sink)]
        return [cubin for cubin in cubins if not cubin.done()]

    def prepare(self, job: Job, sink: SinkKind) -> None:
        """Upload, compile and allocate, so that `begin` only launches."""
        self.device.make_current()
        self.compiling(job, sink)
        self.resident.load(job)
        for each, kernel in self._kernels(job, sink):
            self.device.function(kernel.code)
            if each.output is not None:
                covered = [each.region_for(region, job.bounds) for region in job.regions]
                size = max(pitch_for(r.width, SCRATCH_DTYPE) * r.height for r in covered)
                self._reserve(each.output, size)

    def begin(self, job: Job, region: Rect, sink: SinkKind) -> BoundPass:
        """Launch all passes but the last, which the caller aims at its own sink."""
        *earlier, (last, last_kernel) = self._kernels(job, sink)
        source = self.resident.storage
        planes = {SOURCE: _packed_plane(source.address, source.pitch, self.resident.region)}
        for each, kernel in earlier:
            assert each.output is not None
            covered = each.region_for(region, job.bounds)
            scratch = Sink(
                self._scratch[each.output].address, pitch_for(covered.width, SCRATCH_DTYPE)
            )
            BoundPass(self.device, kernel, [planes[i] for i in each.inputs]).launch(
                covered, scratch
            )
            planes[each.output] = _packed_plane(scratch.handle, scratch.pitch, covered)
        return BoundPass(self.device, last_kernel, [planes[i] for i in last.inputs])

    def _kernels(self, job: Job, sink: SinkKind) -> list[tuple[Pass, Kernel]]:
        return [
            (each, kernel_for(each, sink if each.output is None else SinkKind.LINEAR))
            for each in portable_passes(job.plan)
        ]

    def _reserve(self, buffer: int, size: int) -> None:
        if buffer in self._scratch and self._scratch[buffer].size < size:
            self._scratch.pop(buffer).close()
        if buffer not in self._scratch:
            self._scratch[buffer] = DeviceBuffer(self.device, size)

    def release_images(self) -> None:
        self.resident.close()
        while self._scratch:
            self._scratch.popitem()[1].close()
