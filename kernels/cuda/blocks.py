"""Cutting frames into blocks that fit the GPU's memory and finish well before its watchdog."""

from collections.abc import Iterator
from typing import NamedTuple

from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.kernel import scratch_lanes
from tileloupe.kernels.cuda.planes import ROW_ALIGNMENT
from tileloupe.kernels.cuda.program import passes_of
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.grid import Rect, divide_up, split_into_blocks

_LEAST_SIDE = 32
_MOST_FRAMES = 2**16 - 1
_SIDE_IMAGE_BYTES = 16
_ALIGNED_PIXELS = ROW_ALIGNMENT // 4
# A plain copy of this many pixels takes a slow multiprocessor about 0.1 s. Watchdogs allow 2 s.
_COPIED_PIXELS_PER_MULTIPROCESSOR = 2**28


class Blocks(NamedTuple):
    """The size of the blocks in which a job is computed."""

    width: int
    height: int
    frames: int
    padded_pixels: int
    """Of one block in all its frames, with its halo and the padding of its rows."""

    def of(self, view: Rect, frames: int) -> Iterator[tuple[Rect, int, int]]:
        """Each block's region, its first frame and its number of frames."""
        for region in split_into_blocks(view, self.width, self.height):
            for first in range(0, frames, self.frames):
                yield region, first, min(self.frames, frames - first)


def working_bytes(job: Job, device: Device) -> int:
    """The scratch memory and side images that each pixel of a block needs."""
    buffers = max(each.output or 0 for each in passes_of(job, device))
    side_images = len(job.plan.side_images)
    return 4 * scratch_lanes(job.image.format) * buffers + _SIDE_IMAGE_BYTES * side_images


def cut_into_blocks(
    job: Job, device: Device, frames: int, longest_side: int, most_pixels: int, wanted_pixels: int
) -> Blocks:
    """Blocks have at most `most_pixels` with their halo, and at most `wanted_pixels` as long as
    that leaves them large beside it. Rows are cut first, since whole rows copy fastest."""
    halo, bounds = job.plan.halo, job.bounds
    pixels_in_time = device.multiprocessors * _COPIED_PIXELS_PER_MULTIPROCESSOR / job.plan.cost
    most_pixels, wide_enough = min(most_pixels, int(pixels_in_time)), max(8 * halo, _LEAST_SIDE)
    wanted_pixels = min(wanted_pixels, most_pixels)
    width, height = min(job.view.width, longest_side), min(job.view.height, longest_side)
    while True:
        row = divide_up(min(width + 2 * halo, bounds.width), _ALIGNED_PIXELS) * _ALIGNED_PIXELS
        padded = row * min(height + 2 * halo, bounds.height)
        least_side = _LEAST_SIDE if padded > most_pixels else wide_enough
        if padded <= wanted_pixels or max(width, height) <= least_side:
            break
        if height > wide_enough or height >= width:
            height = divide_up(height, 2)
        else:
            width = divide_up(width, 2)
    together = max(min(wanted_pixels // padded, frames, _MOST_FRAMES), 1)
    return Blocks(width, height, together, padded * together)
