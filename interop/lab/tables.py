"""A report as JSON, as CSV, and as rows of text."""

import csv
import io
import json
import math
from collections.abc import Sequence
from typing import Any

from tileloupe.interop.lab.results import RaceResult, Report, Result, Unavailable, format_ms
from tileloupe.interop.lab.verdict import verdict
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.tiles.spreadsheet import never_a_formula

JSON_VERSION = 1


def _fields(result: Result) -> dict[str, Any]:
    if isinstance(result, Unavailable):
        return {"strategy": result.strategy, "unavailable": result.reason}
    summary, found = result.summary, result.comparison
    return {
        "strategy": result.strategy,
        "tiles": result.tiles,
        "frames": summary.frames,
        "median_ms": summary.median_ms,
        "p95_ms": summary.p95_ms,
        "spread_ms": summary.spread_ms,
        "back_to_back_ms": result.back_to_back_ms,
        "transfer_ms": result.transfer_ms,
        "size": result.size and "x".join(map(str, result.size)),
        "python_ms": result.python_ms,
        "maps_per_frame": summary.maps_per_frame,
        "calls_per_frame": sum(result.calls.values()) if result.calls else None,
        # JSON has no infinity.
        "max_difference": found.max_difference
        if found and found.max_difference != math.inf
        else None,
        "checked_pixels": found.pixels if found else 0,
        "differing_pixels": found.differing if found else 0,
        "pixels_beyond_tolerance": found.beyond_tolerance if found else 0,
        "stages": {f"{stage}_ms": result.stages_ms.get(stage) for stage in TimedStage},
        "calls": result.calls,
    }


def to_json(report: Report) -> str:
    document = {
        "version": JSON_VERSION,
        "date": report.day.isoformat(),
        "machine": report.machine,
        "scene": report.scene or None,
        "image": report.image,
        "dtype": report.dtype,
        "filters": report.filters,
        "gl_work_ms": report.gl_work_ms,
        "verdict": verdict(report),
        "results": [_fields(result) for result in report.results],
    }
    return json.dumps(document, indent=2, allow_nan=False)


def to_csv(report: Report) -> str:
    shared: dict[str, object] = {
        "scene": report.scene,
        "image": report.image,
        "dtype": report.dtype,
    }
    shared |= {
        "filters": " ".join(report.filters),
        "gl_work_ms": report.gl_work_ms,
        "date": report.day.isoformat(),
        **report.machine,
    }
    rows = []
    for fields in map(_fields, report.results):
        fields.pop("calls", None)
        stages = fields.pop("stages", {})
        rows.append({"version": JSON_VERSION, **fields, **stages, **shared})
    text = io.StringIO()
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    writer = csv.DictWriter(text, names)
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {n: never_a_formula(c) if isinstance(c, str) else c for n, c in row.items()}
        )
    return text.getvalue()


def frame_rows(results: Sequence[RaceResult]) -> list[list[str]]:
    """Headings first. A column that no result has a figure for is left out."""
    rows = [
        [
            "strategy",
            "tiles",
            "size",
            "median ms",
            "p95 ms",
            "spread",
            "transfer",
            "back to back",
            "Python",
            "maps",
            "calls",
        ]
    ]
    for result in results:
        summary = result.summary
        times = (
            summary.median_ms,
            summary.p95_ms,
            summary.spread_ms,
            result.transfer_ms,
            result.back_to_back_ms,
            result.python_ms,
        )
        counts = str(summary.maps_per_frame), str(sum(result.calls.values()) or "")
        size = "x".join(map(str, result.size or ()))
        rows.append([result.strategy, _tiles(result), size, *map(format_ms, times), *counts])
    return _without_empty_columns(rows)


def _tiles(result: RaceResult) -> str:
    """A scene has a size instead."""
    return "" if result.size else str(result.tiles)


def _without_empty_columns(rows: list[list[str]]) -> list[list[str]]:
    kept = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*kept, strict=True)]


def stage_rows(results: Sequence[RaceResult]) -> list[list[str]]:
    stages = [
        stage for stage in TimedStage if any(result.stages_ms.get(stage) for result in results)
    ]
    rows = [["strategy", "tiles", *stages, "pixel error"]]
    for result in results if stages else ():
        times = (format_ms(result.stages_ms.get(stage) or None) for stage in stages)
        difference = f"{result.comparison.max_difference:.3g}" if result.comparison else ""
        rows.append([result.strategy, _tiles(result), *times, difference])
    return _without_empty_columns(rows)


def pixel_rows(results: Sequence[RaceResult]) -> list[list[str]]:
    rows = [["strategy", "tiles", "pixels checked", "against NumPy"]]
    for result in results:
        found = result.comparison
        check = (f"{found.pixels:,}", str(found)) if found else ("0", "no reference")
        rows.append([result.strategy, _tiles(result), *check])
    return _without_empty_columns(rows)
