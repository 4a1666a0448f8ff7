"""A chain's launches over one block of an array, recorded once and then run on any addresses."""

import ctypes
import struct
from collections.abc import Collection, Sequence
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from tileloupe.kernels.chain.steps import changed_channels
from tileloupe.kernels.compile.neighbourhoods import SideImage
from tileloupe.kernels.compile.passes import SOURCE, BufferId, Pass, portable_passes
from tileloupe.kernels.cuda.device import Device, Launcher
from tileloupe.kernels.cuda.kernel import (
    Kernel,
    KernelPasses,
    SinkKind,
    cuda_files,
    scratch_lanes,
    with_kernels,
)
from tileloupe.kernels.cuda.memory import DeviceImage
from tileloupe.kernels.cuda.planes import (
    ArrayLayout,
    Plane,
    c_type,
    offset_of_input,
    packed_head,
    scratch_plane,
)
from tileloupe.kernels.cuda.tuned import tuned_passes
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import Residents
from tileloupe.tiles.grid import Rect

_SOURCE, _OUTPUT, _SCRATCH = range(3)
"""The three stretches of memory that a program's addresses count from."""
_UNCHANGED_BY_FLOAT32 = frozenset(map(np.dtype, ("u1", "i1", "u2", "i2", "f4")))
# Each stretch is recorded as if it began here, so that negative steps give no negative address.
_ORIGIN = 2**62


@cache
def copying_kernel(sample_bytes: int) -> Kernel:
    sample = f"#define SAMPLE_TYPE {c_type(np.dtype(f'u{sample_bytes}'))}\n"
    return Kernel(sample + cuda_files("glsl.cu", "pixels.cu", "copy.cu"), (64, 4), (64, 4))


def passes_of(job: Job, device: Device) -> tuple[Pass, ...]:
    """Never whichever kernel happens to be ready, since a rerun would then round differently.

    What follows a slider takes the general kernels, which no new value compiles.
    """
    if job.follows_sliders:
        return portable_passes(job.plan)
    return tuned_passes(job.plan, device.max_shared_bytes)


class _Address(NamedTuple):
    """An address among a launch's arguments, and where it points within a stretch of memory."""

    argument: ctypes.c_uint64
    stretch: int
    offset: int


class _Launch(NamedTuple):
    launcher: Launcher
    addresses: list[_Address]
    side_images: list[tuple[int, SideImage]]
    """Each with the place of its plane among the arguments."""
    job: Job


class BlockProgram:
    """The launches that filter one block of an array, in a number of frames.

    All that depends on the chain and the layouts is worked out here. A run only writes three
    addresses into the arguments, and launches. It never holds the array itself.
    """

    def __init__(
        self, device: Device, job: Job, source: ArrayLayout, output: ArrayLayout, frames: int = 1
    ) -> None:
        """The job's view is the block.

        An output of the source's type with all its channels gets all groups, and the unchanged
        channels bit for bit. Any other output gets only the job's group.
        """
        self._device, self._source, self._output, self._frames = device, source, output, frames
        self._launches: list[_Launch] = []
        self._lock = Lock()
        self.scratch_bytes = 0
        self.codes: list[str] = []
        groups, written = [job], None
        if output.dtype == source.dtype and len(output.channels) == job.source.format.channels:
            groups, written = self._copy_unchanged(job)
        recorded = [(group, self._kernels_of(group, written)) for group in groups]
        for _, passes in recorded:  # So that they compile side by side.
            for _, kernel in passes:
                device.compiler.request(kernel.code)
        for group, passes in recorded:
            self._record(group, passes)
        self.reads_side_images = any(each.side_images for each in self._launches)

    def run(self, addresses: Sequence[int], stream: Any, residents: Residents[DeviceImage]) -> None:
        """Queue the launches. `addresses` are those of the source, output and scratch memory."""
        with self._lock:
            for launcher, arguments, side_images, job in self._launches:
                for argument, stretch, offset in arguments:
                    argument.value = addresses[stretch] + offset
                if side_images:
                    self._device.driver.call("cuStreamSynchronize", stream)
                    self._load(launcher, side_images, job, residents)
                launcher.launch_on(stream)

    def _load(
        self,
        launcher: Launcher,
        side_images: list[tuple[int, SideImage]],
        job: Job,
        residents: Residents[DeviceImage],
    ) -> None:
        residents.load(job, with_source=False)
        self._device.wait()
        for start, side in side_images:
            image, held = residents.planes()[side]
            packed = Plane(image.address, held, image.pitch).packed()
            ctypes.memmove(ctypes.byref(launcher.arguments, start), packed, len(packed))

    def _copy_unchanged(self, job: Job) -> tuple[list[Job], Collection[int] | None]:
        """Copy the block first if the passes leave any channel out, or would round one.

        Returns the groups to filter, and the channels that they may write, or None for all.
        """
        layout, changed = job.source.format, changed_channels(job.chain, job.image)
        groups = [group for group, _ in job.groups_with(changed)]
        is_exact = layout.dtype in _UNCHANGED_BY_FLOAT32
        if len(changed) == layout.channels or (is_exact and len(groups) == len(layout.groups)):
            return groups, None if is_exact else changed
        source = self._source.plane(job.view, address=_ORIGIN)
        target = self._output.plane(job.view, address=_ORIGIN)
        kernel = copying_kernel(layout.dtype.itemsize)._replace(
            values=struct.pack("i", layout.channels)
        )
        self._add(kernel, job, job.view, (_OUTPUT, target), [(_SOURCE, source)])
        return groups, changed

    def _kernels_of(self, job: Job, written: Collection[int] | None) -> KernelPasses:
        layout = job.image.format
        types = self._source.pixel_type(layout), self._output.pixel_type(layout, written)
        return with_kernels(passes_of(job, self._device), SinkKind.LINEAR, *types)

    def _record(self, job: Job, passes: KernelPasses) -> None:
        layout, lanes = job.image.format, scratch_lanes(job.image.format)
        reach = job.reach_of(job.view)
        buffer_bytes = scratch_plane(0, reach, lanes).frame_step * self._frames
        planes: dict[BufferId, tuple[int, Plane]] = {
            SOURCE: (_SOURCE, self._source.plane(reach, layout, _ORIGIN))
        }
        for each, kernel in passes:
            region = each.region_for(job.view, job.bounds)
            inputs = [read if isinstance(read, SideImage) else planes[read] for read in each.inputs]
            target = _OUTPUT, self._output.plane(region, layout, _ORIGIN)
            if each.output is not None:
                start = _ORIGIN + (each.output - 1) * buffer_bytes
                target = planes[each.output] = _SCRATCH, scratch_plane(start, region, lanes)
                self.scratch_bytes = max(self.scratch_bytes, each.output * buffer_bytes)
            self._add(kernel, job, region, target, inputs)

    def _add(
        self,
        kernel: Kernel,
        job: Job,
        region: Rect,
        target: tuple[int, Plane],
        inputs: Sequence[tuple[int, Plane] | SideImage],
    ) -> None:
        launcher = Launcher(self._device, kernel)
        launch, packed = _Launch(launcher, [], [], job), packed_head(target[1], region)
        placed = [(0, *target)]
        for place, read in enumerate(inputs):
            if isinstance(read, SideImage):
                launch.side_images.append((offset_of_input(place), read))
                packed += Plane(0, region, 0).packed()
            else:
                placed.append((offset_of_input(place), *read))
                packed += read[1].packed()
        for start, stretch, plane in placed:
            argument = ctypes.c_uint64.from_buffer(launcher.arguments, start)
            launch.addresses.append(_Address(argument, stretch, plane.address - _ORIGIN))
        launcher.aim(region, packed + kernel.values, self._frames)
        self._launches.append(launch)
        self.codes.append(kernel.code)
