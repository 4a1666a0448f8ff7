"""GeoTIFF's tags: where an image lies on a map."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import numpy as np

from tileloupe.tiles.affine import IDENTITY, Affine
from tileloupe.tiles.metadata import Tag
from tileloupe.tiles.tiff_tags import GDAL_NOTES

Tags = tuple[Tag, ...]

_SCALE, _TIE_POINTS, _MATRIX, _KEYS, _RPC = 33550, 33922, 34264, 34735, 50844
_DOUBLES, _TEXTS = 34736, 34737
CODES = (_SCALE, _TIE_POINTS, _MATRIX, _KEYS, _DOUBLES, _TEXTS, GDAL_NOTES, _RPC)
_MODEL_KEY, _PROJECTION_KEY, _LINEAR_UNIT_KEY, _UNIT_SIZE_KEY = 1024, 3072, 3076, 3077
_GEOGRAPHIC = 2
_RASTER_KEY, _PIXEL_IS_POINT = 1025, 2
_DOUBLE = 12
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


def _keys(values: dict[int, Any]) -> dict[int, Any]:
    keys, directory = {}, values.get(_KEYS, ())
    for key, place, value in zip(directory[4::4], directory[5::4], directory[7::4], strict=False):
        if place == 0:
            keys[key] = value
        elif place == _DOUBLES and value < np.size(values.get(_DOUBLES, ())):
            keys[key] = float(np.ravel(values[_DOUBLES])[value])
    return keys


def _unit(values: dict[int, Any]) -> str:
    keys = _keys(values)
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


def transformed(tags: Tags, move: Affine) -> Tags:
    """The tags for the same ground, in an image whose pixels have been moved so."""
    if move == IDENTITY:
        return tags
    values = {tag.code: tag.value for tag in tags}
    # Positions of this raster type count from the first pixel's centre, as RPCs always do.
    of_centres = Affine.shift(0.5, 0.5).then(move).then(Affine.shift(-0.5, -0.5))
    if _keys(values).get(_RASTER_KEY) == _PIXEL_IS_POINT:
        move = of_centres
    points, scale = values.get(_TIE_POINTS), values.get(_SCALE)
    placed: dict[int, Sequence[float]] = {}
    if _MATRIX in values:
        placed[_MATRIX] = _moved_matrix(values[_MATRIX], move)
    elif points and scale:
        placed = _moved_grid(points[:6], scale, move)
    elif points:
        moved = list(points)
        for first in range(0, len(points) - 5, 6):
            moved[first : first + 2] = move.at(*points[first : first + 2])
        placed[_TIE_POINTS] = moved
    elif scale:
        placed[_SCALE] = *move.inverse.step_lengths(*scale[:2]), *scale[2:]
    if _RPC in values:
        placed[_RPC] = _moved_rpc(values[_RPC], of_centres)
    others = [tag for tag in tags if tag.code not in (_SCALE, _TIE_POINTS, _MATRIX, _RPC)]
    return tuple(sorted(others + [Tag(c, _DOUBLE, tuple(v)) for c, v in placed.items() if v]))


def _moved_matrix(matrix: Sequence[float], move: Affine) -> list[float]:
    back = move.inverse
    rows = [[back.xx, back.xy, 0, back.x0], [back.yx, back.yy, 0, back.y0], *np.eye(4)[2:]]
    moved: list[float] = (np.reshape(matrix, (4, 4)) @ np.array(rows)).ravel().tolist()
    return moved


def _moved_grid(
    point: Sequence[float], scale: Sequence[float], move: Affine
) -> dict[int, Sequence[float]]:
    """A tie point and a scale, which become a matrix unless north stays up."""
    column, row, layer, east, north, up = point
    ground = Affine(scale[0], 0, east - column * scale[0], 0, -scale[1], north + row * scale[1])
    xx, xy, x0, yx, yy, y0 = move.inverse.then(ground)
    if move.keeps_axes and move.xx > 0 and move.yy > 0:
        return {_TIE_POINTS: (0.0, 0.0, layer, x0, y0, up), _SCALE: (xx, -yy, *scale[2:])}
    return {_MATRIX: (xx, xy, 0.0, x0, yx, yy, 0.0, y0, 0.0, 0.0, 0.0, up, 0.0, 0.0, 0.0, 1.0)}


def _moved_rpc(rpc: Sequence[float], move: Affine) -> Sequence[float]:
    """Nothing after a turn, which two separate ratios of polynomials cannot express."""
    if not move.keeps_axes:
        return ()
    moved = list(rpc)
    moved[3], moved[2] = move.at(rpc[3], rpc[2])
    moved[8], moved[7] = rpc[8] * move.xx, rpc[7] * move.yy
    return moved


def placed_as(tags: Tags, other: Tags) -> Tags:
    """An image's own notes, with another's place on the map."""
    notes = [tag for tag in tags if tag.code == GDAL_NOTES]
    return tuple(sorted([*without_band_notes(other), *notes]))


def loses_rpc(tags: Tags, move: Affine) -> bool:
    return not move.keeps_axes and any(tag.code == _RPC for tag in tags)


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
    return _with_notes(tags, notes)


def _with_notes(tags: Tags, notes: ElementTree.Element) -> Tags:
    others = without_band_notes(tags)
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


def with_bands(tags: Tags, origins: Sequence[int | None], names: Sequence[str]) -> Tags:
    """GDAL's notes for other bands, each of which is a copy of an old one, or is new if None."""
    if not tags:
        return tags
    old, notes = _notes(tags), ElementTree.Element("GDALMetadata")
    notes.extend(note for note in old if note.get("sample") is None)
    for band, origin in enumerate(origins):
        for note in old:
            if note.get("sample") == str(origin) and note.get("role") != "colorinterp":
                ElementTree.SubElement(notes, note.tag, note.attrib, sample=str(band))
                notes[-1].text = note.text
        if origin is None and names:
            about = {"name": "DESCRIPTION", "sample": str(band), "role": "description"}
            ElementTree.SubElement(notes, "Item", about).text = names[band]
    return _with_notes(tags, notes)


def without_band_notes(tags: Tags) -> Tags:
    return tuple(tag for tag in tags if tag.code != GDAL_NOTES)


def encodable(tags: Tags) -> Tags:
    """Text as bytes and single numbers as tuples, which is how tifffile writes any of them."""

    def value_of(tag: Tag) -> object:
        if isinstance(tag.value, str | bytes):
            return tag.value.encode() if isinstance(tag.value, str) else tag.value
        return tuple(np.ravel(tag.value).tolist())

    return tuple(tag._replace(value=value_of(tag)) for tag in tags)
