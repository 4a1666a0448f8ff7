"""Contrast-limited adaptive histogram equalisation."""

from dataclasses import dataclass

import numpy as np

from tileloupe.kernels.chain.declaration import Filter, Formula
from tileloupe.kernels.chain.image_info import Excerpt, ImageInfo
from tileloupe.kernels.chain.parameters import Number
from tileloupe.kernels.compile.neighbourhoods import Neighbourhood, SideImage, Sweep
from tileloupe.kernels.evaluate.samples import Binning, Samples
from tileloupe.kernels.filters.references import ndimage
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import ArraySource

_BINS = 256


@dataclass(frozen=True, eq=False)
class _Curves:
    binning: Binning
    shares: Pixels
    """From 0 to 1 at each bin's edge, shaped (rows, columns, edges, channels)."""
    side: SideImage


def _find_curves(samples: Samples, cells: int, limit: float, **_: object) -> dict[str, _Curves]:
    image, extent = samples.image, samples.extent()
    low, high = extent if extent and extent[0] < extent[1] else (image.black, image.white)
    grid = min(cells, image.bounds.width), min(cells, image.bounds.height)
    binning = Binning.between(low, high, _BINS, grid)
    counts = np.moveaxis(samples.count(binning), 2, 3).astype(np.float64)
    shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
    shares = np.minimum(shares, limit / _BINS)
    shares += (1 - shares.sum(axis=2, keepdims=True)) / _BINS
    edges = np.pad(shares.cumsum(axis=2), ((0, 0), (0, 0), (1, 0), (0, 0))).astype(np.float32)
    table = ArraySource(edges.reshape(-1, *edges.shape[2:]), has_alpha=image.format.has_alpha)
    return {"curves": _Curves(binning, edges, SideImage(table, is_table=True))}


@dataclass(frozen=True)
class _CurveLookUp(Neighbourhood):
    curves: _Curves

    @property
    def halo(self) -> int:
        return 0

    @property
    def taps(self) -> float:
        return 32

    def sweeps(self, image: ImageInfo) -> tuple[Sweep, ...]:
        binning, bounds = self.curves.binning, image.bounds
        columns, rows = binning.grid
        cells = columns, rows, columns / bounds.width, rows / bounds.height
        table = binning.low, binning.bins_per_unit, *cells
        reads, defines = (self.curves.side,), (("BINS", _BINS),)
        return (Sweep("clahe", (0, 0), reads, table, len(table), defines),)


def _equalise(v: Pixels, image: Excerpt, curves: _Curves, **_: object) -> Pixels:
    region, bounds, binning = image.region, image.bounds, curves.binning
    row = (np.arange(region.y, region.bottom) + 0.5) * binning.grid[1] / bounds.height - 0.5
    column = (np.arange(region.x, region.right) + 0.5) * binning.grid[0] / bounds.width - 0.5
    edge = np.clip(np.nan_to_num((v - binning.low) * binning.bins_per_unit), 0, _BINS)
    shares = [
        ndimage().map_coordinates(
            curves.shares[..., channel],
            np.broadcast_arrays(row[:, None], column, edge[..., place]),
            order=1,
            mode="nearest",
        )
        for place, channel in enumerate(image.channels)
    ]
    equalised: Pixels = image.black + image.span * np.dstack(shares)
    return equalised


CLAHE = Filter(
    name="clahe",
    summary="Raise local contrast by equalising the histogram of each cell, up to a limit",
    parameters=(
        Number("cells", 8, "Cells along each side of the image", 1, 32, is_whole=True),
        Number("limit", 2, "The tallest that a bin counts, in mean heights", 0, 64),
    ),
    window=lambda curves, **_: _CurveLookUp(curves),
    formula=lambda image, **_: Formula("black + (white - black) * window"),
    reference=_equalise,
    measure=_find_curves,
    finds=("curves",),
)
