"""Measurements as tables for a spreadsheet."""

import csv
import html
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tileloupe.kernels.statistics.regions import Figures, RegionFigures
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.spreadsheet import never_a_formula

Row = Sequence[str | float | None]


@dataclass(frozen=True)
class MeasuredOn:
    """What the figures were taken on."""

    image: str
    series: int
    frame: int
    position: str
    """The frame by its axes, such as T=1 Z=3."""
    values: str
    channel_names: Sequence[str]
    pixel: PixelSize


def four_figures(found: Figures) -> tuple[float | None, ...]:
    if not found.pixels:
        return (None,) * 4
    return found.mean, found.deviation, found.minimum, found.maximum


def region_rows(measured: Sequence[RegionFigures], setting: MeasuredOn) -> Iterator[Row]:
    yield (
        *(
            "image",
            "series",
            "frame",
            "position",
            "values",
            "region",
            "kind",
            "x",
            "y",
            "end_x",
            "end_y",
        ),
        *("length", "area", "unit", "channel", "pixels", "mean", "deviation", "minimum", "maximum"),
    )
    pixel = setting.pixel
    for _, figures, region, _ in measured:
        box = region.box
        if region.is_line:
            shape: Row = "line", *region.start, *region.end, region.length(pixel), None
        else:
            corners = box.x, box.y, box.right - 1, box.bottom - 1
            shape = "rectangle", *corners, None, box.area * pixel.x * pixel.y
        for channel, found in figures.items():
            yield (
                *(setting.image, setting.series, setting.frame, setting.position),
                *(setting.values, region.name, *shape, pixel.unit),
                *(setting.channel_names[channel], found.pixels, *four_figures(found)),
            )


def profile_rows(line: RegionFigures, setting: MeasuredOn) -> Iterator[Row]:
    assert line.profile
    shares, points, values = line.profile
    names = (f"channel {setting.channel_names[channel]}" for channel in line.figures)
    yield f"distance ({setting.pixel.unit})", "x", "y", *names
    columns = [
        [None if gap else value for value, gap in zip(samples[0].tolist(), gaps[0], strict=True)]
        for samples, gaps in map(values.channel, line.figures)
    ]
    distances = (shares * line.region.length(setting.pixel)).tolist()
    yield from zip(distances, *points.T.tolist(), *columns, strict=True)


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return never_a_formula(value)
    if isinstance(value, float):
        return f"{value:.12g}" if math.isfinite(value) else ""
    return "" if value is None else str(value)


def as_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue()


def as_html(rows: Sequence[Row]) -> str:
    """Spreadsheets paste this into columns, which they do not for CSV."""
    lines = ("".join(f"<td>{html.escape(_cell(value))}</td>" for value in row) for row in rows)
    return f'<meta charset="utf-8"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table>'
