"""What a pane has on show: layers of one source, one chain and one strategy."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tileloupe.gui.pipeline.layers import view_job
from tileloupe.interop.render.mosaic import DrawOptions, Mosaic
from tileloupe.interop.render.results import Results
from tileloupe.interop.render.viewport import Viewport
from tileloupe.interop.strategies.base import Strategy
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.job import Content, Job
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.program import Call
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Group
from tileloupe.tiles.source import Source, bounds_of


class PictureKey(NamedTuple):
    """What a picture is of. Results under different keys are never drawn together."""

    strategy: Strategy[Any]
    source: Source
    chain: Chain
    group: Group


class VisibleLayer(NamedTuple):
    """A layer of a picture that the next draw shows."""

    results: Results
    job: Job
    """Its view is the part of the screen that may have results."""
    halvings: int
    is_whole: bool


@dataclass
class Picture:
    """The results that a pane has for one key, as the last job of each pyramid level."""

    key: PictureKey
    layers: dict[Content, Job] = field(default_factory=dict)

    def _in_view(self, viewport: Viewport) -> Iterator[tuple[Results, Job]]:
        """Finest and newest first."""
        for held in sorted(self.layers.values(), key=lambda job: -job.level)[::-1]:
            job = view_job(held.source, held.level, held.chain, held.group, viewport)
            if results := self.key.strategy.results_of(job.content):
                yield results, job

    def visible(self, viewport: Viewport) -> list[VisibleLayer]:
        """The layers to draw, finest first, down to the first that fills the view."""
        found = []
        for results, job in self._in_view(viewport):
            part = job.view.clipped(results.slot_table.extent)
            if part.area:
                is_whole = part == job.view and bool(
                    results.slot_table.current(job.over(part)).all()
                )
                halvings = viewport.at_level(job.level).halvings
                found.append(VisibleLayer(results, job.over(part), halvings, is_whole))
                if is_whole:
                    break
        return found

    def draw(
        self, mosaic: Mosaic, layers: list[VisibleLayer], viewport: Viewport, options: DrawOptions
    ) -> None:
        with _first_drawn_stays(options.call):
            for results, job, halvings, _ in reversed(layers) if options.target else layers:
                mosaic.draw(results, job, viewport, options, halvings=halvings)
        lost = {region for layer in layers for region in self.lost_in(layer)}
        mosaic.mark_damage(lost, viewport, options)

    def draw_minus(
        self, other: "Picture", mosaic: Mosaic, viewport: Viewport, options: DrawOptions
    ) -> None:
        """Draw the difference, wherever both have a result at the same level."""
        others = {layer[1].level: layer for layer in reversed(list(other._in_view(viewport)))}
        with _first_drawn_stays():
            for results, job in self._in_view(viewport):
                part = job.view.clipped(results.slot_table.extent)
                if part.area and (minus := others.get(job.level)):
                    mosaic.draw(results, job.over(part), viewport, options, minus=minus)

    def overview(self) -> list[VisibleLayer]:
        """The layer that has the whole image in one tile, if it is there."""
        return [
            VisibleLayer(results, job.over(job.bounds), 0, True)
            for job in self.layers.values()
            if job.level == job.source.levels - 1
            and (results := self.key.strategy.results_of(job.content))
            and results.slot_table.current(job.over(job.bounds)).all()
        ][-1:]

    def lost_in(self, layer: VisibleLayer) -> list[Rect]:
        """At full resolution: what is damaged, and whatever the filters have drawn from it."""
        job, source = layer.job, self.key.source
        reach, bounds = job.plan.halo << job.level, bounds_of(source)
        return [r.grown(reach, reach).clipped(bounds) for r, _ in source.damage_at(job.level)]


@contextmanager
def _first_drawn_stays(call: Call = operator.call) -> Iterator[None]:
    """All layers lie at one depth, so the first to reach a pixel keeps it and the rest are free."""
    call(GL.glEnable, GL.GL_DEPTH_TEST)
    try:
        yield
    finally:
        call(GL.glDisable, GL.GL_DEPTH_TEST)
