"""A second pane beside the first, under one camera, and the difference between them."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from time import monotonic

from tileloupe.gui.view.pane import Pane, Status
from tileloupe.interop.comparison import Comparison
from tileloupe.interop.mosaic import Look, Viewport
from tileloupe.interop.results import Results
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.job import Job
from tileloupe.tiles.grid import TILE_SIZE, split_into_blocks

_COMPARED_AT_ONCE = 4 * TILE_SIZE
_RECHECK_S = 1.0


class Layout(Enum):
    WIPE = "Wipe"
    SIDE_BY_SIDE = "Side by side"
    DIFFERENCE = "Difference"


class Versus:
    """Its methods need the panes' GL context to be current."""

    def __init__(self, first: Pane, second: Pane) -> None:
        self.first, self.second = first, second
        self.comparison: Comparison | None = None
        """Of all visible tiles, once both panes have them and they have been read back."""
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
        first, second = (pane.complete_results() for pane in (self.first, self.second))
        if not (first and second):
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

    def draw(self, viewport: Viewport, layout: Layout, wipe_share: float, look: Look) -> None:
        if layout is Layout.DIFFERENCE:
            first, second = (pane.complete_results() for pane in (self.first, self.second))
            if first and second:
                self.first.engine.mosaic.draw(*first, viewport, look, minus=second[0])
        elif layout is Layout.SIDE_BY_SIDE:
            self.first.draw(viewport, look)
            self.second.draw(viewport, replace(look, shift=viewport.width))
        else:
            edge = round(viewport.width * wipe_share)
            GL.glEnable(GL.GL_SCISSOR_TEST)
            for pane, left, right in ((self.first, 0, edge), (self.second, edge, viewport.width)):
                GL.glScissor(left, 0, right - left, viewport.height)
                pane.draw(viewport, look)
            GL.glDisable(GL.GL_SCISSOR_TEST)
