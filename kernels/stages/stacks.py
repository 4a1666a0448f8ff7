"""A stack with a chain applied to it, as another stack."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import count

import numpy as np

from tileloupe.kernels.chain.steps import Chain, Step, split_at_last_boundary, with_findings
from tileloupe.kernels.evaluate.measurements import needs_measuring
from tileloupe.kernels.stages.evaluation import Evaluation, Purpose, StageSource
from tileloupe.kernels.stages.frames import SourceFrames
from tileloupe.kernels.stages.plan import stage_after
from tileloupe.kernels.stages.shape import Shape
from tileloupe.kernels.stages.stage import InputStage, Portion, Stage
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import Damage, Source
from tileloupe.tiles.stack import Stack

_KEPT_FRAMES = 32
_revisions = count(1)


class ReshapedSource(StageSource):
    """One frame of a stack's result, which knows the frame that it stands for."""

    def __init__(self, evaluation: Evaluation, stage: Stage, position: int, origin: Source) -> None:
        super().__init__(evaluation, stage, position)
        self._origin, self.name, self.placement = origin, origin.name, stage.placement
        self.share_storage(stage, next(_revisions))
        self._sketch: ReshapedSource | None = None

    @property
    def origin(self) -> Source:
        return self._origin

    @property
    def stream_id(self) -> object:
        return self.stage if self._origin.is_live else self

    @cached_property
    def band_rows(self) -> int | None:  # type: ignore[override]
        rows = self._origin.band_rows
        is_in_rows = rows and self.placement.keeps_axes
        return max(int(rows * abs(self.placement.yy)), 1) if rows and is_in_rows else None

    @cached_property
    def _joins_frames(self) -> bool:
        return any(each.joins_frames for each in self.stage.stages)

    def exact_placement(self) -> Affine:
        return self.evaluation.placement_of(self.stage, self.position)

    def shifts_so_far(self) -> dict[Step, Affine]:
        """Those that steps have found for this frame. Before a projection there is no one frame."""
        stages = (each for each in self.stage.stages if each.kept_axes == self.stage.kept_axes)
        found = ((each, self.evaluation.found_so_far((each, self.position))) for each in stages)
        return {stage.steps[0]: move for stage, move in found if isinstance(move, Affine)}

    def stand_in(self, level: int) -> Source | None:
        if self._joins_frames:  # The other frames have no pyramid to wait for.
            return self
        portion = Portion.of_frame(self.position, Rect(0, 0, 1, 1), level)
        for stage in self.stage.stages[:0:-1]:
            portion = stage.needs(portion)
        sketch = self._origin.stand_in(portion.level)
        if sketch is None or sketch is self._origin:
            return sketch and self
        if any(each.reads_whole_frames for each in self.stage.stages):
            return None
        if not (self._sketch and self._sketch.origin is sketch):
            frames = SourceFrames(lambda _: sketch, self.stage.stages[0].shape)
            rough = Evaluation(frames, self.evaluation.purpose)
            self._sketch = ReshapedSource(rough, self.stage, self.position, sketch)
            self._sketch.share_storage(None, 0)
        return self._sketch

    def damage_at(self, level: int) -> list[Damage]:
        frames = self.evaluation.frames
        if not (isinstance(frames, SourceFrames) and frames.damage):
            return []
        found = frames.damage.copy()
        own = set().union(*found.values()) if self._joins_frames else found.get(self.position, ())
        moved = [damage._replace(region=self._spread(damage.region)) for damage in sorted(own)]
        return [damage for damage in moved if damage.region.area]

    def _spread(self, region: Rect) -> Rect:
        for stage in self.stage.stages:
            reach = stage.halo + (not stage.only_moves)
            region = stage.move.box_around(region.grown(reach, reach)).clipped(stage.shape.bounds())
            if not region.area:
                break
        return region

    @property
    def measured_steps(self) -> Chain:
        """Its enabled steps, each with the statistics that have been found for it so far."""
        steps: Chain = ()
        for stage in self.stage.stages[1:]:
            # Before a projection, there is no one frame whose levels they would be.
            if needs_measuring(own := stage.steps) and stage.kept_axes == self.stage.kept_axes:
                own = self.evaluation.measurements_of(stage.input, self.position).found_so_far(own)
            steps += own
        return steps


class Reshaper:
    """A stack's results for any chains. They share one cache, and all that is measured."""

    def __init__(
        self,
        stack: Stack,
        purpose: Purpose,
        backend: str = "auto",
        token: Token | None = None,
        cache: PixelCache | None = None,
        start: Stage | None = None,
    ) -> None:
        """Nothing is set up until a chain is asked for.

        `start` is another Reshaper's, of a stack like this one, whose stages are to be kept.
        """
        self._stack, self._settings, self._start = stack, (purpose, backend, token, cache), start

    @property
    def start(self) -> Stage:
        self._start = self._start or InputStage(Shape.of(self._stack, self._stack.source_at(0)))
        return self._start

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation(SourceFrames(self._stack.source_at, self.start.shape), *self._settings)

    @cached_property
    def _source(self) -> Callable[[Stage, int, int], Source]:
        return _kept_sources(self.evaluation, self._stack)

    def for_next_frame(self, stack: Stack) -> "Reshaper":
        """For the next frame of a live stream."""
        return Reshaper(stack, *self._settings, start=self._start)

    def keep_to(self, stages: Collection[Stage]) -> None:
        """End any long work on other stages. What is cached of them stays."""
        if self._start:
            self.evaluation.wanted = stages

    def rest(self) -> None:
        """End all long work, and empty the cache."""
        if self._start:
            self.evaluation.wanted = ()
            self.evaluation.cache.clear()

    def stage_for(self, chain: Chain) -> Stage:
        """Raises FilterError if the chain does not suit the stack."""
        return stage_after(self.start, chain)

    def stack_of(self, stage: Stage, beside: int = 0) -> Stack:
        """Along the axes that it lacks, its frames stand for those at the position `beside`."""
        shape, source, sizes = stage.shape, self._source, _sizes_of(self.start)

        def source_at(position: int) -> Source:
            return source(stage, position, origin_position(stage, position, beside))

        own = self._stack.frame_metadata if len(stage.kept_axes) == len(sizes) else ()
        starts = (InputStage(replace(self.start.shape, metadata=each)) for each in own)
        own = tuple(stage_after(each, stage.chain).shape.metadata for each in starts)
        return Stack(source_at, shape.metadata, shape.axes, shape.channel_axis, shape.has_mask, own)


def _kept_sources(evaluation: Evaluation, stack: Stack) -> Callable[[Stage, int, int], Source]:
    @lru_cache(_KEPT_FRAMES)
    def source(stage: Stage, position: int, origin: int) -> Source:
        return ReshapedSource(evaluation, stage, position, stack.source_at(origin))

    return source


def _sizes_of(stage: Stage) -> list[int]:
    return [axis.size for axis in stage.shape.axes]


def position_in(stage: Stage, origin: int) -> int:
    """The stage's frame that goes with one of the chain's input."""
    indices = np.unravel_index(origin, _sizes_of(stage.stages[0]))
    return int(np.ravel_multi_index([indices[axis] for axis in stage.kept_axes], _sizes_of(stage)))


def origin_position(stage: Stage, position: int, beside: int) -> int:
    """The reverse. Along the axes that the stage lacks, it is as at the position `beside`."""
    sizes = _sizes_of(stage.stages[0])
    indices = list(np.unravel_index(beside, sizes))
    for axis, index in zip(
        stage.kept_axes, np.unravel_index(position, _sizes_of(stage)), strict=True
    ):
        indices[axis] = index
    return int(np.ravel_multi_index(indices, sizes))


def before_last_filters(stack: Stack, chain: Chain) -> tuple[Source, Chain]:
    """The first frame after the chain's last boundary, and the filters that are left."""
    head, filters = split_at_last_boundary(chain)
    if head:
        reshaper = Reshaper(stack, Purpose.EXPORT)
        stack = reshaper.stack_of(reshaper.stage_for(head))
    return stack.source_at(0), filters


def measured_on(stack: Stack, chain: Chain) -> Chain:
    """The chain with what it finds in the stack's first frame, on the best backend there is."""
    reshaper = Reshaper(stack, Purpose.EXPORT)
    return with_findings(chain, reshaper.evaluation.measured_steps(reshaper.stage_for(chain)))
