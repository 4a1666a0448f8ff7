"""A small picture of a file's first frame, at a cost that does not grow with the file."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.channel_planes import ChannelPlanes
from tileloupe.tiles.display import Display, needs_stretching
from tileloupe.tiles.grid import divide_up
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import MIB, Limits
from tileloupe.tiles.pixels import Pixels, picked
from tileloupe.tiles.pyramid_source import PyramidSource
from tileloupe.tiles.sketch import rough_pixels
from tileloupe.tiles.source import Source, bounds_of

_MOST_READ_WHOLE = 48 * MIB
# A photograph of 80 megapixels. A larger file that has only one piece gets no thumbnail.
_LARGEST_PIECE = 256 * MIB
_CACHE = 16 * MIB
# So that a few hot pixels do not leave the rest black.
_PERCENTILES = 0.1, 99.9


class Thumbnail(NamedTuple):
    """A file in small, with a few words on what it holds."""

    rgb: Pixels
    caption: str


def thumbnail_of(path: Path, side: int, limits: Limits, token: Token) -> Thumbnail:
    """Its longer side has at most `side` pixels. Raises ImageError."""
    piece = min(limits.decode_limit, _LARGEST_PIECE)
    limits = replace(limits, host_cache=_CACHE, disk_cache=0, decode_limit=piece)
    with closing(ImageFile(path, limits)) as file:
        stack = file.stack()
        source, notes = stack.source_at(0), stack.metadata
        layout = source.stored_format
        display = Display.plain(layout, notes)
        channels = display.channels_read(layout)
        if isinstance(source, ChannelPlanes):
            values = np.dstack([_reduced(source.planes[each], side, token) for each in channels])
        else:
            values = picked(_reduced(source, side, token), channels)
    if needs_stretching(layout, notes):
        display = display.fitted_to([_extents(values, display.channels)], layout)
    frames = f", {stack.positions} frames" if stack.positions > 1 else ""
    caption = f"{source.width}x{source.height} {layout.dtype.name}{frames}"
    return Thumbnail(display.rgb_of_shown(values, layout), caption)


def _reduced(source: Source, side: int, token: Token) -> Pixels:
    """From the file's smallest level that is large enough, or from a sample of its chunks."""
    token.check()
    assert isinstance(source, PyramidSource)
    fitting = (each for each in source.file_levels if 2 * max(bounds_of(source, each)[2:]) >= side)
    bounds = bounds_of(source, level := max(fitting, default=0))
    is_one_piece = source.frame.raster(source.file_levels[level]).chunk_counts == (1, 1)
    if is_one_piece or bounds.area * source.format.pixel_bytes <= _MOST_READ_WHOLE:
        pixels = source.read(*bounds, level)
    else:
        pixels = rough_pixels(source, level)
    step = divide_up(max(pixels.shape[:2]), side)
    return pixels[::step, ::step].copy()


def _extents(values: Pixels, channels: tuple[int, ...]) -> dict[int, tuple[float, float]]:
    extents = {}
    for place, channel in enumerate(channels):
        samples = values[..., place].astype(np.float64)
        if (present := samples[np.isfinite(samples)]).size:
            low, high = np.percentile(present, _PERCENTILES, method="nearest")
            if low == high:  # A few spots on an even ground.
                low, high = present.min(), present.max()
            extents[channel] = float(low), float(high)
    return extents
