"""What a pane has on show: layers of one source, one chain and one strategy, and never of two."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tileloupe.gui.layers import view_job
from tileloupe.interop.mosaic import Look, Mosaic, Viewport
from tileloupe.interop.results import Results
from tileloupe.interop.strategy import Strategy
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.job import Content, Job
from tileloupe.tiles.pixels import Group
from tileloupe.tiles.source import Damage, Source


class Subject(NamedTuple):
    strategy: Strategy[Any]
    source: Source
    chain: Chain
    group: Group


class Visible(NamedTuple):
    results: Results
    job: Job
    """Its view is the part of the screen's that may have results."""
    halvings: int
    is_whole: bool


@dataclass
class Picture:
    subject: Subject
    layers: dict[Content, Job] = field(default_factory=dict)

    def visible(self, viewport: Viewport) -> list[Visible]:
        """Finest and newest first, as far as the first that fills the view."""
        found = []
        for held in sorted(self.layers.values(), key=lambda job: -job.level)[::-1]:
            job = view_job(held.source, held.level, held.chain, held.group, viewport)
            if not (results := self.subject.strategy.results_of(job.content)):
                continue
            part = job.view.clipped(results.ledger.extent)
            if part.area:
                is_whole = part == job.view and bool(results.ledger.current(part, job.chain).all())
                halvings = viewport.at_level(job.level).halvings
                found.append(Visible(results, job.over(part), halvings, is_whole))
                if is_whole:
                    break
        return found

    def draw(self, mosaic: Mosaic, layers: list[Visible], viewport: Viewport, look: Look) -> None:
        # All lie at one depth, so the first to reach a pixel keeps it and the rest cost nothing.
        GL.glEnable(GL.GL_DEPTH_TEST)
        try:
            for results, job, halvings, _ in layers:
                mosaic.draw(results, job, viewport, look, halvings=halvings)
        finally:
            GL.glDisable(GL.GL_DEPTH_TEST)
        lost = {each.region for layer in layers for each in self.damage_in(layer)}
        mosaic.mark_damage(list(lost), viewport, look)

    def damage_in(self, layer: Visible) -> list[Damage]:
        return self.subject.source.damage_at(layer.job.level)
