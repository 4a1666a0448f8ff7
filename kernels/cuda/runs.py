"""A job over whole arrays as programs, block by block: in place on the GPU, or through the host."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.cuda.blocks import cut_into_blocks, working_bytes
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.exchange import check_alignment
from tileloupe.kernels.cuda.foreign import DeviceSource
from tileloupe.kernels.cuda.memory import DeviceImage, GrowingBuffer
from tileloupe.kernels.cuda.planes import MOST_STEP, ArrayLayout, DeviceView, Plane
from tileloupe.kernels.cuda.program import BlockProgram
from tileloupe.kernels.cuda.transfers import (
    TransferStream,
    TransferStreams,
    memory_order,
    packed_steps,
)
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import Residents
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.source import blocks_of

KEPT_BYTES = 256 * MIB
"""The device memory that stays between calls, since allocating takes longer than most filters."""
# Smaller blocks spend their time in Python, and larger ones leave nothing to overlap.
LEAST_BLOCK_BYTES, MOST_BLOCK_BYTES = MIB, 4 * MIB
_MOST_PIXELS_READ_AT_ONCE = 2**22
_ANY_SIZE = 2**62
_ALIGNMENT = 256
_FLOAT32 = np.dtype(np.float32)


def _aligned(size: int) -> int:
    return divide_up(size, _ALIGNMENT) * _ALIGNMENT


class RunMemory:
    """The memory and streams that the runs on one device take turns to use."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.scratch = GrowingBuffer(device)
        self.transfers = TransferStreams(device)
        self.side_images = Residents(partial(DeviceImage, device))

    @property
    def held_bytes(self) -> int:
        return self.scratch.size + sum(map(attrgetter("memory.size"), self.transfers.started))

    def trim(self, kept_bytes: int = KEPT_BYTES) -> None:
        """Free the side images, and all other device memory if it is more than may be kept."""
        self.side_images.close()
        if self.held_bytes > kept_bytes:
            self.scratch.close()
            for each in self.transfers.started:
                each.memory.close()


class Run:
    """The programs for all blocks of one job. It can be carried out on any arrays of its layout."""

    needed_bytes = 0

    def __init__(self, memory: RunMemory, budget: int) -> None:
        self._memory = memory
        self.budget = budget
        """The bytes of device memory that it was planned to stay within."""
        self.programs: dict[tuple[Rect, int], BlockProgram] = {}
        """By block and number of frames."""


class DeviceRun(Run):
    """A run whose kernels read one GPU array and write another."""

    def __init__(
        self,
        memory: RunMemory,
        job: Job,
        stack: Sequence[int],
        source: DeviceView,
        output: DeviceView,
        longest_side: int,
        budget: int,
    ) -> None:
        """A launch covers the stack's last axis. If the job is unrounded, the output is float32
        and has only the channels of the job's group."""
        super().__init__(memory, budget)
        device, frames = memory.device, stack[-1]
        pixel_bytes = working_bytes(job, device)
        limits = _ANY_SIZE, _ANY_SIZE
        if pixel_bytes:
            limits = budget // pixel_bytes, KEPT_BYTES // pixel_bytes
        blocks = cut_into_blocks(job, device, frames, longest_side, *limits)
        layouts = [self._layout(job, *source), self._layout(job, *output)]
        if job.unrounded:
            held = job.image.format.held_channels
            layouts[1] = layouts[1]._replace(dtype=_FLOAT32, channels=held)
        for layout, array in zip(layouts, (source, output), strict=True):
            check_alignment(layout.dtype, *array)
        self._launches: list[tuple[BlockProgram, int, int]] = []
        for region, first, count in blocks.of(job.view, frames):
            if (region, count) not in self.programs:
                self.programs[region, count] = BlockProgram(
                    device, job.over(region), layouts[0], layouts[1], count
                )
            for outer in np.ndindex(*stack[:-1]):
                offsets = source.offset_of((*outer, first)), output.offset_of((*outer, first))
                self._launches.append((self.programs[region, count], *offsets))
        self._scratch_bytes = max(each.scratch_bytes for each in self.programs.values())
        self.needed_bytes = blocks.padded_pixels * pixel_bytes

    @staticmethod
    def _layout(job: Job, address: int, steps: Sequence[int]) -> ArrayLayout:
        *outer, frame, row, column, channel = steps
        if max(abs(row), abs(column)) > MOST_STEP:
            raise ImageError("the array's rows or columns lie over 2 GiB apart; copy it first")
        layout, misalignment = job.source.format, math.gcd(address, *outer, 16) % 16
        channels = tuple(range(layout.channels))
        return ArrayLayout(
            layout.dtype, (frame, row, column, channel), job.bounds, channels, misalignment
        )

    def carry_out(self, source: int, output: int, stream: Any) -> None:
        """Given the two addresses. The result is complete on return."""
        memory = self._memory
        memory.scratch.reserve(self._scratch_bytes)
        try:
            for program, in_source, in_output in self._launches:
                addresses = source + in_source, output + in_output, memory.scratch.address
                program.run(addresses, stream, memory.side_images)
        finally:
            memory.device.driver.call("cuStreamSynchronize", stream)


class _Transfer(NamedTuple):
    """One block's way to the GPU and back."""

    program: BlockProgram
    in_source: tuple[Any, ...]
    in_output: tuple[Any, ...]


class HostRun(Run):
    """A run that sends a host array through the GPU, with several blocks under way at once."""

    def __init__(
        self,
        memory: RunMemory,
        job: Job,
        source: NDArray[Any],
        output: NDArray[Any],
        channels: tuple[int, ...],
        longest_side: int,
        budget: int,
    ) -> None:
        """Each array has the stack's axes, and then rows, columns and these channels. The output
        covers the job's view, and the source its halo too. Neither is kept."""
        super().__init__(memory, budget)
        device, (*stack, frames) = memory.device, output.shape[:-3]
        source_pixel, output_pixel = (len(channels) * each.itemsize for each in (source, output))
        pixel_bytes = source_pixel + output_pixel + working_bytes(job, device)
        share = output.size * source.itemsize // memory.transfers.most
        # Each block is a little larger than its share, by its halo.
        wanted = min(max(share, LEAST_BLOCK_BYTES), MOST_BLOCK_BYTES) * 5 // 4 // source_pixel
        wanted = min(wanted, KEPT_BYTES // memory.transfers.most // pixel_bytes)
        blocks = cut_into_blocks(job, device, frames, longest_side, budget // pixel_bytes, wanted)
        first_frames = (0,) * len(stack)
        self._orders = memory_order(source[first_frames]), memory_order(output[first_frames])
        self._transfers: list[_Transfer] = []
        whole_reach = job.reach_of(job.view)
        for region, first, count in blocks.of(job.view, frames):
            reach = job.reach_of(region)
            if (region, count) not in self.programs:
                layouts = (
                    _packed_layout(channels, count, source.dtype, reach, self._orders[0]),
                    _packed_layout(channels, count, output.dtype, region, self._orders[1]),
                )
                self.programs[region, count] = BlockProgram(
                    device, job.over(region), *layouts, count
                )
            for outer in np.ndindex(*stack):
                index = *outer, slice(first, first + count)
                places = (
                    (*index, *reach.slices_in(whole_reach)),
                    (*index, *region.slices_in(job.view)),
                )
                self._transfers.append(_Transfer(self.programs[region, count], *places))
        self._output_at = _aligned(blocks.padded_pixels * source_pixel)
        self._scratch_at = self._output_at + _aligned(blocks.padded_pixels * output_pixel)
        self._size = self._scratch_at + max(each.scratch_bytes for each in self.programs.values())
        self._streams = max(
            min(len(self._transfers), memory.transfers.most, budget // self._size), 1
        )
        if any(each.reads_side_images for each in self.programs.values()):
            self._streams = 1  # Only one block's side images are on the GPU at a time.
        self.needed_bytes = blocks.padded_pixels * pixel_bytes * self._streams

    def carry_out(self, source: NDArray[Any], output: NDArray[Any]) -> None:
        memory, (source_order, output_order) = self._memory, self._orders

        def transfer(stream: TransferStream, block: _Transfer) -> None:
            start = stream.memory.address
            addresses = start, start + self._output_at, start + self._scratch_at
            stream.upload(source[block.in_source].transpose(source_order), start)
            block.program.run(addresses, stream.stream, memory.side_images)
            stream.download(addresses[1], output[block.in_output].transpose(output_order))

        streams = memory.transfers.reserve(self._streams, self._size)
        memory.transfers.share(streams, transfer, self._transfers)


def _packed_layout(
    channels: tuple[int, ...],
    frames: int,
    dtype: np.dtype[Any],
    region: Rect,
    order: Sequence[int] = range(4),
) -> ArrayLayout:
    shape = frames, region.height, region.width, len(channels)
    frame, row, column, channel = packed_steps(shape, order, dtype.itemsize)
    return ArrayLayout(dtype.newbyteorder("="), (frame, row, column, channel), region, channels)


class StatisticsRun(Run):
    """A run that leaves each block's result on the GPU as float32, to be counted there."""

    def __init__(self, memory: RunMemory, job: Job, longest_side: int, budget: int) -> None:
        super().__init__(memory, budget)
        source, device, layout = job.source, memory.device, job.image.format
        self._job = job
        self._in_place = None
        if isinstance(source, DeviceSource) and source.ordinal == device.ordinal:
            self._in_place = source
        uploaded = 0 if self._in_place else layout.dtype.itemsize
        pixel_bytes = len(layout.held_channels) * (uploaded + 4) + working_bytes(job, device)
        wanted = KEPT_BYTES // pixel_bytes if self._in_place else _MOST_PIXELS_READ_AT_ONCE
        blocks = cut_into_blocks(job, device, 1, longest_side, budget // pixel_bytes, wanted)
        # A file is decoded least in blocks that follow its tiles or strips.
        self._side = 2 ** math.floor(math.log2(blocks.width * blocks.height) / 2)
        if (blocks.width, blocks.height) == job.view[2:]:
            self._side = 2 ** math.ceil(math.log2(max(job.view[2:])))
        self.needed_bytes = blocks.padded_pixels * pixel_bytes

    def reserve(self) -> "StatisticsRun":
        """Take the memory now, while a lack of it can still be met with smaller blocks."""
        self._memory.transfers.reserve(1, self.needed_bytes)
        return self

    def results(self) -> Iterator[tuple[Job, Plane]]:
        """Each block's groups in turn. A result lasts until the next is asked for."""
        for region in blocks_of(self._job.source, self._job.view, self._side):
            block = self._job.over(region)
            for group, _ in block.groups_with(range(block.source.format.channels)):
                yield group, self._result(group)

    def _result(self, job: Job) -> Plane:
        memory, held = self._memory, job.image.format.held_channels
        reach, pixels = job.reach_of(job.view), None
        if self._in_place:
            source, output_at = self._in_place.layout, 0
        else:
            pixels = job.source.read_channels(reach, job.level, held)
            source, output_at = (
                _packed_layout(held, 1, pixels.dtype, reach),
                _aligned(pixels.nbytes),
            )
        output = _packed_layout(held, 1, _FLOAT32, job.view)
        program = BlockProgram(memory.device, job, source, output)
        scratch_at = output_at + _aligned(output.steps[0])
        (stream,) = memory.transfers.reserve(1, scratch_at + program.scratch_bytes)
        start = stream.memory.address
        if pixels is not None:
            stream.upload(pixels, start)
        first = self._in_place.samples.address if self._in_place else start
        program.run(
            (first, start + output_at, start + scratch_at), stream.stream, memory.side_images
        )
        stream.synchronize()
        return output.plane(job.view, address=start + output_at)
