"""What a race is run on."""

import math
from dataclasses import dataclass

import numpy as np

from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.measurements import measured_alone
from tileloupe.tiles.grid import TILE_SIZE, divide_up, merge_tiles, tiles_touching
from tileloupe.tiles.source import RepeatedSource, Source, bounds_of

MAX_TILES = 4096
FORMATS = {"rgba8": "uint8", "rgba16": "uint16", "rgba32f": "float32"}

WorkloadSize = int | tuple[int, int] | None
"""A number of full tiles, a size in pixels, or the image's own size."""


@dataclass(frozen=True)
class Workload:
    """The image, the chain and the sizes that the lab races strategies on."""

    source: Source
    chain: Chain = ()
    extents: tuple[WorkloadSize, ...] = (None,)
    dtype: str | None = None
    gl_work_ms: float = 0
    """GL work to have in flight as each frame starts."""

    def job(self, extent: WorkloadSize) -> Job:
        """Make the job for one extent by repeating or cropping the image. This may take a while."""
        own_tiles = tiles_touching(bounds_of(self.source)).area
        if extent is None:
            extent = (
                (self.source.width, self.source.height) if own_tiles <= MAX_TILES else MAX_TILES
            )
        count, size = (
            (extent, _near_square(extent)) if isinstance(extent, int) else (MAX_TILES, extent)
        )
        source = RepeatedSource(self.source, *size, self.dtype)
        bounds = bounds_of(source)
        tiles = tiles_touching(bounds)
        chosen = (np.arange(tiles.area) < count).reshape(tiles.height, tiles.width)
        chain = measured_alone(source, self.chain)
        return Job(source, 0, chain, bounds, merge_tiles(chosen, tiles, bounds))


def _near_square(count: int) -> tuple[int, int]:
    columns = math.isqrt(count - 1) + 1
    return columns * TILE_SIZE, divide_up(count, columns) * TILE_SIZE
