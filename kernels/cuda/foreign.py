"""Another library's GPU array as a source."""

from dataclasses import dataclass
from functools import cached_property

from tileloupe.kernels.cuda.planes import ArrayLayout
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.source import Source, bounds_of


@dataclass(frozen=True)
class StridedSamples:
    """Samples in device memory. Steps are in bytes, by row, column and channel."""

    address: int
    steps: tuple[int, int, int]


class DeviceSource(Source):
    """A source whose pixels are in device memory."""

    levels, name, is_on_gpu = 1, "GPU array", True

    def __init__(
        self,
        samples: StridedSamples,
        width: int,
        height: int,
        pixel_format: PixelFormat,
        ordinal: int,
    ) -> None:
        self.ordinal = ordinal
        self.samples, self.format = samples, pixel_format
        self.width, self.height = width, height

    @cached_property
    def layout(self) -> ArrayLayout:
        steps, channels = (0, *self.samples.steps), tuple(range(self.format.channels))
        misalignment = self.samples.address % 16
        return ArrayLayout(self.format.dtype, steps, bounds_of(self), channels, misalignment)

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        raise ImageError("a GPU array can be filtered by the cuda backend only")
