"""Bringing a picture up to date with one strategy, coarse to fine, a job at a time."""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from tileloupe.gui.pipeline.job_choice import (
    LayerState,
    TimeBudget,
    refining_job,
    replacing_job,
    unfinished,
)
from tileloupe.gui.pipeline.layers import LayerPlan
from tileloupe.gui.pipeline.picture import Picture, PictureKey
from tileloupe.gui.pipeline.read_ahead import ReadAhead
from tileloupe.gui.pipeline.runner import Receipt
from tileloupe.gui.pipeline.uploader import TileUploader, ready_tiles
from tileloupe.gui.pipeline.waiting import Wait
from tileloupe.interop.engine import Engine
from tileloupe.interop.render.viewport import Viewport
from tileloupe.interop.strategies.base import Strategy
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.job import Content, Job
from tileloupe.kernels.evaluate.resident import jobs_read_by
from tileloupe.tiles.grid import TileMask, split_into_blocks, tiles_touching

# Long enough to span the steps of a drag or the decoding of a frame, and too short to feel slow.
_PATIENCE_S = 0.15
_GPU_BUDGET_MS, _SLOW_BUDGET_MS = 10.0, 25.0
_UPLOAD_BUDGET_MS = 7.0
_WORKERS_TURN_S = _LONG_STEP_S = 0.04
_LONGEST_FREEZE_MS = 4000


class WholeViewError(FilterError):
    """The visible tiles are too many to compute in one frame."""


class TileScheduler:
    """A pane's scheduler: it picks the next job, has its tiles loaded, and records the result."""

    def __init__(self, engine: Engine, read_ahead: ReadAhead) -> None:
        self._engine = engine
        self.uploader = TileUploader(read_ahead)
        self.picture: Picture | None = None
        self._wake_at: float | None = None
        """When there will be something to do, although no tile has arrived."""
        self.wants_overview = False
        self._time_budgets: dict[str, TimeBudget] = {}
        self._sizes: dict[Content, int] = {}
        self._viewport: Viewport | None = None
        self._moved_at = 0.0
        self._outdated_at: float | None = None

    def blocking_wait(self, is_idle: bool, awaits_pyramid: bool) -> Wait | None:
        """What to wait for before the next job. `is_idle` says that the last found none."""
        loader, turn_ends = self.uploader.loader, self.uploader.fed_at + _WORKERS_TURN_S
        is_loading = loader.is_busy
        # Workers rest while a frame is painted, so they get their turn between two.
        if is_loading and perf_counter() < turn_ends:
            return Wait([loader.when_idle()], turn_ends)
        if not is_idle or loader.has_arrivals:
            return None
        if is_loading:
            return Wait([loader.when_arrived()], self._wake_at)
        return Wait((), self._wake_at) if self._wake_at or awaits_pyramid else None

    def time_budget(self, strategy: Strategy[Any]) -> TimeBudget:
        if strategy.name not in self._time_budgets:
            is_slow = self._engine.is_slow(strategy)
            first = (32, _SLOW_BUDGET_MS) if is_slow else (1024, _GPU_BUDGET_MS)
            self._time_budgets[strategy.name] = TimeBudget(*first)
        return self._time_budgets[strategy.name]

    def next_job(self, key: PictureKey, layers: LayerPlan, viewport: Viewport) -> Job | None:
        strategy, time_budget, now = key.strategy, self.time_budget(key.strategy), perf_counter()
        if self._viewport not in (None, viewport):
            self._moved_at = now
        self._viewport, self._wake_at = viewport, None
        if not layers.jobs:
            return None
        self._make_room(layers)
        jobs = list(layers.jobs)
        # Thousands of tiles are not worth fetching for a view that is still moving.
        if len(jobs) > 1 and jobs[-1].level < layers.screen_level:
            exact, still_at = _state(strategy, jobs[-1]), self._moved_at + _PATIENCE_S
            if now < still_at and not (exact.is_ready and time_budget.affords(exact)):
                jobs, self._wake_at = jobs[:-1], still_at
        self.uploader.feed(strategy, jobs, _UPLOAD_BUDGET_MS)
        if self.picture and perf_counter() - now > _LONG_STEP_S and self.uploader.has_uploaded:
            self._wake_at = now  # Making room for those tiles was enough for one frame.
            return None
        states = [_state(strategy, job) for job in jobs]
        for state in states:
            if state.is_complete:
                self.note(key, state.job)
        if self.picture and self.picture.key == key:
            self._outdated_at = None
            job = refining_job(unfinished(states), time_budget) or self._overview(strategy, states)
        else:
            self._outdated_at = self._outdated_at or now
            can_wait = self.picture is not None and now < self._outdated_at + _PATIENCE_S
            self._wake_at = self._outdated_at + _PATIENCE_S if can_wait else self._wake_at
            job = replacing_job(states, time_budget, can_wait)
        return job and in_blocks(job, layers.block_side)

    def whole_job(self, strategy: Strategy[Any], layers: LayerPlan) -> Job | None:
        """Every tile of the last layer, once all their sources are there.

        Raises WholeViewError if that is too much for a frame.
        """
        self._wake_at = None
        if not layers.jobs:
            return None
        job = layers.jobs[-1]
        self._check_whole_view(strategy, layers)
        self._make_room(layers)
        self.uploader.feed(strategy, [job], _UPLOAD_BUDGET_MS)
        is_ready = ready_tiles(strategy.residents, job).all()
        return in_blocks(job, layers.block_side) if is_ready else None

    def _check_whole_view(self, strategy: Strategy[Any], layers: LayerPlan) -> None:
        job = layers.jobs[-1]
        if not job.regions:
            raise WholeViewError("no tile is in view")
        # Software GL draws in the window's own time, and a frame cannot be interrupted.
        is_in_software = strategy.devices.renderer.is_software and not strategy.computes_on_host
        expected_ms = self.time_budget(strategy).expected_ms(job)
        if is_in_software and expected_ms > _LONGEST_FREEZE_MS:
            raise WholeViewError(
                f"all {job.tile_count} tiles in one frame would hold the window for about "
                f"{expected_ms / 1000:.0f} s; zoom in, or use tileloupe bench"
            )

    def take_receipt(self, receipt: Receipt) -> None:
        """Learn from a job's time, and add its tiles to the picture."""
        key, job = receipt.order
        self.time_budget(key.strategy).learn(job, receipt.total_ms)
        if key.strategy.displays:
            self.note(key, job)

    def note(self, key: PictureKey, job: Job) -> None:
        """Add a layer. The first job of a new key covers the view, so the old picture goes."""
        if not (self.picture and self.picture.key == key):
            self.picture = Picture(key)
        self.picture.layers[job.content] = job

    def show_only(self, key: PictureKey, job: Job) -> None:
        """Replace the picture with one layer, which covers the view."""
        self.picture = Picture(key, {job.content: job})

    def is_complete(self, key: PictureKey, layers: LayerPlan) -> bool:
        strategy, jobs = key.strategy, layers.jobs
        if not (self.picture and self.picture.key == key and jobs):
            return False
        if stale_tiles(strategy, jobs[-1]).any():
            return False
        self.note(key, jobs[-1])
        return (
            not self.needs_overview(strategy, jobs[-1]) or not stale_tiles(strategy, jobs[0]).any()
        )

    def needs_overview(self, strategy: Strategy[Any], finest: Job) -> bool:
        """Whether to compute the coarsest layer ahead. A worker is too slow to do so on demand."""
        return (self.wants_overview or strategy.computes_on_host) and finest.view != finest.bounds

    def _overview(self, strategy: Strategy[Any], states: Sequence[LayerState]) -> Job | None:
        is_due = self.needs_overview(strategy, states[-1].job) and not states[0].is_complete
        return states[0].job if is_due and states[0].is_ready else None

    def _make_room(self, layers: LayerPlan) -> None:
        """Free GPU memory for the layers. Those of an earlier view stay for as long as they fit."""
        wanted = {job.content: size for job, size in zip(layers.jobs, layers.sizes, strict=True)}
        # What was allocated for a larger view stays that large.
        sizes = {
            content: max(size, self._sizes.get(content, 0)) for content, size in wanted.items()
        }
        if sum(sizes.values()) > layers.room:
            self.release()
            sizes = wanted
        earlier = list(self.picture.layers) if self.picture else []
        for content in reversed([each for each in earlier if each not in wanted]):
            size = self._sizes.get(content, layers.room)
            if len(sizes) < len(wanted) + 3 and sum(sizes.values()) + size <= layers.room:
                sizes[content] = size
            elif self.picture:
                del self.picture.layers[content]
        self._sizes = sizes
        read = {each.content for job in layers.jobs for each in jobs_read_by(job).values()}
        self._engine.keep_only(sizes.keys() | read)

    def tidy(self, layers: LayerPlan) -> None:
        """Once the view is complete, nothing else stands in for it."""
        if self.picture:
            wanted = {job.content for job in layers.jobs}
            self.picture.layers = {c: job for c, job in self.picture.layers.items() if c in wanted}
            self._make_room(layers)
            self._engine.release_results(keep=self.picture.key.strategy)

    def release(self) -> None:
        self.uploader.stop()
        self._engine.release_images()
        self.picture, self._sizes = None, {}


def stale_tiles(strategy: Strategy[Any], job: Job) -> TileMask:
    if results := strategy.results_showing(job):
        stale: TileMask = ~results.slot_table.current(job)
        return stale
    tiles = tiles_touching(job.view)
    return np.ones((tiles.height, tiles.width), bool)


def _state(strategy: Strategy[Any], job: Job) -> LayerState:
    return LayerState(job, stale_tiles(strategy, job), ready_tiles(strategy.residents, job))


def in_blocks(job: Job, side: int) -> Job:
    """The same job, with no region longer than `side`."""
    if all(max(region[2:]) <= side for region in job.regions):
        return job
    blocks = (block for region in job.regions for block in split_into_blocks(region, side))
    return replace(job, regions=tuple(blocks))
