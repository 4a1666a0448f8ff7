"""Evaluating a chain with CUDA kernels, for the window's strategies."""

from concurrent.futures import Future
from functools import lru_cache, partial

from tileloupe.kernels.compile.passes import SOURCE, BufferId, Pass, portable_passes
from tileloupe.kernels.cuda.device import Device, Launcher
from tileloupe.kernels.cuda.foreign import DeviceSource
from tileloupe.kernels.cuda.kernel import (
    Kernel,
    KernelPasses,
    Sink,
    SinkKind,
    scratch_lanes,
    with_kernels,
)
from tileloupe.kernels.cuda.memory import DeviceImage, GrowingBuffer
from tileloupe.kernels.cuda.planes import ArrayLayout, Plane, packed_head, scratch_plane
from tileloupe.kernels.cuda.stopwatch import CudaStopwatch
from tileloupe.kernels.cuda.tuned import tuned_passes
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import Residents
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat


def _codes_of(passes: KernelPasses) -> list[str]:
    return [kernel.code for _, kernel in passes]


@lru_cache(maxsize=8)
def _type_in_place(array: ArrayLayout, layout: PixelFormat) -> str:
    return array.pixel_type(layout)


class CudaBoundPass:
    """A pass with its inputs ready, which can be launched until the backend is next used."""

    def __init__(
        self, device: Device, each: Pass, kernel: Kernel, planes: dict[BufferId, bytes]
    ) -> None:
        self._tail = b"".join(map(planes.__getitem__, each.inputs)) + kernel.values
        self._launcher = Launcher(device, kernel)

    def launch(self, region: Rect, sink: Sink | Plane) -> None:
        self._launcher.launch(region, packed_head(sink, region) + self._tail)


class CudaBackend:
    """The backend that runs a job's passes as CUDA kernels, and owns the memory for them.

    General kernels serve any parameter values at once. Tuned ones take over when they have
    compiled.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self.residents = Residents(partial(DeviceImage, device))
        self.stopwatch = CudaStopwatch(device)
        self.passes: KernelPasses = []
        """The passes of the job that was prepared last."""
        self._codes: list[str] = []
        self._scratch: dict[int, GrowingBuffer] = {}

    def reads_in_place(self, job: Job) -> bool:
        """Whether the kernels read the job's source where it is, with no resident copy."""
        return bool(self._source_type(job))

    def compiling(self, job: Job, sink: SinkKind, tuned: bool) -> list[Future[bytes]]:
        """Start compiling, and return what a launch would wait for.

        That is the first usable kernels, or with `tuned` the fastest ones.
        """
        passes = self._tuned_passes(job, sink, source_type := self._source_type(job))
        codes = _codes_of(passes)
        if codes == self._codes:
            return []
        if not tuned:
            codes = _codes_of(self._usable_passes(passes, job, sink, source_type))
        cubins = map(self.device.compiler.request, codes)
        return [cubin for cubin in cubins if not cubin.done()]

    def prepare(self, job: Job, sink: SinkKind) -> None:
        """Upload, compile and allocate, so that `begin` only launches."""
        self.device.make_current()
        self.passes = tuned = self._tuned_passes(job, sink, source_type := self._source_type(job))
        if (tuned_codes := _codes_of(tuned)) != self._codes:
            self.passes = self._usable_passes(tuned, job, sink, source_type)
            if (codes := _codes_of(self.passes)) != self._codes:
                self._codes = []
                self.device.forget_oldest(keep=codes + tuned_codes)
                for _, kernel in self.passes:
                    self.device.function(kernel)
                self._codes = codes
        self.residents.load(job, with_source=not source_type)
        lanes = scratch_lanes(job.image.format)
        for each, _ in self.passes[:-1]:
            assert each.output is not None
            if each.output not in self._scratch:
                self._scratch[each.output] = GrowingBuffer(self.device)
            for region in job.regions:
                plane = scratch_plane(0, each.region_for(region, job.bounds), lanes)
                self._scratch[each.output].reserve(plane.frame_step)

    def begin(self, job: Job, region: Rect) -> CudaBoundPass:
        """Launch all passes but the last, which the caller aims at its own sink."""
        planes: dict[BufferId, bytes] = {}
        for buffer, (image, held) in self.residents.planes().items():
            planes[buffer] = Plane(image.address, held, image.pitch).packed()
        if SOURCE not in planes:
            source = job.source
            assert isinstance(source, DeviceSource)
            in_place = source.layout.plane(job.bounds, job.image.format, source.samples.address)
            planes[SOURCE] = in_place.packed()
        lanes = scratch_lanes(job.image.format)
        for each, kernel in self.passes[:-1]:
            assert each.output is not None
            covered = each.region_for(region, job.bounds)
            scratch = scratch_plane(self._scratch[each.output].address, covered, lanes)
            CudaBoundPass(self.device, each, kernel, planes).launch(covered, scratch)
            planes[each.output] = scratch.packed()
        return CudaBoundPass(self.device, *self.passes[-1], planes)

    def _source_type(self, job: Job) -> str:
        """The C++ type that reads the source in place, or nothing if it comes as resident tiles."""
        source = job.source
        if isinstance(source, DeviceSource) and source.ordinal == self.device.ordinal:
            return _type_in_place(source.layout, job.image.format)
        return ""

    def _tuned_passes(self, job: Job, sink: SinkKind, source_type: str) -> KernelPasses:
        return with_kernels(tuned_passes(job.plan, self.device.max_shared_bytes), sink, source_type)

    def _usable_passes(
        self, tuned: KernelPasses, job: Job, sink: SinkKind, source_type: str
    ) -> KernelPasses:
        compiler = self.device.compiler
        if all(map(compiler.has, _codes_of(tuned))):
            return tuned
        general = with_kernels(portable_passes(job.plan), sink, source_type)
        for _, kernel in general:
            compiler.request(kernel.code)
        compiler.prefetch(_codes_of(tuned))
        return general

    def release_images(self) -> None:
        self.residents.close()
        while self._scratch:
            self._scratch.popitem()[1].close()

    def close(self) -> None:
        self.release_images()
        self.stopwatch.close()
        self.device.close()
