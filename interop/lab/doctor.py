"""What this machine has, which strategies run on it, and what would make the others run."""

import json
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tileloupe.interop.render.difference import PixelDifference
from tileloupe.kernels.cpu import opencv
from tileloupe.kernels.cuda.compiler import nvrtc_version
from tileloupe.kernels.cuda.context import device_name
from tileloupe.kernels.cuda.driver import Driver, dotted_version
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.background import in_background, result_of, wait_for
from tileloupe.tiles.grid import TILE_SIZE
from tileloupe.tiles.source import ArraySource

if TYPE_CHECKING:
    from tileloupe.interop.engine import Engine

_RUNS = "runs"
_Awaited = Sequence[Future[Any]]
_Steps = Generator[_Awaited, None, None]


@dataclass
class Diagnosis:
    """The doctor's findings about a machine and each strategy on it."""

    machine: dict[str, str] = field(default_factory=dict)
    strategies: dict[str, str] = field(default_factory=dict)
    """For each, "runs" or the cause and the cure."""
    warnings: list[str] = field(default_factory=list)
    auto: str | None = None

    def to_json(self) -> str:
        return json.dumps({"version": 1, **asdict(self)}, indent=2)

    def __str__(self) -> str:
        facts = [f"{name.replace('_', ' '):<23}{value}" for name, value in self.machine.items()]
        trials, first_with = [], dict[str, str]()
        for name, outcome in self.strategies.items():
            first = first_with.setdefault(outcome, name)
            repeats = first != name and len(outcome) > len(brief := f"the same as {first}")
            trials.append(f"{name:<23}{brief if repeats else outcome}")
        if self.auto:
            trials.append(f"{'auto':<23}takes {self.auto}")
        return "\n\n".join("\n".join(part) for part in (facts, trials, self.warnings) if part)


def _asked(question: Callable[[], object]) -> str:
    try:
        return str(question())
    except Exception as error:  # Whatever is missing or broken, the doctor goes on.
        return f"none: {error}"


def diagnose(
    context: Callable[[], AbstractContextManager[object]],
    driver: Driver | None = None,
    displays: int | None = None,
) -> Diagnosis:
    """Examine the machine without ever raising. `context` makes a GL context current."""
    found = Diagnosis()
    for awaited in examination(found, context, driver, displays):
        wait_for(awaited)
    return found


def examination(
    found: Diagnosis,
    context: Callable[[], AbstractContextManager[object]],
    driver: Driver | None,
    displays: int | None,
) -> _Steps:
    """Fill `found` in short steps. Each gives the futures that the next would block on."""
    gpus: list[str] = []

    def cuda_driver() -> str:
        cuda = driver or Driver()
        cuda.start()
        for ordinal in range(cuda.call("cuDeviceGetCount")):
            gpus.append(device_name(cuda, cuda.call("cuDeviceGet", ordinal)))
        return f"CUDA {dotted_version(cuda.call('cuDriverGetVersion'))}, with {', '.join(gpus)}"

    # Each of these loads a large library.
    nvrtc, cpu = (in_background(partial(_asked, q)) for q in (nvrtc_version, opencv.description))
    yield nvrtc, cpu
    found.machine = {"nvidia_driver": _asked(cuda_driver), "nvrtc": result_of(nvrtc)}
    try:
        from tileloupe.interop.engine import Engine

        with ExitStack() as stack:
            stack.enter_context(context())
            yield from _examine(stack.enter_context(closing(Engine(driver))), found)
    except Exception as error:
        if found.machine.get("gl_renderer"):
            found.warnings.append(f"The examination stopped: {error}")
        else:
            found.machine["gl_renderer"] = f"none: {error}"
            found.warnings.append(f"No strategy can run without OpenGL 4.1: {error}")
    found.machine["cpu_backend"] = result_of(cpu)
    if len(gpus) > 1:
        found.warnings.append(
            f"Warning: {len(gpus)} GPUs can slow sharing, unless GL and every display are on one."
        )
    if (displays := _connected_displays() if displays is None else displays) > 1:
        found.warnings.append(
            f"Warning: {displays} displays can slow sharing, above all if another GPU drives one."
        )


def _examine(engine: "Engine", found: Diagnosis) -> _Steps:
    from tileloupe.interop.strategies import STRATEGIES, auto_order

    devices = engine.devices
    found.machine = {
        "gl_renderer": devices.renderer.name,
        "gl_version": devices.renderer.version,
        "cuda_device_behind_gl": _asked(lambda: devices.require_sharing().device.name),
        **found.machine,
        "opencl": _asked(lambda: ", ".join(each.name for each in devices.require_opencl().devices)),
    }
    for name in STRATEGIES:
        reason = engine.unavailable.get(name)
        found.strategies[name] = reason or (yield from _trial(engine, engine.strategies[name]))
    order = auto_order(devices.renderer)
    found.auto = next((name for name in order if found.strategies[name] == _RUNS), None)


def _trial(engine: "Engine", strategy: Any) -> Generator[_Awaited, None, str]:
    pixels = np.random.default_rng(0).integers(0, 256, (TILE_SIZE, TILE_SIZE, 4), np.uint8)
    job = Job.whole(ArraySource(pixels), ())
    try:
        yield strategy.compiling(job, tuned=False)
        strategy.prepare(job)
        engine.timer.run(strategy, job)
        result = PixelDifference.of(pixels, strategy.results.read(job.view), job.source.format)
    except Exception as error:
        return str(error) or type(error).__name__
    return f"gives wrong pixels ({result}); update the driver" if result.differing else _RUNS


def _connected_displays() -> int:
    statuses = Path("/sys/class/drm").glob("*/status")
    return sum(_asked(status.read_text).strip() == "connected" for status in statuses)
