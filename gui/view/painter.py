"""Bringing a picture up to date with one strategy, coarse to fine, a job at a time."""

from collections.abc import Sequence
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

from tileloupe.gui.view.feeder import Feeder, ready_tiles
from tileloupe.gui.view.layers import Layers
from tileloupe.gui.view.picture import Picture, Subject
from tileloupe.gui.view.schedule import (
    Allowance,
    LayerState,
    refining_job,
    replacing_job,
    unfinished,
)
from tileloupe.interop.engine import Engine
from tileloupe.interop.strategy import Strategy
from tileloupe.interop.viewport import Viewport
from tileloupe.kernels.job import Content, Job
from tileloupe.kernels.resident import jobs_read_by
from tileloupe.tiles.grid import TileMask, split_into_blocks, tiles_touching

# Long enough to span the steps of a drag or the decoding of a frame, and too short to feel slow.
_PATIENCE_S = 0.15
_GPU_BUDGET_MS, _SLOW_BUDGET_MS = 10.0, 25.0
_UPLOAD_BUDGET_MS = 7.0
_WORKERS_TURN_S = _LONG_STEP_S = 0.04


class Painter:
    """It chooses jobs and keeps their sources coming. Its owner runs them."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.feeder = Feeder()
        self.picture: Picture | None = None
        self.wake_at: float | None = None
        """When there will be something to do, although no tile has arrived."""
        self.wants_overview = False
        self._allowances: dict[str, Allowance] = {}
        self._sizes: dict[Content, int] = {}
        self._viewport: Viewport | None = None
        self._moved_at = 0.0
        self._outdated_at: float | None = None

    def is_waiting(self, is_idle: bool) -> bool:
        """`is_idle` says that the last frame found no job."""
        loader, now = self.feeder.loader, monotonic()
        # Workers rest while a frame is painted, so they get their turn between two.
        if loader.is_busy and now < self.feeder.fed_at + _WORKERS_TURN_S:
            return True
        if not is_idle or loader.has_arrivals:
            return False
        return now < self.wake_at if self.wake_at else loader.is_busy

    def allowance(self, strategy: Strategy[Any]) -> Allowance:
        if strategy.name not in self._allowances:
            is_slow = self._engine.is_slow(strategy)
            first = (32, _SLOW_BUDGET_MS) if is_slow else (1024, _GPU_BUDGET_MS)
            self._allowances[strategy.name] = Allowance(*first)
        return self._allowances[strategy.name]

    def next_job(self, subject: Subject, layers: Layers, viewport: Viewport) -> Job | None:
        strategy, allowance, now = subject.strategy, self.allowance(subject.strategy), monotonic()
        if self._viewport not in (None, viewport):
            self._moved_at = now
        self._viewport, self.wake_at = viewport, None
        self._make_room(layers)
        jobs = list(layers.jobs)
        # Thousands of tiles are not worth fetching for a view that is still moving.
        if len(jobs) > 1 and jobs[-1].level < layers.screen_level:
            exact, still_at = _state(strategy, jobs[-1]), self._moved_at + _PATIENCE_S
            if now < still_at and not (exact.is_ready and allowance.affords(exact)):
                jobs, self.wake_at = jobs[:-1], still_at
        self.feeder.feed(strategy.residents, jobs, _UPLOAD_BUDGET_MS)
        if self.picture and monotonic() - now > _LONG_STEP_S and self.feeder.has_uploaded:
            self.wake_at = now  # Making room for those tiles was enough for one frame.
            return None
        states = [_state(strategy, job) for job in jobs]
        for state in states:
            if state.is_complete:
                self.note(subject, state.job)
        if self.picture and self.picture.subject == subject:
            self._outdated_at = None
            job = refining_job(unfinished(states), allowance) or self._overview(strategy, states)
        else:
            self._outdated_at = self._outdated_at or now
            can_wait = self.picture is not None and now < self._outdated_at + _PATIENCE_S
            self.wake_at = self._outdated_at + _PATIENCE_S if can_wait else self.wake_at
            job = replacing_job(states, allowance, can_wait)
        return job and _in_blocks(job, layers.block_side)

    def whole_job(self, strategy: Strategy[Any], layers: Layers) -> Job | None:
        """Every tile of the last layer, once all their sources are there."""
        job, self.wake_at = layers.jobs[-1], None
        self._make_room(layers)
        self.feeder.feed(strategy.residents, [job], _UPLOAD_BUDGET_MS)
        is_ready = ready_tiles(strategy.residents, job).all()
        return _in_blocks(job, layers.block_side) if is_ready else None

    def note(self, subject: Subject, job: Job) -> None:
        """The first job of a new subject has covered the view, so the old picture goes."""
        if not (self.picture and self.picture.subject == subject):
            self.picture = Picture(subject)
        self.picture.layers[job.content] = job

    def is_complete(self, subject: Subject, layers: Layers) -> bool:
        strategy, jobs = subject.strategy, layers.jobs
        if not (self.picture and self.picture.subject == subject and jobs):
            return False
        if stale_tiles(strategy, jobs[-1]).any():
            return False
        self.note(subject, jobs[-1])
        return (
            not self._needs_overview(strategy, jobs[-1]) or not stale_tiles(strategy, jobs[0]).any()
        )

    def _needs_overview(self, strategy: Strategy[Any], finest: Job) -> bool:
        """A GPU computes it in the frame that needs a stand-in. A worker would be too late."""
        return (self.wants_overview or strategy.computes_on_host) and finest.view != finest.bounds

    def _overview(self, strategy: Strategy[Any], states: Sequence[LayerState]) -> Job | None:
        is_due = self._needs_overview(strategy, states[-1].job) and not states[0].is_complete
        return states[0].job if is_due and states[0].is_ready else None

    def _make_room(self, layers: Layers) -> None:
        """Keep the layers, and for as long as they are of use and fit, those of an earlier view."""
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

    def tidy(self, layers: Layers) -> None:
        """Once the view is complete, nothing else stands in for it."""
        if self.picture:
            wanted = {job.content for job in layers.jobs}
            self.picture.layers = {c: job for c, job in self.picture.layers.items() if c in wanted}
            self._make_room(layers)
            self._engine.release_results(keep=self.picture.subject.strategy)

    def release(self) -> None:
        self.feeder.stop()
        self._engine.release_images()
        self.picture, self._sizes = None, {}


def stale_tiles(strategy: Strategy[Any], job: Job) -> TileMask:
    if results := strategy.results_showing(job):
        stale: TileMask = ~results.ledger.current(job)
        return stale
    tiles = tiles_touching(job.view)
    return np.ones((tiles.height, tiles.width), bool)


def _state(strategy: Strategy[Any], job: Job) -> LayerState:
    return LayerState(job, stale_tiles(strategy, job), ready_tiles(strategy.residents, job))


def _in_blocks(job: Job, side: int) -> Job:
    if all(max(region[2:]) <= side for region in job.regions):
        return job
    blocks = (block for region in job.regions for block in split_into_blocks(region, side))
    return replace(job, regions=tuple(blocks))
