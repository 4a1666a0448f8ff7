"""A second pane beside the first, under one camera, and the difference between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from time import monotonic
from typing import NamedTuple

from tileloupe.gui.view.pane import Pane
from tileloupe.gui.view.state import Status
from tileloupe.interop.comparison import Comparison
from tileloupe.interop.mosaic import Look
from tileloupe.interop.results import Results
from tileloupe.interop.viewport import Viewport
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.job import Job
from tileloupe.tiles.grid import TILE_SIZE, split_into_blocks
from tileloupe.tiles.source import Source

_COMPARED_AT_ONCE = 4 * TILE_SIZE
_RECHECK_S = 1.0


class Layout(Enum):
    WIPE = "Wipe"
    SIDE_BY_SIDE = "Side by side"
    FLICKER = "Flicker"
    DIFFERENCE = "Difference"


@dataclass(frozen=True)
class Arrangement:
    layout: Layout = Layout.WIPE
    wipe_share: float = 0.5
    amplification: float = 10
    scales_alpha: bool = False
    flicked: bool = False
    """Whether a flicker is at its second picture."""


@dataclass(frozen=True)
class Rival:
    """How the second pane differs from the first."""

    strategy: str | None = None
    chain: Chain | None = None
    source: Source | None = None


class Side(NamedTuple):
    """A pane's part of the canvas, in device pixels."""

    pane: Pane
    left: int
    right: int
    shift: int = 0


class Versus:
    """Its methods need the panes' GL context to be current."""

    def __init__(self, first: Pane, second: Pane, rival: Rival) -> None:
        self.first, self.second, self.rival = first, second, rival
        self.comparison: Comparison | None = None
        """Of two strategies' visible tiles, once both have them and they have been read back."""
        self._compared: object = None
        self._next_check = 0.0
        self._steps: Iterator[None] | None = None

    @property
    def is_comparing(self) -> bool:
        return self._steps is not None

    @property
    def names(self) -> list[str]:
        return [
            f"{pane.settings.strategy}, failed"
            if pane.status is Status.FAILED
            else (pane.shown.name if pane.shown else pane.settings.strategy)
            for pane in (self.first, self.second)
        ]

    def compare_some(self) -> None:
        first = self.first.complete_results() if self.rival.strategy else None
        if not (first and (second := self.second.complete_results())):
            self.comparison = self._compared = self._steps = None
            return
        (results, job), (others, other_job) = first, second
        compared = results, others, job.workload, other_job.workload, job.view
        if compared != self._compared:
            self.comparison, self._compared = None, compared
            self._steps = self._compare(results, others, job)
        elif self.first.settings.continuous and not self._steps and monotonic() > self._next_check:
            self._steps = self._compare(results, others, job)
        if self._steps:
            next(self._steps, None)

    def _compare(self, results: Results, others: Results, job: Job) -> Iterator[None]:
        total = Comparison()
        for index, block in enumerate(split_into_blocks(job.view, _COMPARED_AT_ONCE)):
            if index:
                yield
            total += Comparison.of(results.read(block), others.read(block), job.source.format)
        # The worst stays, since a fault in the hand-over may spoil only some frames.
        if not self.comparison or total.max_difference >= self.comparison.max_difference:
            self.comparison = total
        self._steps, self._next_check = None, monotonic() + _RECHECK_S

    def sides(self, width: int, arranged: Arrangement) -> list[Side]:
        """What the image is checked against goes on the left, as before goes before after."""
        left, right = (self.first, self.second)[:: 1 if self.rival.strategy else -1]
        if arranged.layout is Layout.SIDE_BY_SIDE:
            return [Side(left, 0, width), Side(right, width, 2 * width, width)]
        if arranged.layout is Layout.WIPE:
            edge = round(width * arranged.wipe_share)
            return [Side(left, 0, edge), Side(right, edge, width)]
        return [Side(right if arranged.flicked else left, 0, width)]

    def draw(self, viewport: Viewport, arranged: Arrangement, look: Look) -> None:
        if arranged.layout is Layout.DIFFERENCE:
            amplification = None if self.rival.strategy else arranged.amplification
            look = replace(look, amplification=amplification, scales_alpha=arranged.scales_alpha)
            self._draw_difference(viewport, look)
            return
        GL.glEnable(GL.GL_SCISSOR_TEST)
        for pane, left, right, shift in self.sides(viewport.width, arranged):
            GL.glScissor(left, 0, right - left, viewport.height)
            pane.draw(viewport, replace(look, shift=shift))
        GL.glDisable(GL.GL_SCISSOR_TEST)

    def _draw_difference(self, viewport: Viewport, look: Look) -> None:
        panes = self.first, self.second
        first, second = (pane.painter.picture for pane in panes)
        if not (first and second) or any(pane.shows_other_pixels for pane in panes):
            return
        # While a change has reached only one strategy, the two would differ for no reason.
        if not self.rival.strategy or first.subject.chain == second.subject.chain:
            first.draw_minus(second, self.first.engine.mosaic, viewport, look)
