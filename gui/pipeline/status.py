"""What a canvas has found out while painting. It flows back beside the session."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tileloupe.gui.pipeline.pane import Pane, Phase
from tileloupe.gui.pipeline.panes import Panes
from tileloupe.gui.pipeline.readings import Readings
from tileloupe.gui.pipeline.versus import PaneArea, Versus
from tileloupe.gui.session.display import DisplayChoice
from tileloupe.interop.render.difference import PixelDifference
from tileloupe.interop.render.viewport import Viewport
from tileloupe.interop.strategies import AUTO, FIRST_CHOICE, LAST_CHOICE
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.measurements import needs_measuring
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.display import Display
from tileloupe.tiles.source import Source


class StrategyStatus(NamedTuple):
    """Which strategy makes the picture, and why."""

    chosen: str
    """The session's, or `auto` if that one has been lost with CUDA."""
    shown: str
    remark: str
    reason: str
    """Why a better one, or the chosen one, cannot run."""
    renderer: str

    @classmethod
    def of(cls, pane: Pane) -> "StrategyStatus":
        engine, chosen = pane.engine, pane.strategy_name
        best = engine.find(chosen)
        strategy = pane.shown or best
        name, remark = strategy.name if strategy else chosen, ""
        reason = engine.unavailable.get(FIRST_CHOICE if strategy else name, "")
        if pane.phase is Phase.FAILED:
            remark = "failed"
        elif chosen == AUTO and strategy is not best and name == LAST_CHOICE:
            remark = "auto: too heavy for software GL"
        elif chosen == AUTO:
            remark = "auto, fallback: no sharing" if reason else "auto"
        return cls(chosen, name, remark, reason, engine.devices.renderer.name)


class VersusStatus(NamedTuple):
    """The state of two panes."""

    is_of_strategies: bool
    names: tuple[str, ...]
    """Of the two strategies."""
    comparison: PixelDifference | None

    @classmethod
    def of(cls, versus: Versus) -> "VersusStatus":
        return cls(versus.is_of_strategies, versus.names, versus.comparison)


class ShownImage(NamedTuple):
    """The picture's size and sample type, and where the file's positions lie in it."""

    width: int
    height: int
    dtype: object
    placement: Affine

    @classmethod
    def of(cls, source: Source) -> "ShownImage":
        return cls(source.width, source.height, source.stored_format.dtype, source.placement)


@dataclass(frozen=True)
class Status:
    """What is on a canvas. Views watch their part of it, as they do the session's."""

    readings: Readings
    contrast: DisplayChoice
    """The session's display, with the ranges that automatic contrast has found."""
    viewport: Viewport
    image: ShownImage
    areas: tuple[PaneArea, ...] = ()
    """Empty until GL has started."""
    is_flicked: bool = False
    """Whether a flicker is at its second picture."""
    rival_strategy: str | None = None
    """The session's, unless it cannot be shown."""
    is_settled: bool = False
    """Whether the screen has the whole result of the current session."""
    is_drawn: bool = False
    """Whether every pane has some picture of the current frame, or has failed."""
    is_continuous: bool = False
    is_timing: bool = False
    """Whether a worker is timing a frame, which other work would disturb."""
    has_failed: bool = False
    measured_chain: Chain | None = None
    jobs: tuple[Job, ...] = ()
    """Of the first pane's layers."""
    strategy: StrategyStatus | None = None
    refusals: Mapping[str, str] = field(default_factory=dict)
    """The reason for each strategy that cannot run here, or cannot run this chain."""
    versus: VersusStatus | None = None
    preview: str = ""
    """Why the picture is not the full-resolution result."""
    outline_preview: str = ""
    """Why the objects' outlines may not be those of the whole count."""
    damage: str = ""
    """Why some of the image cannot be read."""

    @property
    def display(self) -> Display:
        return self.contrast.display

    def channels_of(self, source: Source) -> tuple[int, ...]:
        """Those on show that it has. Until the next paint, readings are of the image before."""
        return tuple(each for each in self.display.channels if each < source.format.channels)


def with_findings(status: Status, panes: Panes) -> Status:
    """The status, brought up to date with the panes after a paint."""
    first, versus = panes.first, panes.versus
    reference = versus.second if versus and not versus.is_of_strategies else None
    return replace(
        status,
        readings=status.readings.following(first, reference),
        is_timing=any(pane.is_timing for pane in panes),
        has_failed=any(pane.phase is Phase.FAILED for pane in panes),
        measured_chain=first.measured_chain,
        jobs=first.layers.jobs if first.layers else (),
        strategy=StrategyStatus.of(first),
        refusals=first.engine.reasons_against(first.request.chain),
        versus=VersusStatus.of(versus) if versus else None,
        preview=next(filter(None, map(_preview_reason, panes)), ""),
        damage=_damage_reason(first),
    )


def after_replay(status: Status, pane: Pane, is_settled: bool, is_drawn: bool) -> Status:
    """The same for a lone pane that has replayed, which changes little."""
    return replace(
        status,
        readings=status.readings.following(pane, None),
        measured_chain=pane.measurer.best,
        jobs=pane.layers.jobs if pane.layers else (),
        is_settled=is_settled,
        is_drawn=is_drawn,
    )


def _preview_reason(pane: Pane) -> str:
    """Empty if every pixel in view is the full-resolution result."""
    level = pane.visible[-1].job.level if pane.visible else 0
    if pane.phase is Phase.FAILED:
        return "Preview: this is not the result of the current settings" if pane.visible else ""
    if needs_measuring(pane.request.chain) and pane.source.damage_at(0):
        return "Preview: the statistics count damaged parts as black"
    if pane.measurer.is_measuring:
        return "Preview: measuring the whole image"
    if not (level and pane.layers):
        return ""
    if not pane.layers.is_final:
        return "Preview: a sketch, until the pyramid is built"
    reason = pane.layers.limit if pane.phase is Phase.SETTLED else "refining"
    return f"Preview at 1/{1 << level} resolution: {reason}"


def _damage_reason(pane: Pane) -> str:
    """Of the first damage that the levels on show have met."""
    layers = [] if pane.shows_other_pixels else pane.visible
    found = (damage for layer in layers for damage in pane.source.damage_at(layer.job.level))
    return next((damage.reason for damage in found), "")
