"""Fitting a series into a format, and saying what had to give."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tileloupe.tiles import exr
from tileloupe.tiles.alpha import leading_colours
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Metadata
from tileloupe.tiles.missing import as_sample
from tileloupe.tiles.pixels import Group, PixelFormat
from tileloupe.tiles.readers.npy import ends_in_channels
from tileloupe.tiles.writers import EXR, IMAGEJ, JPEG, NPY, PNG, TIFF, ZARR, ExportError, FileFormat
from tileloupe.tiles.writers.base import Target
from tileloupe.tiles.writers.losses import completed, lost_from
from tileloupe.tiles.writers.npy import shape_of

_OME_AXES = "TZCIQAPRHEL"
_SRGB_LABEL = b"sRGB", b"\0"


@dataclass(frozen=True)
class Fitted:
    """A series as a format can hold it, with the conversions needed and notes for the user."""

    target: Target
    channels: tuple[int | None, ...]
    """The source's channel for each of the file's; None is a black one."""
    rescales: bool
    """Whether black and white are mapped to the new type's. If not, values stay."""
    rescales_alpha: bool
    """The same for the last channel. Alpha is a share of white, so opaque must stay opaque."""
    encodes: bool
    """Whether linear light becomes sRGB."""
    notes: tuple[str, ...]


def fit(
    wanted: Sequence[Target], kind: FileFormat, dtype: str | None, compression: str, name: str
) -> list[Fitted]:
    """One for each series that the format has room for."""
    notes = []
    if len(wanted) > 1 and not kind.holds_series:
        notes.append(f"{kind.name} holds one series, so only the first of {len(wanted)} is written")
        wanted = wanted[:1]
    fitted = [_fit_samples(target, kind, dtype, compression) for target in wanted]
    keeps_mask = False
    if kind is TIFF:
        from tileloupe.tiles.writers.tiff_layout import is_ome, is_one_picture

        keeps_mask = is_one_picture([each.target for each in fitted], name)
        if is_ome([each.target for each in fitted], name):
            fitted = [_with_distinct_axes(_with_known_axes(each)) for each in fitted]
    kept = kind.writer.kept([each.target for each in fitted], name)
    return [
        _fit_metadata(
            replace(each, notes=(*notes, *each.notes)), held, kind, compression, keeps_mask
        )
        for each, held in zip(fitted, kept, strict=True)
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
    new_type = np.dtype(dtype or _type_for(target, kind))
    keeps_values = bool(dtype) or kind is IMAGEJ or (given.is_float and kind is EXR)
    rescales = new_type != given.dtype and not keeps_values
    encodes = rescales and target.metadata.is_linear
    plain = PixelFormat.of_type(new_type, len(channels), has_alpha)
    if new_type != given.dtype:
        layout = plain
    if encodes:
        notes.append(
            f"{kind.name} is not linear, so light from 0 to 1 is encoded as sRGB in {new_type}"
        )
    elif rescales:
        notes.append(
            f"{kind.name} cannot hold {given.dtype}, so {given.black:g} to {given.white:g} is "
            f"scaled to {layout.black:g} to {layout.white:g} in {new_type}"
        )
    elif not dtype and new_type != given.dtype:
        notes.append(f"{kind.name} cannot hold {given.dtype}, so it is rounded to {new_type}")
    elif kind is not TIFF and layout.white != plain.white:
        notes.append(f"{kind.name} cannot note that white is {layout.white:g}")
    # In an NPY file of another type, it is no longer known as alpha.
    stays_alpha = has_alpha and (kind is not NPY or _is_read_with_alpha(layout))
    rescales_alpha = stays_alpha and (given.black, given.white) != (layout.black, layout.white)
    if rescales_alpha and not rescales:
        notes.append(f"alpha is scaled, so that opaque is {layout.white:g}, not {given.white:g}")
    metadata = _metadata_for(target, kind, dtype, encodes)
    target = replace(
        target, format=layout, metadata=metadata, channel_axis=_channel_axis(target, kind)
    )
    target = replace(target, format=replace(layout, associated=_associated(target, given, kind)))
    is_plain = len(channels) == 1 or target.channel_axis is not None
    is_rgb = len(channels) == 3 and target.metadata.is_rgb
    if compression == "jpeg" and not (new_type == np.uint8 and (is_plain or is_rgb)):
        raise ExportError("jpeg compression takes 8-bit grey or RGB only; choose deflate")
    if compression == "jpeg" and target.metadata.nodata is not None:
        raise ExportError("jpeg compression would change which pixels are nodata; choose deflate")
    return Fitted(target, channels, rescales, rescales_alpha, encodes, tuple(notes))


def _metadata_for(target: Target, kind: FileFormat, dtype: str | None, encodes: bool) -> Metadata:
    """Without what is no longer true of the samples, or says nothing."""
    found = target.metadata
    if dtype:
        found = replace(found, channel_types=())
    if encodes:
        found = replace(found, is_linear=False, png_chunks=(_SRGB_LABEL,) if kind is PNG else ())
    if not target.axes:
        found = replace(found, z_step=None, time_step=None)
    if found.xmp:  # The pixels are upright.
        found = replace(found, xmp=re.sub(rb'(tiff:Orientation(?:="|>))\d', rb"\g<1>1", found.xmp))
    return found


def _associated(target: Target, given: PixelFormat, kind: FileFormat) -> Group | None:
    """The channels that the file's alpha is multiplied into."""
    layout = target.format
    if kind is EXR and layout.has_alpha:
        from tileloupe.tiles.writers.exr import channel_names

        own = exr.own_colours(channel_names(target))
        return own if own or given.associated == () else None
    is_as_in_tiff = given.associated == leading_colours(given.channels)
    return given.associated if kind is TIFF and layout.is_float and is_as_in_tiff else None


def _is_read_with_alpha(layout: PixelFormat) -> bool:
    """From a file that does not say."""
    return PixelFormat.of_type(layout.dtype, layout.channels).has_alpha


def _type_for(target: Target, kind: FileFormat) -> str:
    given = target.format.dtype.name
    if given in kind.sample_types or (kind is EXR and target.metadata.channel_types):
        return given
    return "uint8" if given == "int8" and kind in (PNG, JPEG) else kind.sample_types[-1]


def _channels_for(given: PixelFormat, kind: FileFormat, notes: list[str]) -> tuple[int | None, ...]:
    colours: list[int | None] = list(range(given.colour_channels))
    if not kind.holds_bands and len(colours) not in (1, 3):
        cure = "a black third is added" if len(colours) == 2 else "only the first 3 are written"
        notes.append(f"{kind.name} cannot hold {len(colours)} channels, so {cure}")
        colours = [*colours, None][:3]
    if given.has_alpha and not kind.holds_alpha:
        notes.append(f"{kind.name} cannot hold alpha, so it is left out")
    if given.has_alpha and kind.holds_alpha:
        return *colours, given.channels - 1
    return tuple(colours)


def _channel_axis(target: Target, kind: FileFormat) -> int | None:
    """OME names planes, but not the samples of one."""
    metadata, layout = target.metadata, target.format
    if kind is not TIFF or target.channel_axis is not None:
        return target.channel_axis if kind is TIFF else None
    is_taken = any(axis.name == CHANNEL_AXIS for axis in target.axes)
    stays_whole = metadata.is_rgb or metadata.geo_tags or layout.has_alpha or is_taken
    are_described = len(metadata.channel_names or metadata.channel_colours) > 1
    return len(target.axes) if are_described and not stays_whole else None


def _with_known_axes(fitted: Fitted) -> Fitted:
    """An axis that OME has no name for, such as a light sheet's views, loses its own."""
    axes = fitted.target.axes
    if not (unknown := [axis.name for axis in axes if axis.name not in _OME_AXES]):
        return fitted
    unnamed = tuple(Axis("I", axis.size) if axis.name in unknown else axis for axis in axes)
    note = f"OME-TIFF has no axis {' or '.join(unknown)}, so it is written without its name"
    return replace(fitted, target=replace(fitted.target, axes=unnamed), notes=(*fitted.notes, note))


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


def _fit_metadata(
    fitted: Fitted, kept: Metadata, kind: FileFormat, compression: str, keeps_mask: bool
) -> Fitted:
    target, notes, found = fitted.target, list(fitted.notes), fitted.target.metadata
    lost = [*lost_from(found, kept), *_lost_layout(target, kind)]
    nodata = as_sample(found.nodata, target.format.dtype)
    loses_mask = target.has_mask and nodata is None and not keeps_mask
    # JPEG compression would blur a mark into its neighbours.
    can_mark = target.format.is_float or (kind is TIFF and compression != "jpeg")
    loses_nodata = found.nodata is not None and (nodata is None or fitted.rescales)
    if is_marked := loses_nodata or (loses_mask and can_mark):
        nodata = math.nan if target.format.is_float else int(target.format.black)
        notes.append(f"missing pixels are written as {nodata}")
    has_gaps = found.nodata is not None or target.has_mask
    is_known = (kind is TIFF and not loses_mask) or (is_marked and can_mark)
    if has_gaps and not is_known:
        lost.append("nodata" if found.nodata is not None else "the mask")
    if lost:
        holder = f"this TIFF of {target.format.dtype}" if kind is TIFF else kind.name
        notes.append(f"{holder} cannot hold {', '.join(lost)}")
    if kind is TIFF and found.channel_tables != kept.channel_tables:
        notes.append("a name that ends in .imagej.tif keeps look-up tables")
    notes += [*(f"{each} is left out" for each in found.dropped), *found.cautions]
    metadata = replace(completed(kept, found), nodata=nodata)
    target = replace(target, metadata=metadata, has_mask=target.has_mask and keeps_mask)
    return replace(fitted, target=target, notes=tuple(notes))


def _lost_layout(target: Target, kind: FileFormat) -> Iterator[str]:
    names, layout = "".join(axis.name for axis in target.axes), target.format
    if kind is IMAGEJ:
        from tileloupe.tiles.writers.imagej import keeps_axes

        if names != "I" and not keeps_axes(target):
            yield f"the axes' names ({names})"
        if layout.has_alpha:
            yield "that the last channel is alpha"
    if kind is ZARR:
        from tileloupe.tiles.writers import zarr

        if not zarr.keeps_axes(target):
            yield f"the axes' names ({names}), of which all but Z become one axis of time"
        if layout.has_alpha:
            yield "that the last channel is alpha"
    if kind is NPY and names.strip("I"):
        yield f"the axes' names ({names})"
    if kind is NPY and layout.has_alpha != _is_read_with_alpha(layout):
        yield "whether the last channel is alpha"
    if kind is NPY and layout.channels > 1 and not ends_in_channels(shape_of(target)):
        yield "that the last axis is channels"
