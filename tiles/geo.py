"""GeoTIFF's tags: where an image lies on a map."""

import math
from xml.etree import ElementTree

import numpy as np

from tileloupe.tiles.metadata import Tag
from tileloupe.tiles.tiff_tags import GDAL_NOTES

Tags = tuple[Tag, ...]

_SCALE, _TIE_POINTS, _MATRIX, _KEYS, _RPC = 33550, 33922, 34264, 34735, 50844
CODES = (_SCALE, _TIE_POINTS, _MATRIX, _KEYS, 34736, 34737, GDAL_NOTES, _RPC)
_MODEL_KEY, _PROJECTION_KEY, _LINEAR_UNIT_KEY = 1024, 3072, 3076
_GEOGRAPHIC = 2
_LINEAR_UNITS = {9001: "m", 9002: "ft", 9003: "US survey ft", 9036: "km"}
_WEB_MERCATOR = 3857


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
    directory = values.get(_KEYS, ())
    keys = dict(zip(directory[4::4], directory[7::4], strict=False))
    if keys.get(_MODEL_KEY) == _GEOGRAPHIC:
        return x, y, "deg"
    if _LINEAR_UNIT_KEY in keys:
        return x, y, _LINEAR_UNITS.get(keys[_LINEAR_UNIT_KEY], "map units")
    # The unit may be left to the projection's code. The UTM zones and the web's are all metric.
    code = keys.get(_PROJECTION_KEY, 0)
    return x, y, "m" if code == _WEB_MERCATOR or 32600 < code <= 32760 else "map units"


def shifted(tags: Tags, x: int, y: int) -> Tags:
    """For the part of the image that starts at pixel (x, y)."""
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
    """A filter would make them untrue, as a new layout would the notes on the old one."""
    notes = _notes(tags)
    for note in list(notes):
        is_of_layout = note.get("domain") or note.text == "Palette"
        if note.get("name", "").startswith("STATISTICS_") or is_of_layout:
            notes.remove(note)
    others = tuple(tag for tag in tags if tag.code != GDAL_NOTES)
    text = ElementTree.tostring(notes, "us-ascii", xml_declaration=False).decode()
    return (*others, Tag(GDAL_NOTES, 2, text)) if len(notes) else others


def without_band_notes(tags: Tags) -> Tags:
    return tuple(tag for tag in tags if tag.code != GDAL_NOTES)


def encodable(tags: Tags) -> Tags:
    """Text as bytes and single numbers as tuples, which is how tifffile writes any of them."""

    def value_of(tag: Tag) -> object:
        if isinstance(tag.value, str | bytes):
            return tag.value.encode() if isinstance(tag.value, str) else tag.value
        return tuple(np.ravel(tag.value).tolist())

    return tuple(tag._replace(value=value_of(tag)) for tag in tags)
