"""Naming what a file will lack. A new kind of metadata is named until a writer says it keeps it."""

from collections.abc import Iterator
from dataclasses import fields, replace

from tileloupe.tiles import geo
from tileloupe.tiles.metadata import Metadata

# These say how samples lie, or are reported in words of their own.
_OF_SAMPLES = "is_rgb", "nodata", "origin", "channel_types", "coding", "cautions", "dropped"
_NAMES = {
    "name": "the series' name",
    "channel_names": "the channels' names",
    "channel_notes": "the channels' dyes and wavelengths",
    "channel_colours": "the channels' colours",
    "plane_names": "the channels' names",
    "plane_colours": "the channels' colours",
    "channel_tables": "the look-up tables",
    "display_ranges": "the contrast limits",
    "is_linear": "that the samples are linear light",
    "z_step": "the steps between frames",
    "time_step": "the steps between frames",
    "icc_profile": "the ICC profile",
    "value_unit": "the samples' unit",
    "exif": "the Exif",
    "xmp": "the XMP",
}
_ITEMS = {
    "displayWindow": "the place of the data window",
    "chromaticities": "the primaries (chromaticities)",
    "cHRM": "the primaries",
    "gAMA": "the gamma",
    "sRGB": "the sRGB label",
}


def completed(kept: Metadata, found: Metadata) -> Metadata:
    """What a writer is given: all that it keeps, and how the samples lie."""
    return replace(kept, **{name: getattr(found, name) for name in _OF_SAMPLES})


def lost_from(found: Metadata, kept: Metadata) -> list[str]:
    names = [each.name for each in fields(Metadata) if each.name not in _OF_SAMPLES]
    lacking = [name for name in names if getattr(found, name) != getattr(kept, name)]
    return list(dict.fromkeys(words for name in lacking for words in _named(name, found, kept)))


def _named(field: str, found: Metadata, kept: Metadata) -> Iterator[str]:
    if field == "texts":
        yield from (f"the text {each[0]!r}" for each in found.texts if each not in kept.texts)
    elif field == "exr_attributes":
        yield from (_ITEMS.get(name, f"the attribute {name}") for name, *_ in found.exr_attributes)
    elif field == "png_chunks":
        kinds = (kind.decode() for kind, _ in found.png_chunks)
        yield from (_ITEMS.get(kind, f"the {kind} chunk") for kind in kinds)
    elif field == "geo_tags":
        yield "the GeoTIFF placement" if geo.is_placed(found.geo_tags) else "GDAL's notes"
    elif field == "calibration":
        yield f"the calibration ({found.calibration}), which is not applied"
    else:
        yield _NAMES.get(field, f"the {field.replace('_', ' ')}")
