"""The rectangles and lines that the user has drawn."""

from dataclasses import dataclass, replace

from tileloupe.kernels.statistics.regions import Point, Region
from tileloupe.tiles.affine import IDENTITY, Affine
from tileloupe.tiles.errors import TileloupeError

MOST_REGIONS = 200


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

    def with_new(
        self, start: Point, end: Point, is_line: bool, placement: Affine = IDENTITY
    ) -> "Regions":
        """It gets the first free name. Raises TileloupeError if there is no room for it."""
        if len(self.items) >= MOST_REGIONS:
            raise TileloupeError(f"there can be {MOST_REGIONS} regions; delete one first")
        taken = {region.name for region in self.items}
        names = (f"{'L' if is_line else 'R'}{n}" for n in range(1, MOST_REGIONS + 1))
        name = next(name for name in names if name not in taken)
        region = Region(name, start, end, is_line, placement)
        return Regions((*self.items, region), len(self.items))

    def with_changed(self, index: int, region: Region) -> "Regions":
        if region == self.items[index].seen_in(region.placement):
            return self
        return Regions((*self.items[:index], region, *self.items[index + 1 :]), index)

    def without_selected(self) -> "Regions":
        return Regions(tuple(each for at, each in enumerate(self.items) if at != self.index))
