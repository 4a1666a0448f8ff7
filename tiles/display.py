"""How samples become screen colours. None of it changes any data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from tileloupe.tiles.metadata import Colour, Metadata
from tileloupe.tiles.pixels import LANES, PixelFormat, Pixels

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
# The share of samples at each end that may be lost to black or white.
_CLIPPED_SHARE = 0.001
_CLIPPED_SHARE_OF_LIGHT = 0.02


class ColourMap(NamedTuple):
    name: str
    table: bytes
    """256 colours of three bytes."""

    @property
    def colours(self) -> Pixels:
        return np.frombuffer(self.table, np.uint8).reshape(-1, 3)


@dataclass(frozen=True)
class Display:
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

    @classmethod
    def plain(cls, layout: PixelFormat, metadata: Metadata | None = None) -> "Display":
        """The first channels, from black to white."""
        count = layout.colour_channels
        metadata = metadata or Metadata(is_rgb=count == 3)
        stated = _stated_colours(metadata, count)
        return cls(
            tuple(range(count)[: most_shown(layout) if stated else 3]),
            ((layout.black, layout.white),) * count,
            stated or tuple(islice(cycle(COLOURS.values()), count)),
            alone=0 if count == 1 else None,
            is_rgb=metadata.is_rgb,
            is_linear=metadata.is_linear,
        )

    @property
    def channels(self) -> tuple[int, ...]:
        return self.composite if self.alone is None else (self.alone,)

    @property
    def map_in_use(self) -> ColourMap | None:
        return None if self.alone is None else self.colour_map

    def colour_of(self, channel: int) -> Colour:
        return self.colours[channel] if self.alone is None else WHITE

    def between(self, low: float, high: float, channels: tuple[int, ...] = ()) -> "Display":
        """For these channels, or else for all on show."""
        return self._with_ranges(dict.fromkeys(channels or self.channels, (low, high)))

    def _with_ranges(self, changed: Mapping[int, Range]) -> "Display":
        return replace(self, ranges=tuple(changed.get(c, old) for c, old in enumerate(self.ranges)))

    def fitted_to(
        self,
        samples: Mapping[int, list[Pixels]],
        layout: PixelFormat,
        earlier: Mapping[int, Range] | None = None,
    ) -> "Display":
        """Span several samplings of each channel, and its `earlier` range."""
        shares_range = self.is_rgb and set(self.channels) <= {0, 1, 2}
        found = {channel: self._extent(samples[channel]) for channel in self.channels}
        ranges = {}
        for channel in self.channels:
            extents = [e for c, e in found.items() if e and (shares_range or c == channel)]
            extents += [earlier[channel]] if earlier and channel in earlier else []
            lows, highs = zip(*extents, strict=True) if extents else ((), ())
            ranges[channel] = self._range(min(lows, default=0), max(highs, default=0), layout)
        return self._with_ranges(ranges)

    def _extent(self, samplings: list[Pixels]) -> Range | None:
        ends: list[float] = []
        share = _CLIPPED_SHARE_OF_LIGHT if self.is_linear else _CLIPPED_SHARE
        for known in (each[np.isfinite(each)] for each in samplings):
            if known.size:
                low, high = np.quantile(known, (share, 1 - share), method="nearest")
                # A few bright dots on an even ground are all there is to see.
                ends += map(float, (low, high) if low < high else (known.min(), known.max()))
        return (min(ends), max(ends)) if ends else None

    def _range(self, low: float, high: float, layout: PixelFormat) -> Range:
        black, white = layout.black, layout.white
        fits = black <= low and high <= white
        if fits and (low == high or high - low > (white - black) / 2):
            return black, white
        if self.is_linear and low >= 0:
            return 0, high
        return (low, high) if low < high else (min(low, 0), max(high, 0))

    def rgb(self, values: Pixels, layout: PixelFormat) -> Pixels:
        """8-bit colours as the window shows them, but with white behind what is transparent."""
        colours: Pixels = np.zeros((*values.shape[:2], 3), np.float32)
        with np.errstate(all="ignore"):
            for channel in self.channels:
                low, high = self.ranges[channel]
                shares = (values[..., channel, None].astype(np.float32) - low) / (high - low)
                colours += shares.clip(0, 1) * np.divide(self.colour_of(channel), 255, dtype="f4")
            colours = np.nan_to_num(colours).clip(0, 1)
            colours = srgb_encoded(colours) if self.is_linear else colours
            if colour_map := self.map_in_use:
                colours = colour_map.colours[np.rint(255 * colours[..., 0]).astype(np.uint8)] / 255
            if layout.has_alpha:
                alpha = values[..., -1:].astype(np.float32) - layout.black
                colours = 1 + (colours - 1) * (alpha / (layout.white - layout.black)).clip(0, 1)
            rgb: Pixels = np.rint(255 * np.nan_to_num(colours)).astype(np.uint8)
        shown = [*self.channels, *[layout.channels - 1] * layout.has_alpha]
        rgb[~np.isfinite(values[..., shown]).all(axis=2)] = MISSING_COLOUR
        return rgb


def most_shown(layout: PixelFormat) -> int:
    """A composite is drawn from one tile."""
    return LANES - layout.has_alpha


def _stated_colours(metadata: Metadata, count: int) -> tuple[Colour, ...]:
    """Files that know no better give all the same."""
    colours = metadata.channel_colours
    if len(colours) == count and len(set(colours)) > 1 and not metadata.is_rgb:
        return colours
    return ()


def srgb_encoded(light: Pixels) -> Pixels:
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def needs_stretching(stored: PixelFormat) -> bool:
    """8-bit images are shown as they are."""
    return stored.dtype != np.uint8
