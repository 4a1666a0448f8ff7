"""TIFF, through tifffile."""

import logging
from pathlib import Path

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize
from tileloupe.tiles.readers.decoded import Decoded, refuse_oversize, straighten_alpha

_DIRECT = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
_CONVERTED = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED)

# Without a handler, tifffile's remarks on odd files would land beside our one-line error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(path: Path) -> Decoded | None:
    """Decode the first page, or return None for a file that another reader should try."""
    try:
        with tifffile.TiffFile(path) as file:
            return _decode(file.pages.first, file.filehandle.size)
    except (ImageError, MemoryError):
        raise
    except Exception:  # Each codec refuses with an error type of its own.
        return None


def _decode(page: tifffile.TiffPage, file_size: int) -> Decoded | None:
    jpeg_gives_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    if page.dtype is None or not (page.photometric in _DIRECT + _CONVERTED or jpeg_gives_rgb):
        return None
    refuse_oversize(page.shape, page.dtype.itemsize)
    segments = zip(page.dataoffsets, page.databytecounts, strict=False)
    if any(offset + size > file_size for offset, size in segments):
        raise ImageError("the file is cut off before the end of its pixels")
    planes = page.asarray().reshape(page.shaped)[:, 0]
    pixels = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    pixels, bit_depth = _plain_samples(page, pixels)

    last_extra = page.extrasamples[-1] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    if last_extra == EXTRASAMPLE.ASSOCALPHA:
        pixels = straighten_alpha(pixels, bit_depth)
    has_alpha = last_extra != EXTRASAMPLE.UNSPECIFIED and pixels.shape[2] > 1
    return Decoded(pixels, has_alpha, int(page.tags.valueof("Orientation", 1)), bit_depth)


def _plain_samples(page: tifffile.TiffPage, pixels: Pixels) -> tuple[Pixels, int | None]:
    """Convert to grey or RGB of at least 8 bits, and give the depth if the type has spare bits."""
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        # Some writers store 8-bit colours where the format asks for 16.
        palette = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        colours = palette.T.astype(np.uint8)[pixels[..., 0].astype(np.intp)]
        return np.dstack([colours, pixels[..., 1:].astype(np.uint8)]), None
    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
    if bits < 8:
        pixels, bits = (pixels.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8), 8
    bit_depth = bits if bits < 8 * pixels.dtype.itemsize else None
    pixel_format = PixelFormat.of(pixels, bit_depth=bit_depth)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        ends = pixel_format.black + pixel_format.white
        pixels[..., 0] = ends - pixels[..., 0]
    elif page.photometric == PHOTOMETRIC.SEPARATED and pixels.shape[2] >= 4:
        paper = pixel_format.white - pixels[..., :4].astype(np.float32)
        colours = quantize(paper[..., :3] * paper[..., 3:] / pixel_format.white, pixel_format)
        pixels = np.dstack([colours, pixels[..., 4:]])
    return pixels, bit_depth
