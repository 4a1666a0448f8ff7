"""Choosing what a frame computes: which layer, and no more of its tiles than fit in the time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.grid import TileMask, from_the_centre, merge_tiles, tiles_touching

_MAX_GROWTH = 8


@dataclass(frozen=True)
class LayerState:
    """Which of a layer's visible tiles are still to compute, and which of them could be now."""

    job: Job
    stale: TileMask
    """The view's tiles that do not have this job's result."""
    ready: TileMask
    """Those whose source tiles are all on the GPU."""

    @property
    def is_complete(self) -> bool:
        return not self.stale.any()

    @property
    def is_ready(self) -> bool:
        return not (self.stale & ~self.ready).any()

    def job_for(self, chosen: TileMask) -> Job:
        job = self.job
        return replace(job, regions=merge_tiles(chosen, tiles_touching(job.view), job.bounds))


class TimeBudget:
    """How many tiles one strategy can compute in a frame, as learned from its earlier frames."""

    def __init__(self, first_tiles: int, budget_ms: float) -> None:
        self._work, self._budget_ms = float(first_tiles), budget_ms
        self._first_work, self._learned_at_cost = self._work, 0.0

    def tiles(self, job: Job) -> int:
        return max(int(self._work / job.plan.cost), 1)

    def affords(self, layer: LayerState) -> bool:
        return int(layer.stale.sum()) <= self.tiles(layer.job)

    def expected_ms(self, job: Job) -> float:
        # A far lighter chain's frame was mostly fixed cost, which must not be multiplied.
        is_unlike = job.plan.cost > _MAX_GROWTH * self._learned_at_cost
        work = max(self._work, self._first_work) if is_unlike else self._work
        return job.tile_count * job.plan.cost / work * self._budget_ms

    def learn(self, job: Job, elapsed_ms: float) -> None:
        self._learned_at_cost = job.plan.cost
        affordable = job.tile_count * job.plan.cost * self._budget_ms / max(elapsed_ms, 1e-3)
        if elapsed_ms > self._budget_ms:
            self._work = affordable
        else:  # A small frame is mostly fixed cost, and says little about a large one.
            self._work = max(self._work, min(affordable, self._work * _MAX_GROWTH))


def unfinished(layers: Sequence[LayerState]) -> Sequence[LayerState]:
    """A complete layer hides the coarser ones."""
    complete = [index for index, layer in enumerate(layers) if layer.is_complete]
    return layers[complete[-1] + 1 :] if complete else layers


def replacing_job(
    layers: Sequence[LayerState], time_budget: TimeBudget, can_wait: bool
) -> Job | None:
    """The first job of new settings covers the whole view, so that no picture shows two."""
    affordable = [layer for layer in layers if time_budget.affords(layer)] or layers[:1]
    for layer in reversed(affordable[-1:] if can_wait else affordable):
        if layer.is_ready:
            return layer.job_for(layer.stale)
    return None


def refining_job(layers: Sequence[LayerState], time_budget: TimeBudget) -> Job | None:
    """The finest layer that one frame can finish, or else the centre of the coarsest."""
    for layer in reversed(layers):
        if layer.is_ready and time_budget.affords(layer):
            return layer.job_for(layer.stale)
    for layer in layers:
        if (possible := layer.stale & layer.ready).any():
            chosen = np.zeros_like(possible)
            chosen[from_the_centre(possible, time_budget.tiles(layer.job))] = True
            return layer.job_for(chosen)
    return None
