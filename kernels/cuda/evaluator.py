"""The `cuda` backend with no window, from and to arrays in host or device memory."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from tileloupe.kernels.chain.user_kernel import explained_compile_errors
from tileloupe.kernels.cuda.context import callers_context_kept
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.driver import CudaError, started_driver
from tileloupe.kernels.cuda.extent import extents_of
from tileloupe.kernels.cuda.foreign import DeviceSource
from tileloupe.kernels.cuda.planes import DeviceView, Plane
from tileloupe.kernels.cuda.reductions import DeviceSamples
from tileloupe.kernels.cuda.runs import (
    KEPT_BYTES,
    DeviceRun,
    HostRun,
    Run,
    RunMemory,
    StatisticsRun,
)
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.precision import Extent
from tileloupe.kernels.evaluate.samples import Samples
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import Source

_KEPT_RUNS = 32
Result = TypeVar("Result")


class CudaEvaluator(Evaluator):
    """The evaluator that runs chains with CUDA on one device.

    It keeps the latest runs, so that a repeated call only writes addresses and launches.
    """

    name, is_on_gpu = "cuda", True
    block_size = 8192

    def __init__(self, ordinal: int) -> None:
        with callers_context_kept(driver := started_driver()):
            self.device = Device(driver, driver.call("cuDeviceGet", ordinal))
        self.memory = RunMemory(self.device)
        self._runs: dict[Hashable, Run] = {}
        self._lock = Lock()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock:
            callers = self.device.take_thread()
            try:
                yield
            finally:
                self.memory.trim()
                self.device.give_thread_back(callers)

    def release(self) -> None:
        with self.in_use():
            self._runs.clear()
            self.memory.trim(0)
            self.memory.transfers.release()
            self.device.forget_all()

    def filter_on_device(
        self, job: Job, stack: tuple[int, ...], source: DeviceView, output: DeviceView, stream: Any
    ) -> None:
        """Filter one GPU array into another, whose stack has these lengths. The job is kept as a
        key, so its source must hold no pixels."""
        alignments = source.address % 16, output.address % 16
        key = job, stack, alignments, source.steps, output.steps, self.block_size
        plan = partial(DeviceRun, self.memory, job, stack, source, output, self.block_size)
        self._use(key, job, plan, DeviceRun.carry_out, source.address, output.address, stream)

    def filter_arrays(self, job: Job, frames: Pixels, results: Pixels) -> None:
        if not job.chain:
            super().filter_arrays(job, frames, results)
            return
        key = job, frames.shape, frames.strides, results.strides, self.block_size
        channels = tuple(range(frames.shape[-1]))
        plan = partial(HostRun, self.memory, job, frames, results, channels, self.block_size)
        self._use(key, job, plan, HostRun.carry_out, frames, results)

    def evaluate_group(self, job: Job) -> Pixels:
        layout, held = job.image.format, job.image.format.held_channels
        source = job.source.read_channels(job.reach_of(job.view), job.level, held)[None]
        dtype = np.float32 if job.unrounded else layout.tile_dtype
        output = np.empty((1, job.view.height, job.view.width, len(held)), dtype)
        plan = partial(HostRun, self.memory, job, source, output, held, self.block_size)
        self._use(None, job, plan, HostRun.carry_out, source, output)
        result: Pixels = output[0]
        return result

    def extents(self, source: Source, token: Token) -> dict[int, Extent]:
        if isinstance(source, DeviceSource):
            return extents_of(self.device, source)
        return super().extents(source, token)

    def samples(self, job: Job, channels: Sequence[int], token: Token) -> Samples:
        def results() -> Iterator[tuple[Job, Plane]]:
            plan = partial(StatisticsRun, self.memory, job, self.block_size)
            token.check()
            for result in self._use(None, job, plan, StatisticsRun.reserve).results():
                yield result
                token.check()

        return DeviceSamples(self.device, job.image, channels, results)

    def _use(
        self,
        key: Hashable,
        job: Job,
        plan: Callable[[int], Run],
        method: Callable[..., Result],
        *arguments: Any,
    ) -> Result:
        """Call a method of the run that is kept under the key, or of a new one.

        `plan` makes a run within a budget of bytes. With no key, the run is not kept. If memory
        runs out, the run is halved.
        """
        run = self._runs.get(key)
        # One that was planned in little memory gives way once there is more.
        if run is None or (run.budget < KEPT_BYTES and self._budget() > 2 * run.budget):
            run = self._planned(key, job, plan, self._budget())
        while True:
            try:
                return method(run, *arguments)
            except CudaError as error:
                if not error.is_out_of_memory:
                    raise
                self.memory.trim(0)
                needed, run = run.needed_bytes, self._planned(key, job, plan, run.needed_bytes // 2)
                if run.needed_bytes >= needed:
                    self._runs.pop(key, None)
                    raise

    def _budget(self) -> int:
        return (self.device.free_bytes() + self.memory.held_bytes) // 2

    def _planned(self, key: Hashable, job: Job, plan: Callable[[int], Run], budget: int) -> Run:
        with explained_compile_errors(job.chain):
            run = plan(budget)
        if self.device.forget_oldest({c for each in run.programs.values() for c in each.codes}):
            self._runs.clear()
        if key:
            self._runs[key] = run
            if len(self._runs) > _KEPT_RUNS:
                del self._runs[next(iter(self._runs))]
        return run
