"""The filters between two boundaries, fused as those of any other chain are."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from tileloupe.kernels.chain.steps import Chain, changed_channels
from tileloupe.kernels.compile.plan import halo_of
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.precision import is_wide
from tileloupe.kernels.stages.operations import Block
from tileloupe.kernels.stages.stage import Portion, Pull, Stage
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import LANES
from tileloupe.tiles.source import EmptySource, Source

_FLOAT32 = np.dtype(np.float32)


class SegmentStage(Stage):
    """A stage that runs filters, and leaves their result unrounded."""

    def __init__(self, before: Stage, filters: Chain) -> None:
        shape = before.shape
        super().__init__(before, shape.unrounded())
        self.halo = halo_of(filters)
        self._source = EmptySource(shape.width, shape.height, shape.format)
        self._changed = changed_channels(filters, shape.image)
        is_at_risk = is_wide(shape.stored_format) and not shape.is_live
        self.is_measured = is_at_risk or any(step.unknowns for step in filters)
        # Channels that are not changed must bypass float32 where that would round them.
        may_round_all = len(self._changed) == shape.format.channels or not is_wide(shape.format)
        self._is_one_job = shape.format.channels <= LANES and may_round_all

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        if not self.is_measured:
            self._filter(self.steps, portion, out, pull)
            return
        for frame, target in portion.each_frame(out):
            filters = pull.measured(self, frame.positions[0], frame.level)
            self._filter(filters, frame, target, pull)

    def _filter(self, filters: Chain, portion: Portion, out: Block, pull: Pull) -> None:
        operations, layout, reach = pull.operations, self._source.format, self.needs(portion)
        given = pull.block(self.input, reach)
        rounds = self._is_one_job and out.dtype == layout.dtype == layout.tile_dtype != _FLOAT32
        job = _job(self._source, filters, *portion[1:], not rounds, pull.follows_sliders)
        if rounds or (self._is_one_job and out.dtype == _FLOAT32):
            operations.filter(job, given, reach.region, out)
            return
        if not self._is_one_job and len(self._changed) < layout.channels:
            operations.copy(reach.within(given, portion.region), out)
        wanted = range(layout.channels) if self._is_one_job else self._changed
        for group, places in job.groups_with(wanted):
            held = len(group.image.format.held_channels)
            result = operations.empty(portion.block_shape(held), _FLOAT32)
            operations.filter(group, given, reach.region, result)
            if len(places) == layout.channels:
                operations.copy(result, out)
                continue
            for channel, place in places.items():
                operations.copy(result[..., place : place + 1], out[..., channel : channel + 1])


@lru_cache(maxsize=64)
def _job(
    source: Source, filters: Chain, level: int, region: Rect, unrounded: bool, follows_sliders: bool
) -> Job:
    """The same job for a repeated call, so that its launches are found again."""
    job = Job.whole(source, filters, level).over(region)
    return replace(job, unrounded=unrounded, is_one_off=True, follows_sliders=follows_sliders)
