"""A part of an image's objects as a picture of codes, from which the screen draws outlines."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.arrays.recycling import recycled_empty
from tileloupe.kernels.objects.image import SearchedImage
from tileloupe.kernels.objects.label_image import painted_labels
from tileloupe.kernels.objects.request import Search
from tileloupe.kernels.objects.runs import ROW_LENGTH, Integers
from tileloupe.kernels.objects.search import find_objects
from tileloupe.kernels.objects.store import Labelling
from tileloupe.kernels.objects.table import Selection
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect, split_into_blocks

_CODES, _COLOURS = 2**16 - 1, 2**8 - 1
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)
_IMAGE_ROWS_AT_ONCE = 1024
# More dots than this share of the pixels would hide the image.
_MOST_DOTS = 0.02


@dataclass(frozen=True, eq=False)
class LabelPatch:
    """Each pixel's object as a code, or 0. A code less 1, modulo 255, is its object's colour."""

    codes: NDArray[Any]
    region: Rect
    """In the pixels of its level."""
    level: int


def codes_of(first_pixels: Integers) -> NDArray[np.uint16]:
    """They go by where an object starts, so that it keeps its colour while others come and go."""
    scrambled = first_pixels.astype(np.uint64) * _SCRAMBLER >> np.uint64(32)
    return (scrambled % np.uint64(_CODES) + np.uint64(1)).astype(np.uint16)


def previewed_patch(image: SearchedImage, search: Search) -> LabelPatch:
    """From a search of just one region. Raises TileloupeError, and CancelledError."""
    assert search.region
    region, level = search.region, search.inputs.objects.level
    findings = find_objects(replace(search, options=replace(search.options, min_area=0)))
    found = image.selection(search, findings)
    # What the region cuts cannot be judged, and may well count.
    is_cut = findings.extents.touch(region, but_not=found.shape.bounds())
    found = replace(found, kept=np.union1d(found.kept, np.flatnonzero(is_cut)))
    pixels, codes = found.findings.pixels, codes_of(found.findings.extents.first_pixel[found.kept])
    if isinstance(pixels, Labelling):
        return LabelPatch(painted_labels(pixels, found.numbers(codes), region), region, level)
    # The GPU's objects never touch, so their colours are enough, at half the bytes to move.
    colours = ((codes - 1) % _COLOURS + 1).astype(np.uint8)
    out = recycled_empty((region.height, region.width), colours.dtype)
    pixels.paint_on_host(found.numbers(colours), out)
    return LabelPatch(out, region, level)


def counted_patch(found: Selection, region: Rect, level: int, token: Token) -> LabelPatch:
    """From a search of the whole image. Raises CancelledError."""
    first_pixels = found.findings.extents.first_pixel[found.kept]
    codes = codes_of(first_pixels)
    numbers, out = found.numbers(codes), np.empty((region.height, region.width), codes.dtype)
    for band in split_into_blocks(region, region.width, max(_IMAGE_ROWS_AT_ONCE >> level, 1)):
        token.check()
        out[band.slices_in(region)] = painted_labels(found.findings.labelling, numbers, band, level)
    if level:  # An object that may fall between the level's pixels still shows, as a dot.
        y, x = (along >> level for along in np.divmod(first_pixels, ROW_LENGTH))
        is_within = (x >= region.x) & (x < region.right) & (y >= region.y) & (y < region.bottom)
        dots = np.flatnonzero(
            is_within & (found.findings.extents.area[found.kept] < 4 << 2 * level)
        )
        if len(dots) <= _MOST_DOTS * region.area:
            out[y[dots] - region.y, x[dots] - region.x] = codes[dots]
    return LabelPatch(out, region, level)
