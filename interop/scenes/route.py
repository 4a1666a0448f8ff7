"""One scene with one way of getting its kernel done."""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial

import numpy as np

from tileloupe.interop import mapped
from tileloupe.interop.devices import Devices
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.scene import HOST, NUMPY, Scene
from tileloupe.interop.timing.frames import FrameTime, FrameTimer, TimedWork
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.cuda.device import Launcher
from tileloupe.kernels.cuda.memory import DeviceBuffer
from tileloupe.kernels.errors import GpuError
from tileloupe.tiles.grid import Rect, tiles_touching
from tileloupe.tiles.series import Size

NUMPY_SUMMARY = "The NumPy reference of the kernel, at reduced size"
_MOST_NUMPY_PIXELS = 288 * 162


def summaries(scene: type[Scene]) -> dict[str, str]:
    return {**scene.routes, NUMPY: NUMPY_SUMMARY}


def refusals(scene: type[Scene], devices: Devices) -> dict[str, str]:
    """The reason for each route that cannot run."""
    reasons = {}
    for name in scene.routes:
        try:
            devices.require_cuda() if name == HOST else devices.require_sharing()
        except GpuError as error:
            reasons[name] = str(error)
    return reasons


def best_route(scene: type[Scene], refused: Mapping[str, str]) -> str:
    return next(name for name in summaries(scene) if name not in refused)


def reduced_size(size: Size) -> Size:
    scale = min(math.sqrt(_MOST_NUMPY_PIXELS / math.prod(size)), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


class Route(ABC):
    """A scene together with one way of getting its data to its kernel and back.

    Its GL context must be current to make it, use it and close it.
    """

    def __init__(self, scene: Scene, devices: Devices) -> None:
        self.name, self.scene, self._devices = scene.route, scene, devices
        try:
            scene.build()
            self._connect()
        except BaseException:
            scene.close()
            raise

    @abstractmethod
    def _connect(self) -> None: ...

    def compiling(self) -> list[Future[bytes]]:
        return []

    @abstractmethod
    def run(self, moment: Moment, with_kernel: bool = True) -> None:
        """Everything between the scene's `render` and its `finish`."""

    def work(self, moment: Moment, with_kernel: bool = True) -> TimedWork:
        tiles = tiles_touching(Rect(0, 0, *self.scene.size)).area
        return TimedWork(
            self.name, tiles, partial(self.run, moment, with_kernel), self.scene.picture
        )

    def frame(self, timer: FrameTimer, moment: Moment) -> FrameTime:
        """Make the scene's picture. GL's own drawing is no part of the time."""
        self.scene.render(moment)
        frame = timer.time(self.work(moment))
        self.scene.finish(moment)
        return frame

    def close(self) -> None:
        self.scene.close()


class CudaRoute(Route):
    """A route that runs the CUDA kernel, with a port for each input and for the output."""

    def _connect(self) -> None:
        self._backend, scene = self._devices.require_cuda(), self.scene
        device, self._kernel = self._backend.device, scene.kernel()
        device.make_current()
        self._constants = scene.own(DeviceBuffer(device, scene.constants.nbytes))
        self._constants.write(scene.constants)
        self._ports = scene.ports(device)

    def compiling(self) -> list[Future[bytes]]:
        cubin = self._backend.device.compiler.request(self._kernel.code)
        return [] if cubin.done() else [cubin]

    def run(self, moment: Moment, with_kernel: bool = True) -> None:
        device, clock, scene = self._backend.device, self._devices.clock, self.scene
        # First, so that the GPU never waits for this arithmetic.
        tail = struct.pack("Q2i", self._constants.address, *scene.size)
        tail += scene.arguments(moment) if with_kernel else b""
        clock.enter(TimedStage.CAPTURE)
        sent = {port: shared for port in self._ports if (shared := port.send())}
        if sent:
            clock.enter(TimedStage.MAP)
            self._devices.hand_overs += 1
        with mapped(*sent.values(), stream=int(device.stream)) as views:
            view_of = dict(zip(sent, views, strict=True))
            planes = b"".join(struct.pack("2Q", *p.plane(view_of.get(p))) for p in self._ports)
            clock.enter(TimedStage.KERNELS, self._backend.stopwatch)
            if with_kernel:
                Launcher(device, self._kernel).launch(Rect(0, 0, *scene.threads), planes + tail)
            clock.enter(TimedStage.UNMAP if sent else TimedStage.UPLOAD)
        device.note_queued_work()  # The unmap.
        for port in self._ports:
            port.bring_back()


class NumpyRoute(Route):
    """A route that runs the kernel's NumPy reference, for a machine without CUDA."""

    def _connect(self) -> None:
        """Nothing is shared."""

    def run(self, moment: Moment, with_kernel: bool = True) -> None:
        clock, scene = self._devices.clock, self.scene
        clock.enter(TimedStage.CAPTURE)
        read = scene.read_for_reference()
        clock.enter(TimedStage.KERNELS)
        result = (
            scene.reference(read, moment) if with_kernel else np.zeros(scene.output.nbytes, "u1")
        )
        result = np.ascontiguousarray(result)
        clock.enter(TimedStage.UPLOAD)
        scene.output.write_from(result.ctypes.data)


def open_route(scene: type[Scene], name: str, size: Size, devices: Devices) -> Route:
    """Raises GpuError for a route that cannot run. None falls back to another."""
    if reason := refusals(scene, devices).get(name):
        raise GpuError(f"{name} is unavailable: {reason}")
    return (NumpyRoute if name == NUMPY else CudaRoute)(scene(size, name), devices)
