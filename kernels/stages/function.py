"""The stage that hands blocks to a user's Python function."""

import importlib
import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.chain.python_step import StepFunction, explained_exceptions
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.errors import FilterError, KernelError
from tileloupe.kernels.objects.runs import Runs
from tileloupe.kernels.stages.operations import Block
from tileloupe.kernels.stages.shape import Shape
from tileloupe.kernels.stages.stage import Boundary, Effort, Portion, Pull, Stage
from tileloupe.tiles.grid import Rect, divide_up, split_into_blocks, squares_over

_MOST_SAMPLES_IN_ONE_PIECE = 2**28
_LEAST_SQUARE = 512


@dataclass(frozen=True, eq=False, kw_only=True)
class PythonStep(Boundary):
    """A step that calls a user's function."""

    declared: StepFunction

    @classmethod
    def of(cls, declared: StepFunction, name: str = "", **more: Any) -> Self:
        name = name or declared.name
        stage = partial(_LabelStage if declared.labels else _FunctionStage, declared, name)
        about = {"name": name, "summary": declared.summary, "parameters": declared.sliders, **more}
        return cls(stage=stage, declared=declared, **about)


def _shape_of_result(declared: StepFunction, shape: Shape) -> Shape:
    if isinstance(names := declared.channels, tuple):
        shape = shape.with_channels((None,) * len(names), names)
    elif names and names != shape.format.channels:
        shape = shape.with_channels((None,) * names)
    if declared.dtype is None:
        return shape.unrounded()
    shape = shape.of_new_values(declared.dtype)
    if declared.dtype.kind == "f":
        return shape
    # Such integers are labels or classes, in which no value is set aside.
    dropped = shape.metadata.dropped
    if shape.has_gaps:
        dropped += ("the marking of missing samples",)
    notes = replace(shape.metadata, nodata=None, dropped=dropped)
    layout = replace(shape.stored_format, holds_labels=declared.labels)
    return replace(shape, stored_format=layout, metadata=notes, has_mask=False)


class _FunctionStage(Stage):
    calls_python = True

    def __init__(
        self, declared: StepFunction, name: str, before: Stage, /, **values: float
    ) -> None:
        super().__init__(before, _shape_of_result(declared, before.shape))
        given, reach = before.shape, declared.reach
        self._declared, self._name = declared, name
        self._keywords = values | {key: getattr(given.format, key) for key in declared.range_names}
        self.effort, self._side = Effort.HEAVY, declared.block
        if reach is not None:
            self.halo = math.ceil(abs(values[reach])) if isinstance(reach, str) else reach
            return
        self.effort, self._side = Effort.WHOLE_FRAME, max(given.width, given.height)
        if given.bounds().area * given.format.channels > _MOST_SAMPLES_IN_ONE_PIECE:
            raise FilterError(
                f"{given.width}x{given.height} pixels are too many for one call; declare how far "
                f"the function reads, as in @tileloupe.step(reach=8)"
            )

    @property
    def square_side(self) -> int:
        if self.effort is Effort.WHOLE_FRAME:
            return self._side
        return max(super().square_side, _LEAST_SQUARE if self._side >= _LEAST_SQUARE else 0)

    def needs(self, portion: Portion) -> Portion:
        bounds, unit = self.shape.bounds(portion.level), self._declared.multiple
        if self.effort is Effort.WHOLE_FRAME:
            return portion.over(bounds)
        reach = portion.region.grown(self.halo, self.halo)
        left, top = reach.x // unit * unit, reach.y // unit * unit
        right, bottom = (divide_up(edge, unit) * unit for edge in (reach.right, reach.bottom))
        return portion.over(Rect.from_edges(left, top, right, bottom).clipped(bounds))

    def samples_for(self, portion: Portion) -> int:
        """It cuts its own blocks, to the size that the function has asked for."""
        return 0

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        for frame, target in portion.each_frame(out):
            for region in split_into_blocks(frame.region, self._side):
                reach = self.needs(frame.over(region))
                result = reach.within(self._result_over(reach, pull), region)
                pull.operations.copy(result, frame.within(target, region))

    def _result_over(self, reach: Portion, pull: Pull) -> Block:
        operations, library = pull.operations, self._declared.arrays
        try:
            importlib.import_module(library)
        except ImportError as error:
            raise KernelError(f"{self._name} takes {library} arrays; install {library}") from error
        if library == "cupy" and not operations.is_on_gpu:
            raise KernelError(
                f"{self._name} takes CuPy arrays, so it runs only on the cuda backend"
            )
        return operations.call(self._call, library, pull.block(self.input, reach))

    def _call(self, block: Any) -> Any:
        """The function's result, with three axes and a type that has samples of ours."""
        declared, wanted = self._declared, (*block.shape[:2], self.shape.format.channels)
        explained = explained_exceptions(declared.file, self._name)
        with declared.turn, _without_gradients(declared.arrays), explained:
            result = declared.function(block, **self._keywords)
        if not hasattr(result, "shape"):
            raise KernelError(f"{self._name} returned {type(result).__name__}; return an array")
        if (*result.shape, 1)[:3] != wanted or len(result.shape) > 3:
            raise KernelError(
                f"{self._name} returned {tuple(result.shape)} for a block of {tuple(block.shape)}, "
                f"and not {wanted}; keep the height and the width, and declare other channels"
            )
        if exchange.library_of(result) == "torch":
            result = result.detach()
            result = (
                result.float() if str(result.dtype) in ("torch.bfloat16", "torch.bool") else result
            )
        elif result.dtype == bool:
            result = result.astype(np.uint8)
        elif result.dtype.kind not in "uif":
            raise KernelError(f"{self._name} returned {result.dtype}; return integers or floats")
        return result.reshape(wanted)


class _LabelStage(_FunctionStage):
    """A stage of labels. Each block of a fixed grid keeps the objects whose centroid it holds."""

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        region, bounds = portion.region, self.shape.bounds(portion.level)
        reach = self.needs(portion).region.grown(*[self._declared.multiple - 1] * 2)
        for frame, target in portion.each_frame(out):
            labels = np.zeros((region.height, region.width), np.uint32)
            for block in squares_over(reach.clipped(bounds), self._side, bounds):
                own = frame.over(block)
                runs = Runs(*pull.cached((self, own, "runs"), partial(self._runs_of, own, pull)))
                # Where two blocks' objects overlap, the earlier block's stays.
                found = runs.clipped(region).painted(region, np.uint32)
                np.copyto(labels, found, where=labels == 0)
            pull.operations.copy(pull.operations.from_host(labels[None, ..., None]), target)

    def _runs_of(self, block: Portion, pull: Pull) -> NDArray[np.int64]:
        reach, (x, y, width, height) = self.needs(block), block.region
        labels = pull.operations.to_host(self._result_over(reach, pull))[0, ..., 0]
        if labels.dtype.kind == "f" and not (labels % 1 == 0).all():
            raise KernelError(
                f"{self._name} declares labels, and returned other than whole numbers"
            )
        runs = Runs.of(np.maximum(labels, 0), reach.region)
        places = np.unique(runs.label, return_inverse=True)[1]
        area, across, down = (
            np.bincount(places, runs.lengths * each)
            for each in (2, runs.start + runs.stop, 2 * runs.y + 1)
        )
        is_kept = ((across / area - x) // width == 0) & ((down / area - y) // height == 0)
        # The blocks take turns in numbering, so that none needs to know another's count.
        rows, columns = (
            divide_up(side, self._side) for side in self.shape.bounds(block.level)[:1:-1]
        )
        first = y // self._side * columns + x // self._side + 1
        numbers = (first + (np.cumsum(is_kept) - 1) * rows * columns) * is_kept
        if numbers.max(initial=0) >= 2**32:
            raise KernelError(f"{self._name} finds too many objects to number; crop the image")
        return np.array(runs._replace(label=places).renumbered(numbers))


def _without_gradients(library: str) -> AbstractContextManager[object]:
    if library != "torch":
        return nullcontext()
    mode: AbstractContextManager[object] = importlib.import_module("torch").no_grad()
    return mode
