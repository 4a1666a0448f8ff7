"""Stages over one input's pixels: what is cached of them, and what has been found in them."""

from collections.abc import Callable, Collection, Hashable
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, nullcontext
from enum import Enum
from functools import partial
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.backends import on_backend
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.measurements import Measurements, needs_measuring
from tileloupe.kernels.stages.frames import InputFrames
from tileloupe.kernels.stages.host import in_type
from tileloupe.kernels.stages.pool import borrowed_operations
from tileloupe.kernels.stages.pull import BlockPull
from tileloupe.kernels.stages.stage import Effort, Portion, Stage
from tileloupe.tiles.affine import IDENTITY, Affine
from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect, squares_over
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.missing import Stored, as_sample
from tileloupe.tiles.pixels import Channels, PixelFormat, Pixels, picked
from tileloupe.tiles.pyramid import enlarged, halve
from tileloupe.tiles.source import Source

T = TypeVar("T")
_CACHE_BYTES = 256 * MIB
_KEPT_FINDINGS = 4096
_KEPT_MEASUREMENTS = 64
# Up to this many pixels, a projection is made once, and its previews are reduced from that.
_SMALL_PIXELS = 4096 * 4096
# Up to this many levels, the image is so small that a preview would gain nothing.
_LEVELS_WITHOUT_PREVIEW = 2


class Purpose(Enum):
    """What an evaluation is for. Each value is the least effort for which a stage is cached."""

    ARRAY = Effort.WHOLE_FRAME
    EXPORT = Effort.WHOLE_STACK
    WINDOW = Effort.HEAVY


def stage_cache(memory_share: float = 1) -> PixelCache:
    budget = int(_CACHE_BYTES * memory_share)
    return PixelCache(budget, 4 * budget)


class _WhileWanted(Token):
    """A token that is also cancelled once the window no longer shows anything of a stage."""

    def __init__(self, evaluation: "Evaluation", stage: Stage) -> None:
        super().__init__()
        self._evaluation, self._stage = evaluation, stage

    @property
    def is_cancelled(self) -> bool:
        wanted = self._evaluation.wanted
        is_dropped = wanted is not None and self._stage not in wanted
        return is_dropped or self._evaluation.token.is_cancelled


class _Memo:
    """The latest few values, each of which is made once. Any thread may use it."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, Lock()
        self._slots: dict[Hashable, tuple[Lock, list[Any]]] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            self._slots[key] = turn, made = self._slots.pop(key, (Lock(), []))
            if len(self._slots) > self._most:
                del self._slots[next(iter(self._slots))]
        with turn:
            if not made:
                made.append(make())
        value: T = made[0]
        return value

    def so_far(self, key: Hashable) -> Any:
        """None unless the value has been made."""
        _, made = self._slots.get(key, (None, []))
        return made[0] if made else None


class Evaluation:
    """The pixels of any stage over one input. Any thread may read them."""

    def __init__(
        self,
        frames: InputFrames,
        purpose: Purpose,
        backend: str = "auto",
        token: Token | None = None,
        cache: PixelCache | None = None,
    ) -> None:
        self.frames, self.purpose, self._backend = frames, purpose, backend
        self.token = token or Token()
        self.follows_sliders = purpose is Purpose.WINDOW
        self.keeps_side_blocks = purpose is Purpose.ARRAY
        self.wanted: Collection[Stage] | None = None
        """If given, long work on any other stage ends with CancelledError."""
        self.cache = cache or stage_cache()
        self.cautions: set[str] = set()
        """What the stages have found to tell the user so far."""
        self._findings, self._measurements = _Memo(_KEPT_FINDINGS), _Memo(_KEPT_MEASUREMENTS)
        self._turns = _Memo(_KEPT_MEASUREMENTS)

    def is_cached(self, stage: Stage) -> bool:
        if self.purpose is Purpose.ARRAY and self.frames.ordinal is not None:
            return False  # The cache is in host memory.
        return stage.effort >= self.purpose.value

    def read(self, stage: Stage, portion: Portion) -> NDArray[Any]:
        """A new block in the stage's format."""
        layout = stage.shape.format
        out = np.empty(portion.block_shape(layout.channels), layout.dtype)
        self.fill(stage, portion, out)
        return out

    def read_repeatedly(self, stage: Stage, portion: Portion) -> NDArray[Any] | None:
        """The same by way of the cache, unless that would save nothing."""
        if self.purpose is Purpose.ARRAY or _only_moves(stage):  # An array's frames go in runs.
            return None
        layout = stage.shape.format
        out = np.empty(portion.block_shape(layout.channels), layout.dtype)
        self._fill_from_squares(stage, portion, out)
        return out

    def fill(self, stage: Stage, portion: Portion, out: NDArray[Any]) -> None:
        """`out` is in the stage's format, or in its stored format."""
        # The picture, the probe and the histogram all read the window's last stage.
        is_shown = self.purpose is Purpose.WINDOW and not _only_moves(stage)
        is_cached = is_shown or self.is_cached(stage)
        (self._fill_from_squares if is_cached else self._compute)(stage, portion, out)

    def _fill_from_squares(self, stage: Stage, portion: Portion, out: NDArray[Any]) -> None:
        bounds = stage.shape.bounds(portion.level)
        for frame, target in portion.each_frame(out):
            for square in squares_over(portion.region, stage.square_side, bounds):
                part, held = square.clipped(portion.region), self._square(stage, frame.over(square))
                with np.errstate(all="ignore"):
                    samples = in_type(frame.over(square).within(held, part), out.dtype)
                    frame.within(target, part)[...] = samples

    def _square(self, stage: Stage, square: Portion) -> NDArray[Any]:
        while True:
            try:
                return self.cache.get((stage, square), partial(self._new_square, stage, square))
            except CancelledError:
                # Another thread may have given it up before it was wanted again.
                _WhileWanted(self, stage).check()

    def _new_square(self, stage: Stage, square: Portion) -> NDArray[Any]:
        shape, (positions, level, region) = stage.shape, square
        turn: AbstractContextManager[object] = nullcontext()
        if stage.effort >= Effort.WHOLE_STACK:
            if level and shape.bounds().area <= _SMALL_PIXELS:
                finer = Portion(
                    positions, level - 1, enlarged(region).clipped(shape.bounds(level - 1))
                )
                return halve(self.read(stage, finer)[0], shape.format)[None]
            turn = self._turns.get(stage, Lock)  # One square keeps all cores busy reading frames.
        out = np.empty(square.block_shape(shape.format.channels), shape.format.dtype)
        with turn:
            self._compute(stage, square, out)
        return out

    def _compute(self, stage: Stage, portion: Portion, out: NDArray[Any]) -> None:
        token = self.token if _only_moves(stage) else _WhileWanted(self, stage)

        def compute(evaluator: Evaluator) -> None:
            stays_on_host = _only_moves(stage) and self.frames.ordinal is None and not portion.level
            backend = "cpu" if stays_on_host else evaluator.name
            with borrowed_operations(backend, self.frames.ordinal or 0) as operations:
                pull = BlockPull(self, stage, operations, token)
                operations.fill_host(out, partial(pull.carry_out, portion))

        on_backend(self._backend, stage.chain, compute)

    def once(self, key: Hashable, find: Callable[[], T]) -> T:
        return self._findings.get(key, find)

    def found_so_far(self, key: Hashable) -> Any:
        """What `once` has found, or None."""
        return self._findings.so_far(key)

    def measurements_of(self, stage: Stage, position: int) -> Measurements:
        source = StageSource(self, stage, position)
        return self._measurements.get((stage, position), partial(Measurements, source))

    def measured(self, pull: BlockPull, stage: Stage, position: int, level: int) -> Chain:
        """A preview goes by the coarsest level, unless the exact statistics are known."""
        before, filters, evaluator = stage.input, stage.steps, pull.operations.evaluator
        known = self.measurements_of(before, position)
        is_preview = (level or pull.is_preview) and before.shape.levels > _LEVELS_WITHOUT_PREVIEW
        level = before.shape.levels - 1 if is_preview else 0
        # For a stage of the picture it goes on for as long as any later one may want it.
        token = _WhileWanted(self, stage) if pull.root else pull.token
        with self._turns.get((before, position, level), Lock):
            if found := known.cached(filters) or known.cached(filters, level):
                return found
            frame, source = None, None
            if pull.operations.is_on_gpu and self.frames.ordinal is not None:
                frame = pull.block(before, Portion.of_frame(position, before.shape.bounds()))
                source = pull.operations.as_source(frame, before.shape.format)
            with evaluator.in_use():
                return known.measured(filters, evaluator, level, token, source)

    def with_pull(
        self, backend: str, token: Token, work: Callable[[BlockPull], T], is_preview: bool = False
    ) -> T:
        """Do work on blocks of any stages, in the memory of the backend of that name."""
        with borrowed_operations(backend, self.frames.ordinal or 0) as operations:
            return work(BlockPull(self, None, operations, token, is_preview))

    def placement_of(self, stage: Stage, position: int) -> Affine:
        """Where the input's positions lie in one frame. It may have to find an alignment."""

        def find(pull: BlockPull) -> Affine:
            portion, placement = Portion.of_frame(position, Rect(0, 0, 1, 1)), IDENTITY
            for each in stage.stages[:0:-1]:
                placement = each.move_of_frame(portion.positions[0], pull).then(placement)
                portion = each.needs(portion)
            return placement

        token = _WhileWanted(self, stage)
        return on_backend(
            self._backend, stage.chain, lambda best: self.with_pull(best.name, token, find)
        )

    def measured_steps(self, stage: Stage) -> Chain:
        """The steps that lead to a stage, with all that they find in the first frame."""

        def measure(segment: Stage, evaluator: Evaluator) -> Chain:
            return self.with_pull(evaluator.name, self.token, lambda p: p.measured(segment, 0, 0))

        steps: Chain = ()
        for each in stage.stages[1:]:
            is_due = needs_measuring(each.steps)
            steps += (
                on_backend(self._backend, each.chain, partial(measure, each))
                if is_due
                else each.steps
            )
        return steps


def _only_moves(stage: Stage) -> bool:
    return all(each.only_moves for each in stage.stages)


class StageSource(Source):
    """One frame of a stage, as a source."""

    name = "image"

    def __init__(self, evaluation: Evaluation, stage: Stage, position: int) -> None:
        self.evaluation, self.stage, self.position = evaluation, stage, position
        self.width, self.height = stage.shape.width, stage.shape.height
        self.format, self.levels = stage.shape.format, stage.shape.levels

    @property
    def stored_format(self) -> PixelFormat:
        return self.stage.shape.stored_format

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        portion = Portion.of_frame(self.position, Rect(x, y, width, height), level)
        pixels: Pixels = self.evaluation.read(self.stage, portion)[0]
        return pixels

    def read_unrounded(self, region: Rect) -> Stored:
        """In its own format, with the gaps that `read_stored` gives."""
        values = self.read(*region)
        if not self.stage.shape.has_gaps:
            return Stored(values)
        return Stored(
            values, ~np.isfinite(values) if self.format.stands_for_integers else np.isnan(values)
        )

    def read_stored(self, region: Rect, channels: Channels = None) -> Stored:
        shape, dtype = self.stage.shape, self.stored_format.dtype
        samples = np.empty((region.height, region.width, self.format.channels), dtype)
        if not shape.has_gaps:
            self.evaluation.fill(self.stage, Portion.of_frame(self.position, region), samples[None])
            return Stored(picked(samples, channels))
        values, gaps = self.read_unrounded(region)
        assert gaps is not None
        with np.errstate(all="ignore"):
            samples[...] = in_type(values, dtype)
        if (nodata := as_sample(shape.metadata.nodata, dtype)) is not None:
            samples[gaps] = nodata
        return Stored(picked(samples, channels), picked(gaps, channels))
