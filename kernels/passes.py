"""From stages to passes: single launches or draws, each with its buffers and its margin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from tileloupe.kernels.plan import Plan, Point, Stage
from tileloupe.kernels.windows import Sweep
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat

SOURCE = 0
"""The buffer that holds the image. Higher numbers are float32 scratch."""
SCRATCH_DTYPE = np.dtype(np.float32)


@dataclass(frozen=True, eq=False)
class Pass:
    format: PixelFormat
    sweep: Sweep | None
    points: tuple[Point, ...]
    inputs: tuple[int, ...]
    """Buffers: first the one that gives `v`, then those that the sweep reads."""
    output: int | None
    """A scratch buffer, or None for the last pass, which writes to the sink."""
    margin: tuple[int, int]
    """How far beyond the wanted region later passes read this one's output."""

    @property
    def input_dtypes(self) -> list[np.dtype[Any]]:
        return [self.format.tile_dtype if i == SOURCE else SCRATCH_DTYPE for i in self.inputs]

    @property
    def output_dtype(self) -> np.dtype[Any]:
        return self.format.tile_dtype if self.output is None else SCRATCH_DTYPE

    def region_for(self, wanted: Rect, bounds: Rect) -> Rect:
        return wanted.grown(*self.margin).clipped(bounds)


@dataclass(frozen=True)
class _Node:
    """A pass before buffers are assigned. Plane 0 is the source, and node n writes plane n + 1."""

    sweep: Sweep | None
    points: tuple[Point, ...]
    planes: tuple[int, ...]


@lru_cache(maxsize=64)
def portable_passes(plan: Plan) -> tuple[Pass, ...]:
    """The passes that run on every GPU backend, for any parameter values."""
    return lower(plan, lambda stage: stage.window.sweeps(plan.format) if stage.window else ())


def lower(plan: Plan, sweeps_of: Callable[[Stage], Sequence[Sweep]]) -> tuple[Pass, ...]:
    nodes: list[_Node] = []
    for stage in plan.stages:
        stage_input, sweeps = len(nodes), sweeps_of(stage)
        for number, sweep in enumerate(sweeps, 1):
            reads = tuple(stage_input + read for read in sweep.reads)
            if number == len(sweeps):
                nodes.append(_Node(sweep, stage.points, (stage_input, *reads)))
            else:
                nodes.append(_Node(sweep, (), (reads[0], *reads)))
        if not sweeps:
            nodes.append(_Node(None, stage.points, (stage_input,)))
    margins, buffers = _margins(nodes), _buffers(nodes)
    return tuple(
        Pass(
            plan.format,
            node.sweep,
            node.points,
            tuple(buffers[read] for read in node.planes),
            buffers[plane] if plane < len(nodes) else None,
            margins[plane],
        )
        for plane, node in enumerate(nodes, 1)
    )


def _margins(nodes: Sequence[_Node]) -> list[tuple[int, int]]:
    margins = [(0, 0)] * (len(nodes) + 1)
    for plane, node in reversed(list(enumerate(nodes, 1))):
        for position, read in enumerate(node.planes):
            across, down = node.sweep.reach if node.sweep and position else (0, 0)
            margins[read] = (
                max(margins[read][0], margins[plane][0] + across),
                max(margins[read][1], margins[plane][1] + down),
            )
    return margins


def _buffers(nodes: Sequence[_Node]) -> list[int]:
    """Give each plane the lowest buffer that nothing still reads, so long chains need few."""
    buffers = [SOURCE]
    for index in range(len(nodes)):
        busy = {buffers[read] for node in nodes[index:] for read in node.planes if read <= index}
        buffers.append(next(buffer for buffer in count(1) if buffer not in busy))
    return buffers
