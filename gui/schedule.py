"""Choosing what a frame computes: the pyramid level, and no more tiles than fit in its time."""

import math

import numpy as np
from numpy.typing import NDArray

from tileloupe.interop.mosaic import Viewport
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.job import Job
from tileloupe.kernels.plan import MAX_HALO
from tileloupe.tiles.grid import TILE_SIZE, Rect, merge_tiles, pixels_of, tiles_touching
from tileloupe.tiles.source import Source, bounds_of

MAX_VIEW_TILES = 1024
FRAME_BUDGET_MS = 40.0
_MAX_GROWTH = 8


def view_job(source: Source, chain: Chain, viewport: Viewport, max_texture_size: int) -> Job:
    """Every visible tile, at the finest level that stays within the limits."""
    max_side = (max_texture_size - 2 * MAX_HALO) // TILE_SIZE
    for level in range(source.levels):
        bounds, scaled = bounds_of(source, level), viewport.at_level(level)
        # From the zoom alone, so that the level does not flip while panning.
        columns, rows = (
            min(math.ceil(side / scaled.zoom / TILE_SIZE) + 1, most)
            for side, most in zip(
                (scaled.width, scaled.height), tiles_touching(bounds)[2:], strict=True
            )
        )
        if columns * rows <= MAX_VIEW_TILES and max(columns, rows) <= max_side:
            break
    view = pixels_of(tiles_touching(scaled.image_region.clipped(bounds)), bounds)
    return Job(source, level, chain, view, (view,) if view.area else ())


class Allowance:
    """Learns how many tiles one strategy can do in a frame's budget."""

    def __init__(self, first_tiles: int) -> None:
        self._work = float(first_tiles)

    def regions(self, staleness: NDArray[np.int64], job: Job) -> tuple[Rect, ...]:
        """As many stale tiles as are allowed: the oldest first, so that a drag reaches them all."""
        allowed = max(int(self._work / _work_per_tile(job)), 1)
        rows, columns = np.nonzero(staleness)
        first = np.lexsort((abs(rows - len(staleness) // 2), -staleness[rows, columns]))[:allowed]
        chosen = np.zeros(staleness.shape, bool)
        chosen[rows[first], columns[first]] = True
        return merge_tiles(chosen, tiles_touching(job.view), job.bounds)

    def expected_ms(self, job: Job) -> float:
        return job.tile_count * _work_per_tile(job) / self._work * FRAME_BUDGET_MS

    def learn(self, job: Job, elapsed_ms: float) -> None:
        affordable = job.tile_count * _work_per_tile(job) * FRAME_BUDGET_MS / max(elapsed_ms, 1e-3)
        if elapsed_ms > FRAME_BUDGET_MS:
            self._work = affordable
        else:  # A small frame is mostly fixed cost, and says little about a large one.
            self._work = max(self._work, min(affordable, self._work * _MAX_GROWTH))


def _work_per_tile(job: Job) -> float:
    """In plain copies, roughly. A tile of a reduced level is made from many full ones."""
    return job.plan.cost + (1 << 2 * job.level) - 1
