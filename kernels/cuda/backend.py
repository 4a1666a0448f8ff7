"""Evaluating a chain with CUDA kernels."""

import struct
from concurrent.futures import Future
from functools import partial

from tileloupe.kernels.compile.passes import (
    PLANE_COUNT,
    SCRATCH_DTYPE,
    BufferId,
    Pass,
    portable_passes,
)
from tileloupe.kernels.cuda.device import Device, Launcher
from tileloupe.kernels.cuda.kernel import Kernel, Sink, SinkKind, kernel_for
from tileloupe.kernels.cuda.memory import DeviceBuffer, DeviceImage, pitch_for
from tileloupe.kernels.cuda.stopwatch import CudaStopwatch
from tileloupe.kernels.cuda.tuned import tuned_passes
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import Residents
from tileloupe.tiles.grid import Rect

KernelPasses = list[tuple[Pass, Kernel]]

# These mirror `Arguments` in arguments.cu.
_TARGET_AND_REGION = struct.Struct("Qq4i4i")
_PLANE = struct.Struct("Qq4i")


def _packed_plane(address: int, pitch: int, held: Rect) -> bytes:
    return _PLANE.pack(address, pitch, held.x, held.y, held.right - 1, held.bottom - 1)


def with_kernels(passes: tuple[Pass, ...], sink: SinkKind) -> KernelPasses:
    return [(p, kernel_for(p, sink if p.output is None else SinkKind.LINEAR)) for p in passes]


def _codes_of(passes: KernelPasses) -> list[str]:
    return [kernel.code for _, kernel in passes]


class CudaBoundPass:
    """A pass with its inputs ready, which can be launched until the backend is next used."""

    def __init__(
        self, device: Device, each: Pass, kernel: Kernel, planes: dict[BufferId, bytes]
    ) -> None:
        inputs = ([planes[buffer] for buffer in each.inputs] * PLANE_COUNT)[:PLANE_COUNT]
        self._tail = b"".join(inputs) + kernel.values
        self._launcher = Launcher(device, kernel)

    def launch(self, region: Rect, sink: Sink) -> None:
        self._launcher.launch(region, _TARGET_AND_REGION.pack(*sink, *region) + self._tail)


class CudaBackend:
    """The backend that runs a job's passes as CUDA kernels, and owns the memory for them.

    General kernels serve any parameter values at once. Tuned ones take over when they have
    compiled.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self.residents = Residents(partial(DeviceImage, device))
        self.stopwatch = CudaStopwatch(device)
        self.uses_tuned = True
        self.passes: KernelPasses = []
        """The passes of the job that was prepared last."""
        self._scratch: dict[int, DeviceBuffer] = {}

    def compiling(self, job: Job, sink: SinkKind, tuned: bool) -> list[Future[bytes]]:
        """Start compiling, and return what a launch would wait for.

        That is the first usable kernels, or with `tuned` the fastest ones.
        """
        passes = self._tuned_passes(job, sink)
        passes = passes if tuned else self._usable_passes(passes, job, sink)
        cubins = [self.device.compiler.request(kernel.code) for _, kernel in passes]
        return [cubin for cubin in cubins if not cubin.done()]

    def prepare(self, job: Job, sink: SinkKind) -> None:
        """Upload, compile and allocate, so that `begin` only launches."""
        self.device.make_current()
        tuned, codes_before = self._tuned_passes(job, sink), _codes_of(self.passes)
        self.passes = self._usable_passes(tuned, job, sink)
        if _codes_of(self.passes) != codes_before:
            self.device.forget_oldest(keep=_codes_of(self.passes + tuned))
        self.residents.load(job)
        for each, kernel in self.passes:
            self.device.function(kernel)
            if each.output is not None:
                covered = [each.region_for(region, job.bounds) for region in job.regions]
                size = max(pitch_for(r.width, SCRATCH_DTYPE) * r.height for r in covered)
                self._reserve(each.output, size)

    def begin(self, job: Job, region: Rect) -> CudaBoundPass:
        """Launch all passes but the last, which the caller aims at its own sink."""
        planes = {
            buffer: _packed_plane(image.address, image.pitch, held)
            for buffer, (image, held) in self.residents.planes().items()
        }
        for each, kernel in self.passes[:-1]:
            assert each.output is not None
            covered = each.region_for(region, job.bounds)
            address, pitch = (
                self._scratch[each.output].address,
                pitch_for(covered.width, SCRATCH_DTYPE),
            )
            CudaBoundPass(self.device, each, kernel, planes).launch(covered, Sink(address, pitch))
            planes[each.output] = _packed_plane(address, pitch, covered)
        return CudaBoundPass(self.device, *self.passes[-1], planes)

    def _tuned_passes(self, job: Job, sink: SinkKind) -> KernelPasses:
        if not self.uses_tuned:
            return with_kernels(portable_passes(job.plan), sink)
        return with_kernels(tuned_passes(job.plan, self.device.max_shared_bytes), sink)

    def _usable_passes(self, tuned: KernelPasses, job: Job, sink: SinkKind) -> KernelPasses:
        compiler = self.device.compiler
        if all(compiler.has(kernel.code) for _, kernel in tuned):
            return tuned
        general = with_kernels(portable_passes(job.plan), sink)
        for _, kernel in general:
            compiler.request(kernel.code)
        compiler.prefetch(_codes_of(tuned))
        return general

    def _reserve(self, buffer: int, size: int) -> None:
        if buffer in self._scratch and self._scratch[buffer].size < size:
            self._scratch.pop(buffer).close()
        if buffer not in self._scratch:
            self._scratch[buffer] = DeviceBuffer(self.device, size)

    def release_images(self) -> None:
        self.residents.close()
        while self._scratch:
            self._scratch.popitem()[1].close()

    def close(self) -> None:
        self.release_images()
        self.stopwatch.close()
        self.device.close()
