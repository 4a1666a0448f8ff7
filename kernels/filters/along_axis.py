"""Steps along an axis of a stack: projections, and smoothing from frame to frame."""

from collections.abc import Iterator

from tileloupe.kernels.chain.parameters import AxisName, Choice, Number, WholeNumber
from tileloupe.kernels.chain.parameters.choices import find_axis
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters.channels import fill_alpha
from tileloupe.kernels.stages.frames import stride_of
from tileloupe.kernels.stages.operations import Block
from tileloupe.kernels.stages.stage import Boundary, Effort, Portion, Pull, Stage
from tileloupe.tiles.pixels import LANES

_FRAME_SAMPLES = 2**23
_STREAMED_SAMPLES = 2**25
_SORTED_SAMPLES = 2**26
_NEW_VALUES = "mean", "sum", "deviation"


class _ProjectStage(Stage):
    effort, joins_frames = Effort.WHOLE_STACK, True

    def __init__(
        self, before: Stage, axis: str | None, method: str, first: int, last: int | None
    ) -> None:
        given = before.shape
        place = find_axis(given.axes, axis, "ZT")
        name, self._size = given.axes[place]
        last = self._size - 1 if last is None else last
        if not first <= last < self._size:
            raise FilterError(
                f"{name} runs from 0 to {self._size - 1}, so {first} to {last} is no range of it; "
                f"keep first and last within that, in order"
            )
        shape = given.without_axis(place)
        if method in _NEW_VALUES:
            shape = shape.of_new_values()
        super().__init__(before, shape.unrounded() if method == "median" else shape)
        self.kept_axes = before.kept_axes[:place] + before.kept_axes[place + 1 :]
        self._method, self._indices = method, range(first, last + 1)
        self._stride = stride_of([each.size for each in given.axes], place)
        self.room = _SORTED_SAMPLES if method == "median" else _FRAME_SAMPLES
        # Each piece of the result would otherwise have every whole frame made again.
        self.effort = max(self.effort, *(each.effort for each in before.stages))

    @property
    def square_side(self) -> int:
        """Large, since many files decode a whole frame for any part of it."""
        if self.effort is Effort.WHOLE_FRAME:
            return max(self.shape.width, self.shape.height)
        return 2048 if self.shape.format.channels <= LANES else 1024

    def needs(self, portion: Portion) -> Portion:
        """For its first frame. The others follow one by one."""
        outer, inner = divmod(portion.positions[0], self._stride)
        start = outer * self._size * self._stride + inner
        along = range(start, start + self._size * self._stride, self._stride)
        return portion._replace(positions=along[self._indices.start : self._indices.stop])

    def samples_for(self, portion: Portion) -> int:
        samples = portion.region.area * self.shape.format.channels
        if self._method == "median":
            return len(self._indices) * samples
        return 0 if self.effort is Effort.WHOLE_FRAME else samples

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        layout, count, operations = self.input.shape.format, len(self._indices), pull.operations
        for frame, target in portion.each_frame(out):
            if not (layout.has_alpha and self._method in _NEW_VALUES):
                operations.reduce(self._method, self._blocks(frame, pull), count, target)
                continue
            colours = (block[..., :-1] for block in self._blocks(frame, pull))
            operations.reduce(self._method, colours, count, target[..., :-1])
            # A sum of alphas, or their spread, would be no alpha.
            alpha = operations.empty(frame.block_shape(1), target.dtype)
            operations.reduce(
                "mean", (b[..., -1:] for b in self._blocks(frame, pull)), count, alpha
            )
            fill_alpha(self, alpha, target, pull)

    def _blocks(self, frame: Portion, pull: Pull) -> Iterator[Block]:
        whole = self.needs(frame)
        at_once = len(whole.positions)
        if self._method != "median":
            samples = frame.region.area * self.shape.format.channels
            at_once = max(pull.room_for(self, _STREAMED_SAMPLES) // samples, 1)
        for first in range(0, len(whole.positions), at_once):
            yield pull.block(
                self.input, whole._replace(positions=whole.positions[first:][:at_once])
            )


PROJECT = Boundary(
    name="project",
    summary="Reduce an axis of a stack to one frame, such as the brightest of each pixel along Z",
    parameters=(
        AxisName("axis", None, "With auto, Z if there is one, and else T"),
        Choice(
            "method",
            "max",
            "A mean, sum or deviation is float32",
            ("max", "min", "mean", "median", "sum", "deviation"),
        ),
        WholeNumber("first", 0, "The first frame to take, from 0"),
        WholeNumber("last", None, "The last frame to take; auto is the axis's last"),
    ),
    stage=_ProjectStage,
)


class _SmoothFramesStage(Stage):
    joins_frames, room = True, _STREAMED_SAMPLES

    def __init__(self, before: Stage, axis: str | None, radius: int, method: str) -> None:
        super().__init__(before, before.shape.unrounded())
        axes = before.shape.axes
        place = find_axis(axes, axis, "TZ")
        self._size, self._stride = axes[place].size, stride_of([each.size for each in axes], place)
        self._radius, self._method = radius, method

    def samples_for(self, portion: Portion) -> int:
        frames = len(portion.positions) + 2 * self._radius
        return frames * portion.region.area * self.shape.format.channels

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        if len(portion.positions) > 1 and portion.positions.step != self._stride:
            for frame, target in portion.each_frame(out):
                self.fill(frame, target, pull)
            return
        given, radius = self._with_neighbours(portion, pull), self._radius
        count = 2 * radius + 1
        for at in range(len(portion.positions)):
            pull.operations.reduce(self._method, [given[at : at + count]], count, out[at : at + 1])
        if given.dtype.kind == out.dtype.kind == "f":  # A missing sample stays missing.
            pull.operations.combine("mask", out, given[radius:][: len(portion.positions)], out)

    def _with_neighbours(self, portion: Portion, pull: Pull) -> Block:
        """Beyond the ends of the axis, the first and the last frame repeat."""
        first, count, stride = portion.positions[0], len(portion.positions), self._stride
        index = first // stride % self._size
        before, after = min(self._radius, index), min(self._radius, self._size - index - count)
        positions = range(first - before * stride, first + (count + after) * stride, stride)
        given = pull.repeated_block(self.input, portion._replace(positions=positions))
        if before == after == self._radius:
            return given
        operations, start = pull.operations, self._radius - before
        padded = operations.empty((count + 2 * self._radius, *given.shape[1:]), given.dtype)
        operations.copy(given, padded[start : start + len(positions)])
        for edge, beyond in (
            (given[:1], padded[:start]),
            (given[-1:], padded[start + len(positions) :]),
        ):
            if beyond.shape[0]:
                operations.copy(edge, beyond)
        return padded


SMOOTH_FRAMES = Boundary(
    name="smooth-frames",
    summary="Remove noise with a running mean or median along an axis of a stack",
    parameters=(
        AxisName("axis", None, "With auto, T if there is one, and else Z"),
        Number("radius", 1, "The frames on each side", 0, 64, is_whole=True, usual=(0, 16)),
        Choice("method", "mean", "A median also removes flashes", ("mean", "median")),
    ),
    stage=_SmoothFramesStage,
)
