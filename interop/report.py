"""A race's results, as JSON and as a table."""

import json
import math
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tileloupe.interop.devices import Devices
from tileloupe.interop.race import Summary

JSON_VERSION = 1


@dataclass(frozen=True)
class Measured:
    strategy: str
    tiles: int
    summary: Summary
    max_difference: float | None = None
    """From the `cpu` backend, or None if the pixels were not compared."""
    stages: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Unavailable:
    strategy: str
    reason: str


Result = Measured | Unavailable


@dataclass(frozen=True)
class Report:
    machine: Mapping[str, str | None]
    image: str
    filters: Sequence[str]
    results: Sequence[Result]

    def to_json(self) -> str:
        document = {
            "version": JSON_VERSION,
            "machine": self.machine,
            "image": self.image,
            "filters": self.filters,
            "results": [_result_fields(result) for result in self.results],
        }
        return json.dumps(document, indent=2, allow_nan=False)

    def print_table(self) -> None:
        console = Console(highlight=False, markup=False, emoji=False)
        console.print(f"{self.image}: {', then '.join(self.filters) or 'plain copy'}")
        console.print(f"OpenGL: {self.machine['gl_renderer']}")
        console.print(f"CUDA: {self.machine['cuda_device'] or 'not in use'}")
        if measured := [result for result in self.results if isinstance(result, Measured)]:
            console.print(_table(measured))
        by_reason: dict[str, list[str]] = {}
        for result in self.results:
            if isinstance(result, Unavailable):
                by_reason.setdefault(result.reason, []).append(result.strategy)
        for reason, names in by_reason.items():
            console.print(f"Unavailable ({', '.join(names)}): {reason}", soft_wrap=True)


def describe_machine(devices: Devices) -> dict[str, str | None]:
    device = devices.sharing.device if devices.sharing else None
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "gl_renderer": devices.renderer.name,
        "gl_version": devices.renderer.version,
        "cuda_device": device.name if device else None,
        "nvrtc_version": device.compiler.version if device else None,
    }


def format_ms(milliseconds: float) -> str:
    """Three significant digits, never with an exponent."""
    decimals = 2 - math.floor(math.log10(max(milliseconds, 0.1)))
    return f"{milliseconds:.{max(decimals, 0)}f}"


def _result_fields(result: Result) -> dict[str, object]:
    if isinstance(result, Unavailable):
        return {"strategy": result.strategy, "unavailable": result.reason}
    difference = result.max_difference
    return {
        "strategy": result.strategy,
        "tiles": result.tiles,
        "frames": result.summary.frames,
        "median_ms": result.summary.median_ms,
        "p95_ms": result.summary.p95_ms,
        "maps_per_frame": result.summary.maps_per_frame,
        "max_difference": difference if difference != math.inf else None,  # JSON has no infinity.
        "stages": result.stages,
    }


def _table(results: Sequence[Measured]) -> Table:
    checked = all(result.max_difference is not None for result in results)
    table = Table(box=None, pad_edge=False)
    table.add_column("strategy", no_wrap=True)
    headings = ["tiles", "median ms", "p95 ms", "maps"] + ["draw ms", "difference"] * checked
    for heading in headings:
        table.add_column(heading, justify="right")
    for result in results:
        summary = result.summary
        cells = [result.strategy, str(result.tiles), format_ms(summary.median_ms)]
        cells += [format_ms(summary.p95_ms), str(summary.maps_per_frame)]
        if checked:
            cells += [format_ms(result.stages["draw_ms"]), f"{result.max_difference:.3g}"]
        table.add_row(*map(Text, cells))
    return table
