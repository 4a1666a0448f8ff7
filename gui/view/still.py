"""What a canvas shows at one moment, kept so that a figure can be drawn from it later."""

import math
from dataclasses import dataclass, replace

from tileloupe.gui.pipeline.count import Count
from tileloupe.gui.pipeline.pane import Pane
from tileloupe.gui.session.comparison import Layout
from tileloupe.gui.session.display import DisplayChoice, Fit
from tileloupe.gui.session.second_pane import shares_display_with
from tileloupe.gui.session.session import Session
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.figure import Area, Figure
from tileloupe.interop.render.viewport import Viewport
from tileloupe.kernels.chain.steps import enabled_steps
from tileloupe.tiles.display import Display
from tileloupe.tiles.source import bounds_of

# The file's pixels along the side of a piece that any renderer computes at full resolution.
_EXACT_SPAN = 2048


@dataclass(frozen=True)
class Still:
    """A canvas's sessions, with all that the canvas has found for them fixed."""

    session: Session
    second: Session | None
    """The second pane's, in a comparison."""
    viewport: Viewport
    screen_ratio: float
    is_flicked: bool
    gain: float
    scales_alpha: bool
    labels: tuple[str, str]
    """Of a comparison's left side and its right."""
    overlays: frozenset[str]
    """The names of the overlay switches that are on."""
    count: Count | None
    """The session's objects, if they have all been counted."""

    @classmethod
    def of(cls, canvas: Canvas, labels: tuple[str, str], overlays: frozenset[str]) -> "Still":
        session, second = canvas.store.session, canvas.sources.second_session
        status, versus = canvas.status.value, canvas.panes.versus if canvas.panes else None
        # Limits that are still being looked for are left to the figure, which waits for them.
        is_fitting = status.contrast.is_automatic and status.contrast.fit is Fit.IMAGE
        if second and versus:
            is_own = not (is_fitting or shares_display_with(session, second))
            second = _fixed(second, versus.second, versus.second_display if is_own else None)
        session = _fixed(session, canvas.pane, status.display)
        if is_fitting:
            session = session.with_display(status.contrast)
        # A selected region has handles, which are no part of a figure.
        session = replace(session, regions=session.regions.selecting(None), selected_object=None)
        count, query = canvas.outlines.count, session.object_query
        is_current = count and count.query == canvas.store.session.object_query
        return cls(
            session,
            second,
            status.viewport,
            canvas.devicePixelRatioF(),
            status.is_flicked and session.arrangement.layout is Layout.FLICKER,
            canvas.options.amplification or 1,
            canvas.options.scales_alpha,
            labels,
            overlays,
            # Its chain may have been given the statistics that were found for it.
            replace(count, query=query) if count and query and is_current else None,
        )

    @property
    def layout(self) -> Layout | None:
        return self.session.arrangement.layout if self.second else None

    @property
    def pictures(self) -> int:
        return 2 if self.layout is Layout.SIDE_BY_SIDE else 1

    @property
    def view(self) -> Area:
        return Area.in_view(self.viewport, bounds_of(self.session.shown.source))

    @property
    def is_computed(self) -> bool:
        """Whether its pixels are computed, so that a level of the pyramid only approaches them."""
        return self.layout is Layout.DIFFERENCE or any(
            session.shown.stage or enabled_steps(session.staging.filters)
            for session in (self.session, self.second)
            if session
        )

    def exact(self, figure: Figure) -> Figure:
        """The figure in pieces so small that the canvas has no need to preview them."""
        if not self.is_computed:
            return figure
        scale = math.sqrt(math.prod(self.session.shown.source.placement.step_lengths()))
        return replace(figure, piece_span=_EXACT_SPAN * min(scale, 1))

    def session_for(self, figure: Figure) -> Session:
        """With the view on the whole figure, and the divider over the same place in the image."""
        arranged = self.session.arrangement
        divider, _ = self.viewport.image_point(round(self.viewport.width * arranged.wipe_share), 0)
        return replace(
            self.session,
            view=figure.view_of(figure.picture),
            arrangement=replace(arranged, wipe_share=figure.wipe_share_at(divider)),
        )


def _fixed(session: Session, pane: Pane | None, display: Display | None) -> Session:
    """With the pane's limits and whole-image statistics, so that neither is looked for again."""
    if display:
        session = session.with_display(DisplayChoice(display))
    shown, filters, _ = session.staging
    if not (pane and pane.source is shown.source and pane.request.chain == filters):
        return session
    if pane.request.strategy == session.strategy:  # After a CUDA fault, `auto` has taken over.
        session = replace(session, strategy=pane.strategy_name)
    # With damage, only a canvas that measures for itself knows to call the result a preview.
    if filters and pane.measured_chain and not shown.source.damage_at(0):
        session = replace(session, chain=session.chain[: -len(filters)] + pane.measured_chain)
    return session
