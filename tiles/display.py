"""How samples become screen colours. None of it changes any data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels

Picks = tuple[int | None, int | None, int | None]
"""The channel that feeds each of red, green and blue."""
Range = tuple[float, float]

MISSING_COLOUR = 255, 0, 255
# The share of samples at each end that may be lost to black or white.
_CLIPPED_SHARE = 0.001
_CLIPPED_SHARE_OF_LIGHT = 0.02


@dataclass(frozen=True)
class Display:
    picks: Picks
    ranges: tuple[Range, ...]
    """For each pick, the samples that show as black and as full brightness."""
    is_rgb: bool = False
    """Colours keep their balance, so all three share one range."""
    is_linear: bool = False

    @classmethod
    def plain(cls, pixel_format: PixelFormat, metadata: Metadata | None = None) -> "Display":
        """The first channels, from black to white."""
        metadata = metadata or Metadata(is_rgb=pixel_format.colour_channels == 3)
        count = pixel_format.colour_channels
        picks = (0, 0, 0) if count == 1 else (0, 1, 2 if count > 2 else None)
        whole = pixel_format.black, pixel_format.white
        return cls(picks, (whole,) * 3, metadata.is_rgb, metadata.is_linear)

    @property
    def channels(self) -> list[int]:
        return sorted({pick for pick in self.picks if pick is not None})

    def between(self, low: float, high: float) -> "Display":
        return replace(self, ranges=((low, high),) * 3)

    def fitted_to(
        self,
        samples: Mapping[int, list[Pixels]],
        layout: PixelFormat,
        earlier: "Display | None" = None,
    ) -> "Display":
        """Span several samplings of each channel, and whatever `earlier` was stretched over."""
        shares_range = self.is_rgb and set(self.channels) <= {0, 1, 2}
        found = {channel: self._extent(samples[channel]) for channel in self.channels}
        ranges = []
        for place, pick in enumerate(self.picks):
            extents = [e for c, e in found.items() if e and (shares_range or c == pick)]
            # Black to white may only mean that there was nothing to see.
            if earlier and earlier.ranges[place] != (layout.black, layout.white):
                extents.append(earlier.ranges[place])
            lows, highs = zip(*extents, strict=True) if extents else ((), ())
            ranges.append(self._range(min(lows, default=0), max(highs, default=0), layout))
        return replace(self, ranges=tuple(ranges))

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
        colours = np.zeros((*values.shape[:2], 3), np.float32)
        with np.errstate(all="ignore"):
            for lane, (pick, (low, high)) in enumerate(zip(self.picks, self.ranges, strict=True)):
                if pick is not None:
                    colours[..., lane] = (values[..., pick].astype(np.float32) - low) / (high - low)
            colours = colours.clip(0, 1)
            colours = srgb_encoded(colours) if self.is_linear else colours
            if layout.has_alpha:
                alpha = values[..., -1:].astype(np.float32) - layout.black
                colours = 1 + (colours - 1) * (alpha / (layout.white - layout.black)).clip(0, 1)
            rgb: Pixels = np.rint(255 * np.nan_to_num(colours)).astype(np.uint8)
        shown = [*self.channels, *[layout.channels - 1] * layout.has_alpha]
        rgb[~np.isfinite(values[..., shown]).all(axis=2)] = MISSING_COLOUR
        return rgb


def srgb_encoded(light: Pixels) -> Pixels:
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def needs_stretching(stored: PixelFormat) -> bool:
    """8-bit images are shown as they are."""
    return stored.dtype != np.uint8
