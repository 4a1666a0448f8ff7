"""Reducing an image, one level at a time."""

from collections.abc import Iterator

import numpy as np

from tileloupe.tiles.grid import TILE_SIZE, Rect, divide_up, pixels_of, tiles_in, tiles_touching
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize


def level_count(width: int, height: int) -> int:
    """As many levels as it takes to end in one tile."""
    return 1 + (divide_up(max(width, height), TILE_SIZE) - 1).bit_length()


def reduced(region: Rect, levels: int = 1) -> Rect:
    scale = 1 << levels
    right, bottom = divide_up(region.right, scale), divide_up(region.bottom, scale)
    return Rect.from_edges(region.x // scale, region.y // scale, right, bottom)


def enlarged(region: Rect, levels: int = 1) -> Rect:
    return Rect(*(side << levels for side in region))


def halve(pixels: Pixels, pixel_format: PixelFormat) -> Pixels:
    """Average blocks of 2x2, weighting colour by alpha and leaving missing samples out.

    Of labels, each block keeps its first.
    """
    if pixel_format.holds_labels:
        return pixels[::2, ::2]
    height, width = pixels.shape[:2]
    if height % 2 or width % 2:
        pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    weighs = pixel_format.has_straight_alpha and not (pixels[..., -1] == pixel_format.white).all()
    if not (pixel_format.is_float or weighs or pixels.dtype.itemsize > 4):
        return _halve_integers(pixels)
    with np.errstate(all="ignore"):
        # A quarter first, so that the largest floats do not add up to infinity.
        values = np.multiply(pixels, 0.25, dtype=np.result_type(pixels.dtype, np.float32))
        present = np.isfinite(values)
        if not weighs and present.all():
            return quantize(_block_sums(values), pixel_format)
        values[~present] = 0
        weights = present.astype(values.dtype)
        plain = _block_sums(values) / _block_sums(weights) * 4
        if not weighs:
            return quantize(plain, pixel_format)
        weights[..., :-1] *= 4 * values[..., -1:] - pixel_format.black
        totals = _block_sums(weights)
        weighted = _block_sums(values * weights) / totals * 4
        return quantize(np.where(totals > 0, weighted, plain), pixel_format)


def _halve_integers(pixels: Pixels) -> Pixels:
    wider = np.dtype(f"{pixels.dtype.kind}{2 * pixels.dtype.itemsize}")
    sums = _column_sums(np.add(pixels[::2], pixels[1::2], dtype=wider))
    sums += (sums >> 2 & 1) + 1  # Ties go to the even value.
    sums >>= 2
    return sums.astype(pixels.dtype)


def _block_sums(values: Pixels) -> Pixels:
    return _column_sums(values[::2] + values[1::2])


def _column_sums(rows: Pixels) -> Pixels:
    height, width, channels = rows.shape
    sums = np.empty((height, width // 2, channels), rows.dtype)
    # NumPy is slow when its innermost loop is as short as one pixel.
    for channel in range(channels):
        np.add(rows[:, ::2, channel], rows[:, 1::2, channel], out=sums[..., channel])
    return sums


class TileAssembler:
    """A builder of whole tiles, at one level and all coarser ones, from pieces in any order."""

    def __init__(self, bounds: Rect, pixel_format: PixelFormat) -> None:
        self._bounds, self._format = bounds, pixel_format
        self._levels = level_count(bounds.width, bounds.height)
        self._partial: dict[tuple[int, Rect], tuple[Pixels, int]] = {}

    def add(self, level: int, region: Rect, pixels: Pixels) -> Iterator[tuple[int, Rect, Pixels]]:
        """Yields the level, place and pixels of each tile that this piece completes."""
        if level == self._levels:
            return
        bounds = reduced(self._bounds, level)
        for tile in (pixels_of(each, bounds) for each in tiles_in(tiles_touching(region))):
            part = region.clipped(tile)
            held, area = self._partial.pop((level, tile), (None, 0))
            if held is None:
                held = np.empty((tile.height, tile.width, pixels.shape[2]), pixels.dtype)
            held[part.slices_in(tile)] = pixels[part.slices_in(region)]
            if area + part.area < tile.area:
                self._partial[level, tile] = held, area + part.area
                continue
            yield level, tile, held
            yield from self.add(level + 1, reduced(tile), halve(held, self._format))
