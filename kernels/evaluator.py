"""Evaluating a chain over a whole image with no window, block by block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tileloupe.kernels.job import Job
from tileloupe.kernels.statistics.samples import HostSamples, Samples
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import blocks_of

_MAX_KEPT_BYTES = 256 * 2**20


class Evaluator(ABC):
    name: ClassVar[str]
    block_size: ClassVar[int]
    is_on_gpu: ClassVar[bool] = False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Waits for its turn. Other calls go inside it. Afterwards the evaluator holds no image."""
        yield

    @abstractmethod
    def evaluate(self, job: Job) -> Pixels:
        """All channels of the job's view, in host memory."""

    def evaluate_in_turn(self, job: Job) -> Pixels:
        """For one of several threads, outside `in_use`."""
        with self.in_use():
            return self.evaluate(job)

    def blocks(self, job: Job) -> Iterator[Job]:
        for block in blocks_of(job.source, job.view, self.block_size):
            yield replace(job.over(block), is_one_off=True)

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
    return [replace(job, group=group) for group in job.source.format.groups]


class GpuEvaluator(Evaluator):
    is_on_gpu = True

    @abstractmethod
    def evaluate_lanes(self, job: Job) -> Pixels:
        """The job's own group, as RGBA."""

    def evaluate(self, job: Job) -> Pixels:
        return _joined_groups(job, self.evaluate_lanes)

    def evaluate_in_turn(self, job: Job) -> Pixels:
        def in_turn(group: Job) -> Pixels:
            with self.in_use():
                return self.evaluate_lanes(group)

        return _joined_groups(job, in_turn)


def _joined_groups(job: Job, evaluate_lanes: Callable[[Job], Pixels]) -> Pixels:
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
