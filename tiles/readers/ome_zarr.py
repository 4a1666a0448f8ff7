"""What an OME-Zarr's attributes say about one image."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.metadata import CHANNEL_AXIS, Colour, Metadata, Spacing
from tileloupe.tiles.readers.arrays import SAMPLES, LazyArray, named_axes, spaced
from tileloupe.tiles.units import plain_unit

RGB_NAMES, RGB_COLOURS = ("red", "green", "blue"), ((255, 0, 0), (0, 255, 0), (0, 0, 255))
_BY_TYPE = {"time": "t", "channel": "c"}
# Before version 0.3, every image had these.
_ALL_AXES = "tczyx"


def described(ome: dict[str, Any], path: str, array: LazyArray) -> tuple[str, Metadata]:
    """The letter of each axis, and the metadata. `path` is where the image lies in its store."""
    scales = ome["multiscales"][0]
    stated = scales.get("axes") or _ALL_AXES[-len(array.shape) :]
    axes: list[dict[str, Any]] = [
        each if isinstance(each, dict) else {"name": each} for each in stated
    ]
    if len(axes) != len(array.shape):
        raise ImageError(f"it names {len(axes)} axes for an array of {len(array.shape)}")
    letters = named_axes(
        [_BY_TYPE.get(each.get("type", ""), str(each["name"])) for each in axes], array.shape
    )
    own_name = str(scales.get("name") or "").strip("/")
    name = f"{path} {own_name}".strip() if "/" in path else own_name or path
    found = replace(spaced(_steps(scales, axes, letters)), name=name)
    sizes = dict(zip(letters, array.shape, strict=True))
    count, channels = (
        sizes.get(CHANNEL_AXIS, sizes.get(SAMPLES, 1)),
        ome.get("omero", {}).get("channels"),
    )
    return letters, _with_channels(found, channels, array) if len(
        channels or ()
    ) == count else found


def _steps(scales: dict[str, Any], axes: list[Any], letters: str) -> dict[str, Spacing]:
    """Along each axis that has a unit, at full resolution."""
    sizes = np.ones(len(axes))
    for holder in (scales["datasets"][0], scales):
        for move in holder.get("coordinateTransformations") or ():
            if len(move.get("scale", ())) == len(axes):
                sizes *= move["scale"]
    return {
        letter: Spacing(size, plain_unit(axis["unit"]))
        for letter, axis, size in zip(letters, axes, sizes.tolist(), strict=True)
        if axis.get("unit") and 0 < size < np.inf
    }


def _with_channels(found: Metadata, channels: Any, array: LazyArray) -> Metadata:
    names = tuple(str(each.get("label") or "") for each in channels)
    colours = tuple(filter(None, (_colour(each.get("color")) for each in channels)))
    windows = [each.get("window") or {} for each in channels]
    ranges = tuple(
        (float(each["start"]), float(each["end"]))
        for each in windows
        if {"start", "end"} <= set(each)
    )
    # Writers that know of no window give the type's range, which often shows nothing.
    ends = (
        (np.iinfo(array.dtype).min, np.iinfo(array.dtype).max) if array.dtype.kind in "ui" else ()
    )
    if len(ranges) == len(channels) and set(ranges) != {ends}:
        found = replace(found, display_ranges=ranges)
    if colours == RGB_COLOURS and tuple(map(str.lower, names)) in (RGB_NAMES, tuple("rgb")):
        return replace(found, is_rgb=True)
    colours = colours if len(colours) == len(channels) else ()
    return replace(found, channel_names=names if any(names) else (), channel_colours=colours)


def _colour(text: object) -> Colour | None:
    if not (digits := re.fullmatch(r"#?([0-9a-fA-F]{6})", str(text))):
        return None
    red, green, blue = bytes.fromhex(digits[1])
    return red, green, blue
