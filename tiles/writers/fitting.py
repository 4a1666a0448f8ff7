"""Fitting a series into a format, and saying what had to give."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tileloupe.tiles import geo
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Metadata
from tileloupe.tiles.missing import as_sample
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.readers.npy import ends_in_channels
from tileloupe.tiles.units import METRES
from tileloupe.tiles.writers import EXR, NPY, TIFF, ExportError, FileFormat
from tileloupe.tiles.writers.base import Target
from tileloupe.tiles.writers.npy import shape_of


@dataclass(frozen=True)
class Fitted:
    target: Target
    channels: tuple[int | None, ...]
    """The source's channel for each of the file's; None is a black one."""
    rescales: bool
    """Whether black and white are mapped to the new type's. If not, values stay."""
    rescales_alpha: bool
    """The same for the last channel. Alpha is a share of white, so opaque must stay opaque."""
    notes: tuple[str, ...]


def fit(
    wanted: Sequence[Target], kind: FileFormat, dtype: str | None, compression: str, name: str
) -> list[Fitted]:
    """One for each series that the format has room for."""
    notes = []
    if len(wanted) > 1 and kind is not TIFF:
        notes.append(f"{kind.name} holds one series, so only the first of {len(wanted)} is written")
        wanted = wanted[:1]
    fitted = [_fit_samples(target, kind, dtype, compression) for target in wanted]
    if kind is TIFF:
        from tileloupe.tiles.writers.tiff_layout import is_ome

        if is_ome([each.target for each in fitted], name):
            fitted = list(map(_with_distinct_axes, fitted))
    targets = [each.target for each in fitted]
    return [
        _fit_metadata(replace(each, notes=(*notes, *each.notes)), kind, targets, name)
        for each in fitted
    ]


def _fit_samples(target: Target, kind: FileFormat, dtype: str | None, compression: str) -> Fitted:
    given, notes = target.format, []
    if max(target.width, target.height) > kind.max_side:
        raise ExportError(f"{kind.name} holds at most {kind.max_side:,} pixels a side; use TIFF")
    if target.positions > 1 and not kind.holds_frames:
        notes.append(
            f"{kind.name} holds one frame, so only the first of {target.positions} is written"
        )
        target = replace(target, axes=())
    channels = _channels_for(given, kind, notes)
    has_alpha = given.has_alpha and kind.holds_alpha
    layout = replace(given, channels=len(channels), has_alpha=has_alpha)
    new_type = np.dtype(dtype or _type_for(given, kind))
    rescales = not dtype and new_type != given.dtype and not (given.is_float and kind is EXR)
    plain = PixelFormat.of_type(new_type, len(channels), has_alpha)
    if new_type != given.dtype:
        layout = plain
    if rescales:
        notes.append(
            f"{kind.name} cannot hold {given.dtype}, so {given.black:g} to {given.white:g} is "
            f"scaled to {layout.black:g} to {layout.white:g} in {new_type}"
        )
    elif not dtype and new_type != given.dtype:
        notes.append(f"{kind.name} cannot hold {given.dtype}, so it is rounded to {new_type}")
    elif kind is not TIFF and layout != plain:
        notes.append(f"{kind.name} cannot note that white is {layout.white:g}")
    # In an NPY file of another type, it is no longer known as alpha.
    stays_alpha = has_alpha and (kind is not NPY or _is_read_with_alpha(layout))
    rescales_alpha = stays_alpha and (given.black, given.white) != (layout.black, layout.white)
    if rescales_alpha and not rescales:
        notes.append(f"alpha is scaled, so that opaque is {layout.white:g}, not {given.white:g}")
    target = replace(target, format=layout, channel_axis=_channel_axis(target, kind))
    is_plain = len(channels) == 1 or target.channel_axis is not None
    is_rgb = len(channels) == 3 and target.metadata.is_rgb
    if compression == "jpeg" and not (new_type == np.uint8 and (is_plain or is_rgb)):
        raise ExportError("jpeg compression takes 8-bit grey or RGB only; choose deflate")
    if compression == "jpeg" and target.metadata.nodata is not None:
        raise ExportError("jpeg compression would change which pixels are nodata; choose deflate")
    return Fitted(target, channels, rescales, rescales_alpha, tuple(notes))


def _is_read_with_alpha(layout: PixelFormat) -> bool:
    """From a file that does not say."""
    return PixelFormat.of_type(layout.dtype, layout.channels).has_alpha


def _type_for(given: PixelFormat, kind: FileFormat) -> str:
    if given.dtype.name in kind.sample_types:
        return given.dtype.name
    return "uint8" if given.dtype == np.int8 and kind is not EXR else kind.sample_types[-1]


def _channels_for(given: PixelFormat, kind: FileFormat, notes: list[str]) -> tuple[int | None, ...]:
    colours: list[int | None] = list(range(given.colour_channels))
    if not kind.holds_bands and len(colours) not in (1, 3):
        cure = "a black third is added" if len(colours) == 2 else "only the first 3 are written"
        notes.append(f"{kind.name} cannot hold {len(colours)} channels, so {cure}")
        colours = [*colours, None][:3]
    if given.has_alpha and not kind.holds_alpha:
        notes.append(f"{kind.name} cannot hold alpha, so it is left out")
    return *colours, *[given.channels - 1] * (given.has_alpha and kind.holds_alpha)


def _channel_axis(target: Target, kind: FileFormat) -> int | None:
    """OME names planes, but not the samples of one."""
    metadata, layout = target.metadata, target.format
    if kind is not TIFF or target.channel_axis is not None:
        return target.channel_axis if kind is TIFF else None
    is_taken = any(axis.name == CHANNEL_AXIS for axis in target.axes)
    stays_whole = metadata.is_rgb or metadata.geo_tags or layout.has_alpha or is_taken
    return len(target.axes) if len(metadata.channel_names) > 1 and not stays_whole else None


def _with_distinct_axes(fitted: Fitted) -> Fitted:
    """OME has each axis once. From the first to the last that share a name, they become one."""
    axes, place = fitted.target.axes, fitted.target.channel_axis
    names = [axis.name for axis in axes]
    if len(set(names)) == len(names):
        return fitted
    clashing = [at for at, name in enumerate(names) if name == "I" or names.count(name) > 1]
    start, stop = clashing[0], clashing[-1] + 1
    joined = Axis("I", math.prod(axis.size for axis in axes[start:stop]))
    if place is not None and place > start:
        place = max(place, stop) - (stop - start - 1)
    target = replace(fitted.target, axes=(*axes[:start], joined, *axes[stop:]), channel_axis=place)
    sizes = " x ".join(str(axis.size) for axis in axes[start:stop])
    note = f"OME-TIFF holds one unnamed axis, so {sizes} frames become {joined.size} in a row"
    return replace(fitted, target=target, notes=(*fitted.notes, note))


def _fit_metadata(fitted: Fitted, kind: FileFormat, targets: list[Target], name: str) -> Fitted:
    target, notes = fitted.target, list(fitted.notes)
    found, as_ome, keeps_mask = target.metadata, False, False
    if kind is TIFF:
        from tileloupe.tiles.writers import tiff_layout

        as_ome = tiff_layout.is_ome(targets, name)
        keeps_mask = tiff_layout.is_one_picture(targets, name)
    lost = list(_lost(target, kind, as_ome))
    nodata = as_sample(found.nodata, target.format.dtype)
    has_gaps = found.nodata is not None or target.has_mask
    lacks_mark = (found.nodata is not None and (nodata is None or fitted.rescales)) or (
        target.has_mask
        and nodata is None
        and not keeps_mask
        and (kind is TIFF or target.format.is_float)
    )
    if lacks_mark:
        nodata = math.nan if target.format.is_float else int(target.format.black)
        notes.append(f"missing pixels are written as {nodata}")
    if has_gaps and kind is not TIFF and not (lacks_mark and target.format.is_float):
        lost.append("nodata" if found.nodata is not None else "the mask")
    if lost:
        of_type = f" of {target.format.dtype}" * (kind is TIFF and not as_ome)
        notes.append(f"{kind.name}{of_type} cannot hold {', '.join(lost)}")
    notes += [f"{each} is left out" for each in found.dropped]
    found = replace(found, nodata=nodata, icc_profile=_profile(found, kind, target.format))
    target = replace(target, metadata=found, has_mask=target.has_mask and keeps_mask)
    return replace(fitted, target=target, notes=tuple(notes))


def _profile(found: Metadata, kind: FileFormat, layout: PixelFormat) -> bytes | None:
    suits = found.is_rgb or layout.colour_channels == 1 or kind is TIFF
    return found.icc_profile if kind.holds_profile and suits else None


def _lost(target: Target, kind: FileFormat, as_ome: bool) -> Iterator[str]:
    found, is_placed = target.metadata, geo.is_placed(target.metadata.geo_tags)
    in_geo_tags = kind is TIFF and bool(found.geo_tags)
    if found.pixel_size and not (in_geo_tags or (as_ome and found.pixel_size.unit in METRES)):
        yield "the pixel size"
    if (found.z_step or found.time_step) and target.axes and not as_ome:
        yield "the steps between frames"
    are_planes = target.channel_axis is not None or target.format.channels == 1
    if found.channel_names and not (kind is EXR or in_geo_tags or (as_ome and are_planes)):
        yield "the channels' names"
    if kind is NPY and any(axis.name != "I" for axis in target.axes):
        yield f"the axes' names ({''.join(axis.name for axis in target.axes)})"
    if kind is NPY and target.format.has_alpha != _is_read_with_alpha(target.format):
        yield "whether the last channel is alpha"
    if kind is NPY and target.format.channels > 1 and not ends_in_channels(shape_of(target)):
        yield "that the last axis is channels"
    if found.icc_profile and not _profile(found, kind, target.format):
        yield "the ICC profile"
    if is_placed and kind is not TIFF:
        yield "the GeoTIFF placement"
