"""Everything that lives in one GL context, for the window and the benchmark alike."""

from collections.abc import Collection
from concurrent.futures import Future
from contextlib import ExitStack, closing
from typing import Any

from tileloupe.interop.devices import Devices
from tileloupe.interop.render.halving import Halver
from tileloupe.interop.render.mosaic import Mosaic
from tileloupe.interop.strategies import AUTO, LAST_CHOICE, STRATEGIES, auto_order
from tileloupe.interop.strategies.base import CudaStrategy, GlStrategy, Strategy
from tileloupe.interop.strategies.cpu import Cpu
from tileloupe.interop.timing.frames import FrameTimer
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.compile.passes import portable_passes
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.cuda.kernel import SinkKind, with_kernels
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.evaluate.job import Content, Job

# In plain copies of a tile.
_MAX_SOFTWARE_COST = 24


class Engine:
    """The owner of everything that lives in one GL context: devices, strategies and programs.

    Make it, use it and close it with the same GL context current.
    """

    def __init__(self, driver: Driver | None = None) -> None:
        self.strategies: dict[str, Strategy[Any]] = {}
        self.unavailable: dict[str, str] = {}
        """The reason for each strategy that cannot run."""
        with ExitStack() as stack:
            self.devices = stack.enter_context(closing(Devices(driver)))
            self.mosaic = stack.enter_context(closing(Mosaic(self.devices.renderer)))
            self.halver = stack.enter_context(closing(Halver(self.devices.renderer)))
            self.timer = stack.enter_context(closing(FrameTimer(self.devices)))
            for name, kind in STRATEGIES.items():
                try:
                    self.strategies[name] = kind(self.devices)
                except GpuError as error:
                    self.unavailable[name] = str(error)
            stack.callback(self.release_results)
            self._owned = stack.pop_all()

    def find(self, name: str) -> Strategy[Any] | None:
        """The named strategy, or for `auto` the best that runs. None if it cannot run."""
        candidates = auto_order(self.devices.renderer) if name == AUTO else (name,)
        return next((self.strategies[n] for n in candidates if n in self.strategies), None)

    def is_slow(self, strategy: Strategy[Any]) -> bool:
        return strategy.computes_on_host or self.devices.renderer.is_software

    def choose(self, name: str, job: Job | None = None) -> Strategy[Any]:
        """Like `find`, but raises GpuError with the reason."""
        if name == AUTO and job and self._would_freeze(job):
            return self.strategies[Cpu.name]
        if strategy := self.find(name):
            return strategy
        name = LAST_CHOICE if name == AUTO else name
        raise GpuError(f"{name} is unavailable: {self.unavailable[name]}")

    def _would_freeze(self, job: Job) -> bool:
        """Whether the job is too heavy for software GL, which blocks the window for each tile."""
        is_gl = isinstance(self.find(AUTO), GlStrategy) and self.devices.renderer.is_software
        cpu = self.strategies.get(Cpu.name)
        is_heavy = is_gl and job.plan.cost > _MAX_SOFTWARE_COST
        return bool(is_heavy and cpu and not cpu.objection(job.chain))

    def reasons_against(self, chain: Chain) -> dict[str, str]:
        """The reason for each strategy that cannot run here, or cannot run this chain."""
        objections = {name: each.objection(chain) for name, each in self.strategies.items()}
        return self.unavailable | {name: reason for name, reason in objections.items() if reason}

    def start_compiling(self, job: Job) -> list[Future[bytes]]:
        """Compile for GL now, raising CompileError, and return the cubins that CUDA would need."""
        self.devices.gl.compile(job)
        if not self.devices.cuda:
            return []
        compiler = self.devices.cuda.device.compiler
        passes = with_kernels(portable_passes(job.plan), SinkKind.SURFACE)
        return [compiler.request(kernel.code) for _, kernel in passes]

    def retire(self, name: str, reason: str) -> None:
        """Stop offering a strategy that has failed."""
        self.strategies.pop(name).release()
        self.unavailable[name] = reason

    @property
    def cuda_fault(self) -> GpuError | None:
        """What has made CUDA unusable for the whole process, until it is given up."""
        return self.devices.cuda.device.driver.fault if self.devices.cuda else None

    def give_up_cuda(self, reason: str) -> None:
        for name in [n for n, each in self.strategies.items() if isinstance(each, CudaStrategy)]:
            self.retire(name, reason)
        self.devices.give_up_cuda(reason)

    def release_results(self, keep: Strategy[Any] | None = None) -> None:
        for strategy in self.strategies.values():
            if strategy is not keep:
                strategy.release()

    def keep_only(self, contents: Collection[Content]) -> None:
        for strategy in self.strategies.values():
            strategy.keep_only(contents)
        self.devices.keep_only(contents)

    def release_images(self) -> None:
        self.keep_only(())
        self.devices.release_images()

    def close(self) -> None:
        self._owned.close()
