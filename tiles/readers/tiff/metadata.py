"""A TIFF's metadata: first its dialects, then the tags of any TIFF, then a report of the rest."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tifffile import TiffFile

from tileloupe.tiles import geo
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Metadata, PixelSize, Tag
from tileloupe.tiles.readers.convert import fitting_profile
from tileloupe.tiles.readers.tiff import colours
from tileloupe.tiles.readers.tiff.baseline import read_baseline
from tileloupe.tiles.readers.tiff.dialects import read_dialects
from tileloupe.tiles.readers.tiff.findings import Findings, pixel_size, unless_malformed
from tileloupe.tiles.readers.tiff.leftovers import report_leftovers, unread_neighbours
from tileloupe.tiles.readers.tiff.page import orientation_of
from tileloupe.tiles.readers.tiff.structure import Structure
from tileloupe.tiles.series import is_turned
from tileloupe.tiles.tiff_tags import GDAL_NODATA, MAX_SAMPLE_VALUE

_ICC_PROFILE = 34675


def describe(file: TiffFile, path: Path, structure: Structure) -> list[Findings]:
    """One for each series."""
    every = [Findings(file, path, pyramid) for pyramid in structure.pyramids]
    read_dialects(file, every)
    neighbours = unread_neighbours(Path(file.filehandle.path))
    for found in every:
        for part in (_geotiff, _nodata, _profile, _bit_depth, _page_table, read_baseline):
            with unless_malformed:
                part(found)
        _fit_channels(found)
        if not 8 <= (found.bit_depth or 0) < 8 * found.format.dtype.itemsize:
            found.bit_depth = None
        if is_turned(orientation_of(found.page)):
            found.metadata = _turned(found.metadata)
        report_leftovers(found)
        for phrase in (*structure.left_out, *neighbours):
            found.drop(phrase)
    return every


def _geotiff(found: Findings) -> None:
    page = found.page
    listed = (tag for code in geo.CODES if (tag := page.tags.get(code)))
    tags = tuple(Tag(tag.code, int(tag.dtype), tag.value) for tag in listed)
    if not tags:
        return
    if orientation_of(page) != 1 and geo.is_placed(tags):
        found.drop("the placement of a turned GeoTIFF")
        found.used_tags.update(geo.CODES)
        return
    found.state(geo_tags=geo.without_statistics(tags))
    found.used_tags.update(geo.CODES)
    found.drop("a part of GDAL's metadata", geo.notes_left_out(tags))
    found.state(channel_names=geo.band_names(tags, page.samplesperpixel))
    if size := geo.pixel_size(tags):
        found.state(pixel_size=pixel_size(*size))


def _nodata(found: Findings) -> None:
    if found.conversion.stored_nodata is not None:
        found.metadata = replace(found.metadata, nodata=found.conversion.nodata)
        found.used_tags.add(GDAL_NODATA)


def _profile(found: Findings) -> None:
    pages = found.page, found.file.pages.first
    stored = next(filter(None, (page.tags.valueof(_ICC_PROFILE) for page in pages)), b"")
    profile, dropped = fitting_profile(bytes(stored), found.metadata.is_rgb)
    found.state(icc_profile=profile)
    found.used_tags.add(_ICC_PROFILE)
    for phrase in dropped:
        found.drop(phrase)


def _bit_depth(found: Findings) -> None:
    value = found.page.tags.valueof(MAX_SAMPLE_VALUE)
    value = value[0] if isinstance(value, tuple) and value else value
    if isinstance(value, int) and not value & (value + 1):
        found.bit_depth = found.bit_depth or value.bit_length()
        found.used_tags.add(MAX_SAMPLE_VALUE)


def _page_table(found: Findings) -> None:
    """The page's own palette or inversion, unless a dialect has coloured several channels."""
    conversion = found.conversion
    if conversion.is_palette or conversion.holds_intensities:
        found.used_tags.add(colours.COLOUR_MAP)
    if not conversion.holds_intensities or (found.metadata.channel_colours and found.channels > 1):
        return
    table = colours.table_of(found.page)
    # A table runs along the stored samples, and a falling calibration turns them round.
    if conversion.values is not None and conversion.values[0] > conversion.values[127]:
        table = table[::-1]
    if not np.array_equal(table, colours.GREY):
        found.metadata = replace(found.metadata, **colours.shown_through([table] * found.channels))


def _fit_channels(found: Findings) -> None:
    """Names and colours stay only if there is one for each channel."""
    metadata, axes, samples = found.metadata, found.pyramid.axes, found.format.channels
    names, stated = metadata.channel_names, metadata.channel_colours
    if samples == 1 and axes == (Axis("I", len(names)),):
        found.pyramid = replace(found.pyramid, axes=(Axis(CHANNEL_AXIS, len(names)),))
    # The channels of OME and ImageJ may each be a plane of RGB.
    counts = found.channels, dict(found.pyramid.axes).get(CHANNEL_AXIS, 1), samples
    if len(names) not in counts or not any(names):
        found.metadata = replace(found.metadata, channel_names=())
        found.drop("the list of channel names", filter(None, names))
    if stated and len(stated) not in counts:
        found.metadata = replace(found.metadata, channel_colours=(), channel_tables=())
        found.drop("the list of channel colours")


def _turned(found: Metadata) -> Metadata:
    size, dpi, aspect = found.pixel_size, found.dpi, found.pixel_aspect
    return replace(
        found,
        pixel_size=size and PixelSize(size.y, size.x, size.unit),
        dpi=dpi and (dpi[1], dpi[0]),
        pixel_aspect=aspect and 1 / aspect,
    )
