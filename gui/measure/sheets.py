"""Measurements as tables for a spreadsheet."""

import csv
import html
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tileloupe.kernels.statistics.region_figures import Figures, RegionFigures
from tileloupe.kernels.statistics.regions import ONE_PIXEL
from tileloupe.kernels.statistics.stack_profile import StackProfile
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
    file_pixel: PixelSize | None
    """The size of the file's pixels, if it is known."""

    @property
    def unit(self) -> str:
        return (self.file_pixel or ONE_PIXEL).unit


def four_figures(found: Figures) -> tuple[float | None, ...]:
    if not found.pixels:
        return (None,) * 4
    return found.mean, found.deviation, found.minimum, found.maximum


def median_and_sum(measured: RegionFigures, channel: int) -> tuple[float | None, ...]:
    found = measured.figures[channel]
    return measured.medians[channel], found.sum if found.pixels else None


def region_rows(measured: Sequence[RegionFigures], setting: MeasuredOn) -> Iterator[Row]:
    yield (
        *("image", "series", "frame", "position", "values"),
        *("region", "kind", "x", "y", "end_x", "end_y", "length", "area", "unit"),
        *("channel", "pixels", "mean", "deviation", "minimum", "maximum", "median", "sum"),
    )
    for each in measured:
        region, pixel = each.covered, setting.file_pixel
        size = region.length(pixel) if region.is_line else None, each.area(pixel), setting.unit
        for channel, found in each.figures.items():
            yield (
                *(setting.image, setting.series, setting.frame, setting.position, setting.values),
                *(region.name, region.kind.value, *region.start, *region.end, *size),
                *(setting.channel_names[channel], found.pixels, *four_figures(found)),
                *median_and_sum(each, channel),
            )


def stack_profile_rows(profile: StackProfile, setting: MeasuredOn) -> Iterator[Row]:
    columns: dict[str, Sequence[float]] = {profile.axis_name: range(len(profile.places))}
    if profile.spacing:
        columns[f"{profile.axis_name} ({profile.spacing.unit})"] = profile.places.tolist()
    for channel, means in profile.means.items():
        columns[f"channel {setting.channel_names[channel]}"] = means.tolist()
    yield list(columns)
    yield from zip(*columns.values(), strict=True)


def profile_rows(line: RegionFigures, setting: MeasuredOn) -> Iterator[Row]:
    assert line.profile
    _, points, values = line.profile
    names = (f"channel {setting.channel_names[channel]}" for channel in line.figures)
    yield f"distance ({setting.unit})", "x", "y", *names
    columns = [
        [None if gap else value for value, gap in zip(samples[0].tolist(), gaps[0], strict=True)]
        for samples, gaps in map(values.channel, line.figures)
    ]
    distances = line.profile.distances(line.region, setting.file_pixel).tolist()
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
