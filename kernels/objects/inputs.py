"""The two images of a search: one has the objects, and they are measured on the other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.chain.parameters.choices import find_channels
from tileloupe.kernels.chain.steps import Chain, Step, enabled_steps, split_at_last_boundary
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters import along_axis, channels, other_image
from tileloupe.kernels.filters.flat_field import FLAT_FIELD
from tileloupe.kernels.filters.geometry import moves_the_scene
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.objects.runs import Flags
from tileloupe.kernels.stages.evaluation import Evaluation
from tileloupe.kernels.stages.function import PythonStep
from tileloupe.kernels.stages.operations import Block
from tileloupe.kernels.stages.plan import stage_after
from tileloupe.kernels.stages.pull import BlockPull
from tileloupe.kernels.stages.stage import Portion, Stage
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels

T = TypeVar("T")
_CHANGE_ONLY_VALUES = channels.CONVERT, along_axis.SMOOTH_FRAMES, other_image.COMBINE


class NeedsChannel(FilterError):
    """The result has several channels, and none is named as the one with the objects."""


def measured_chain(chain: Chain) -> Chain:
    """The steps that calibrate the image and give it its shape, without the other filters."""
    kept: list[Step] = []
    is_filtered = has_other_channels = False
    for step in enabled_steps(chain):
        if isinstance(step.filter, PythonStep):
            is_filtered = True
            has_other_channels |= step.filter.declared.channels is not None
        elif step.filter is FLAT_FIELD and not is_filtered:
            kept.append(step)
        elif not step.is_boundary:
            is_filtered = True
        elif _gives_the_frames(step):
            kept.append(step)
        elif not (has_other_channels or (is_filtered and step.filter in _CHANGE_ONLY_VALUES)):
            kept.append(step)  # After a filter, the others would be meant for the mask.
    return tuple(kept)


def original_chain(chain: Chain) -> Chain:
    """The fewest of those steps that give frames which lie as the result's do."""
    steps = measured_chain(chain)
    while steps and not _gives_the_frames(steps[-1]):
        steps = steps[:-1]
    return steps


def _gives_the_frames(step: Step) -> bool:
    return moves_the_scene(step) or step.filter is along_axis.PROJECT


class ObjectStages(NamedTuple):
    """The stages of a search."""

    objects: Stage
    """Its first channel is the mask or the labels."""
    measured: Stage


@lru_cache(maxsize=8)
def stages_for(start: Stage, chain: Chain, channel: int | str | None) -> ObjectStages:
    """Raises FilterError if the chain does not suit, or its result has several channels."""
    result, measured = stage_after(start, chain), stage_after(start, measured_chain(chain))
    labelled = next((each for each in result.stages[1:] if each.shape.format.holds_labels), None)
    if labelled and not (result.shape.format.holds_labels or start.shape.format.holds_labels):
        raise FilterError(
            f"the steps after {labelled.steps[0].filter.name} make plain values of its labels, "
            f"which would join objects that touch; put them before it"
        )
    count, names = result.shape.format.colour_channels, result.shape.channel_names
    if channel is None and count > 1:
        listed = ", ".join(
            f"{at} ({name})" if name else str(at) for at, name in enumerate(names[:8])
        )
        raise NeedsChannel(
            f"the result has {count} channels; say which has the objects, as in --channel 0 or "
            f"channel=0. They are {listed}{', ...' * (count > 8)}"
        )
    place = find_channels([channel or 0], names)[0]
    if result.shape.format.channels == 1:
        return ObjectStages(result, measured)
    select = Step.with_defaults(channels.SELECT).updated({"keep": place})
    return ObjectStages(stage_after(start, (*with_levels_in(chain, place), select)), measured)


def with_levels_in(chain: Chain, channel: int) -> Chain:
    """With the last filters' levels found in one channel. One for all channels would suit none."""
    head, filters = split_at_last_boundary(chain)
    return head + tuple(
        step.updated({"channels": channel}) if step.filter.finds and not step.values[-2] else step
        for step in filters
    )


@dataclass(frozen=True)
class StageFrame:
    """One frame of a stage, at one level. Any thread may read it."""

    evaluation: Evaluation
    stage: Stage
    position: int
    level: int = 0
    is_preview: bool = False
    """Whether whole-image filters may go by the coarsest level."""

    @property
    def bounds(self) -> Rect:
        return self.stage.shape.bounds(self.level)

    @property
    def above(self) -> float:
        """What a sample must exceed to be above black, once it is rounded to the image's type."""
        return 0 if self.stage.shape.stored_format.is_float else 0.5

    def with_pull(self, backend: str, token: Token, work: Callable[[BlockPull], T]) -> T:
        return self.evaluation.with_pull(backend, token, work, self.is_preview)

    def block(self, region: Rect, pull: BlockPull) -> Block:
        """In the backend's memory, as the chain's result would be written, but with NaN in gaps."""
        portion, shape = Portion.of_frame(self.position, region, self.level), self.stage.shape
        if shape.has_gaps or shape.is_rounded:
            return pull.block(self.stage, portion)
        layout = shape.stored_format
        out = pull.operations.empty(portion.block_shape(layout.channels), layout.dtype)
        pull.fill(self.stage, portion, out)
        return out

    def read(self, region: Rect, backend: str, token: Token) -> Pixels:
        """Its colour channels, in host memory."""
        is_on_host = self.evaluation.frames.ordinal is None and not self.level
        if is_on_host and all(each.only_moves for each in self.stage.stages):
            backend = "cpu"
        block = self.with_pull(
            backend, token, lambda pull: pull.operations.to_host(self.block(region, pull))
        )
        pixels: Pixels = block[0, ..., : self.stage.shape.format.colour_channels]
        return pixels


@dataclass(frozen=True)
class ObjectInputs:
    """The frames of one search."""

    objects: StageFrame
    measured: StageFrame
    holds_labels: bool = False
    keeps_labels: bool = False
    """Whether they are the user's own numbers, which the table must have too."""

    @classmethod
    def of(
        cls,
        evaluation: Evaluation,
        start: Stage,
        chain: Chain,
        options: ObjectOptions,
        position: int,
        labels: tuple[Evaluation, Stage] | None = None,
    ) -> "ObjectInputs":
        """`labels` is a label image to take the objects from. Raises FilterError."""
        if not labels:
            objects, measured = stages_for(start, chain, options.channel)
            frames = (StageFrame(evaluation, each, position) for each in (objects, measured))
            return cls(next(frames), next(frames), objects.shape.format.holds_labels)
        measured = stage_after(start, measured_chain(chain))
        _check_labels_suit(labels[1], measured)
        own = StageFrame(*labels, position if labels[1].shape.positions > 1 else 0)
        return cls(own, StageFrame(evaluation, measured, position), True, True)

    def as_preview(self, evaluation: Evaluation, level: int) -> "ObjectInputs":
        objects, measured = (
            replace(each, evaluation=evaluation, level=level, is_preview=True)
            for each in (self.objects, self.measured)
        )
        return replace(self, objects=objects, measured=measured)


def _check_labels_suit(labels: Stage, measured: Stage) -> None:
    theirs, ours = labels.shape, measured.shape
    if theirs.format.channels > 1:
        raise FilterError(
            f"a label image has one channel, and this has {theirs.format.channels}; if its labels "
            f"are the indices of a palette, save it as grey"
        )
    if theirs.bounds() != ours.bounds():
        raise FilterError(
            f"the label image is {theirs.width}x{theirs.height}, and the chain's result is "
            f"{ours.width}x{ours.height}; they must be of one size"
        )
    if theirs.positions not in (1, ours.positions):
        raise FilterError(
            f"the label image has {theirs.positions} frames and the image has {ours.positions}; "
            f"give it one, or as many"
        )


def is_known(plane: NDArray[Any]) -> Flags | None:
    """None if no sample is missing."""
    known: Flags | None = np.isfinite(plane) if plane.dtype.kind == "f" else None
    return None if known is None or known.all() else known


def as_labels(plane: NDArray[Any]) -> NDArray[Any]:
    """With 0 for whatever is missing or negative. Raises FilterError unless they are whole."""
    if plane.dtype.kind != "f":
        return plane if plane.dtype.kind == "u" else np.maximum(plane, 0)
    labels = np.where(np.isfinite(plane) & (plane > 0), plane, 0)
    if (labels % 1).any() or labels.max() > 2**53:
        raise FilterError("a label image has whole numbers, and this has others; threshold it")
    return labels.astype(np.int64)
