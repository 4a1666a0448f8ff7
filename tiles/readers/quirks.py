"""Where OpenImageIO gives other samples than the file holds."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.series import Raster, Series

_HEADER_BYTES = 2**16
_PNM_MAXIMUM = re.compile(rb"P[2356]\s+\d+\s+\d+\s+(\d+)")


class _Mended(Raster):
    def __init__(self, raster: Raster, mend: Callable[[Pixels], Pixels]) -> None:
        self._raster, self._mend = raster, mend
        self.size, self.chunk_size = raster.size, raster.chunk_size

    def decode(self, chunk: Rect) -> Pixels:
        return self._mend(self._raster.decode(chunk))


def mended(series: Series, kind: str, path: Path) -> Series:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    layout = series.format
    # The fourth byte of an uncompressed BMP's pixel is padding.
    if kind == "bmp" and layout.has_alpha and not any(header[30:34]):
        series = replace(series, format=replace(layout, channels=3, has_alpha=False))
        return _with(series, lambda pixels: pixels[..., :3])
    found = _PNM_MAXIMUM.match(re.sub(rb"#[^\r\n]*", b"", header)) if kind == "pnm" else None
    if found and 255 < (white := int(found[1])) < 65535:  # They come scaled to 16 bits.
        series = replace(series, format=replace(layout, white=float(white)))
        return _with(series, lambda pixels: np.ceil(pixels * (white / 65535) - 1e-6).astype("u2"))
    return series


def _with(series: Series, mend: Callable[[Pixels], Pixels]) -> Series:
    return replace(series, raster=lambda frame, level: _Mended(series.raster(frame, level), mend))
