"""Which region, and which part of it, is under the pointer."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF

from tileloupe.gui.overlays.region_overlay import handles_of, outline_of, places_of
from tileloupe.gui.pipeline.versus import PaneArea
from tileloupe.gui.session.regions import Regions
from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.statistics.coverage import Positions
from tileloupe.kernels.statistics.regions import Kind, Region

REACH = 7
"""How near the pointer has to be, on the screen."""


class Grip(NamedTuple):
    """A hold on a region."""

    number: int
    """Its place among the regions."""
    region: Region
    """As it was when it was taken."""
    corner: int | None = None
    """None if the whole region is held."""


def grip_at(canvas: Canvas, area: PaneArea, regions: Regions, place: QPointF) -> Grip | None:
    """The selected region comes first, and then the newest."""
    for index in sorted(range(len(regions.items)), key=lambda i: (i != regions.index, -i)):
        region, is_selected = regions.items[index], index == regions.index
        if not _is_near_box(canvas, area, region, place):
            continue
        # Or there would be no place on a long outline to move it by.
        if is_selected or region.fills_box or (region.is_line and len(region.corners) == 2):
            handles = handles_of(canvas, area, region).items()
            reached = [(QLineF(handle, place).length(), corner) for corner, handle in handles]
            if reached and min(reached)[0] <= REACH:
                return Grip(index, region, min(reached)[1])
        if _distance_to_outline(canvas, area, region, place) <= REACH:
            return Grip(index, region)
        if is_selected and region.has_area:
            outline = outline_of(canvas, area, region)
            # One that fills the view would leave nowhere to pan from.
            if outline.contains(place) and not outline.contains(canvas.rect().toRectF()):
                return Grip(index, region)
    return None


def _is_near_box(canvas: Canvas, area: PaneArea, region: Region, place: QPointF) -> bool:
    places, pointer = places_of(canvas, area, region.corners), (place.x(), place.y())
    return bool(((places.min(0) - REACH <= pointer) & (places.max(0) + REACH >= pointer)).all())


def _distance_to_outline(canvas: Canvas, area: PaneArea, region: Region, place: QPointF) -> float:
    distances = []
    for ring in region.outline:
        starts = places_of(canvas, area, ring) - (place.x(), place.y())
        if region.kind is Kind.POINT:
            ends = starts
        elif region.is_line:
            starts, ends = starts[:-1], starts[1:]
        else:
            ends = np.roll(starts, -1, axis=0)
        distances.append(_distance_from_origin(starts, ends))
    return min(distances)


def _distance_from_origin(starts: Positions, ends: Positions) -> float:
    """To the nearest of some straight sides."""
    sides = ends - starts
    shares = -(starts * sides).sum(axis=1) / np.maximum((sides * sides).sum(axis=1), 1e-12)
    return float(np.linalg.norm(starts + shares.clip(0, 1)[:, None] * sides, axis=1).min())
