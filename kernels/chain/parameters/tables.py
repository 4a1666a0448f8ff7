"""Parameters that are rows of numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters.base import Parameter, as_text
from tileloupe.kernels.chain.parameters.numbers import (
    in_image_units,
    plain_number,
    read_intensity,
    read_number,
)
from tileloupe.kernels.errors import FilterError

Rows = tuple[tuple[Any, ...], ...]
_ROW = re.compile(r"\[([^\[\]]*)\]")


def _read_rows(given: object, read_cell: Callable[[str], object]) -> Rows:
    """Read `[[1,2],[3,4]]` or the single row `[1,2]`. Anything else gives no rows."""
    text = as_text(given).strip()
    if "".join(_ROW.sub("", text).replace(",", "").split()) not in ("", "[]"):
        return ()
    # Split at commas alone where there are any, so that a missing cell is noticed.
    cells = [
        row.strip().rstrip(",").split("," if "," in row else None) for row in _ROW.findall(text)
    ]
    rows = tuple(tuple(map(read_cell, row)) for row in cells)
    return () if any(None in row for row in rows) else rows


@dataclass(frozen=True)
class _RowsParameter(Parameter):
    def plain(self, value: Rows) -> list[list[float | str]]:
        return [list(map(plain_number, row)) for row in value]


@dataclass(frozen=True)
class Matrix(_RowsParameter):
    """A parameter that is a matrix of weights."""

    MAX_SIDE = 31

    @property
    def expects(self) -> str:
        return f"rows of equal length, like [[0,1],[1,0]], up to {self.MAX_SIDE}x{self.MAX_SIDE}"

    def check(self, given: object) -> Rows:
        rows = _read_rows(given, read_number)
        sides = {len(row) for row in rows}
        if len(sides) != 1 or not all(0 < side <= self.MAX_SIDE for side in (*sides, len(rows))):
            self.refuse(given)
        return rows


@dataclass(frozen=True)
class Curve(_RowsParameter):
    """A parameter that is a list of points, each an input and an output intensity."""

    MAX_POINTS = 32

    @property
    def expects(self) -> str:
        return f"2 to {self.MAX_POINTS} pairs of [input,output], with no input twice"

    def check(self, given: object) -> Rows:
        rows = _read_rows(given, read_intensity)
        if not 2 <= len(rows) <= self.MAX_POINTS or any(len(row) != 2 for row in rows):
            self.refuse(given)
        if len({row[0] for row in rows}) < len(rows):
            self.refuse(given)
        return rows

    def resolve(self, value: Rows, image: ImageInfo) -> Rows:
        rows = sorted(tuple(in_image_units(n, image, image.black) for n in row) for row in value)
        for (left, _), (right, _) in pairwise(rows):
            if left == right:
                raise FilterError(f"{self.name} has the input {left:g} twice for this image")
        return tuple(rows)


@dataclass(frozen=True)
class StainSet(_RowsParameter):
    """A parameter that is the name of a set of stains, or a vector for each stain."""

    names: tuple[str, ...]

    @property
    def expects(self) -> str:
        return f"{', '.join(self.names)}, or two or three vectors like [[0.65,0.7,0.29],[0,1,0.1]]"

    def check(self, given: object) -> str | Rows:
        name = re.sub(r"[\s_&]+", "-", str(given).strip().lower())
        if name in self.names:
            return name
        rows = _read_rows(given, read_number)
        if len(rows) not in (2, 3) or any(len(row) != 3 for row in rows):
            self.refuse(given)
        return rows

    def plain(self, value: Any) -> Any:
        return value if isinstance(value, str) else super().plain(value)
