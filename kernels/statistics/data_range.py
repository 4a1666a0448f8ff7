"""The range of values that PSNR and SSIM go by, for two images of any types."""

from typing import NamedTuple

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import PixelFormat

_LEAST_SPAN = 1e-50


class DataRange(NamedTuple):
    """The black and the white that two images are compared between."""

    black: float
    white: float
    name: str
    """The types that it comes from, such as "uint16" or "uint8 and int16"."""

    @property
    def span(self) -> float:
        return self.white - self.black


def data_range_of(first: PixelFormat, second: PixelFormat, white: float | None = None) -> DataRange:
    """The union of the integer types' ranges, since a float type may hold anything.

    Two float types give 0 to 1. Raises ImageError if `white` is not above black.
    """
    layouts = [each for each in (first, second) if not each.is_float] or [first, second]
    black = min(each.black for each in layouts)
    name = " and ".join(dict.fromkeys(map(_name_of, layouts)))
    if white is None:
        white = max(each.white for each in layouts)
    else:
        name += ", with the given white"
    if not _LEAST_SPAN < white - black < 1 / _LEAST_SPAN:
        raise ImageError(f"white must be a number above black, which is {black:g}")
    return DataRange(black, white, name)


def _name_of(layout: PixelFormat) -> str:
    if layout.dtype.kind == "u" and layout.white < float(np.iinfo(layout.dtype).max):
        return f"{int(layout.white).bit_length()} bits in {layout.dtype}"
    return str(layout.dtype)
