"""From fusions to passes: single launches or draws, each with its buffers and its margin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from tileloupe.kernels.compile.neighbourhoods import SideImage, Sweep
from tileloupe.kernels.compile.plan import Plan, PointOp
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat

BufferId = int | SideImage
SOURCE = 0
"""The buffer that holds the image. Higher numbers are float32 scratch."""
SCRATCH_DTYPE = np.dtype(np.float32)
PLANE_COUNT = 4
"""The most inputs that a pass can have."""


@dataclass(frozen=True, eq=False)
class Pass:
    """One kernel launch or draw: a sweep, the point operations after it, and its buffers."""

    format: PixelFormat
    sweep: Sweep | None
    points: tuple[PointOp, ...]
    inputs: tuple[BufferId, ...]
    """First the fusion's input, which gives `v`, then those that the sweep reads."""
    output: int | None
    """A scratch buffer, or None for the last pass, which writes to the sink."""
    is_final: bool
    """Whether it gives the image's own type, rounded and clamped."""
    margin: tuple[int, int]
    """How far beyond the wanted region later passes read this one's output."""

    @property
    def input_dtypes(self) -> list[np.dtype[Any]]:
        """One for every plane; those not in use repeat the others."""
        dtypes = [self.format.tile_dtype if i == SOURCE else SCRATCH_DTYPE for i in self.inputs]
        return (dtypes * PLANE_COUNT)[:PLANE_COUNT]

    @property
    def output_dtype(self) -> np.dtype[Any]:
        return self.format.tile_dtype if self.is_final else SCRATCH_DTYPE

    @property
    def structure(self) -> tuple[object, ...]:
        """A key that is equal for two passes whose code is the same, whatever their values."""
        points = [
            (
                (p.formula.expression, *p.formula.constants, p.formula.mixes_lanes),
                (p.lanes, p.most_cover, p.following_alpha, p.has_stored_window),
            )
            for p in self.points
        ]
        inputs = [each if each == SOURCE else type(each) for each in self.inputs]
        sweep = self.sweep and self.sweep.structure
        return self.format, sweep, tuple(points), tuple(inputs), self.output is None, self.is_final

    def region_for(self, wanted: Rect, bounds: Rect) -> Rect:
        return wanted.grown(*self.margin).clipped(bounds)


class _Node(NamedTuple):
    """A pass before buffers are assigned. Plane 0 is the source, and node n writes plane n + 1."""

    sweep: Sweep | None
    ended_fusion: int | None
    """The fusion whose points it applies."""
    planes: tuple[BufferId, ...]


class _Route(NamedTuple):
    """A pass without its points, which is all that stays while a point's value changes."""

    sweep: Sweep | None
    ended_fusion: int | None
    inputs: tuple[BufferId, ...]
    output: int | None
    margin: tuple[int, int]


@lru_cache(maxsize=16)
def portable_passes(plan: Plan) -> tuple[Pass, ...]:
    """The passes that run on every GPU backend, for any parameter values."""
    return lower(plan, [fusion.sweeps for fusion in plan.fusions])


def lower(plan: Plan, sweeps_by_fusion: Sequence[tuple[Sweep, ...]]) -> tuple[Pass, ...]:
    """Turn a plan into passes, given the sweeps that a backend has chosen for each fusion."""
    passes = []
    for sweep, fusion, inputs, output, margin in _routes(tuple(sweeps_by_fusion)):
        points = () if fusion is None else plan.fusions[fusion].points
        is_final = output is None and not plan.unrounded
        passes.append(Pass(plan.format, sweep, points, inputs, output, is_final, margin))
    return tuple(passes)


@lru_cache(maxsize=16)
def _routes(sweeps_by_fusion: tuple[tuple[Sweep, ...], ...]) -> list[_Route]:
    nodes: list[_Node] = []
    for fusion, sweeps in enumerate(sweeps_by_fusion):
        first = len(nodes)
        for number, sweep in enumerate(sweeps, 1):
            reads = (read if isinstance(read, SideImage) else first + read for read in sweep.reads)
            nodes.append(_Node(sweep, fusion if number == len(sweeps) else None, (first, *reads)))
        if not sweeps:
            nodes.append(_Node(None, fusion, (first,)))
    margins, buffers = _margins(nodes), _buffers(nodes)
    return [
        _Route(
            node.sweep,
            node.ended_fusion,
            tuple(read if isinstance(read, SideImage) else buffers[read] for read in node.planes),
            buffers[plane] if plane < len(nodes) else None,
            margins[plane],
        )
        for plane, node in enumerate(nodes, 1)
    ]


def _margins(nodes: Sequence[_Node]) -> list[tuple[int, int]]:
    margins = [(0, 0)] * (len(nodes) + 1)
    for plane, node in reversed(list(enumerate(nodes, 1))):
        for position, read in enumerate(node.planes):
            if not isinstance(read, SideImage):
                across, down = node.sweep.reach if node.sweep and position else (0, 0)
                margins[read] = (
                    max(margins[read][0], margins[plane][0] + across),
                    max(margins[read][1], margins[plane][1] + down),
                )
    return margins


def _buffers(nodes: Sequence[_Node]) -> list[int]:
    """Give each plane the lowest buffer that nothing still reads, so long chains need few."""
    last_reader = {read: index for index, node in enumerate(nodes) for read in node.planes}
    buffers = [SOURCE]
    for index in range(len(nodes)):
        busy = {buffer for plane, buffer in enumerate(buffers) if last_reader[plane] >= index}
        buffers.append(next(buffer for buffer in count(1) if buffer not in busy))
    return buffers
