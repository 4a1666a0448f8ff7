"""Host samples on their way to the GPU, where they are spread to four lanes."""

from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.foreign import DeviceSource, StridedSamples
from tileloupe.kernels.cuda.memory import DeviceBuffer
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels


class SampleStage:
    """Device memory that one frame after another passes through.

    A grey frame so crosses the bus at a quarter of the size of its tiles.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._buffer: DeviceBuffer | None = None

    def upload(self, job: Job, region: Rect, samples: Pixels) -> Job:
        """Send the contiguous samples of a region, with all channels, and return a job on them.

        That job can be read within the region, until the next upload.
        """
        if not (self._buffer and self._buffer.size >= samples.nbytes):
            self.close()
            self._buffer = DeviceBuffer(self._device, samples.nbytes)
        self._buffer.write(samples)
        layout = job.source.format
        by_row, by_column = region.width * layout.pixel_bytes, layout.pixel_bytes
        origin = self._buffer.address - region.y * by_row - region.x * by_column
        # The origin may lie before address 0, and a kernel's sums wrap around in the same way.
        staged = StridedSamples(origin % 2**64, (by_row, by_column, layout.dtype.itemsize))
        return Job.whole(DeviceSource(staged, *job.bounds[2:], layout, self._device.ordinal), ())

    def close(self) -> None:
        buffer, self._buffer = self._buffer, None
        if buffer:
            buffer.close()
