"""The `cuda` backend with no window, from and to host or device memory."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock

from tileloupe.kernels.cuda.backend import CudaBackend
from tileloupe.kernels.cuda.context import callers_context_kept
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.driver import started_driver
from tileloupe.kernels.cuda.extent import extents_of
from tileloupe.kernels.cuda.foreign import DeviceSource, StridedSamples, scatter
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.cuda.memory import DeviceImage
from tileloupe.kernels.cuda.reductions import DeviceSamples
from tileloupe.kernels.evaluate.evaluator import GpuEvaluator, jobs_by_group
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.precision import Extent
from tileloupe.kernels.evaluate.samples import Samples
from tileloupe.tiles.background import wait_for
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import Source


class CudaEvaluator(GpuEvaluator):
    """The evaluator that runs chains with CUDA on one device."""

    name = "cuda"
    block_size = 8192

    def __init__(self, ordinal: int) -> None:
        with callers_context_kept(driver := started_driver()):
            self.device = Device(driver, driver.call("cuDeviceGet", ordinal))
            self.backend = CudaBackend(self.device)
        self._result: DeviceImage | None = None
        self._lock = Lock()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock, self.device.current():
            try:
                yield
                self.device.wait()
            finally:
                self._release_result()
                self.backend.release_images()

    def evaluate_into(self, job: Job, output: StridedSamples, changed: Collection[int]) -> None:
        for group, result in self._results(job, Token()):
            scatter(self.device, group, result.address, result.pitch, output, changed)

    def extents(self, source: Source, token: Token) -> dict[int, Extent]:
        if isinstance(source, DeviceSource):
            return extents_of(self.device, source)
        return super().extents(source, token)

    def samples(self, job: Job, channels: Sequence[int], token: Token) -> Samples:
        return DeviceSamples(self.device, job.image, channels, lambda: self._results(job, token))

    def _results(self, job: Job, token: Token) -> Iterator[tuple[Job, DeviceImage]]:
        for block in self.blocks(job):
            for group in jobs_by_group(block):
                token.check()
                yield group, self._render(group)

    def evaluate_lanes(self, job: Job) -> Pixels:
        return self._render(job).read(job.view.moved(-job.view.x, -job.view.y))

    def _render(self, job: Job) -> DeviceImage:
        # Never whichever kernel happens to be ready: a rerun must give the same bits. Statistics
        # follow a slider, so they take the general ones.
        self.backend.uses_tuned = not job.unrounded
        wait_for(self.backend.compiling(job, SinkKind.LINEAR, tuned=True))
        self.backend.prepare(job, SinkKind.LINEAR)
        shape = job.view.width, job.view.height, self.backend.passes[-1][0].output_dtype
        if self._result is None or self._result.shape != shape:
            self._release_result()
            self._result = DeviceImage(self.device, *shape)
        sink = Sink(self._result.address, self._result.pitch)
        self.backend.begin(job, job.view).launch(job.view, sink)
        return self._result

    def _release_result(self) -> None:
        result, self._result = self._result, None
        if result:
            result.close()
