"""How samples become screen colours. None of it changes any data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from tileloupe.tiles.alpha import covered
from tileloupe.tiles.colour import UNSTATED, ColourSpace, Conversion
from tileloupe.tiles.colour import srgb_encoded as srgb_encoded
from tileloupe.tiles.colour_layers import ChannelLayer, channel_layers
from tileloupe.tiles.metadata import Colour, Metadata
from tileloupe.tiles.pixels import LANES, PixelFormat, Pixels, picked

Range = tuple[float, float]

MISSING_COLOUR = 255, 0, 255
WHITE = 255, 255, 255
COLOURS: dict[str, Colour] = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "white": WHITE,
    "cyan": (0, 255, 255),
    "magenta": (255, 0, 255),
    "yellow": (255, 255, 0),
}
_RGB = COLOURS["red"], COLOURS["green"], COLOURS["blue"]
MOST_STOPS = 20
MOST_LIGHT = 1e9
"""In units of full brightness. It keeps the sums of a matrix finite."""


class ColourMap(NamedTuple):
    """A named table of colours, for showing one channel."""

    name: str
    table: bytes
    """256 colours of three bytes."""

    @property
    def colours(self) -> Pixels:
        return colours_in(self.table)


OWN_MAP = ColourMap("own colours", b"")
"""Stands for the table or the colour of whichever channel is shown alone."""


@dataclass(frozen=True)
class Display:
    """The settings that turn samples into screen colours: channels, ranges and colours."""

    composite: tuple[int, ...]
    """The channels whose colours are added up."""
    ranges: tuple[Range, ...]
    """For each channel, the samples that show as black and as full brightness."""
    colours: tuple[Colour, ...]
    alone: int | None = None
    """A channel that is shown in place of the composite."""
    colour_map: ColourMap | None = None
    """For that channel. Without one it is grey."""
    is_rgb: bool = False
    """Colours keep their balance, so the first three channels share one range."""
    is_linear: bool = False
    tables: tuple[bytes, ...] = ()
    """For each channel, the file's look-up table, which takes the place of its colour, or none."""
    layers: tuple[ChannelLayer, ...] = ()
    space: ColourSpace = UNSTATED
    """That of the image on show. Unlike the rest, it is never carried over to the next image."""
    applies_profile: bool = True
    """Whether colours are converted from that space to sRGB."""
    exposure: float = 0
    """In stops. It counts only where `has_exposure`."""

    @classmethod
    def plain(cls, layout: PixelFormat, metadata: Metadata | None = None) -> "Display":
        """The first channels or the main layer, from black to white."""
        count = layout.colour_channels
        metadata = metadata or Metadata(is_rgb=count == 3)
        stated = _stated_colours(metadata, count)
        tables = metadata.channel_tables if len(metadata.channel_tables) == count else ()
        ranges = stated_ranges(metadata, count) or ((layout.black, layout.white),) * count
        has_own_map = count == 1 and (any(tables) or bool(stated))
        display = cls(
            tuple(range(count)[: most_shown(layout) if stated else 3]),
            ranges,
            stated or tuple(islice(cycle(COLOURS.values()), count)),
            alone=0 if count == 1 else None,
            colour_map=OWN_MAP if has_own_map else None,
            is_rgb=metadata.is_rgb,
            is_linear=metadata.is_linear,
            tables=tables,
            layers=channel_layers(layout, metadata),
            space=ColourSpace.of(metadata),
        )
        return display.showing(display.layers[0]) if display.layers else display

    def in_space(self, space: ColourSpace) -> "Display":
        """It is the same object if nothing changes."""
        return self if space is self.space or space == self.space else replace(self, space=space)

    def showing(self, layer: ChannelLayer) -> "Display":
        if len(layer.channels) == 1:
            return replace(self, alone=layer.channels[0])
        own = dict(zip(layer.channels, _RGB, strict=False))
        colours = tuple(own.get(channel, old) for channel, old in enumerate(self.colours))
        return replace(self, composite=tuple(sorted(own)), colours=colours, alone=None)

    @property
    def layer(self) -> ChannelLayer | None:
        """The one whose channels are those on show."""
        shown = set(self.channels)
        return next((each for each in self.layers if set(each.channels) == shown), None)

    @property
    def rgb_channels(self) -> tuple[int, ...]:
        """The red, green and blue of the image or of a layer, if those on show are among them."""
        triples = [each.channels for each in self.layers if each.is_rgb]
        if self.is_rgb:
            triples.append((0, 1, 2))
        return next((each for each in triples if set(self.channels) <= set(each)), ())

    @property
    def shows_own_colours(self) -> bool:
        """Whether the picture is the one that the image's profile or primaries describe."""
        if self.space.is_grey:
            return len(self.ranges) == 1 and self.alone == 0 and not self.colour_map
        own = self.rgb_channels
        is_whole = len(self.channels) == 3 and not any(map(self.table_of, own))
        return is_whole and tuple(self.colours[channel] for channel in own) == _RGB

    @cached_property
    def conversion(self) -> Conversion | None:
        """The one in use."""
        is_wanted = self.space is not UNSTATED and self.applies_profile and self.shows_own_colours
        return self.space.conversion if is_wanted else None

    @property
    def has_exposure(self) -> bool:
        """Whether samples are amounts of light, by the file's word or by its profile's."""
        stated = self.space.conversion if self.applies_profile else None
        return self.is_linear or bool(stated and stated.is_linear)

    def exposed_range(self, channel: int) -> Range:
        """The samples that show as black and as full brightness, after the exposure."""
        low, high = self.ranges[channel]
        if not (self.exposure and self.has_exposure):
            return low, high
        span = min((high - low) / 2**self.exposure, 1e307)
        return low, max(low + span, math.nextafter(low, math.inf))

    @property
    def channels(self) -> tuple[int, ...]:
        return self.composite if self.alone is None else (self.alone,)

    @property
    def map_in_use(self) -> ColourMap | None:
        if self.alone is None:
            return None
        if self.colour_map != OWN_MAP:
            return self.colour_map
        table = self.tables and self.tables[self.alone]
        return OWN_MAP._replace(table=table or ramp_to(self.colours[self.alone]))

    def table_of(self, channel: int) -> bytes:
        """A channel's look-up table in a composite. It is empty for one that has a plain colour."""
        return self.tables[channel] if self.tables and self.alone is None else b""

    def with_colour(self, channel: int, colour: Colour) -> "Display":
        colours = tuple(colour if c == channel else old for c, old in enumerate(self.colours))
        tables = tuple(b"" if c == channel else old for c, old in enumerate(self.tables))
        return replace(self, colours=colours, tables=tables)

    def colour_of(self, channel: int) -> Colour:
        return self.colours[channel] if self.alone is None else WHITE

    def between(self, low: float, high: float, channels: tuple[int, ...] = ()) -> "Display":
        """A copy with this range for the given channels, or else for all on show."""
        return self._with_ranges(dict.fromkeys(channels or self.channels, (low, high)))

    def _with_ranges(self, changed: Mapping[int, Range]) -> "Display":
        return replace(self, ranges=tuple(changed.get(c, old) for c, old in enumerate(self.ranges)))

    def fitted_to(
        self,
        extents: Sequence[Mapping[int, Range]],
        layout: PixelFormat,
        earlier: Mapping[int, Range] | None = None,
    ) -> "Display":
        """A copy in which each shown channel's range spans its `extents` and `earlier` range."""
        shares_range = bool(self.rgb_channels)
        ranges = {}
        for channel in self.channels:
            spanned = self.channels if shares_range else (channel,)
            ends = [end for found in extents for each in spanned for end in found.get(each, ())]
            ends += (earlier or {}).get(channel, ())
            ranges[channel] = self._range(min(ends, default=0), max(ends, default=0), layout)
        return self._with_ranges(ranges)

    def _range(self, low: float, high: float, layout: PixelFormat) -> Range:
        black, white = layout.black, layout.white
        fits = black <= low and high <= white
        if fits and (low == high or high - low > (white - black) / 2):
            return black, white
        if self.is_linear and low >= 0:
            return 0, high
        return (low, high) if low < high else (min(low, 0), max(high, 0))

    def shows_alpha(self, layout: PixelFormat) -> bool:
        """Whether alpha applies to what is shown.

        It does not to depth, or to another layer's colour.
        """
        own = layout.associated
        return layout.has_alpha and (own is None or not set(own).isdisjoint(self.channels))

    def channels_read(self, layout: PixelFormat) -> tuple[int, ...]:
        return (*self.channels, layout.channels - 1) if self.shows_alpha(layout) else self.channels

    def rgb(self, values: Pixels, layout: PixelFormat) -> Pixels:
        """8-bit colours as the window shows them, but with white behind what is transparent."""
        return self.rgb_of_shown(picked(values, self.channels_read(layout)), layout)

    @np.errstate(all="ignore")
    def rgb_of_shown(self, values: Pixels, layout: PixelFormat) -> Pixels:
        """The same, from only the channels that are read."""
        alpha, is_associated = np.ones((1, 1, 1), np.float32), False
        if self.shows_alpha(layout):
            alpha = values[..., -1:].astype(np.float32) - layout.black
            alpha = (alpha / (layout.white - layout.black)).clip(0, 1)
            is_associated = layout.associated is not None
        colours: Pixels = np.zeros((*values.shape[:2], 3), np.float32)
        conversion = self.conversion
        # Light beyond the limits in one set of primaries may be within them in another.
        bounds = (-MOST_LIGHT, MOST_LIGHT) if conversion and conversion.is_linear else (0, 1)
        for place, channel in enumerate(self.channels):
            low, high = self.exposed_range(channel)
            samples = values[..., place, None].astype(np.result_type(values.dtype, np.float32))
            shares = (samples - (low * alpha if is_associated else low)) / (high - low)
            colours += self._colours_at(np.nan_to_num(shares).clip(*bounds), channel)
        if conversion and conversion.is_linear:
            colours = conversion.light_of(colours)
        colours = colours.clip(0, 1)
        if is_associated:
            colours, alpha = covered(colours, alpha)
        if conversion and not conversion.is_linear:
            colours = conversion.light_of(colours).clip(0, 1)
        colours = srgb_encoded(colours) if self.is_linear or conversion else colours
        if colour_map := self.map_in_use:
            colours = _looked_up(np.nan_to_num(colours[..., :1]), colour_map.table)
        if self.shows_alpha(layout):
            colours = 1 + (colours - 1) * alpha
        rgb: Pixels = np.rint(255 * np.nan_to_num(colours)).astype(np.uint8)
        rgb[~np.isfinite(values).all(axis=2)] = MISSING_COLOUR
        return rgb

    def _colours_at(self, shares: Pixels, channel: int) -> Pixels:
        if table := self.table_of(channel):
            return _looked_up(shares, table)
        colours: Pixels = shares * np.divide(self.colour_of(channel), 255, dtype="f4")
        return colours


def _looked_up(shares: Pixels, table: bytes) -> Pixels:
    colours: Pixels = colours_in(table)[np.rint(255 * shares[..., 0]).astype(np.uint8)] / 255
    return colours


def colours_in(table: bytes) -> Pixels:
    return np.frombuffer(table, np.uint8).reshape(-1, 3)


def ramp_to(colour: Colour) -> bytes:
    """The table that runs evenly from black."""
    return np.rint(np.linspace((0, 0, 0), colour, 256)).astype(np.uint8).tobytes()


def most_shown(layout: PixelFormat) -> int:
    """The most channels that a composite can have, since it is drawn from one tile."""
    return LANES - layout.has_alpha


def _stated_colours(metadata: Metadata, count: int) -> tuple[Colour, ...]:
    """The file's channel colours, unless they are only a default that is the same for all."""
    colours = metadata.channel_colours
    if len(colours) != count or metadata.is_rgb:
        return ()
    are_telling = colours[0] not in (WHITE, (0, 0, 0)) if count == 1 else len(set(colours)) > 1
    return colours if are_telling or any(metadata.channel_tables) else ()


def stated_ranges(metadata: Metadata, channels: int) -> tuple[Range, ...]:
    ranges = metadata.display_ranges
    is_usable = len(ranges) == channels and all(0 < high - low < math.inf for low, high in ranges)
    return ranges if is_usable else ()


def needs_stretching(stored: PixelFormat, metadata: Metadata) -> bool:
    """Whether an image gets automatic contrast. 8-bit images are shown as they are."""
    return stored.dtype != np.uint8 and not stated_ranges(metadata, stored.colour_channels)
