"""What counts as an object, and how that is written in a recipe."""

import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.parameters import (
    ChannelOrder,
    Choice,
    File,
    Number,
    Parameter,
    SideFile,
)
from tileloupe.kernels.chain.parameters.common import Switch
from tileloupe.kernels.chain.parameters.numbers import plain_number, read_number
from tileloupe.kernels.chain.steps import spelling_key
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.statistics import region_files
from tileloupe.kernels.statistics.regions import Region
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.units import plain_unit

_LARGEST_AREA = 2**48
_NOTHING = "", "none"
_NUMBER = r"([\d.]+(?:e[-+]?\d+)?)"
_TYPED_SIZE = re.compile(rf"{_NUMBER}(?:\s*x\s*{_NUMBER})?\s*([^\W\d]+)", re.IGNORECASE)


class ColumnLimits(NamedTuple):
    """The range, with both its ends, that one of an object's measurements must lie in."""

    column: str
    low: float
    high: float


@dataclass(frozen=True)
class _Optional(Parameter):
    """A parameter that is another kind's value, or none."""

    kind: Parameter

    @property
    def expects(self) -> str:
        return f"none, or {self.kind.expects}"

    def check(self, given: object) -> Any:
        return None if str(given).strip().lower() in (*_NOTHING, "inf") else self.kind.check(given)

    def plain(self, value: Any) -> Any:
        return "none" if value is None else self.kind.plain(value)


@dataclass(frozen=True)
class _OneChannel(ChannelOrder):
    @property
    def expects(self) -> str:
        return "a channel's number from 0, or its name"

    def check(self, given: object) -> Any:
        with suppress(FilterError):
            if len(chosen := super().check(given)) == 1:
                return chosen[0]
        # A name such as "CD3 [Opal 520]" or "Cy5, far red" is no list.
        is_name = isinstance(given, str) and given.isprintable() and any(map(str.isalpha, given))
        return given if is_name else self.refuse(given)

    def plain(self, value: Any) -> Any:
        return value


def _or_none(kind: Parameter) -> Parameter:
    return _Optional(kind.name, None, kind.help, kind)


PARAMETERS: tuple[Parameter, ...] = (
    _or_none(_OneChannel("channel", None, "The result's channel that has the objects")),
    Number(
        "split",
        0,
        "How much wider than their neck two parts must be to count as two; 0 splits nothing",
        0,
        512,
        "px",
        usual=(0, 8),
    ),
    Number("min_area", 0, "The least area", 0, _LARGEST_AREA, "px", usual=(0, 1000)),
    _or_none(Number("max_area", None, "The greatest area", 0, _LARGEST_AREA, "px")),
    Choice("connectivity", "8", "With 4, pixels that meet at a corner are not joined", ("4", "8")),
    Switch("fill_holes", False, "Count an object's holes as part of it"),
    Switch("exclude_edges", False, "Leave out objects that the edge cuts"),
    File("from_labels", None, "A label image that has the objects, in place of the chain"),
)
_BY_KEY = {spelling_key(each.name): each for each in PARAMETERS}


@dataclass(frozen=True)
class ObjectOptions:
    """How objects are found in a chain's result, and which of them count."""

    channel: int | str | None = None
    split: float = 0
    min_area: float = 0
    max_area: float | None = None
    connectivity: str = "8"
    fill_holes: bool = False
    exclude_edges: bool = False
    from_labels: SideFile | None = None
    inside: tuple[Region, ...] = ()
    """If there are any, only the pixels in these are searched."""
    limits: tuple[ColumnLimits, ...] = ()
    pixel_size: PixelSize | None = None
    """Of the input's pixels, in place of any that it states."""

    def updated(self, changes: Mapping[str, object]) -> Self:
        """A copy with these values, as they are typed or as a recipe has them."""
        values: dict[str, Any] = {}
        for name, given in changes.items():
            if parameter := _BY_KEY.get(key := spelling_key(name)):
                is_none = given is None and isinstance(parameter, File)
                values[parameter.name] = None if is_none else parameter.check(given)
            elif own := next((each for each in _CHECKS if spelling_key(each) == key), None):
                values[own] = _CHECKS[own](given)
            else:
                valid = ", ".join([*(each.name for each in PARAMETERS), *_CHECKS])
                raise FilterError(f"there is no option {name!r}; the options are {valid}")
        changed = replace(self, **values)
        if changed.max_area is not None and changed.max_area < changed.min_area:
            raise FilterError("max_area is less than min_area, so no object could count")
        return changed

    def with_limits(self, column: str, low: float, high: float) -> Self:
        """Infinite ends remove the column's limits. Those of the area are the area's options."""
        if column == "area":
            most = None if high > _LARGEST_AREA else math.floor(max(high, 0))
            least = math.ceil(min(max(low, 0), _LARGEST_AREA))
            return replace(
                self, min_area=least, max_area=None if most is None else max(most, least)
            )
        others = tuple(each for each in self.limits if each.column != column)
        is_open = (low, high) == (-math.inf, math.inf)
        return replace(
            self, limits=others if is_open else (*others, ColumnLimits(column, low, high))
        )

    def limits_of(self, column: str) -> tuple[float, float]:
        if column == "area":
            return self.min_area or -math.inf, math.inf if self.max_area is None else self.max_area
        found = (each[1:] for each in self.limits if each.column == column)
        return next(found, (-math.inf, math.inf))

    @classmethod
    def of_table(cls, table: object, folder: Path) -> Self:
        """From a recipe's [objects], whose file names are relative to `folder`."""
        if not isinstance(table, dict):
            raise FilterError("[objects] is one table of options; write it with single brackets")
        is_file = ("fromlabels", "inside").__contains__
        values = {
            key: recipe.located(value, folder) if is_file(spelling_key(key)) else value
            for key, value in table.items()
        }
        try:
            return cls().updated(values)
        except FilterError as error:
            raise FilterError(f"[objects]: {error}") from None

    def as_table(self, folder: Path) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = ((each, getattr(self, each.name)) for each in PARAMETERS)
        table = {
            each.name: recipe.relative(value.path, folder)
            if isinstance(each, File)
            else each.plain(value)
            for each, value in values
            if value != each.default
        }
        if self.limits:
            table["limits"] = [
                [name, *(plain_number(end) if math.isfinite(end) else end for end in ends)]
                for name, *ends in self.limits
            ]
        if self.pixel_size:
            table["pixel_size"] = list(self.pixel_size)
        if self.inside:
            table["inside"] = list(map(region_files.to_table, self.inside))
        return table


def options_in(name: Path | None) -> ObjectOptions | None:
    """Those of a recipe or a preset, if it has any. Raises TileloupeError."""
    if not name:
        return None
    with recipe.explained_loading(path := recipe.located_recipe(name)):
        table = recipe.read(path).get("object")
        return None if table is None else ObjectOptions.of_table(table, path.resolve().parent)


def regions_named_in(name: Path | None) -> Path | None:
    """The file of regions that a recipe's options name, if they do. The recipe has been checked."""
    path = name and recipe.located_recipe(name)
    table = recipe.read(path).get("object", {}) if path else {}
    named = next((value for key, value in table.items() if spelling_key(key) == "inside"), None)
    if not (path and isinstance(named, str)):
        return None
    return Path(str(recipe.located(named, path.resolve().parent))).expanduser()


def _checked_regions(given: Any) -> tuple[Region, ...]:
    """A file's name, or a recipe's tables."""
    if given is None:
        return ()
    if isinstance(given, str | Path):
        name = os.path.expanduser(given)  # noqa: PTH111 - Path's raises for an unknown user.
        regions = region_files.load_regions(Path(name))
    elif isinstance(given, list) and all(isinstance(each, dict) for each in given):
        regions = tuple(map(region_files.from_table, given))
    else:
        raise FilterError("inside must name a file of regions, as GeoJSON or ImageJ's ROI")
    if not (areas := tuple(each for each in regions if each.has_area)):
        raise FilterError("inside needs a region with an area; lines and points have none")
    return areas


def _checked_limits(given: Any) -> tuple[ColumnLimits, ...]:
    """A mapping of columns to (least, greatest), or rows of all three."""
    try:
        rows = (
            [(key, *ends) for key, ends in given.items()] if isinstance(given, Mapping) else given
        )
        limits = tuple(
            ColumnLimits(str(column), _end(low, -math.inf), _end(high, math.inf))
            for column, low, high in rows or ()
        )
    except (TypeError, ValueError):
        raise FilterError(
            "limits must give each column a least and a greatest value, such as circularity with "
            "0.7 and inf"
        ) from None
    if backwards := next((each for each in limits if each.low > each.high), None):
        raise FilterError(f"the limits of {backwards.column} must have the lesser first")
    return limits


def _checked_pixel_size(given: Any) -> PixelSize | None:
    """A width, a height and a unit, or text such as 0.5um or 0.5x0.25 mm."""
    if given is None:
        return None
    parts = given
    if isinstance(given, str):
        typed = _TYPED_SIZE.fullmatch(given.strip())
        parts = typed and (typed[1], typed[2] or typed[1], typed[3])
    try:
        width, height, unit = parts
        if all(1e-30 <= float(side) <= 1e30 for side in (width, height)) and unit.strip():
            return PixelSize(float(width), float(height), plain_unit(unit))
    except (TypeError, ValueError, AttributeError, OverflowError):
        pass
    raise FilterError(
        f"pixel_size is a width, a height and a unit, such as 0.5x0.5um or (0.5, 0.5, 'um'); "
        f"not {given!r}"
    )


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "inside": _checked_regions,
    "limits": _checked_limits,
    "pixel_size": _checked_pixel_size,
}


def _end(given: object, open_end: float) -> float:
    if given is None or str(given).strip().lower() in (*_NOTHING, str(open_end)):
        return open_end
    if (number := read_number(given)) is None:
        raise ValueError(given)
    return number
