"""What an image is like at some point of a chain: all of it but its pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.errors import FilterError
from tileloupe.tiles import geo
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Axis, Metadata, PixelSize
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.pyramid import level_count, reduced
from tileloupe.tiles.source import Source
from tileloupe.tiles.stack import Stack

MAX_SIDE = 2**24
MAX_CHANNELS = 1024
_RGB_NAMES = "red", "green", "blue"
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Shape:
    """An image's size, sample format, axes and metadata."""

    width: int
    height: int
    stored_format: PixelFormat
    """What the samples are rounded to if the chain ends here."""
    metadata: Metadata
    axes: tuple[Axis, ...] = ()
    channel_axis: int | None = None
    has_mask: bool = False
    is_rounded: bool = True
    """False once samples have been computed, and may lie between those of the stored format."""
    is_live: bool = False

    @classmethod
    def of(cls, stack: Stack, frame: Source) -> "Shape":
        layout = frame.stored_format
        notes = stack.metadata, stack.axes, stack.channel_axis, stack.has_mask
        return cls(frame.width, frame.height, layout, *notes, is_live=frame.is_live)

    @property
    def has_gaps(self) -> bool:
        return self.has_mask or self.metadata.nodata is not None

    @cached_property
    def format(self) -> PixelFormat:
        """What the next step is given: floats, unless the stored format holds all there is."""
        stored = self.stored_format
        if self.is_rounded and (stored.is_float or not self.has_gaps):
            return stored
        floats = np.result_type(stored.dtype, np.float32)
        return replace(stored, dtype=floats, stands_for_integers=not stored.is_float)

    @cached_property
    def image(self) -> ImageInfo:
        return ImageInfo(self.format, self.width, self.height)

    @property
    def levels(self) -> int:
        return 1 if self.is_live else level_count(self.width, self.height)

    @property
    def positions(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def channel_names(self) -> list[str]:
        """One for each channel. It is empty where the channel has none."""
        layout, notes = self.format, self.metadata
        stated = notes.channel_names or (_RGB_NAMES if notes.is_rgb else ())
        names = [*stated, *[""] * layout.channels][: layout.channels]
        return [*names[:-1], names[-1] or "alpha"] if layout.has_alpha else names

    def bounds(self, level: int = 0) -> Rect:
        return reduced(Rect(0, 0, self.width, self.height), level)

    def unrounded(self) -> "Shape":
        layout = replace(self.stored_format, holds_labels=False)
        return replace(self, stored_format=layout, is_rounded=False)

    def moved(self, move: Affine, width: int, height: int) -> "Shape":
        """With its pixels moved so, into an image of this size. Raises FilterError."""
        if max(width, height) > MAX_SIDE:
            raise FilterError(
                f"the result would be {width}x{height}, and the limit is {MAX_SIDE} pixels a side; "
                f"crop first, or ask for less"
            )
        metadata = moved_metadata(self.metadata, move)
        return replace(self, width=width, height=height, metadata=metadata)

    def in_type(self, dtype: DTypeLike) -> "Shape":
        """With samples of another type, whose black and white are that type's own."""
        old = self.stored_format
        if np.dtype(dtype) != old.dtype:
            plain = PixelFormat.of_type(dtype, old.channels, old.has_alpha)
            old = replace(plain, associated=old.associated)
        metadata = replace(self.metadata, channel_types=(), coding=None, display_ranges=())
        return replace(self, stored_format=old, metadata=metadata, is_rounded=True)

    def of_new_values(self, dtype: DTypeLike = np.float32) -> "Shape":
        """The same for values of another kind, among which nodata may be an ordinary one."""
        shape = self.in_type(dtype)
        if self.metadata.nodata is None or not shape.stored_format.is_float:
            return shape
        return replace(shape, metadata=replace(shape.metadata, nodata=math.nan))

    def with_channels(self, origins: Sequence[int | None], names: Sequence[str] = ()) -> "Shape":
        """`origins` has the old channel that each is a copy of, or None. Raises FilterError."""
        if len(origins) > MAX_CHANNELS:
            raise FilterError(f"an image may have {MAX_CHANNELS} channels; ask for fewer")
        old, count = self.stored_format, len(origins)
        has_alpha = old.has_alpha and count > 1 and origins[-1] == old.channels - 1
        colours, associated = origins[: count - has_alpha], None
        if has_alpha and old.associated is not None:
            associated = tuple(at for at, c in enumerate(colours) if (c or 0) in old.associated)
        layout = replace(old, channels=count, has_alpha=has_alpha, associated=associated)
        found = self.metadata
        is_rgb = found.is_rgb and len(colours) == 3 and set(colours) <= {0, 1, 2}
        keeps_colours = is_rgb and list(colours) == [0, 1, 2]
        if not (names or is_rgb):
            names = _picked(self.channel_names, origins)
            names = names if any(names[: len(colours)]) else ()
        has_colour_notes = (found.icc_profile or found.png_chunks) and not keeps_colours
        metadata = replace(
            found,
            is_rgb=is_rgb,
            channel_names=tuple(names or _picked(found.channel_names, origins) * keeps_colours),
            channel_notes=tuple(
                (key, kept) for key, each in found.channel_notes if (kept := _picked(each, origins))
            ),
            channel_colours=_picked(found.channel_colours, colours),
            channel_tables=_picked(found.channel_tables, colours),
            display_ranges=_picked(found.display_ranges, colours),
            channel_types=_picked(found.channel_types, origins),
            icc_profile=found.icc_profile if keeps_colours else None,
            png_chunks=found.png_chunks if keeps_colours else (),
            geo_tags=geo.with_bands(found.geo_tags, origins, names),
            coding=None,
            dropped=(*found.dropped, "the colour profile") if has_colour_notes else found.dropped,
        )
        channel_axis = self.channel_axis if count > 1 else None
        return replace(self, stored_format=layout, metadata=metadata, channel_axis=channel_axis)

    def without_axis(self, place: int) -> "Shape":
        name, found, channel_axis = self.axes[place].name, self.metadata, self.channel_axis
        metadata = replace(
            found,
            z_step=None if name == "Z" else found.z_step,
            time_step=None if name == "T" else found.time_step,
            plane_names=() if name == "C" else found.plane_names,
            plane_colours=() if name == "C" else found.plane_colours,
        )
        if channel_axis is not None and channel_axis > place:
            channel_axis -= 1
        axes = self.axes[:place] + self.axes[place + 1 :]
        return replace(self, axes=axes, channel_axis=channel_axis, metadata=metadata)


def _picked(values: Sequence[T], origins: Sequence[int | None]) -> tuple[T, ...]:
    """Nothing, unless there is a value for each."""
    found = tuple(values[each] for each in origins if each is not None and each < len(values))
    return found if len(found) == len(origins) else ()


def moved_pixel_size(size: PixelSize, move: Affine) -> PixelSize:
    across, down = move.inverse.step_lengths(size.x, size.y)
    # So that square pixels stay square, and as large, however they are turned.
    return PixelSize(float(f"{across:.14g}"), float(f"{down:.14g}"), size.unit)


def moved_metadata(found: Metadata, move: Affine) -> Metadata:
    """What is still true once the pixels have been moved so."""
    if geo.loses_rpc(found.geo_tags, move):
        found = replace(found, dropped=(*found.dropped, "the RPC model, which cannot be turned,"))
    found = replace(found, geo_tags=geo.transformed(found.geo_tags, move))
    others = tuple(each for each in found.exr_attributes if each.name != "displayWindow")
    if move == Affine.shift(move.x0, move.y0):
        if others == found.exr_attributes:
            return found
        return replace(
            found, origin=(found.origin[0] - int(move.x0), found.origin[1] - int(move.y0))
        )
    if found.pixel_size:
        found = replace(found, pixel_size=moved_pixel_size(found.pixel_size, move))
    if found.dpi:
        inches = moved_pixel_size(PixelSize(1 / found.dpi[0], 1 / found.dpi[1], "in"), move)
        found = replace(found, dpi=(round(1 / inches.x, 9), round(1 / inches.y, 9)))
    if found.pixel_aspect:
        across, down = move.inverse.step_lengths(found.pixel_aspect, 1)
        found = replace(found, pixel_aspect=across / down)
    return replace(found, exr_attributes=others, origin=(0, 0))
