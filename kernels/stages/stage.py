"""A stage: an image that is made from another, block by block, as its blocks are asked for.

A *boundary* is a step that changes the size, axes, channels or type, or that no kernel can fuse.
Each boundary is a stage, and so is each *segment* of filters between them. A stage says what its
image is like and which part of its input a block needs. It holds no pixels.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Any, NamedTuple, Protocol, TypeVar

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.squares import side_for
from tileloupe.kernels.stages.operations import Block, Operations
from tileloupe.kernels.stages.shape import Shape
from tileloupe.tiles.affine import IDENTITY, Affine
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels

T = TypeVar("T")


class Portion(NamedTuple):
    """A region of some frames, at one level."""

    positions: range
    """They run along one of the stack's axes."""
    level: int
    region: Rect

    @classmethod
    def of_frame(cls, position: int, region: Rect, level: int = 0) -> "Portion":
        return cls(range(position, position + 1), level, region)

    def over(self, region: Rect) -> "Portion":
        return Portion(self.positions, self.level, region)

    def block_shape(self, channels: int) -> tuple[int, int, int, int]:
        return len(self.positions), self.region.height, self.region.width, channels

    def each_frame(self, out: Block) -> Iterator[tuple["Portion", Block]]:
        """Each of its frames, with that frame's part of a block."""
        for at, position in enumerate(self.positions):
            yield self.of_frame(position, self.region, self.level), out[at : at + 1]

    def within(self, block: Block, region: Rect) -> Block:
        """That region of a block which covers this portion."""
        return block[:, *region.slices_in(self.region)]


class Effort(IntEnum):
    """How much it costs to compute a stage's block again, which decides whether it is cached."""

    LIGHT = auto()
    HEAVY = auto()
    WHOLE_STACK = auto()
    WHOLE_FRAME = auto()
    """Any block takes all of its frame."""


class Pull(Protocol):
    """One thread's way of getting a stage's input."""

    operations: Operations
    follows_sliders: bool

    def block(self, stage: "Stage", portion: Portion) -> Block:
        """In the stage's format. It must not be written, since it may be the caller's array."""

    def fill(self, stage: "Stage", portion: Portion, out: Block) -> None:
        """`out` is in the stage's format, or in its stored format."""

    def input_block(self, portion: Portion) -> Block: ...

    def repeated_block(self, stage: "Stage", portion: Portion) -> Block:
        """A block whose frames the next frames of the result will need again."""

    def room_for(self, stage: "Stage", samples: int) -> int:
        """How many samples of its input the stage may take at once, if it would like this many."""

    def side_block(self, key: Hashable, make: Callable[[], Block]) -> Block:
        """A block of another file, which a later call may want again."""

    def once(self, key: Hashable, find: Callable[[], T]) -> T:
        """A finding about the input, which is made only once for all its blocks."""

    def caution(self, text: str) -> None:
        """Tell the user that the result may not be what they meant."""

    def cached(self, key: Hashable, make: Callable[[], Pixels]) -> Pixels:
        """A host array that is slow to make, and is kept while there is room."""

    def read(self, stage: "Stage", portion: Portion) -> Pixels:
        """A block in host memory."""

    def measured(self, stage: "Stage", position: int, level: int) -> Chain:
        """A segment's filters, with the statistics that they need of a frame of its input."""


class Stage(ABC):
    """One image of a chain, made from the one before."""

    effort = Effort.LIGHT
    only_moves = False
    """Whether its samples are the input's, bit for bit, and cost next to nothing."""
    is_view = False
    """Whether its blocks are views of the input's."""
    joins_frames = False
    """Whether one of its frames is made from several."""
    reads_whole_frames = False
    """Whether even a preview needs its input at full resolution."""
    calls_python = False
    room: int | None = None
    """The most samples of its input to take at once, if not the backend's usual number."""
    halo = 0

    def __init__(self, before: "Stage | None", shape: Shape, move: Affine = IDENTITY) -> None:
        """`move` says where the input's positions come to lie."""
        self.input: Stage = before or self
        self.shape, self.move = shape, move
        self.earlier: tuple[Stage, ...] = (*before.earlier, before) if before else ()
        self.placement: Affine = before.placement.then(move) if before else move
        """Where the positions of the chain's input lie in this image."""
        self.kept_axes: tuple[int, ...] = (
            before.kept_axes if before else tuple(range(len(shape.axes)))
        )
        """For each of its axes, which of the chain's input that is."""
        self.chain: Chain = ()
        """The enabled steps that lead to it."""
        self.successors: dict[Chain, Stage] = {}

    @property
    def stages(self) -> tuple["Stage", ...]:
        return *self.earlier, self

    @property
    def steps(self) -> Chain:
        """Its own."""
        return self.chain[len(self.input.chain) :]

    @property
    def square_side(self) -> int:
        """The side of the squares in which it is cached."""
        return side_for(sum(each.halo for each in self.stages))

    def needs(self, portion: Portion) -> Portion:
        """The part of the input that a portion is made from."""
        if not self.halo:
            return portion
        reach = portion.region.grown(self.halo, self.halo)
        return portion.over(reach.clipped(self.shape.bounds(portion.level)))

    def samples_for(self, portion: Portion) -> int:
        """How many samples it holds at once to make a portion. Too many, and that is cut up."""
        positions, _, region = self.needs(portion)
        given = len(positions) * region.area * self.input.shape.format.channels
        return max(given, len(portion.positions) * portion.region.area * self.shape.format.channels)

    def move_of_frame(self, position: int, pull: Pull) -> Affine:
        """Where one frame's positions come to lie, for a stage that moves each in its own way."""
        return self.move

    def block(self, portion: Portion, pull: Pull) -> Block:
        layout = self.shape.format
        out = pull.operations.empty(portion.block_shape(layout.channels), layout.dtype)
        pull.fill(self, portion, out)
        return out

    @abstractmethod
    def fill(self, portion: Portion, out: Block, pull: Pull) -> None: ...


class InputStage(Stage):
    """The start of every chain: the file or the array."""

    only_moves = is_view = True

    def __init__(self, shape: Shape) -> None:
        super().__init__(None, shape)

    def block(self, portion: Portion, pull: Pull) -> Block:
        return pull.input_block(portion)

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        pull.operations.copy(pull.input_block(portion), out)


@dataclass(frozen=True, eq=False, kw_only=True)
class Boundary(Filter):
    """The declaration of a step that is a stage of its own."""

    is_boundary = True

    stage: Callable[..., Stage]
    """Takes the stage before it, and the resolved parameters as keywords. Raises FilterError."""
    moves_the_scene: bool = False
    """Whether all that it does is to move the scene, or to show another part of it."""
    reference: Any = None
