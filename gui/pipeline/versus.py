"""A second pane beside the first, under one camera, and the difference between them."""

from collections.abc import Iterator
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from tileloupe.gui.pipeline.pane import Pane, Phase
from tileloupe.gui.session.comparison import Arrangement, Layout
from tileloupe.interop.render.difference import PixelDifference
from tileloupe.interop.render.mosaic import DrawOptions
from tileloupe.interop.render.results import Results
from tileloupe.interop.render.viewport import Viewport
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.display import Display
from tileloupe.tiles.grid import TILE_SIZE, split_into_blocks

_COMPARED_AT_ONCE = 4 * TILE_SIZE
_RECHECK_S = 1.0


class PaneArea(NamedTuple):
    """A pane's part of the canvas, in device pixels."""

    left: int
    right: int
    shift: int = 0
    """How far its picture is moved to the right."""
    is_second: bool = False


class Versus:
    """Two panes that are shown together. Their GL context must be current for every call."""

    def __init__(self, first: Pane, second: Pane, is_of_strategies: bool) -> None:
        self.first, self.second, self.is_of_strategies = first, second, is_of_strategies
        self.comparison: PixelDifference | None = None
        """Of two strategies' visible tiles, once both have them and they have been read back."""
        self.second_display: Display | None = None
        self._compared: object = None
        self._next_check = 0.0
        self._steps: Iterator[None] | None = None

    @property
    def is_comparing(self) -> bool:
        return self._steps is not None

    @property
    def names(self) -> tuple[str, ...]:
        """Of the strategies."""
        return tuple(
            f"{pane.strategy_name}, failed"
            if pane.phase is Phase.FAILED
            else (pane.shown.name if pane.shown else pane.strategy_name)
            for pane in (self.first, self.second)
        )

    def compare_some(self, rechecks: bool) -> None:
        """Compare one more block of two strategies' results. `rechecks` repeats it at intervals."""
        first = self.first.complete_results() if self.is_of_strategies else None
        if not (first and (second := self.second.complete_results())):
            self.comparison = self._compared = self._steps = None
            return
        (results, job), (others, other_job) = first, second
        frames = job.source.stream_id, other_job.source.stream_id
        compared = results, others, frames, job.workload, other_job.workload, job.view
        if compared != self._compared:
            self.comparison, self._compared = None, compared
            self._steps = self._compare(results, others, job)
        elif rechecks and not self._steps and monotonic() > self._next_check:
            self._steps = self._compare(results, others, job)
        if self._steps:
            next(self._steps, None)

    def _compare(self, results: Results, others: Results, job: Job) -> Iterator[None]:
        total = PixelDifference()
        for index, block in enumerate(split_into_blocks(job.view, _COMPARED_AT_ONCE)):
            if index:
                yield
            total += PixelDifference.of(results.read(block), others.read(block), job.source.format)
        # The worst stays, since a fault in the hand-over may spoil only some frames.
        if not self.comparison or total.max_difference >= self.comparison.max_difference:
            self.comparison = total
        self._steps, self._next_check = None, monotonic() + _RECHECK_S

    def areas(self, width: int, arranged: Arrangement, is_flicked: bool) -> tuple[PaneArea, ...]:
        """A reference goes on the left, since it is the original. Strategy B goes on the right."""
        left, right = not self.is_of_strategies, self.is_of_strategies
        if arranged.layout is Layout.SIDE_BY_SIDE:
            return PaneArea(0, width, 0, left), PaneArea(width, 2 * width, width, right)
        if arranged.layout is Layout.WIPE:
            edge = round(width * arranged.wipe_share)
            return PaneArea(0, edge, 0, left), PaneArea(edge, width, 0, right)
        return (PaneArea(0, width, 0, right if is_flicked else left),)

    def draw(
        self, viewport: Viewport, options: DrawOptions, arranged: Arrangement, is_flicked: bool
    ) -> None:
        if arranged.layout is Layout.DIFFERENCE:
            marked = replace(options, amplification=None)
            self._draw_difference(viewport, marked if self.is_of_strategies else options)
            return
        GL.glEnable(GL.GL_SCISSOR_TEST)
        for left, right, shift, is_second in self.areas(viewport.width, arranged, is_flicked):
            GL.glScissor(left, 0, right - left, viewport.height)
            pane, display = (
                (self.second, self.second_display) if is_second else (self.first, options.display)
            )
            pane.draw(viewport, replace(options, shift=shift, display=display))
        GL.glDisable(GL.GL_SCISSOR_TEST)

    def _draw_difference(self, viewport: Viewport, options: DrawOptions) -> None:
        panes = self.first, self.second
        first, second = (pane.picture for pane in panes)
        if not (first and second) or any(pane.shows_other_pixels for pane in panes):
            return
        if len({(each.key.source.format.channels, each.key.group) for each in (first, second)}) > 1:
            return
        # While a change has reached only one strategy, the two would differ for no reason.
        if not self.is_of_strategies or first.key.chain == second.key.chain:
            first.draw_minus(second, self.first.engine.mosaic, viewport, options)
