"""What a race found."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from tileloupe.interop.render.difference import PixelDifference
from tileloupe.interop.timing.race import Summary
from tileloupe.interop.timing.stages import TimedStage

_CLASSIC_TILES = 64


@dataclass(frozen=True)
class RaceResult:
    """The measurements of one strategy or route at one size."""

    strategy: str
    tiles: int
    summary: Summary
    comparison: PixelDifference | None = None
    """How its pixels differ from the `cpu` backend's, or None if they were not compared."""
    stages_ms: Mapping[TimedStage, float] = field(default_factory=dict)
    calls: Mapping[str, int] = field(default_factory=dict)
    python_ms: float | None = None
    back_to_back_ms: float | None = None
    transfer_ms: float | None = None
    """A scene's frame without its kernel."""
    size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Unavailable:
    """A strategy or route that could not be measured, and the reason."""

    strategy: str
    reason: str


Result = RaceResult | Unavailable


@dataclass(frozen=True)
class Report:
    """Everything that one run of the lab measured, with the machine and the workload."""

    machine: Mapping[str, str | None]
    image: str
    filters: Sequence[str]
    results: Sequence[Result]
    dtype: str = ""
    gl_work_ms: float = 0
    scene: str = ""
    """If set, the results are of its routes, and `image` is its size."""
    day: date = field(default_factory=date.today)

    @property
    def title(self) -> str:
        if self.scene:
            return f"The scene {self.scene}, {self.image}"
        load = (
            f", with {format_ms(self.gl_work_ms)} ms of GL work in flight"
            if self.gl_work_ms
            else ""
        )
        return f"{self.image}, {self.dtype}: {', then '.join(self.filters) or 'plain copy'}{load}"

    @property
    def measured(self) -> list[RaceResult]:
        return [result for result in self.results if isinstance(result, RaceResult)]

    @property
    def headline(self) -> list[RaceResult]:
        """The results at the tile count nearest to 64 at which several strategies ran."""
        if self.scene:
            return self.measured
        racers = Counter(result.tiles for result in self.measured)
        counts = [count for count in racers if racers[count] > 1] or racers
        tiles = min(counts, key=lambda count: abs(math.log(count / _CLASSIC_TILES)), default=0)
        return [result for result in self.measured if result.tiles == tiles]

    @property
    def sweeps(self) -> dict[str, list[RaceResult]]:
        by_strategy: dict[str, list[RaceResult]] = {}
        for result in sorted(self.measured, key=lambda result: result.tiles):
            by_strategy.setdefault(result.strategy, []).append(result)
        return by_strategy

    @property
    def refusals(self) -> dict[str, list[str]]:
        """The strategies that could not run, grouped by their reason."""
        refused = (result for result in self.results if isinstance(result, Unavailable))
        return names_by_reason((result.strategy, result.reason) for result in refused)


def fixed_and_per_tile_ms(sweep: Sequence[RaceResult]) -> tuple[float, float] | None:
    """The line through a sweep, fitted by relative error so that small counts matter too."""
    if len({result.tiles for result in sweep}) < 2:
        return None
    times_ms = np.array([result.summary.median_ms for result in sweep])
    per_tile, fixed = np.polyfit([result.tiles for result in sweep], times_ms, 1, w=1 / times_ms)
    return max(float(fixed), 0), max(float(per_tile), 0)


def format_ms(milliseconds: float | None) -> str:
    """Three significant digits, never with an exponent."""
    if milliseconds is None:
        return ""
    decimals = 2 - math.floor(math.log10(max(milliseconds, 0.1)))
    return f"{milliseconds:.{max(decimals, 0)}f}"


def format_factor(factor: float) -> str:
    """Two significant digits at least, and three where it is close to 1."""
    return f"{factor:,.{0 if factor >= 9.95 else 1 if factor >= 1.5 else 2}f}\u00d7"


def format_tiles(count: int) -> str:
    return "1 tile" if count == 1 else f"{count} tiles"


def names_by_reason(reasons: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Group pairs of a name and a reason, so that each reason is given once."""
    grouped: dict[str, list[str]] = {}
    for name, reason in dict.fromkeys(reasons):
        grouped.setdefault(reason, []).append(name)
    return grouped
