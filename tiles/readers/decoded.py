"""What a reader returns, and the conversions that readers share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize

MAX_DECODED_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Decoded:
    pixels: Pixels
    has_alpha: bool
    orientation: int = 1
    bit_depth: int | None = None


def refuse_oversize(shape: Sequence[int], sample_bytes: int) -> None:
    size = math.prod(shape) * sample_bytes
    if size > MAX_DECODED_BYTES:
        raise ImageError(
            f"it would take {size / 2**30:.1f} GiB once decoded, and the limit is "
            f"{MAX_DECODED_BYTES // 2**30} GiB; crop or reduce it first"
        )


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Apply an Exif orientation, 1 to 8. Any other value leaves the image as stored."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def straighten_alpha(pixels: Pixels, bit_depth: int | None = None) -> Pixels:
    """Undo premultiplication by the last channel."""
    pixel_format = PixelFormat.of(pixels, has_alpha=True, bit_depth=bit_depth)
    values = pixels.astype(np.result_type(pixels.dtype, np.float32))
    colour, coverage = values[..., :-1], values[..., -1:] / pixel_format.white
    with np.errstate(all="ignore"):
        np.divide(colour, coverage, out=colour, where=coverage > 0)
    return quantize(values, pixel_format)
