"""Between straight alpha, and associated alpha that has been multiplied into the colour."""

import numpy as np

from tileloupe.tiles.pixels import Group, PixelFormat, Pixels, quantize


def leading_colours(channels: int) -> Group:
    """What alpha belongs to in a file that names no channel: RGB or grey, and no extras."""
    return (0, 1, 2) if channels > 3 else (0,)


def straightened(pixels: Pixels, layout: PixelFormat) -> Pixels:
    """Colour is divided by alpha wherever that is above 0, and stays as it is elsewhere."""
    if not layout.associated:
        return pixels
    straight, own = pixels.copy(), list(layout.associated)
    colour = pixels[..., own].astype(np.result_type(pixels.dtype, np.float32))
    with np.errstate(all="ignore"):
        coverage = pixels[..., -1:].astype(colour.dtype) / layout.white
        np.divide(colour, coverage, out=colour, where=coverage > 0)
    straight[..., own] = quantize(colour, layout)
    return straight


def covered(colour: Pixels, alpha: Pixels) -> tuple[Pixels, Pixels]:
    """Straight colour and alpha from 0 to 1 that give the same light over black.

    Straight alpha cannot say that a clear pixel glows, so alpha rises to cover the light.
    """
    alpha = np.fmax(alpha, colour.max(axis=2, keepdims=True).clip(max=1))
    return np.divide(colour, alpha, out=np.zeros_like(colour), where=alpha > 0), alpha
