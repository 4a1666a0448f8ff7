"""How a pane goes from one result of a chain's boundaries to the next."""

import math
from dataclasses import replace
from time import monotonic

from tileloupe.gui.pipeline.picture import Picture
from tileloupe.interop.render.viewport import Viewport
from tileloupe.tiles.source import Source

_LONGEST_HOLD_S = 0.5
_KEPT_VIEWPORTS = 4


class Handover:
    """The newest source that a pane has been asked for, while it works on or shows earlier ones.

    Each step of a slider before a boundary makes a new source, whose tiles come from workers. If
    the pane went to each at once, it would never get a picture during a drag.
    """

    def __init__(self, source: Source) -> None:
        self.newest, self._taken_at = source, monotonic()
        self._viewports: dict[object, Viewport] = {}

    def holds_back(self, current: Source, picture: Picture | None) -> bool:
        """Whether the current source should get its first picture before the newest is begun."""
        newest = self.newest
        if newest is current or newest.origin is not current.origin or not picture:
            return False
        return picture.key.source is not current and monotonic() < self._taken_at + _LONGEST_HOLD_S

    def note_taken(self) -> None:
        self._taken_at = monotonic()

    def give_up_holding(self) -> None:
        self._taken_at = -math.inf

    def viewport_for(self, source: Source, viewport: Viewport) -> Viewport:
        """`viewport` is in the newest's pixels. An earlier source keeps the last that it had."""
        ground, newest = _ground_of(source), _ground_of(self.newest)
        self._viewports.pop(newest, None)
        self._viewports[newest] = viewport
        self._viewports[ground] = own = self._viewports.pop(ground, viewport)
        if len(self._viewports) > _KEPT_VIEWPORTS:
            del self._viewports[next(iter(self._viewports))]
        if own is viewport:
            return viewport
        return replace(own, width=viewport.width, height=viewport.height)


def _ground_of(source: Source) -> object:
    return source.placement, source.width, source.height
