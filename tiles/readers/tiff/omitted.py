"""The tiles that a slide scanner leaves out, where it has not scanned."""

import numpy as np
from tifffile import TiffPage

from tileloupe.tiles import geo
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers.tiff.page import PageRaster, is_omitted
from tileloupe.tiles.readers.tiff.structure import Level
from tileloupe.tiles.series import Raster
from tileloupe.tiles.tiff_tags import GDAL_NODATA


def omits_tiles(levels: list[Level]) -> bool:
    """Not so for a sparse file of GDAL's, whose empty tiles stand for nodata or 0."""
    if _is_of_gdal(levels[0].keyframe):
        return False
    return any(
        is_omitted(level.keyframe, offset, count)
        for level in levels
        if level.keyframe.is_tiled and level.offset is None
        for page in level.pages
        if page is not None and 0 in page.databytecounts
        for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False)
    )


def _is_of_gdal(page: TiffPage) -> bool:
    return any(code in page.tags for code in (*geo.CODES, GDAL_NODATA))


class OmittedMask(Raster):
    """A mask that is 0 in a slide's omitted tiles. It decodes nothing."""

    def __init__(self, page: PageRaster) -> None:
        self._page, self.size, self.chunk_size = page, page.size, page.chunk_size

    def decode(self, chunk: Rect) -> Pixels:
        return np.full((chunk.height, chunk.width, 1), not self._page.omits(chunk), np.uint8)
