"""The tiles and strips that tifffile alone would decode wrongly, or without a complaint."""

import numpy as np
from tifffile import COMPRESSION, TiffPage

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import Pixels

_END_OF_JPEG = b"\xff\xd9"
_MOST_PADDING = 4096


def decoded_specially(page: TiffPage, content: bytes, tables: bytes | None) -> Pixels | None:
    """Shaped (1, rows, columns, samples), or None for a segment that tifffile should decode."""
    if page.compression == COMPRESSION.LERC:
        return _lerc(page, content)
    if page.compression != COMPRESSION.JPEG or page.jpegheader:
        return None
    if _END_OF_JPEG not in content[-_MOST_PADDING:]:  # libjpeg would make the rest grey.
        raise ImageError("it is damaged: a JPEG tile breaks off")
    if page.shaped[0] == 1:
        return None
    import imagecodecs

    return np.atleast_3d(imagecodecs.jpeg_decode(content, tables=tables))[None]


def _lerc(page: TiffPage, content: bytes) -> Pixels:
    """LERC keeps NaN, and alpha that is only on or off, in a mask beside the samples."""
    import imagecodecs

    samples, masks = imagecodecs.lerc_decode(content, masks=True)
    count, width = page.shaped[4], page.tilewidth or page.imagewidth
    # Each band has a mask of its own.
    if samples.ndim == 3 and samples.shape[0] == count and samples.shape[2] == width:
        samples = np.moveaxis(samples, 0, 2)
    samples = np.atleast_3d(samples)
    valid = np.ones((1, *samples.shape[:2]), bool) if masks is None else masks
    valid = np.moveaxis(valid.reshape(-1, *samples.shape[:2]), 0, 2)
    if samples.dtype.kind == "f":
        samples = np.where(valid, samples, samples.dtype.type(np.nan))
    elif samples.shape[2] == count - 1:
        samples = np.dstack([samples, valid * np.uint8(255)])
    decoded: Pixels = samples[None]
    return decoded
