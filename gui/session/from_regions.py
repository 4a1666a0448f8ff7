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
    return bool(declared in OFFERS and region and region.is_line == (declared is ROTATE))


def from_selected_region(step: Step, index: int, session: Session) -> Step:
    """For a step at that place of the chain, which `has_region_for`. Raises FilterError."""
    region, given = session.regions.selected, session.before_step(index).source
    assert region
    if step.filter is CROP:
        box = region.seen_in(given.placement).box.clipped(bounds_of(given))
        if not box.area:
            raise FilterError(f"crop: {region.name} lies outside the image; select another")
        return step.updated(box._asdict())
    # Not by way of `seen_in`, whose whole pixels would change a short line's angle.
    move = region.placement.inverse.then(given.placement)
    (x, y), (end_x, end_y) = move.at(*region.start), move.at(*region.end)
    degrees = math.degrees(math.atan2(end_y - y, end_x - x))
    return step.updated({"degrees": round((degrees + 90) % 180 - 90, 3)})
