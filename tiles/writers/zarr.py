"""OME-Zarr 0.5 as a stream. A chunk is a tile of one channel, and so a file of its own."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from tileloupe.tiles.display import COLOURS, WHITE
from tileloupe.tiles.grid import TILE_SIZE, Rect, split_into_tiles
from tileloupe.tiles.metadata import Metadata, Spacing
from tileloupe.tiles.missing import Stored
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.pyramid import level_count, reduced
from tileloupe.tiles.readers.ome_zarr import RGB_COLOURS, RGB_NAMES
from tileloupe.tiles.units import MICROMETRE
from tileloupe.tiles.writers.base import Block, Target
from tileloupe.tiles.writers.pyramid import PyramidWriter, padded

_VERSION = "0.5"
_ZSTD_LEVEL, _GZIP_LEVEL = 3, 6
_CODECS = {
    "zstd": [{"name": "zstd", "configuration": {"level": _ZSTD_LEVEL, "checksum": False}}],
    "deflate": [{"name": "gzip", "configuration": {"level": _GZIP_LEVEL}}],
    "none": [],
}
_LENGTHS = {"pm": "picometer", "Å": "angstrom", "nm": "nanometer", MICROMETRE: "micrometer"}
_LENGTHS |= {"mm": "millimeter", "cm": "centimeter", "m": "meter", "km": "kilometer"}
_LENGTHS |= {"in": "inch", "ft": "foot"}
_TIMES = {"ns": "nanosecond", "\N{MICRO SIGN}s": "microsecond", "ms": "millisecond", "s": "second"}
_TIMES |= {"min": "minute", "h": "hour", "d": "day"}
_TYPES = {"t": "time", "c": "channel"}

_Extent = tuple[int, Pixels, Pixels]
"""A series, and each channel's least and greatest sample in a part of it."""


def keeps_axes(target: Target) -> bool:
    """Any other axes become one, as time."""
    names = [axis.name for axis in target.axes]
    return len(set(names)) == len(names) and set(names) <= {"T", "Z"}


class ZarrWriter(PyramidWriter[_Extent]):
    @staticmethod
    def kept(targets: Sequence[Target], name: str) -> list[Metadata]:
        return list(map(_kept, targets))

    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        self._root, self._compression = path, compression
        # Several series lie as bioformats2raw lays them out.
        self._folders = [path / str(n) for n in range(len(targets))] if targets[1:] else [path]
        self._extents: dict[int, tuple[Pixels, Pixels]] = {}

    def _tiles(self, block: Block, level: int, region: Rect, stored: Stored) -> Iterator[_Extent]:
        target, samples = self.targets[block.series], stored.samples
        sizes, place = _sizes_of(target), _place_of(target, block.position)
        for channel in range(samples.shape[2]):
            indices = (str((place | {"c": channel})[name]) for name in list(sizes)[:-2])
            plane = self._folders[block.series].joinpath(str(level), "c", *indices)
            for tile in split_into_tiles(region):
                row = plane / str(tile.y // TILE_SIZE)
                if tile.x == region.x:
                    row.mkdir(parents=True, exist_ok=True)
                chunk = padded(samples[*tile.slices_in(region), channel, None])
                (row / str(tile.x // TILE_SIZE)).write_bytes(self._compressed(chunk))
        if not level:
            planes = np.moveaxis(samples, 2, 0)
            known = [each[np.isfinite(each)] if each.dtype.kind == "f" else each for each in planes]
            ends = [(each.min(), each.max()) if each.size else (np.inf, -np.inf) for each in known]
            lows, highs = np.array(ends, float).T
            yield block.series, lows, highs

    def _compressed(self, chunk: Pixels) -> bytes:
        content = chunk.astype(chunk.dtype.newbyteorder("<"), copy=False).tobytes()
        if self._compression == "zstd":
            return bytes(imagecodecs.zstd_encode(content, _ZSTD_LEVEL))
        if self._compression == "deflate":
            return bytes(imagecodecs.gzip_encode(content, _GZIP_LEVEL))
        return content

    def _append(self, tiles: list[_Extent]) -> None:
        for series, least, greatest in tiles:
            low, high = self._extents.get(series, (least, greatest))
            self._extents[series] = np.minimum(low, least), np.maximum(high, greatest)

    def finish(self) -> None:
        if self.targets[1:]:
            _write_group(self._root, {"bioformats2raw.layout": 3})
        for series, (target, folder) in enumerate(zip(self.targets, self._folders, strict=True)):
            for level in range(level_count(target.width, target.height)):
                _write_header(folder / str(level), _array(target, level, self._compression))
            ome: dict[str, Any] = {"multiscales": [_multiscales(target)]}
            if target.format.holds_labels:
                ome["image-label"] = {}
            else:
                ome["omero"] = {"channels": list(_channels(target, *self._extents[series]))}
            _write_group(folder, ome)

    def close(self) -> None:
        """No file is open between two tiles."""


def _kept(target: Target) -> Metadata:
    found, names = target.metadata, {axis.name for axis in target.axes}
    size, depth, period = found.pixel_size, found.z_step, found.time_step
    has_time = "T" in names and keeps_axes(target)
    kept = Metadata(
        name=found.name,
        channel_names=found.channel_names,
        channel_colours=found.channel_colours,
        display_ranges=found.display_ranges,
        pixel_size=size if size and size.unit in _LENGTHS else None,
        z_step=depth if depth and depth.unit in _LENGTHS else None,
        time_step=period if period and period.unit in _TIMES and has_time else None,
    )
    return replace(kept, time_step=period) if "T" not in names and keeps_axes(target) else kept


def _sizes_of(target: Target) -> dict[str, int]:
    """In the order that the format prescribes."""
    depth = math.prod(axis.size for axis in target.axes if axis.name == "Z")
    frames = {"t": target.positions // depth, "c": target.format.channels, "z": depth}
    return {name: n for name, n in frames.items() if n > 1} | {
        "y": target.height,
        "x": target.width,
    }


def _place_of(target: Target, position: int) -> dict[str, int]:
    place, indices = {"t": 0, "z": 0}, np.unravel_index(position, [a.size for a in target.axes])
    for axis, index in zip(target.axes, indices, strict=True):
        name = "z" if axis.name == "Z" else "t"
        place[name] = place[name] * axis.size + int(index)
    return place


def _array(target: Target, level: int, compression: str) -> dict[str, Any]:
    sizes, bounds = _sizes_of(target), reduced(target.bounds, level)
    chunk = [*[1] * (len(sizes) - 2), TILE_SIZE, TILE_SIZE]
    return {
        "node_type": "array",
        "shape": list((sizes | {"y": bounds.height, "x": bounds.width}).values()),
        "dimension_names": list(sizes),
        "data_type": target.format.dtype.name,
        "fill_value": 0,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}, *_CODECS[compression]],
    }


def _multiscales(target: Target) -> dict[str, Any]:
    found, names = target.metadata, list(_sizes_of(target))
    steps = {"t": found.time_step, "z": found.z_step}
    if size := found.pixel_size:
        steps |= {"y": Spacing(size.y, size.unit), "x": Spacing(size.x, size.unit)}
    axes = [{"name": name, "type": _TYPES.get(name, "space")} for name in names]
    scale = np.ones(len(names))
    for at, name in enumerate(names):
        if step := steps.get(name):
            axes[at]["unit"], scale[at] = (_LENGTHS | _TIMES)[step.unit], step.size
    datasets = []
    for level in range(level_count(target.width, target.height)):
        own = scale * [1 << level if name in "yx" else 1 for name in names]
        # A position is a pixel's centre. A mean lies amid its pixels, and a label is the first one.
        shift = (own - scale) / 2 * (not target.format.holds_labels)
        moves = [{"type": "scale", "scale": own.tolist()}]
        moves.append({"type": "translation", "translation": shift.tolist()})
        datasets.append({"path": str(level), "coordinateTransformations": moves})
    method = "nearest" if target.format.holds_labels else "mean"
    return {"name": found.name, "type": method, "axes": axes, "datasets": datasets}


def _channels(target: Target, least: Pixels, greatest: Pixels) -> Iterator[dict[str, Any]]:
    found, layout = target.metadata, target.format
    names = found.channel_names or RGB_NAMES * found.is_rgb
    usual = RGB_COLOURS if found.is_rgb else (WHITE,) if layout.channels == 1 else ()
    colours = cycle(found.channel_colours or usual or COLOURS.values())
    if found.is_rgb:  # Colours keep their balance.
        least, greatest = np.full_like(least, least.min()), np.full_like(least, greatest.max())
    for channel, (low, high) in enumerate(zip(least.tolist(), greatest.tolist(), strict=True)):
        if layout.dtype == np.uint8 or not low < high:
            low, high = layout.black, layout.white
        if channel < len(found.display_ranges):
            low, high = found.display_ranges[channel]
        ends = {"min": min(layout.black, low), "max": max(layout.white, high)}
        yield {
            **({"label": names[channel]} if channel < len(names) else {}),
            "color": bytes(next(colours)).hex().upper(),
            "active": channel < layout.colour_channels,
            "window": {"start": low, "end": high, **ends},
        }


def _write_group(folder: Path, ome: dict[str, Any]) -> None:
    _write_header(
        folder, {"node_type": "group", "attributes": {"ome": {"version": _VERSION, **ome}}}
    )


def _write_header(folder: Path, header: dict[str, Any]) -> None:
    (folder / "zarr.json").write_text(json.dumps({"zarr_format": 3, **header}, indent=2))
