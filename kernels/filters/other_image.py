"""Steps with a second image: arithmetic between the two, and aligning one to the other."""

import math
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

from tileloupe.kernels.chain.parameters import Choice, File, SideFile
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters.channels import fill_alpha
from tileloupe.kernels.filters.geometry import Fill, filled_with
from tileloupe.kernels.filters.phase_correlation import shift_between
from tileloupe.kernels.stages.frames import SourceFrames
from tileloupe.kernels.stages.moves import fill_shifted
from tileloupe.kernels.stages.operations import Block
from tileloupe.kernels.stages.shape import Shape
from tileloupe.kernels.stages.stage import Boundary, Portion, Pull, Stage
from tileloupe.tiles import geo
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.grid import Rect

_LONGEST_CORRELATED_SIDE = 4096
# The transforms of the largest size take most of a gigabyte.
_correlating = Lock()


class _OtherImage:
    """The second image, with one frame for each of the image's, or one for all."""

    def __init__(self, file: SideFile | None, usage: str, own: Shape) -> None:
        if not file:
            raise FilterError(f"it needs a second image; name one, as in {usage}=FILE")
        self.file, self.name = file, file.path.name
        self.shape = shape = Shape.of(file.stack, file.source)
        self.frames = SourceFrames(file.stack.source_at, shape)
        if shape.bounds() != own.bounds():
            raise FilterError(
                f"{self.name} is {shape.width}x{shape.height} and the image is {own.width}x"
                f"{own.height} at this step; crop or resize one of them to the other's size"
            )
        sizes = [[axis.size for axis in each.axes] for each in (shape, own)]
        is_alike = sizes[0] == sizes[1] or (
            min(map(len, sizes)) == 1 and shape.positions == own.positions
        )
        if shape.positions > 1 and not is_alike:
            theirs, ours = ("x".join(map(str, each)) or "1" for each in sizes)
            raise FilterError(
                f"{self.name} has {theirs} frames and the image has {ours}; give it one frame, as "
                f"project does, or as many as the image"
            )

    def portion_for(self, portion: Portion) -> Portion:
        return portion if self.shape.positions > 1 else portion._replace(positions=range(1))


class _CombineStage(Stage):
    def __init__(self, before: Stage, operation: str, **file: Any) -> None:
        """The file's parameter is named `with`, which is a word of Python's."""
        super().__init__(before, before.shape.of_new_values())
        self._operation = operation
        self._other = other = _OtherImage(file["with"], "combine:with", before.shape)
        theirs, ours = other.shape.format.colour_channels, before.shape.format.colour_channels
        if theirs not in (1, ours):
            raise FilterError(
                f"{other.name} has {theirs} channels and the image has {ours}; give it as many, or "
                f"one, as select and grey do"
            )

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        other, theirs, layout = (
            self._other,
            self._other.portion_for(portion),
            self.input.shape.format,
        )
        read = partial(other.frames.block, theirs, pull.operations)
        second = pull.side_block((other.file, theirs), read)[
            ..., : other.shape.format.colour_channels
        ]
        first, colours = pull.block(self.input, portion), slice(layout.colour_channels)
        pull.operations.combine(self._operation, first[..., colours], second, out[..., colours])
        fill_alpha(self, first, out, pull)


COMBINE = Boundary(
    name="combine",
    summary="Do arithmetic with a second image, such as subtracting a reference, in float32",
    parameters=(
        File("with", None, "The second image"),
        Choice(
            "operation",
            "subtract",
            "What to do with the two values",
            ("add", "subtract", "multiply", "divide", "difference", "min", "max"),
        ),
    ),
    stage=_CombineStage,
)


class _AlignStage(Stage):
    """Its shift differs from frame to frame, so regions and the view do not follow it."""

    reads_whole_frames = True
    halo = 2

    def __init__(self, before: Stage, to: SideFile | None, match: str, fill: float | None) -> None:
        shape, layout = before.shape.unrounded(), before.shape.stored_format
        # A black edge would be the largest difference from the second image.
        is_missing = fill is None and layout.is_float and not layout.has_alpha
        self._outside = filled_with(math.nan if is_missing else fill, before.shape)
        self._by_phase = match == "phase"
        self._other = _OtherImage(to, "align:to", shape)
        if geo.is_placed(ground := self._other.shape.metadata.geo_tags):
            tags = geo.placed_as(shape.metadata.geo_tags, ground)
            shape = replace(shape, metadata=replace(shape.metadata, geo_tags=tags))
        super().__init__(before, shape)

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        for frame, target in portion.each_frame(out):
            move = self.move_of_frame(frame.positions[0], pull)
            fill_shifted(self.input, move, self._outside, frame, target, pull)

    def move_of_frame(self, position: int, pull: Pull) -> Affine:
        return pull.once((self, position), partial(self._find_move, position, pull))

    def _find_move(self, position: int, pull: Pull) -> Affine:
        shape, other = self.input.shape, self._other
        width, height = (min(side, _LONGEST_CORRELATED_SIDE) for side in shape.bounds()[2:])
        middle = Rect((shape.width - width) // 2, (shape.height - height) // 2, width, height)
        portion = Portion.of_frame(position, middle)
        moving = pull.read(self.input, portion)[0, ..., : shape.format.colour_channels]
        fixed = other.frames.read(other.portion_for(portion))[0]
        fixed = fixed[..., : other.shape.format.colour_channels]
        with _correlating:
            shift = shift_between(fixed, moving, self._by_phase)
        if shift.is_doubtful:
            pull.caution("align found no shift, but it finds one with match=intensity")
        return Affine.shift(shift.across, shift.down)


ALIGN = Boundary(
    name="align",
    summary="Shift each frame onto a second image, to a tenth of a pixel",
    parameters=(
        File("to", None, "The image that stays where it is"),
        Choice(
            "match",
            "phase",
            "phase weighs all detail alike; intensity suits images with the same pattern of noise",
            ("phase", "intensity"),
        ),
        Fill("fill", None, "The value in the uncovered edge; auto is missing in a float image"),
    ),
    stage=_AlignStage,
    moves_the_scene=True,
)
