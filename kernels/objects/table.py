"""The objects that count, and the table of their measurements."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.objects.extents import Extents
from tileloupe.kernels.objects.findings import ObjectFindings
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.objects.remake import LONGEST_SIDE
from tileloupe.kernels.objects.runs import ROW_LENGTH, Flags, Integers
from tileloupe.kernels.objects.sums import Floats, Sums
from tileloupe.kernels.stages.shape import Shape
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.units import MICROMETRE

Table = dict[str, NDArray[Any]]
_ROWS_AT_ONCE = 50_000
# Up to this, a pixel counts as square, which the perimeter's rule needs.
_MOST_ASPECT = 1.01


@dataclass(frozen=True, eq=False)
class Selection:
    """Those of a search's objects that count."""

    findings: ObjectFindings
    shape: Shape
    """Of the image that they are measured on."""
    pixel: PixelSize | None
    kept: Integers
    """Their places among the findings."""

    @classmethod
    def of(
        cls, findings: ObjectFindings, shape: Shape, pixel: PixelSize | None, options: ObjectOptions
    ) -> "Selection":
        """Raises FilterError if the options limit a column that there is not."""
        area = findings.extents.area
        counts = area >= options.min_area
        if options.max_area is not None:
            counts &= area <= options.max_area
        if options.exclude_edges:
            counts &= ~findings.extents.touch(shape.bounds())
            if findings.sums:
                counts &= ~findings.sums.is_at_rim
        found = cls(findings, shape, pixel, np.flatnonzero(counts))
        if not options.limits:
            return found
        within = [_within(table, options) for table in found.tables()]
        return replace(found, kept=found.kept[np.concatenate(within)])

    @property
    def count(self) -> int:
        return len(self.kept)

    @cached_property
    def labels(self) -> Integers:
        own = self.findings.own_labels
        return np.arange(1, self.count + 1) if own is None else own[self.kept]

    def on_host(self) -> "Selection":
        """The same, holding no GPU memory."""
        return replace(self, findings=replace(self.findings, pixels=self.findings.labelling))

    def numbers(self, values: NDArray[Any]) -> NDArray[Any]:
        """For the background and each of the findings: its value if it counts, and else 0."""
        numbers = np.zeros(len(self.findings.extents.area) + 1, values.dtype)
        numbers[self.kept + 1] = values
        return numbers

    @property
    def summary(self) -> dict[str, float]:
        return summary_of([self])

    @property
    def columns(self) -> list[str]:
        return list(self.table(slice(0)))

    def column(self, name: str) -> NDArray[Any]:
        return np.concatenate([table[name].copy() for table in self.tables()])

    def tables(self) -> Iterator[Table]:
        """The table in parts of bounded size. There is at least one."""
        for first in range(0, max(self.count, 1), _ROWS_AT_ONCE):
            yield self.table(slice(first, first + _ROWS_AT_ONCE))

    @np.errstate(all="ignore")
    def table(self, rows: slice | Integers = slice(None)) -> Table:
        findings = self.findings
        which = rows if self.count == len(findings.extents.area) else self.kept[rows]
        assert findings.sums
        extents, sums = findings.extents.take(which), findings.sums.take(which)
        table: Table = {"label": self.labels[rows], **_geometry(extents, sums, self.pixel)}
        table |= _intensities(sums, self.shape)
        if findings.parents is not None:
            table["from_label"] = findings.parents[which]
        if findings.is_too_large is not None:
            table["too_large"] = findings.is_too_large[which]
        return table


def summary_of(frames: Sequence[Selection]) -> dict[str, float]:
    """Of all these frames together. Densities are in objects for each pixel and unit of area."""
    count = sum(each.count for each in frames)
    covered = sum(int(each.findings.extents.area[each.kept].sum()) for each in frames)
    searched = sum(each.findings.searched_area for each in frames)
    density, fraction = (count / searched, covered / searched) if searched else (math.nan,) * 2
    figures = {"count": count, "area": covered, "searched_area": searched}
    ratios = {"area_fraction": fraction, "density": density}
    if not (pixel := frames[0].pixel):
        return figures | ratios
    unit, area = unit_suffix(pixel), pixel.x * pixel.y
    in_units = {f"area{unit}2": covered * area, f"searched_area{unit}2": searched * area}
    return {**figures, **ratios, **in_units, f"density_per{unit}2": density / area}


def note_on(selection: Selection) -> str:
    """What the user must know of the search, if anything."""
    if not selection.findings.searched_area:
        return "no pixel was searched: all are missing, or lie outside the regions"
    flags = selection.findings.is_too_large
    if flags is None or not (count := int(flags[selection.kept].sum())):
        return ""
    return (
        f"{count} of the objects, marked too_large, are longer than {LONGEST_SIDE} pixels, "
        f"which is the limit for splitting them and for filling a label's holes"
    )


def _within(table: Table, options: ObjectOptions) -> Flags:
    flags = np.ones(len(table["label"]), bool)
    for column, low, high in options.limits:
        if column not in table:
            raise FilterError(
                f"there is no column {column!r} to limit; there are {', '.join(table)}"
            )
        flags &= (table[column] >= low) & (table[column] <= high)
    return flags


def unit_suffix(pixel: PixelSize) -> str:
    return "_" + "_".join(pixel.unit.replace(MICROMETRE, "um").split())


def _geometry(extents: Extents, sums: Sums, pixel: PixelSize | None) -> Table:
    """As scikit-image's regionprops has them. The first pixel's centre is at x 0, y 0."""
    n, (of_x, of_y, of_xx, of_yy, of_xy) = extents.area.astype(np.float64), sums.moments
    first_x, squared = extents.first_pixel - extents.top * ROW_LENGTH, n * n
    # Divided last, so that a symmetric object's spreads are exactly equal.
    xx, yy = (n * of_xx - of_x * of_x) / squared, (n * of_yy - of_y * of_y) / squared
    xy = (n * of_xy - of_x * of_y) / squared
    orientation, has_equal_spreads = np.arctan2(2 * xy, yy - xx) / 2, np.flatnonzero(xx == yy)
    orientation[has_equal_spreads] = np.where(xy[has_equal_spreads] > 0, np.pi, -np.pi) / 4
    table: Table = {
        "area": extents.area,
        "x": first_x + of_x / n,
        "y": extents.top + of_y / n,
        **dict(zip(Extents._fields[2:], extents[2:], strict=True)),
        "perimeter": sums.perimeter,
        "circularity": np.where(sums.perimeter > 0, 4 * np.pi * n / sums.perimeter**2, np.nan),
        **_axes(xx, yy, xy),
        "orientation": orientation,
    }
    if not pixel:
        return table
    unit, (across, down) = unit_suffix(pixel), pixel[:2]
    is_square = max(across / down, down / across) <= _MOST_ASPECT
    scales = {"x": across, "y": down, "left": across, "top": down, "right": across, "bottom": down}
    scales["perimeter"] = math.sqrt(across * down) if is_square else math.nan
    lengths = {name: table[name] * scale for name, scale in scales.items()}
    lengths |= _axes(xx * across**2, yy * down**2, xy * across * down)
    table[f"area{unit}2"] = n * (across * down)
    return table | {name + unit: values for name, values in lengths.items()}


def _axes(xx: Floats, yy: Floats, xy: Floats) -> Table:
    """Those of the ellipse with the same second moments."""
    middle, apart = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy**2)
    return {
        "axis_major_length": 4 * np.sqrt(middle + apart),
        "axis_minor_length": 4 * np.sqrt(np.maximum(middle - apart, 0)),
    }


def _intensities(sums: Sums, shape: Shape) -> Table:
    table: Table = {}
    names = shape.channel_names[: len(sums.known)]
    is_whole = not shape.format.is_float and shape.format.dtype.itemsize < 8
    for channel, name in enumerate(names):
        name = name if name and names.count(name) == 1 else f"{name}{channel}"
        known, suffix = sums.known[channel], f"_{name}" if len(names) > 1 else ""
        table[f"mean{suffix}"] = sums.total[channel] / known
        for column, values in (("min", sums.least), ("max", sums.greatest), ("sum", sums.total)):
            table[column + suffix] = (
                values[channel].astype(np.int64)
                if is_whole
                else np.where(known > 0, values[channel], np.nan)
            )
    return table
