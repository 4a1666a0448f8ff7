"""What this machine has, which strategies run on it, and what would make the others run."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tileloupe.interop.render.difference import PixelDifference
from tileloupe.kernels.cpu import opencv
from tileloupe.kernels.cuda.compiler import nvrtc_version
from tileloupe.kernels.cuda.context import device_name
from tileloupe.kernels.cuda.driver import Driver, dotted_version
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.grid import TILE_SIZE
from tileloupe.tiles.source import ArraySource

if TYPE_CHECKING:
    from tileloupe.interop.engine import Engine

_RUNS = "runs"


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
        trials = [f"{name:<23}{outcome}" for name, outcome in self.strategies.items()]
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
    gpus: list[str] = []

    def cuda_driver() -> str:
        cuda = driver or Driver()
        cuda.start()
        for ordinal in range(cuda.call("cuDeviceGetCount")):
            gpus.append(device_name(cuda, cuda.call("cuDeviceGet", ordinal)))
        return f"CUDA {dotted_version(cuda.call('cuDriverGetVersion'))}, with {', '.join(gpus)}"

    found.machine = {"nvidia_driver": _asked(cuda_driver), "nvrtc": _asked(nvrtc_version)}
    try:
        from tileloupe.interop.engine import Engine

        with ExitStack() as stack:
            stack.enter_context(context())
            _examine(stack.enter_context(closing(Engine(driver))), found)
    except Exception as error:
        if found.machine.get("gl_renderer"):
            found.warnings.append(f"The examination stopped: {error}")
        else:
            found.machine["gl_renderer"] = f"none: {error}"
            found.warnings.append(f"No strategy can run without OpenGL 4.1: {error}")
    found.machine["cpu_backend"] = _asked(opencv.description)
    if len(gpus) > 1:
        found.warnings.append(
            f"Warning: {len(gpus)} GPUs can slow sharing, unless GL and every display are on one."
        )
    if (displays := _connected_displays() if displays is None else displays) > 1:
        found.warnings.append(
            f"Warning: {displays} displays can slow sharing, above all if another GPU drives one."
        )
    return found


def _examine(engine: "Engine", found: Diagnosis) -> None:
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
        found.strategies[name] = engine.unavailable.get(name) or _trial(
            engine, engine.strategies[name]
        )
    order = auto_order(devices.renderer)
    found.auto = next((name for name in order if found.strategies[name] == _RUNS), None)


def _trial(engine: "Engine", strategy: Any) -> str:
    pixels = np.random.default_rng(0).integers(0, 256, (TILE_SIZE, TILE_SIZE, 4), np.uint8)
    job = Job.whole(ArraySource(pixels), ())
    try:
        strategy.prepare(job)
        engine.timer.run(strategy, job)
        result = PixelDifference.of(pixels, strategy.results.read(job.view), job.source.format)
    except Exception as error:
        return str(error) or type(error).__name__
    return f"gives wrong pixels ({result}); update the driver" if result.differing else _RUNS


def _connected_displays() -> int:
    statuses = Path("/sys/class/drm").glob("*/status")
    return sum(_asked(status.read_text).strip() == "connected" for status in statuses)
