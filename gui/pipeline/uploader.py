"""Bringing source tiles from worker threads onto the GPU, a bounded number a frame."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tileloupe.gui.pipeline.read_ahead import ReadAhead
from tileloupe.interop.strategies.base import Strategy
from tileloupe.interop.timing.frames import milliseconds_since
from tileloupe.kernels.evaluate.job import Content, Job
from tileloupe.kernels.evaluate.resident import Residents, jobs_read_by, tiles_read
from tileloupe.tiles.grid import (
    TILE_SIZE,
    Rect,
    TileMask,
    divide_up,
    from_the_centre,
    pixels_of,
    tiles_touching,
)
from tileloupe.tiles.loader import TileLoader
from tileloupe.tiles.pixels import LANES, Pixels

_BYTES_UNDER_WAY = 48 * 2**20

_Frame = tuple[Content, int]
"""A content and a source's revision. A tile may arrive after another frame has taken its place."""
_Request = tuple[_Frame, Rect]


def _streamed(job: Job) -> Iterator[Job]:
    """Tables are small and live frames are at hand, so both are sent as the job starts."""
    read = jobs_read_by(job).values()
    return (each for each in read if each.bounds == job.bounds and not each.source.is_live)


def ready_tiles(residents: Residents[Any] | None, job: Job) -> TileMask:
    """The view's tiles that need no decoding first. The host's strategy reads by itself."""
    view, read = tiles_touching(job.view), tiles_read(job, job.view, job.plan.halo)
    loaded = np.ones((read.height, read.width), bool)
    for each in _streamed(job) if residents else ():
        assert residents
        loaded &= residents.of(each).loaded(read)
    if not loaded.all():
        ring = divide_up(max(job.plan.halo, 1), TILE_SIZE)
        around = sliding_window_view(np.pad(loaded, ring, "edge"), (2 * ring + 1,) * 2)
        loaded = np.asarray(around.all(axis=(2, 3)))
    return loaded[view.slices_in(read)]


class TileUploader:
    """The supply of source tiles: workers decode them, and it uploads those that have arrived."""

    def __init__(self, read_ahead: ReadAhead) -> None:
        self._read_ahead = read_ahead
        self.loader = TileLoader[_Request]()
        self.fed_at, self.has_uploaded = 0.0, False

    def upload_read_ahead(self, strategy: Strategy[Any], job: Job) -> bool:
        """Upload all that the job reads of its source, if that was read ahead, and say whether."""
        if found := self._read_ahead.pixels_for(job):
            strategy.upload(job, *found)
        return bool(found)

    def feed(self, strategy: Strategy[Any], jobs: Sequence[Job], budget_ms: float) -> None:
        """Upload what has arrived for these jobs, and ask for the next in their order."""
        if (residents := strategy.residents) is None:
            self.stop()
            return
        self.fed_at, self.has_uploaded = perf_counter(), False
        if self._read_ahead.pixels_for(jobs[-1]) and not ready_tiles(residents, jobs[-1]).all():
            self.upload_read_ahead(strategy, jobs[-1])
        start, owners = perf_counter(), self._ask(residents, jobs)
        if not self.loader.has_arrivals:
            return
        while milliseconds_since(start) < budget_ms and (arrival := self.loader.take()):
            (frame, tile), rgba = arrival
            residents.put(*owners[frame], tile, rgba)
            self.has_uploaded = True
        self._ask(residents, jobs)

    def stop(self) -> None:
        self.loader.want({})

    def _ask(self, residents: Residents[Any], jobs: Sequence[Job]) -> dict[_Frame, tuple[Job, int]]:
        owners: dict[_Frame, tuple[Job, int]] = {}
        reads: dict[_Request, Callable[[], Pixels]] = {}
        room = _BYTES_UNDER_WAY
        for job in jobs:
            tiles = tiles_read(job, job.view, job.plan.halo)
            for each in _streamed(job):
                frame = each.content, each.source.revision
                lacking = ~residents.of(each).loaded(tiles)
                owners[frame] = each, job.plan.halo
                tile_bytes = TILE_SIZE**2 * LANES * each.source.format.tile_dtype.itemsize
                if not lacking.any():
                    continue
                # Each source of a job gets a share, or none of its tiles would become ready.
                rows, columns = from_the_centre(lacking, max(room // 2 // tile_bytes, 1))
                for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
                    tile = pixels_of(Rect(tiles.x + column, tiles.y + row, 1, 1), job.bounds)
                    reads[frame, tile] = partial(each.read_rgba, tile)
                room -= len(rows) * tile_bytes
        self.loader.want(reads)
        return owners
