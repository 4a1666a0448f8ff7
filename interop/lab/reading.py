"""Reading a report back from its JSON file."""

import json
import math
from datetime import date
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tileloupe.interop.lab.results import RaceResult, Report, Result, Unavailable
from tileloupe.interop.lab.tables import JSON_VERSION
from tileloupe.interop.render.difference import PixelDifference
from tileloupe.interop.scenes import SCENES
from tileloupe.interop.timing.race import Summary
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.text_file import read_typed_text

RECORDING = Path(__file__).with_name("recording.json")
"""The report that ships with the package, for machines without an NVIDIA GPU."""

_MOST_STRATEGIES = 64
_Name = Annotated[str, Meta(min_length=1, max_length=40)]
_Count = Annotated[int, Meta(ge=0, le=2**40)]
_Time = Annotated[float, Meta(ge=0, le=1e9)]


class _Measured(Struct):
    strategy: _Name
    tiles: Annotated[int, Meta(ge=1, le=2**20)]
    frames: _Count
    median_ms: Annotated[float, Meta(ge=1e-6, le=1e9)]
    p95_ms: _Time
    spread_ms: _Time
    maps_per_frame: _Count
    back_to_back_ms: _Time | None = None
    transfer_ms: _Time | None = None
    python_ms: float | None = None
    size: Annotated[str, Meta(pattern=r"^\d{1,7}x\d{1,7}$")] | None = None
    max_difference: float | None = None
    checked_pixels: _Count = 0
    differing_pixels: _Count = 0
    pixels_beyond_tolerance: _Count = 0
    stages: dict[str, _Time | None] = {}
    calls: dict[str, _Count] = {}


class _Refused(Struct):
    strategy: _Name
    unavailable: str


class _Document(Struct):
    date: date
    machine: dict[str, str | None]
    image: str
    dtype: str
    filters: list[str]
    results: list[dict[str, object]]
    scene: str | None = None
    gl_work_ms: _Time = 0


def load_report(path: Path) -> Report:
    """Raises TileloupeError, which names the file and says what is wrong with it."""
    try:
        return _report_in(json.loads(read_typed_text(path)))
    except TileloupeError as error:
        raise TileloupeError(f"cannot open {path}: {error}") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        cause = f"it is not a JSON report of the lab ({error})"
        raise TileloupeError(f"cannot open {path}: {cause}") from error


def _report_in(content: object) -> Report:
    version = content.get("version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > JSON_VERSION:
        raise TileloupeError("it is from a newer tileloupe")
    document = msgspec.convert(content, _Document)
    if document.scene and document.scene not in SCENES:
        raise TileloupeError("it is of a scene that this tileloupe does not have")
    results = [_result_in(fields) for fields in document.results]
    if len({result.strategy for result in results}) > _MOST_STRATEGIES:
        raise TileloupeError(f"it has more than {_MOST_STRATEGIES} strategies")
    return Report(
        document.machine,
        document.image,
        document.filters,
        results,
        document.dtype,
        document.gl_work_ms,
        document.scene or "",
        document.date,
    )


def _result_in(fields: dict[str, object]) -> Result:
    if "unavailable" in fields:
        refused = msgspec.convert(fields, _Refused)
        return Unavailable(refused.strategy, refused.unavailable)
    found = msgspec.convert(fields, _Measured)
    largest = math.inf if found.max_difference is None else found.max_difference
    difference = PixelDifference(
        found.checked_pixels, found.differing_pixels, largest, found.pixels_beyond_tolerance
    )
    width, _, height = (found.size or "").partition("x")
    return RaceResult(
        found.strategy,
        found.tiles,
        Summary(found.frames, found.median_ms, found.p95_ms, found.maps_per_frame, found.spread_ms),
        difference if found.checked_pixels else None,
        {s: ms for s in TimedStage if (ms := found.stages.get(f"{s}_ms")) is not None},
        found.calls,
        found.python_ms,
        found.back_to_back_ms,
        found.transfer_ms,
        (int(width), int(height)) if found.size else None,
    )
