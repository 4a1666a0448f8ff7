"""Statistics of a result that stays in device memory."""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.cuda.device import Device, Launcher
from tileloupe.kernels.cuda.kernel import Kernel, cuda_files
from tileloupe.kernels.cuda.memory import DeviceBuffer
from tileloupe.kernels.cuda.planes import Plane
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.samples import Binning, Counts, KeyBinning, Samples, values_of
from tileloupe.tiles.pixels import LANES

# These mirror reduce.cu.
_ARGUMENTS = struct.Struct("QqQ4i4i4iI2f")
_EXTENT, _EVEN_BINS, _UPPER_KEY_HALF, _LOWER_KEY_HALF = range(4)
_ROWS = 64


def reducing_kernel() -> Kernel:
    return Kernel(f"#define ROWS {_ROWS}\n{cuda_files('reduce.cu')}", (256, 1), (256, _ROWS))


class DeviceSamples(Samples):
    """Samples that are counted by a CUDA kernel, without leaving the GPU."""

    def __init__(
        self,
        device: Device,
        image: ImageInfo,
        channels: Sequence[int],
        results: Callable[[], Iterator[tuple[Job, Plane]]],
    ) -> None:
        """`results` gives each block's held channels, as interleaved float32."""
        super().__init__(image, channels)
        self._device, self._results = device, results

    def extent(self) -> tuple[float, float] | None:
        ends = [found.ravel()[:2] for _, found in self._reduce(_EXTENT, Binning(0, 0, 1))]
        greatest, least_complement = np.max(ends, axis=0)
        least, most = values_of(np.array([~least_complement, greatest], np.uint32))
        return (float(least), float(most)) if greatest else None

    def count(self, binning: Binning | KeyBinning) -> Counts:
        mode = _EVEN_BINS
        if isinstance(binning, KeyBinning):
            mode = _UPPER_KEY_HALF if binning.upper_half is None else _LOWER_KEY_HALF
        counts = self.no_counts(binning)
        for lanes, found in self._reduce(mode, binning):
            for channel, lane in lanes.items():
                counts[:, :, channel] += found[:, :, lane]
        return counts

    def _reduce(
        self, mode: int, binning: Binning | KeyBinning
    ) -> Iterator[tuple[dict[int, int], NDArray[np.uint32]]]:
        """For each block and group: the lanes of its chosen channels, and the kernel's counts."""
        if isinstance(binning, Binning):
            placing: tuple[float, ...] = 0, binning.low, binning.bins_per_unit
        else:
            placing = binning.upper_half or 0, 0, 0
        found = np.empty((*binning.grid[::-1], LANES, binning.bins), np.uint32)
        with closing(DeviceBuffer(self._device, found.nbytes)) as counts:
            for job, result in self._results():
                lanes, count = self._chosen_lanes(job), len(job.image.format.held_channels)
                arguments = _ARGUMENTS.pack(
                    *(result.address, result.row_step, counts.address, *job.view),
                    *(job.bounds.width, job.bounds.height, *binning.grid),
                    *(count, mode, sum(1 << lane for lane in lanes.values()), binning.bins),
                    *placing,
                )
                counts.clear()
                samples = job.view._replace(width=job.view.width * count)
                Launcher(self._device, reducing_kernel()).launch(samples, arguments)
                counts.read_into(found)
                yield lanes, found.copy()

    def _chosen_lanes(self, job: Job) -> dict[int, int]:
        pixel_format = job.image.format
        # Alpha travels with every group, and counts once.
        count = pixel_format.colour_channels if job.group else pixel_format.channels
        held = enumerate(pixel_format.held_channels)
        return {each: lane for lane, each in held if each in self.channels and each < count}
