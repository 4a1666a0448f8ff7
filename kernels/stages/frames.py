"""The pixels that a chain starts from: those of a stack's sources, or of a caller's array."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.stages.operations import Block, Operations
from tileloupe.kernels.stages.shape import Shape
from tileloupe.kernels.stages.stage import Portion
from tileloupe.tiles.background import in_parallel
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import Damage, Source


class InputFrames(ABC):
    """The frames of a chain's input."""

    ordinal: int | None = None
    """The GPU that they lie on, if any."""

    @cached_property
    def key(self) -> object:
        """It stands for them in a cache, without keeping them alive."""
        return object()

    @abstractmethod
    def block(self, portion: Portion, operations: Operations) -> Block: ...


class SourceFrames(InputFrames):
    """Frames that are read from a source each."""

    def __init__(self, source_at: Callable[[int], Source], shape: Shape) -> None:
        self._source_at, self._shape = source_at, shape
        self.damage: dict[int, set[Damage]] = {}
        """What reads have had to fill in, by position."""
        if shape.is_live:
            self.ordinal = getattr(source_at(0), "ordinal", None)

    def block(self, portion: Portion, operations: Operations) -> Block:
        if self.ordinal is not None and (whole := operations.in_place(self._source_at(0))):
            return whole[:, *portion.region.slices_in(self._shape.bounds())]
        return operations.from_host(self.read(portion))

    def read(self, portion: Portion) -> NDArray[Any]:
        if len(portion.positions) == 1:
            return self._frame(portion, portion.positions[0])[None]
        layout = self._shape.format
        block = np.empty(portion.block_shape(layout.channels), layout.dtype)
        with closing(in_parallel(partial(self._frame, portion), portion.positions)) as frames:
            for at, frame in enumerate(frames):
                block[at] = frame
        return block

    def _frame(self, portion: Portion, position: int) -> Pixels:
        source, dtype = self._source_at(position), self._shape.format.dtype
        if portion.level or source.format.dtype == dtype:
            pixels = source.read(*portion.region, portion.level).astype(dtype, copy=False)
        else:  # Wide integers with gaps, which the source's own float32 would round.
            samples, gaps = source.read_stored(portion.region)
            pixels = np.where(False if gaps is None else gaps, np.nan, samples.astype(dtype))
        if damage := source.damage_at(portion.level):
            self.damage[position] = self.damage.get(position, set()).union(damage)
        return pixels


def stride_of(sizes: Sequence[int], axis: int) -> int:
    """How many positions lie between two neighbours along an axis."""
    return math.prod(sizes[axis + 1 :])


def frames_in(array: Any, positions: range) -> Block:
    """A block of an array that has a stack's axes, and then rows, columns and channels."""
    sizes = array.shape[:-3]
    index: list[Any] = [int(each) for each in np.unravel_index(positions[0], sizes)]
    # Axes of length 1 share their stride with the next longer one before them.
    along = next(
        (
            at
            for at in range(len(sizes))
            if stride_of(sizes, at) == positions.step and sizes[at] > 1
        ),
        0,
    )
    index[along] = slice(index[along], index[along] + len(positions))
    return array[tuple(index)]


class ArrayFrames(InputFrames):
    """Frames that lie in one array, on the host or on a GPU."""

    def __init__(self, array: Any, shape: Shape, ordinal: int | None = None) -> None:
        self._array, self._bounds, self.ordinal = array, shape.bounds(), ordinal

    def block(self, portion: Portion, operations: Operations) -> Block:
        block = frames_in(self._array, portion.positions)[
            :, *portion.region.slices_in(self._bounds)
        ]
        if self.ordinal is not None:
            return block
        return operations.from_host(block.astype(block.dtype.newbyteorder("="), copy=False))
