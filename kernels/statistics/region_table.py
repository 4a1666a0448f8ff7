"""A region as a [[region]] table, which holds it without loss."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from tileloupe.kernels.statistics.regions import Kind, Position, Region
from tileloupe.tiles.affine import IDENTITY, Affine
from tileloupe.tiles.errors import TileloupeError

_MOST_COORDINATE = 2**24
"""A region may lie outside the picture, on any side, once that has been cropped."""

_Coordinate = Annotated[int, Meta(gt=-_MOST_COORDINATE, lt=_MOST_COORDINATE)]
_Factor = Annotated[float, Meta(ge=-1e12, le=1e12)]
_BETWEEN_PIXELS = Kind.RECTANGLE, Kind.ELLIPSE, Kind.LINE


class RegionTable(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A [[region]] table. It has either `start` and `end`, or `points`."""

    name: str
    kind: Kind
    start: tuple[_Coordinate, _Coordinate] | None = None
    end: tuple[_Coordinate, _Coordinate] | None = None
    points: tuple[Position, ...] = ()
    rings: tuple[tuple[Position, ...], ...] = ()
    """A polygon's holes and further parts."""
    placement: tuple[_Factor, _Factor, _Factor, _Factor, _Factor, _Factor] | None = None
    """The map from the file to the picture that the region was drawn on."""
    selected: bool = False

    @classmethod
    def of(cls, region: Region, usual: Affine = IDENTITY) -> "RegionTable":
        """`usual` is the placement that the reader takes for a table that states none."""
        table = cls(name=region.name, kind=region.kind)
        if not region.placement == usual == IDENTITY:
            table.placement = region.placement[:]
        if _lies_between_pixels(region):
            table.start, table.end = region.start, region.end
        else:
            table.points, table.rings = region.rings[0], region.rings[1:]
        return table

    def region(self, usual: Affine = IDENTITY) -> Region:
        """Raises TileloupeError."""
        try:
            return self._region(Affine(*self.placement) if self.placement else usual)
        except TileloupeError as error:
            raise TileloupeError(f"the region {self.name!r} is wrong: {error}") from error

    def _region(self, placement: Affine) -> Region:
        if abs(placement.xx * placement.yy - placement.xy * placement.yx) < 1e-24:
            raise TileloupeError("its placement flattens the image")
        if not (self.start or self.end) and self.points:
            return Region.of(self.name, self.kind, [self.points, *self.rings], placement)
        if self.kind not in _BETWEEN_PIXELS:
            raise TileloupeError(f"a {self.kind} has points, and no start or end")
        if not (self.start and self.end) or self.points or self.rings:
            raise TileloupeError("it needs either a start and an end, or points")
        return Region.between(self.name, self.start, self.end, self.kind, placement)


def _lies_between_pixels(region: Region) -> bool:
    ends = region.start, region.end
    if region.kind not in _BETWEEN_PIXELS or max(map(abs, ends[0] + ends[1])) >= _MOST_COORDINATE:
        return False
    return region == Region.between(region.name, *ends, region.kind, region.placement)


def to_table(region: Region) -> dict[str, Any]:
    """As strings, numbers and lists."""
    table: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(RegionTable.of(region)))
    return table


def from_table(table: dict[str, Any]) -> Region:
    """Letter case does not matter in the keys and the kind. Raises TileloupeError."""
    if not isinstance(table, dict):
        raise TileloupeError("a region is a table with a name, a kind and its positions")
    tidy = {key.lower(): value for key, value in table.items()}
    if isinstance(kind := tidy.get("kind"), str):
        tidy["kind"] = kind.lower()
    try:
        return msgspec.convert(tidy, RegionTable, strict=False).region()
    except msgspec.ValidationError as error:
        raise TileloupeError(f"the region is wrong: {error}") from error
