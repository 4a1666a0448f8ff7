"""GeoTIFF's tags: where an image lies on a map."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import numpy as np

from tileloupe.tiles.metadata import Tag
from tileloupe.tiles.tiff_tags import GDAL_NOTES

Tags = tuple[Tag, ...]

_SCALE, _TIE_POINTS, _MATRIX, _KEYS, _RPC = 33550, 33922, 34264, 34735, 50844
_DOUBLES, _TEXTS = 34736, 34737
CODES = (_SCALE, _TIE_POINTS, _MATRIX, _KEYS, _DOUBLES, _TEXTS, GDAL_NOTES, _RPC)
_MODEL_KEY, _PROJECTION_KEY, _LINEAR_UNIT_KEY, _UNIT_SIZE_KEY = 1024, 3072, 3076, 3077
_GEOGRAPHIC = 2
_METRE, _WEB_MERCATOR = 9001, 3857
_UNITS_BY_METRES = {1: "m", 0.3048: "ft", 1200 / 3937: "US survey ft", 1000: "km"}
_UNKNOWN_UNIT = "map units"
_ESRI_DEFINITION = "ESRI PE String = "
_LAYOUT_DOMAINS = ("IMAGE_STRUCTURE", "TILING_SCHEME")


def is_placed(tags: Tags) -> bool:
    return any(tag.code in (_TIE_POINTS, _MATRIX, _RPC) for tag in tags)


def pixel_size(tags: Tags) -> tuple[float, float, str] | None:
    values = {tag.code: tag.value for tag in tags}
    if matrix := values.get(_MATRIX):
        x, y = math.hypot(matrix[0], matrix[4]), math.hypot(matrix[1], matrix[5])
    elif scale := values.get(_SCALE):
        x, y = abs(scale[0]), abs(scale[1])
    else:
        return None
    return x, y, _unit(values)


def _unit(values: dict[int, Any]) -> str:
    keys, directory = {}, values.get(_KEYS, ())
    for key, place, value in zip(directory[4::4], directory[5::4], directory[7::4], strict=False):
        if place == 0:
            keys[key] = value
        elif place == _DOUBLES and value < np.size(values.get(_DOUBLES, ())):
            keys[key] = float(np.ravel(values[_DOUBLES])[value])
    if keys.get(_MODEL_KEY) == _GEOGRAPHIC:
        return "deg"
    unit, projection = keys.get(_LINEAR_UNIT_KEY), keys.get(_PROJECTION_KEY, 0)
    # The commonest cases are spared the fifth of a second that PROJ takes to load.
    is_utm = 32600 < projection <= 32660 or 32700 < projection <= 32760
    if unit == _METRE or (not unit and (is_utm or projection == _WEB_MERCATOR)):
        return "m"
    if _UNIT_SIZE_KEY in keys:
        return _unit_of_size(keys[_UNIT_SIZE_KEY], _UNKNOWN_UNIT)
    definition = str(values.get(_TEXTS, "")).partition(_ESRI_DEFINITION)[2].partition("|")[0]
    return _looked_up(unit, projection, definition) if keys else _UNKNOWN_UNIT


@lru_cache(maxsize=16)
def _looked_up(unit: int | None, projection: int, definition: str) -> str:
    """The unit by its own EPSG code, or else that of the projection."""
    import pyproj

    if unit:
        for known in pyproj.get_units_map("EPSG", "linear", allow_deprecated=True).values():
            if known.code == str(unit):
                return _unit_of_size(known.conv_factor, known.name)
    for text in (f"EPSG:{projection}", f"ESRI:{projection}", definition):
        with suppress(pyproj.exceptions.CRSError):
            if (system := pyproj.CRS(text)).is_projected:
                axis = system.axis_info[0]
                return _unit_of_size(axis.unit_conversion_factor, axis.unit_name)
    return _UNKNOWN_UNIT


def _unit_of_size(metres: float, other_name: str) -> str:
    names = (n for size, n in _UNITS_BY_METRES.items() if math.isclose(metres, size, rel_tol=1e-8))
    return next(names, other_name)


def shifted(tags: Tags, x: int, y: int) -> Tags:
    """The tags for the part of the image that starts at pixel (x, y)."""
    if not (x or y):
        return tags
    scale = next((tag.value for tag in tags if tag.code == _SCALE), None)
    moved = []
    for tag in tags:
        values = list(tag.value) if tag.code in (_TIE_POINTS, _MATRIX, _RPC) else []
        if tag.code == _TIE_POINTS and scale and len(values) == 6:
            values[3], values[4] = values[3] + x * scale[0], values[4] - y * scale[1]
        elif tag.code == _TIE_POINTS:
            values[0::6] = [column - x for column in values[0::6]]
            values[1::6] = [row - y for row in values[1::6]]
        elif tag.code == _MATRIX:
            for row in (0, 4, 8):
                values[row + 3] += values[row] * x + values[row + 1] * y
        elif tag.code == _RPC:
            values[2], values[3] = values[2] - y, values[3] - x
        moved.append(tag._replace(value=tuple(values)) if values else tag)
    return tuple(moved)


def _notes(tags: Tags) -> ElementTree.Element:
    text = next((tag.value for tag in tags if tag.code == GDAL_NOTES), "")
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError:
        return ElementTree.Element("GDALMetadata")


def band_names(tags: Tags, bands: int) -> tuple[str, ...]:
    named = {n.get("sample"): n.text or "" for n in _notes(tags) if n.get("role") == "description"}
    return tuple(named.get(str(band), "") for band in range(bands))


def without_statistics(tags: Tags) -> Tags:
    """Remove GDAL's statistics and layout notes, which a filtered copy would make untrue."""
    notes = _notes(tags)
    for note in list(notes):
        is_of_layout = note.get("domain") or note.text == "Palette"
        if note.get("name", "").startswith("STATISTICS_") or is_of_layout:
            notes.remove(note)
    others = tuple(tag for tag in tags if tag.code != GDAL_NOTES)
    text = ElementTree.tostring(notes, "us-ascii", xml_declaration=False).decode()
    return (*others, Tag(GDAL_NOTES, 2, text)) if len(notes) else others


def notes_left_out(tags: Tags) -> Iterator[str]:
    """What `without_statistics` removes that is not merely of the layout."""
    has_items = any(tag.code == GDAL_NOTES and "<Item" in str(tag.value) for tag in tags)
    if has_items and not len(_notes(tags)):
        yield "unreadable notes"
    for note in _notes(tags):
        if note.get("name", "").startswith("STATISTICS_"):
            yield "statistics"
        elif (domain := note.get("domain")) and domain not in _LAYOUT_DOMAINS:
            yield domain


def without_band_notes(tags: Tags) -> Tags:
    return tuple(tag for tag in tags if tag.code != GDAL_NOTES)


def encodable(tags: Tags) -> Tags:
    """Text as bytes and single numbers as tuples, which is how tifffile writes any of them."""

    def value_of(tag: Tag) -> object:
        if isinstance(tag.value, str | bytes):
            return tag.value.encode() if isinstance(tag.value, str) else tag.value
        return tuple(np.ravel(tag.value).tolist())

    return tuple(tag._replace(value=value_of(tag)) for tag in tags)
