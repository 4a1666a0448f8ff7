"""A zoomed-out view of a GPU array, reduced in CUDA so that GL gets only what the screen needs."""

from tileloupe.kernels.chain.steps import enabled_steps
from tileloupe.kernels.cuda.backend import CudaBackend
from tileloupe.kernels.cuda.foreign import DeviceSource, StridedSamples
from tileloupe.kernels.cuda.halving import RGBA, CudaHalving
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.cuda.memory import DeviceImage
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.pixels import LANES


class CudaReducer:
    """The way from a job to a halving of its result, with the memory that lies between."""

    def __init__(self, backend: CudaBackend) -> None:
        self._backend = backend
        self._filtered: DeviceImage | None = None

    def begin(self, job: Job, halvings: int) -> CudaHalving | None:
        """Filter the job's view, and return its halving for the caller to aim at a surface.

        Its regions must cover the view. It does nothing and returns None for a source elsewhere,
        or while the kernels compile.
        """
        source, backend, layout, view = job.source, self._backend, job.image.format, job.view
        if not (isinstance(source, DeviceSource) and backend.reads_in_place(job)):
            return None
        backend.device.make_current()
        image = None
        if enabled_steps(job.chain) or layout.dtype != layout.tile_dtype:
            if backend.compiling(job, SinkKind.LINEAR, False):
                return None
            image, sample_bytes = self._image_for(job), layout.tile_dtype.itemsize
            steps, lanes = (image.pitch, LANES * sample_bytes, sample_bytes), RGBA
            corner = StridedSamples(image.address, steps)
        else:
            steps, lanes = source.samples.steps, layout.lane_channels
            offset = view.y * steps[0] + view.x * steps[1]
            corner = StridedSamples(source.samples.address + offset, steps)
        halving = CudaHalving(corner, lanes, layout, halvings, SinkKind.SURFACE)
        if not backend.device.compiler.request(halving.kernel.code).done():
            return None
        if image:
            backend.prepare(job, SinkKind.LINEAR)
            for region in job.regions:
                address = image.address_of(region.x - view.x, region.y - view.y)
                backend.begin(job, region).launch(region, Sink(address, image.pitch))
        return halving

    def _image_for(self, job: Job) -> DeviceImage:
        shape = job.view.width, job.view.height, job.image.format.tile_dtype
        if not (self._filtered and self._filtered.shape == shape):
            self.close()
            self._filtered = DeviceImage(self._backend.device, *shape)
        return self._filtered

    def close(self) -> None:
        image, self._filtered = self._filtered, None
        if image:
            image.close()
