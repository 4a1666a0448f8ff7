"""The pages and tags of a tiled, pyramidal TIFF, with every tile still empty."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from tifffile import TiffFile, TiffPage, TiffPages, TiffWriter

from tileloupe.tiles import geo
from tileloupe.tiles.display import WHITE
from tileloupe.tiles.grid import TILE_SIZE, tiles_touching
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Metadata
from tileloupe.tiles.pyramid import level_count, reduced
from tileloupe.tiles.tiff_tags import GDAL_NODATA, MAX_SAMPLE_VALUE
from tileloupe.tiles.units import METRES, TIMES, convert
from tileloupe.tiles.writers import tiff_notes
from tileloupe.tiles.writers.base import Target

_REDUCED, _MASK = 1, 4
_OME_TYPES = ("uint8", "uint16", "uint32", "int8", "int16", "int32", "float32", "float64")
# Noise can grow by half under LZW.
_CLASSIC_LIMIT = 2**32 // 3 * 2


class PageKey(NamedTuple):
    series: int
    frame: int
    level: int
    is_mask: bool = False


def is_ome(targets: Sequence[Target], name: str) -> bool:
    """Whether there is something that only OME's description can hold, or the name asks for it."""

    def needs_it(target: Target) -> bool:
        metadata = target.metadata
        has_named_axes = target.channel_axis is not None or any(a != "I" for a, _ in target.axes)
        is_coloured = samples_of(target) == 1 and set(metadata.channel_colours) - {WHITE}
        is_described = (
            metadata.pixel_size or metadata.channel_names or metadata.plane_names or is_coloured
        )
        return bool(has_named_axes or (is_described and not metadata.geo_tags))

    wanted = len(targets) > 1 or ".ome." in name.lower() or any(map(needs_it, targets))
    return wanted and all(target.format.dtype.name in _OME_TYPES for target in targets)


def is_one_picture(targets: Sequence[Target], name: str) -> bool:
    """Its levels and mask are then plain pages, where GDAL and OpenSlide look for them."""
    return len(targets) == 1 and not frame_axes(targets[0]) and not is_ome(targets, name)


def kept(target: Target, as_ome: bool, is_first: bool) -> Metadata:
    found, size = target.metadata, target.metadata.pixel_size
    held = Metadata(icc_profile=found.icc_profile, geo_tags=found.geo_tags)
    if found.geo_tags:
        held = replace(held, pixel_size=size, channel_names=found.channel_names)
    if as_ome:
        z, time = found.z_step, found.time_step
        held = replace(
            held,
            name=found.name,
            pixel_size=size if size and size.unit in METRES else held.pixel_size,
            z_step=z if z and z.unit in METRES else None,
            time_step=time if time and time.unit in TIMES else None,
        )
    if as_ome and samples_of(target) == 1:
        held = replace(
            held,
            channel_names=found.channel_names,
            channel_colours=found.channel_colours,
            channel_notes=found.channel_notes,
        )
    elif as_ome and len(found.plane_names or found.plane_colours) == _planes(target):
        held = replace(held, plane_names=found.plane_names, plane_colours=found.plane_colours)
    if not _resolution_of_size(held, 0):
        held = replace(held, dpi=tiff_notes.rational_dpi(found), pixel_aspect=found.pixel_aspect)
    texts = tuple(each for each in found.texts if tiff_notes.holds_text(*each))
    return replace(held, texts=texts, xmp=found.xmp, exif=found.exif if is_first else None)


def frame_axes(target: Target) -> tuple[Axis, ...]:
    if (place := target.channel_axis) is None:
        return target.axes
    channels = Axis(CHANNEL_AXIS, target.format.channels)
    return *target.axes[:place], channels, *target.axes[place:]


def _planes(target: Target) -> int:
    return dict(frame_axes(target)).get(CHANNEL_AXIS, 1)


def uses_predictor(target: Target, compression: str) -> bool:
    dtype = target.format.dtype
    return compression not in ("none", "jpeg") and dtype.kind != "f" and dtype.itemsize <= 4


def write_pages(file: BinaryIO, targets: Sequence[Target], compression: str, name: str) -> None:
    tiles = sum(
        target.positions
        * target.format.pixel_bytes
        * tiles_touching(reduced(target.bounds, n)).area
        for target in targets
        for n in range(level_count(target.width, target.height))
    )
    as_ome, as_one = is_ome(targets, name), is_one_picture(targets, name)
    with TiffWriter(file, bigtiff=tiles * TILE_SIZE**2 > _CLASSIC_LIMIT, ome=as_ome) as writer:
        for target in targets:
            levels = level_count(target.width, target.height)
            for level in range(levels):
                options = _page_options(target, level, compression)
                if not (level or as_one):
                    options |= {"subifds": levels - 1 or None, "metadata": _description(target)}
                if not (level or as_ome) and (text := tiff_notes.description(target.metadata)):
                    options["description"] = text.encode(errors="surrogateescape")
                _write_empty(writer, target, level, **options)
                if target.has_mask:
                    kind = _MASK | _REDUCED * (level > 0)
                    mask: dict[str, Any] = {
                        "photometric": "mask",
                        "subfiletype": kind,
                        "metadata": None,
                    }
                    _write_empty(writer, target, level, dtype=bool, compression="zlib", **mask)


def _write_empty(
    writer: TiffWriter, target: Target, level: int, samples: int = 1, **options: Any
) -> None:
    bounds, frames = reduced(target.bounds, level), [axis.size for axis in frame_axes(target)]
    shape = (*frames, bounds.height, bounds.width)
    writer.write(
        repeat(b"", math.prod(frames) * tiles_touching(bounds).area),
        shape=(*shape, samples) if samples > 1 else shape,
        tile=(TILE_SIZE, TILE_SIZE),
        software="tileloupe",
        **options,
    )


def samples_of(target: Target) -> int:
    return target.format.channels if target.channel_axis is None else 1


def _page_options(target: Target, level: int, compression: str) -> dict[str, Any]:
    layout, samples = target.format, samples_of(target)
    is_rgb = target.metadata.is_rgb and samples - layout.has_alpha >= 3
    extras = ["unspecified"] * (samples - (3 if is_rgb else 1) - layout.has_alpha)
    alpha = "assocalpha" if layout.associated else "unassalpha"
    return {
        "samples": samples,
        "dtype": layout.dtype,
        "photometric": "rgb" if is_rgb else "minisblack",
        "planarconfig": "contig" if samples > 1 else None,
        "extrasamples": [*extras, alpha] if layout.has_alpha else extras,
        "compression": {"none": None, "deflate": "zlib"}.get(compression, compression),
        "predictor": uses_predictor(target, compression),
        "compressionargs": {"outcolorspace": "RGB"} if compression == "jpeg" and is_rgb else None,
        "subfiletype": _REDUCED * (level > 0),
        "iccprofile": None if level else target.metadata.icc_profile,
        "extratags": list(_extra_tags(target, level)),
        "metadata": None,
        **tiff_notes.resolution(target.metadata, level),
        **_resolution_of_size(target.metadata, level),
    }


def _resolution_of_size(metadata: Metadata, level: int) -> dict[str, Any]:
    """The pixel size again, for readers that know no OME."""
    size = metadata.pixel_size
    if not size or size.unit not in METRES or metadata.geo_tags:
        return {}
    per_cm = tuple(1 / convert(side * 2**level, size.unit, "cm") for side in (size.x, size.y))
    is_rational = tiff_notes.are_rational(*per_cm)
    return {"resolution": per_cm, "resolutionunit": "CENTIMETER"} if is_rational else {}


def _bit_depth(target: Target) -> int | None:
    layout = target.format
    has_spare_bits = layout.dtype.kind == "u" and layout.white < float(np.iinfo(layout.dtype).max)
    return int(layout.white).bit_length() if has_spare_bits else None


def _extra_tags(target: Target, level: int) -> Iterator[tiff_notes.ExtraTag]:
    if not level:
        yield from tiff_notes.tags(target.metadata)
    if (nodata := target.metadata.nodata) is not None:
        yield GDAL_NODATA, 2, 0, repr(nodata), False
    if (bits := _bit_depth(target)) and bits < 16:
        yield MAX_SAMPLE_VALUE, 3, samples_of(target), (2**bits - 1,) * samples_of(target), False
    for tag in () if level else geo.encodable(target.metadata.geo_tags):
        yield tag.code, tag.type, 0 if tag.type == 2 else len(tag.value), tag.value, False


def _description(target: Target) -> dict[str, Any]:
    metadata, axes = target.metadata, "".join(axis.name for axis in frame_axes(target))
    described: dict[str, Any] = {
        "axes": axes.replace("I", "Q") + ("YXS" if samples_of(target) > 1 else "YX")
    }
    if metadata.name:
        described["Name"] = _printable(metadata.name)
    if text := tiff_notes.description(metadata):
        described["Description"] = _printable(text)
    names, planes = metadata.channel_names or metadata.plane_names, _planes(target)
    colours = metadata.channel_colours or metadata.plane_colours
    packed = tuple(str(int.from_bytes(bytes((*rgb, 255)), signed=True)) for rgb in colours)
    of_channels = ("Name", names), ("Color", packed), *metadata.channel_notes
    described["Channel"] = {
        key: list(map(_printable, texts)) for key, texts in of_channels if 0 < len(texts) == planes
    }
    if bits := _bit_depth(target):
        described["SignificantBits"] = bits
    if (size := metadata.pixel_size) and size.unit in METRES:
        described |= {"PhysicalSizeX": size.x, "PhysicalSizeXUnit": size.unit}
        described |= {"PhysicalSizeY": size.y, "PhysicalSizeYUnit": size.unit}
    if (step := metadata.z_step) and step.unit in METRES:
        described |= {"PhysicalSizeZ": step.size, "PhysicalSizeZUnit": step.unit}
    if (step := metadata.time_step) and step.unit in TIMES:
        described |= {"TimeIncrement": step.size, "TimeIncrementUnit": step.unit}
    return described


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def written_pages(
    file: TiffFile, targets: Sequence[Target], name: str
) -> Iterator[tuple[PageKey, TiffPage]]:
    chain = (page.aspage() for page in file.pages)
    if is_one_picture(targets, name):
        for number, page in enumerate(chain):
            level, is_mask = divmod(number, 1 + targets[0].has_mask)
            yield PageKey(0, 0, level, bool(is_mask)), page
        return
    for series, target in enumerate(targets):
        for frame in range(math.prod(axis.size for axis in frame_axes(target))):
            first = next(chain)
            below = [page.aspage() for page in TiffPages(first)] if first.subifds else []
            for level, page in enumerate([first, *below]):
                yield PageKey(series, frame, level), page
