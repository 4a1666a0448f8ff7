"""Evaluating a chain over a whole image with no window, block by block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tileloupe.kernels.job import Job
from tileloupe.kernels.statistics.samples import HostSamples, Samples
from tileloupe.tiles.grid import Rect, split_into_blocks
from tileloupe.tiles.pixels import Pixels

_MAX_KEPT_BYTES = 512 * 2**20


class Evaluator(ABC):
    name: ClassVar[str]
    block_size: ClassVar[int]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """All other calls go inside this. Afterwards the evaluator holds no image."""
        yield

    @abstractmethod
    def evaluate(self, job: Job) -> Pixels:
        """All channels of the job's view, in host memory."""

    def blocks(self, job: Job) -> Iterator[Job]:
        for block in split_into_blocks(job.view, self.block_size):
            yield replace(job, view=block, regions=(block,))

    def samples(self, job: Job, channels: Sequence[int], check_in: Callable[[], None]) -> Samples:
        # A statistic takes several passes, so a result of modest size is computed only once.
        keeps = job.view.area * job.source.format.channels * 4 <= _MAX_KEPT_BYTES
        kept: dict[Rect, Pixels] = {}

        def results() -> Iterator[tuple[Rect, Pixels]]:
            for block in self.blocks(job):
                check_in()
                pixels = kept[block.view] if block.view in kept else self.evaluate(block)
                if keeps:
                    kept[block.view] = pixels
                yield block.view, pixels

        return HostSamples(job.image, channels, results)


def jobs_by_group(job: Job) -> list[Job]:
    return [replace(job, group=group) for group in range(job.source.format.group_count)]


def joined_groups(job: Job, evaluate_lanes: Callable[[Job], Pixels]) -> Pixels:
    """Evaluate each group of four channels as RGBA, and put the channels back in their order."""
    dtype = np.float32 if job.unrounded else job.source.format.tile_dtype
    if job.source.format.channels == 4:
        return evaluate_lanes(job)
    pixels = np.empty((job.view.height, job.view.width, job.source.format.channels), dtype)
    for group in jobs_by_group(job):
        rgba = evaluate_lanes(group)
        for channel, lane in group.image.format.channel_lanes.items():
            pixels[..., channel] = rgba[..., lane]
    return pixels
