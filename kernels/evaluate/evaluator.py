"""Evaluating a chain over a whole image with no window, block by block."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tileloupe.kernels.chain.steps import changed_channels
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.precision import Extent
from tileloupe.kernels.evaluate.samples import HostSamples, Samples
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.pixels import LANES, Group, Pixels, picked, quantize
from tileloupe.tiles.source import ArraySource, Source, blocks_of, bounds_of

_MAX_KEPT_BYTES = 256 * 2**20
_SCANNED_SIDE = 1024


class Evaluator(ABC):
    """A backend as it is used without a window: it takes a job and returns the pixels."""

    name: ClassVar[str]
    block_size: ClassVar[int]
    is_on_gpu: ClassVar[bool] = False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Have the evaluator to oneself.

        Other calls go inside this block, and afterwards the evaluator holds no image.
        """
        yield

    def release(self) -> None:  # noqa: B027
        """Free the kernels and memory that are kept for later calls. It takes its own turn."""

    @abstractmethod
    def evaluate_group(self, job: Job) -> Pixels:
        """The channels that the job's group holds, over its view, in host memory."""

    def evaluate(self, job: Job) -> Pixels:
        """All channels of the job's view, in host memory."""
        return joined_groups(job, self.evaluate_group)

    def evaluate_into(self, job: Job, output: Pixels) -> None:
        """Fill a host array with all channels of the job's view.

        `output` has the source's type and any strides, and does not overlap the source. Channels
        that the chain does not change are copied bit for bit.
        """
        layout, changed = job.source.format, changed_channels(job.chain, job.image)
        for block in self.blocks(job):
            target = output[block.view.slices_in(job.view)]
            if len(changed) < layout.channels:
                target[...] = job.source.read(*block.view, job.level)
            for group, places in block.groups_with(changed):
                pixels = self.evaluate_group(group)
                pixels = pixels if pixels.dtype == layout.dtype else quantize(pixels, layout)
                if len(places) == layout.channels:
                    target[...] = pixels
                else:
                    target[..., list(places)] = picked(pixels, list(places.values()))

    def filter_arrays(self, job: Job, frames: Pixels, results: Pixels) -> None:
        """Filter one host array into another, each with a stack's axes and then a frame's three.

        The job describes a frame. A backend may keep it, so its source must hold no pixels.
        """
        for index in np.ndindex(*frames.shape[:-3]):
            source = frame_source(job, frames[index])
            self.evaluate_into(Job.whole(source, job.chain), results[index])

    def evaluate_in_turn(self, job: Job) -> Pixels:
        """Like `evaluate`, but it enters `in_use` itself, so several threads may call it."""
        with self.in_use():
            return self.evaluate(job)

    def blocks(self, job: Job) -> Iterator[Job]:
        for block in blocks_of(job.source, job.view, self.block_size):
            yield replace(job.over(block), is_one_off=True)

    def extents(self, source: Source, token: Token) -> dict[int, Extent]:
        """The least and greatest unfiltered sample of each channel that has any."""
        found: dict[int, Extent] = {}
        side = _SCANNED_SIDE if source.format.channels <= LANES else TILE_SIZE
        for block in blocks_of(source, bounds_of(source), side):
            token.check()
            samples, gaps = source.read_stored(block)
            for channel in range(samples.shape[2]):
                plane = samples[..., channel]
                if ends := _ends_of(plane if gaps is None else plane[~gaps[..., channel]]):
                    low, high = found.get(channel, ends)
                    found[channel] = min(low, ends[0]), max(high, ends[1])
        return found

    def samples(self, job: Job, channels: Sequence[int], token: Token) -> Samples:
        # A statistic takes several passes, so a result of modest size is computed only once.
        keeps = job.view.area * max(len(channels), LANES) * 4 <= _MAX_KEPT_BYTES
        kept: dict[tuple[Rect, Group], Pixels] = {}

        def planes() -> Iterator[tuple[Rect, int, Pixels]]:
            for block in self.blocks(job):
                for group, places in block.groups_with(channels):
                    token.check()
                    key = block.view, group.group
                    pixels = kept[key] if key in kept else self.evaluate_group(group)
                    if keeps:
                        kept[key] = pixels
                    for channel, place in places.items():
                        yield block.view, channel, pixels[..., place]

        return HostSamples(job.image, channels, planes)


def frame_source(job: Job, frame: Pixels) -> Source:
    """These pixels, in the format of the job's own source."""
    source = ArraySource(frame)
    source.format = job.source.format
    return source


def _ends_of(samples: Pixels) -> Extent | None:
    if not samples.size:
        return None
    low, high = samples.min().item(), samples.max().item()
    are_known = math.isfinite(low) and math.isfinite(high)
    return (low, high) if are_known else _ends_of(samples[np.isfinite(samples)])


def jobs_by_group(job: Job) -> list[Job]:
    return [replace(job, group=group) for group in job.source.format.groups]


def joined_groups(job: Job, evaluate_group: Callable[[Job], Pixels]) -> Pixels:
    channels = job.source.format.channels
    if channels <= LANES:
        return evaluate_group(replace(job, group=()) if job.group else job)
    pixels: Pixels | None = None
    for group in jobs_by_group(job):
        held = evaluate_group(group)
        if pixels is None:
            pixels = np.empty((*held.shape[:2], channels), held.dtype)
        pixels[..., group.image.format.held_channels] = held
    assert pixels is not None
    return pixels


class GpuEvaluator(Evaluator):
    """An evaluator that computes four lanes at a time on a GPU."""

    is_on_gpu = True

    @abstractmethod
    def evaluate_lanes(self, job: Job) -> Pixels:
        """The job's own group, as RGBA."""

    def evaluate_group(self, job: Job) -> Pixels:
        return picked(self.evaluate_lanes(job), list(job.image.format.channel_lanes.values()))
