"""Refusing a file whose header claims more than can be handled."""

import math

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.limits import format_size
from tileloupe.tiles.series import Series

MAX_SIDE = 2**24
MAX_CHANNELS = 1024


def refuse_oversize(series: Series, limit: int) -> None:
    (width, height), layout = series.level_sizes[0], series.format
    if not (0 < min(width, height) <= max(width, height) <= MAX_SIDE):
        raise ImageError(f"it claims {width}x{height} pixels; a side must be 1 to {MAX_SIDE:,}")
    if layout.channels > MAX_CHANNELS:
        raise ImageError(f"it claims {layout.channels} channels, and the limit is {MAX_CHANNELS}")
    try:
        chunk_sizes = [series.raster(0, n).chunk_size for n in range(len(series.level_sizes))]
    except ImageError:  # A missing member of a set, which only reading it should fail on.
        return
    refuse_decoding(max(map(math.prod, chunk_sizes)) * layout.pixel_bytes, limit)


def refuse_decoding(size: int, limit: int) -> None:
    if size > limit:
        raise ImageError(
            f"it must be decoded in one piece of {format_size(size)}, and the limit is "
            f"{format_size(limit)}; raise --decode-limit or TILELOUPE_DECODE_LIMIT"
        )
