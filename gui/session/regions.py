"""The regions that the user has drawn or imported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from tileloupe.kernels.statistics.regions import Kind, Region
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.errors import TileloupeError

MOST_REGIONS = 200
MOST_CORNERS = 20_000
"""Of all regions together. With more, a workspace could be too large to be opened again."""

_PREFIXES = {
    Kind.RECTANGLE: "R",
    Kind.ELLIPSE: "E",
    Kind.POLYGON: "P",
    Kind.FREEHAND: "F",
    Kind.LINE: "L",
    Kind.POINT: "Pt",
}


@dataclass(frozen=True)
class Regions:
    """The regions, and which of them is selected. Adding or changing one selects it."""

    items: tuple[Region, ...] = ()
    index: int | None = None

    @property
    def selected(self) -> Region | None:
        return None if self.index is None else self.items[self.index]

    def selecting(self, index: int | None) -> "Regions":
        return replace(self, index=index)

    def seen_in(self, placement: Affine) -> "Regions":
        return replace(self, items=tuple(region.seen_in(placement) for region in self.items))

    def with_new(self, region: Region) -> "Regions":
        """It gets the first free name of its kind. Raises TileloupeError if there is no room."""
        if len(self.items) >= MOST_REGIONS:
            raise TileloupeError(f"there can be {MOST_REGIONS} regions; delete one first")
        taken = {each.name for each in self.items}
        names = (f"{_PREFIXES[region.kind]}{number}" for number in count(1))
        return self.with_more([replace(region, name=next(n for n in names if n not in taken))])

    def with_more(self, regions: Sequence[Region]) -> "Regions":
        """They keep their names. Raises TileloupeError if there is no room for them all."""
        items = (*self.items, *regions)
        if len(items) > MOST_REGIONS:
            raise TileloupeError(
                f"that would make {len(items):,} regions, and there can be {MOST_REGIONS}"
            )
        if (corners := sum(len(each.corners) for each in items)) > MOST_CORNERS:
            raise TileloupeError(
                f"the regions would have {corners:,} corners in all, and can have "
                f"{MOST_CORNERS:,}; simplify or delete some"
            )
        return Regions(items, len(items) - 1)

    def with_changed(self, index: int, region: Region) -> "Regions":
        if region == self.items[index].seen_in(region.placement):
            return self
        return Regions((*self.items[:index], region, *self.items[index + 1 :]), index)

    def without_selected(self) -> "Regions":
        return Regions(tuple(each for at, each in enumerate(self.items) if at != self.index))
