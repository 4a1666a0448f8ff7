"""From a chain to its stages: each window, fused with the point expressions that follow it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tileloupe.kernels.chain import Chain
from tileloupe.kernels.declaration import Formula
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.windows import Window
from tileloupe.tiles.pixels import PixelFormat

MAX_HALO = 1024
# A kernel's arguments must fit in 4 KiB.
_MAX_FUSED = 32


@dataclass(frozen=True)
class Point:
    formula: Formula
    lanes: tuple[bool, ...]
    """Which of the four lanes take the formula's value."""


@dataclass(frozen=True)
class Stage:
    window: Window | None
    points: tuple[Point, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    format: PixelFormat
    stages: tuple[Stage, ...]
    """Never empty: the empty chain is one stage that copies."""
    halo: int

    @property
    def cost(self) -> float:
        """A rough guess, in plain copies."""
        return len(self.stages) + self.halo


@lru_cache(maxsize=64)
def plan_chain(chain: Chain, pixel_format: PixelFormat, level: int = 0) -> Plan:
    stages: list[Stage] = []
    for step in chain:
        formula = step.filter.formula(**step.resolved(pixel_format, level))
        changed = step.changed_channels(pixel_format)
        point = Point(formula, tuple(channel in changed for channel in pixel_format.lane_channels))
        if formula.window or not stages or len(stages[-1].points) == _MAX_FUSED:
            stages.append(Stage(formula.window, (point,)))
        else:
            stages[-1] = Stage(stages[-1].window, (*stages[-1].points, point))
    halo = sum(stage.window.halo for stage in stages if stage.window)
    if halo > MAX_HALO:
        raise FilterError(
            f"the chain reads {halo} pixels around each pixel, and the limit is {MAX_HALO}; "
            f"use fewer filters or smaller radii"
        )
    return Plan(pixel_format, tuple(stages) or (Stage(None, ()),), halo)


def check_halo(chain: Chain) -> None:
    """Refuse a chain that reaches too far. That does not depend on the image."""
    plan_chain(chain, PixelFormat(np.dtype(np.uint8), 1, False, 0, 255))
