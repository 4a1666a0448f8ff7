"""Conversions that readers share."""

import numpy as np

from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize


def colour_of(pixels: Pixels) -> Pixels:
    """The channels that alpha is multiplied into. Depth and other extras are not among them."""
    return pixels[..., : 3 if pixels.shape[2] > 3 else 1]


def straighten_alpha(pixels: Pixels, bit_depth: int | None = None) -> Pixels:
    """Undo premultiplication by the last channel."""
    pixel_format = PixelFormat.of(pixels, has_alpha=True, bit_depth=bit_depth)
    values = pixels.astype(np.result_type(pixels.dtype, np.float32))
    colour, coverage = colour_of(values), values[..., -1:] / pixel_format.white
    with np.errstate(all="ignore"):
        np.divide(colour, coverage, out=colour, where=coverage > 0)
    return quantize(values, pixel_format)


def with_alpha_last(pixels: Pixels, alpha: int) -> Pixels:
    others = [channel for channel in range(pixels.shape[2]) if channel != alpha]
    return pixels if alpha == len(others) else pixels[..., [*others, alpha]]


def fitting_profile(profile: bytes | None, is_rgb: bool) -> tuple[bytes | None, tuple[str, ...]]:
    """An ICC profile if it describes the samples as we give them, and else what was dropped."""
    if not profile or profile[16:20] == (b"RGB " if is_rgb else b"GRAY"):
        return profile or None, ()
    return None, (f"the ICC profile for {profile[16:20].decode(errors='replace').strip()}",)
