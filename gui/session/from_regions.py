"""Steps that take their values from the selected region: a crop, and a turn that levels a line."""

import math

from tileloupe.gui.session.session import Session
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.steps import Step
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters.geometry import CROP, ROTATE
from tileloupe.tiles.source import bounds_of

OFFERS: dict[Filter, str] = {CROP: "Take the selected rectangle", ROTATE: "Level the selected line"}


def has_region_for(declared: Filter, session: Session) -> bool:
    region = session.regions.selected
    if not (declared in OFFERS and region):
        return False
    return region.is_line if declared is ROTATE else region.has_area


def from_selected_region(step: Step, index: int, session: Session) -> Step:
    """For a step at that place of the chain, which `has_region_for`. Raises FilterError."""
    region, given = session.regions.selected, session.before_step(index).source
    assert region
    region = region.seen_in(given.placement)
    if step.filter is CROP:
        box = region.box.clipped(bounds_of(given))
        if not box.area:
            raise FilterError(f"crop: {region.name} lies outside the image; select another")
        return step.updated(box._asdict())
    (x, y), (end_x, end_y) = region.corners[[0, -1]]
    degrees = math.degrees(math.atan2(end_y - y, end_x - x))
    return step.updated({"degrees": round((degrees + 90) % 180 - 90, 3)})
