"""The outlines of the objects on a canvas, which follow its view and its session."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.pipeline.count import Count, previews
from tileloupe.gui.pipeline.versus import PaneArea
from tileloupe.gui.session.object_query import ObjectQuery
from tileloupe.gui.session.session import Session
from tileloupe.gui.task import LatestTask
from tileloupe.interop.render.outlines import OutlineRenderer, OutlineStyle
from tileloupe.interop.render.viewport import Viewport
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.objects.patch import LabelPatch, codes_of, counted_patch
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.pyramid import reduced
from tileloupe.tiles.source import bounds_of

# A patch reaches beyond the view and ends on a grid, so that a short pan needs no new one.
_MARGIN, _GRID = 32, 64
_THICK_FROM_ZOOM = 4
# Outlines that come this soon are presented together with the slider, and not a frame later.
_WAIT_S = 0.012


class _Wanted(NamedTuple):
    """A patch, as it is asked for."""

    basis: Count | ObjectQuery
    region: Rect
    level: int


class ViewOutlines(QObject):
    """A canvas's patch of labels. A worker takes it from the count, or else searches the view."""

    changed = Signal(bool)
    """Carries whether there is something new to draw, and not only a new state."""
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.count: Count | None = None
        self.patch: LabelPatch | None = None
        self._drawn: LabelPatch | None = None
        self._wanted: _Wanted | None = None
        self._ground: object = None
        self._is_preview = self._is_broken = False
        self._renderer: OutlineRenderer | None = None
        self._task = LatestTask(self)
        self._task.answered.connect(self._take)
        # The count meets the same failure, and reports it.
        self._task.failed.connect(lambda: self._take(None))
        self._task.finished.connect(lambda: self.changed.emit(False))

    @property
    def is_complete(self) -> bool:
        return self._task.is_done and self._drawn is self.patch

    @property
    def preview(self) -> str:
        """Why the outlines may differ from those of the whole count, if they may."""
        if not (self.patch and self._is_preview):
            return ""
        detail = f" at 1/{1 << self.patch.level} resolution" if self.patch.level else ""
        return f"Preview: outlines of the view alone{detail}"

    def follow(self, session: Session, viewport: Viewport, may_wait: bool = False) -> None:
        """Ask for the patch that this session and view need, unless it has been asked for."""
        query, count, source = session.object_query, self.count, session.shown.source
        ground = query and (query.cursor.series_id, source.placement, bounds_of(source))
        if ground != self._ground:
            self._ground, self.patch, self._wanted = ground, None, None
            self._task.cancel()
        if not query:
            return
        # One that only serves the query is about to be replaced, which is quicker than a search.
        count = count if count and count.serves(query) else None
        # The finest level whose pixels are no smaller than the screen's, so no edge is missed.
        level = max(math.ceil(math.log2(1 / viewport.zoom) - 1e-9), 0)
        level = level if count else min(level, source.levels - 1)
        region = _around(reduced(viewport.image_region, level)).clipped(bounds_of(source, level))
        wanted = _Wanted(count or query, region, level)
        if wanted == self._wanted or not region.area:
            return
        self._wanted = wanted
        work = partial(_counted, count) if count else partial(_previewed, query)
        wait_s = _WAIT_S if may_wait and self._task.is_done and not count else 0
        self._task.ask(wanted, partial(work, region, level), wait_s)

    def look_again(self) -> None:
        """After the pyramid has improved."""
        if self._wanted and isinstance(self._wanted.basis, ObjectQuery):
            self._wanted = None
            self._task.cancel()

    def _take(self, answer: tuple[LabelPatch, bool] | None) -> None:
        patch, self._is_preview = answer or (None, False)
        if patch is not self.patch:
            self.patch = patch
            self.changed.emit(True)

    def draw(
        self, session: Session, viewport: Viewport, areas: Sequence[PaneArea], ratio: float
    ) -> None:
        """Over the picture in the bound framebuffer. `ratio` is the device pixels to a point."""
        self._drawn = self.patch
        if not self.patch or self._is_broken:
            return
        width = max(round(ratio), 1) * (2 if viewport.zoom >= _THICK_FROM_ZOOM * ratio else 1)
        style = OutlineStyle(width, session.fills_objects, self._mark(session.selected_object))
        try:
            self._renderer = self._renderer or OutlineRenderer()
            for shift in {area.shift for area in areas}:
                self._renderer.draw(
                    self.patch, bounds_of(session.shown.source), viewport, shift, style
                )
        except GpuError as error:
            self._is_broken = True
            self.failed.emit(f"The outlines cannot be drawn: {error}")

    def _mark(self, first_pixel: int | None) -> tuple[int, Rect] | None:
        count = self.count
        if not count or self._is_preview or (place := count.place_of(first_pixel)) is None:
            return None
        return int(codes_of(count.first_pixels[place : place + 1])[0]), count.box_of(place)

    def close(self) -> None:
        """The GL context must be current."""
        self._task.cancel()
        renderer, self._renderer, self._wanted = self._renderer, None, None
        if renderer:
            renderer.close()


def _around(view: Rect) -> Rect:
    view = view.grown(_MARGIN, _MARGIN)
    ends = (divide_up(end, _GRID) * _GRID for end in (view.right, view.bottom))
    return Rect.from_edges(view.x - view.x % _GRID, view.y - view.y % _GRID, *ends)


def _counted(count: Count, region: Rect, level: int, token: Token) -> tuple[LabelPatch, bool]:
    return counted_patch(count.selection, region, level, token), False


def _previewed(
    query: ObjectQuery, region: Rect, level: int, token: Token
) -> Iterator[tuple[LabelPatch, bool] | None]:
    patch = None
    for patch in previews(query, region, level, token):
        yield patch, True
    if not patch:
        yield None
