"""Host samples on their way to the GPU, where they are spread to four lanes."""

from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.foreign import StridedSamples
from tileloupe.kernels.cuda.halving import CudaHalving, halving_kernel
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.cuda.memory import DeviceImage, GrowingBuffer
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat, Pixels


class SampleStage:
    """Device memory that one frame after another passes through.

    A grey frame so crosses the bus at a quarter of the size of its tiles.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._buffer = GrowingBuffer(device)

    def is_ready_for(self, layout: PixelFormat) -> bool:
        """Start compiling the kernel that spreads this format, and say whether that is done."""
        dtype, has_alpha = layout.tile_dtype, layout.has_straight_alpha
        kernel = halving_kernel(dtype, 0, has_alpha, False, SinkKind.LINEAR)
        return self._device.compiler.request(kernel.code).done()

    def spread(self, samples: Pixels, layout: PixelFormat, image: DeviceImage, part: Rect) -> None:
        """Fill a part of the image from contiguous samples of its type, with all their channels."""
        assert samples.shape == (part.height, part.width, layout.channels)
        assert samples.flags.c_contiguous
        assert samples.dtype == image.dtype == layout.tile_dtype
        assert Rect(0, 0, *image.shape[:2]).contains(part)
        self._buffer.write(samples)
        by_column = layout.channels * samples.itemsize
        steps = part.width * by_column, by_column, samples.itemsize
        corner = StridedSamples(self._buffer.address, steps)
        copy = CudaHalving(corner, layout.lane_channels, layout, 0, SinkKind.LINEAR)
        copy.launch(self._device, part, Sink(image.address_of(part.x, part.y), image.pitch))

    def close(self) -> None:
        self._buffer.close()
