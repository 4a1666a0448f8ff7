"""Conversions that readers share."""

from dataclasses import replace

import numpy as np

from tileloupe.tiles.alpha import leading_colours, straightened
from tileloupe.tiles.display import srgb_encoded
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize

_D50_WHITE = 0.96422, 1.0, 0.82521
_SRGB_FROM_XYZ_D50 = (
    (3.1338561, -1.6168667, -0.4906146),
    (-0.9787684, 1.9161415, 0.0334540),
    (0.0719453, -0.2289914, 1.4052427),
)


def srgb_from_lab(lab: Pixels) -> Pixels:
    """From TIFF's encoding, in which a and b are signed whatever the type says."""
    layout, size = PixelFormat.of(lab), lab.dtype.itemsize
    signed = lab if layout.is_float else lab.astype(f"i{size}") / 256 ** (size - 1)
    y = (lab[..., 0] * (1 if layout.is_float else 100 / layout.white) + 16) / 116
    roots = np.dstack([y + signed[..., 1] / 500, y, y - signed[..., 2] / 200])
    xyz = np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * 108 / 841) * _D50_WHITE
    light = (xyz @ np.transpose(_SRGB_FROM_XYZ_D50)).clip(0, 1)
    return quantize(srgb_encoded(light) * layout.white, layout)


def straighten_alpha(pixels: Pixels, bit_depth: int | None = None) -> Pixels:
    """Undo premultiplication by the last channel."""
    layout = PixelFormat.of(pixels, has_alpha=True, bit_depth=bit_depth)
    return straightened(pixels, replace(layout, associated=leading_colours(layout.channels)))


def with_alpha_last(pixels: Pixels, alpha: int) -> Pixels:
    others = [channel for channel in range(pixels.shape[2]) if channel != alpha]
    return pixels if alpha == len(others) else pixels[..., [*others, alpha]]


def fitting_profile(profile: bytes | None, is_rgb: bool) -> tuple[bytes | None, tuple[str, ...]]:
    """An ICC profile if it describes the samples as we give them, and else what was dropped."""
    if not profile or profile[16:20] == (b"RGB " if is_rgb else b"GRAY"):
        return profile or None, ()
    return None, (f"the ICC profile for {profile[16:20].decode(errors='replace').strip()}",)
