"""Stages that move the scene: by whole pixels, by resampling rows and columns, or by a warp."""

import math
from abc import abstractmethod

import numpy as np

from tileloupe.kernels.stages.operations import Blend, Block, Taps, Warp
from tileloupe.kernels.stages.shape import Shape
from tileloupe.kernels.stages.stage import Portion, Pull, Stage
from tileloupe.kernels.stages.taps import AxisResampling, taps_for, taps_for_shift
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.grid import Rect

Outside = tuple[float, float] | None
"""The colour and the alpha beyond an image's edge. With None, the edge repeats."""


def outside_of(shape: Shape) -> tuple[float, float]:
    """What stands for nothing in this image: missing, or else 0 and transparent."""
    return (math.nan, math.nan) if shape.has_gaps else (0, shape.format.black)


def warp_for(
    portion: Portion, move: Affine, before: Shape, outside: Outside
) -> tuple[Portion, Warp]:
    """How to sample a moved image from the nearest level of its input, and what that reads."""
    back, level = move.inverse, 0
    if portion.level:
        coarser = math.floor(math.log2(max(back.step_lengths())) + 1e-9)
        level = min(max(portion.level + coarser, 0), before.levels - 1)
    scale, finer = 1 << portion.level, 1 / (1 << level)
    back = Affine.scale(scale, scale).then(back).then(Affine.scale(finer, finer))
    reach, bounds = back.box_around(portion.region).grown(1, 1), before.bounds(level)
    given = reach.clipped(bounds)
    if not given.area:  # The nearest pixel stands for what is not read at all.
        given = Rect(min(given.x, bounds.right - 1), min(given.y, bounds.bottom - 1), 1, 1)
    of_centres = Affine.shift(0.5, 0.5).then(back).then(Affine.shift(-0.5, -0.5))
    return Portion(portion.positions, level, given), Warp(
        of_centres, given, portion.region, outside
    )


def fill_shifted(
    before: Stage, shift: Affine, outside: Outside, portion: Portion, out: Block, pull: Pull
) -> None:
    """Cubically, since a bilinear shift blurs edges, which then show in a difference.

    Only the uncovered edge and the pixels that it touches are bilinear.
    """
    shape, bounds = before.shape, before.shape.bounds(portion.level)
    across, down = (each / (1 << portion.level) for each in (shift.x0, shift.y0))
    covered = portion.region.clipped(bounds.moved(math.floor(across), math.floor(down)))
    covered = covered.clipped(bounds.moved(math.ceil(across), math.ceil(down)))
    reach, warp = warp_for(portion, shift, shape, outside)
    read = reach.region.grown(1, 1).clipped(bounds)
    given = pull.block(before, portion.over(read))
    for strip in portion.region.without(covered):
        own = warp._replace(given=read, wanted=strip)
        pull.operations.warp(given, own, shape.format, portion.within(out, strip))
    if covered.area:
        taps = (
            taps_for_shift(covered.y - read.y - down, covered.height, read.height),
            taps_for_shift(covered.x - read.x - across, covered.width, read.width),
        )
        target = portion.within(out, covered)
        pull.operations.resample(given, taps, Blend.WEIGH, shape.format, target)


def _pick_nearest(given: Block, warp: Warp, shape: Shape, out: Block, pull: Pull) -> None:
    """For a warp that keeps rows straight, or turns them by a right angle."""
    (x, y, width, height), (left, top, columns, rows), back = warp.wanted, warp.given, warp.back
    across, down = np.arange(x, x + width), np.arange(y, y + height)
    if back.keeps_axes:
        places = (
            (back.yy * down + back.y0 - top, rows),
            (back.xx * across + back.x0 - left, columns),
        )
    else:
        given = given.swapaxes(1, 2)
        places = (
            (back.xy * down + back.x0 - left, columns),
            (back.yx * across + back.y0 - top, rows),
        )
    first, second = (
        Taps(np.rint(at).clip(0, most - 1).astype(np.int32)[:, None], np.ones((len(at), 1)))
        for at, most in places
    )
    pull.operations.resample(given, (first, second), Blend.PICK, shape.format, out)


class WarpStage(Stage):
    """A stage that samples its input bilinearly, wherever its move says."""

    def __init__(self, before: Stage, shape: Shape, move: Affine, outside: Outside = None) -> None:
        super().__init__(before, shape, move)
        self._outside = outside

    def needs(self, portion: Portion) -> Portion:
        return warp_for(portion, self.move, self.input.shape, self._outside)[0]

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        reach, warp = warp_for(portion, self.move, self.input.shape, self._outside)
        if self.input.shape.format.holds_labels:  # In a preview of a move that keeps them.
            _pick_nearest(pull.block(self.input, reach), warp, self.input.shape, out, pull)
            return
        pull.operations.warp(pull.block(self.input, reach), warp, self.input.shape.format, out)


class _ExactStage(WarpStage):
    """A stage with a method of its own at full resolution. Its previews are warps."""

    @abstractmethod
    def region_for(self, region: Rect) -> Rect:
        """What a region at full resolution reads."""

    @abstractmethod
    def fill_exactly(self, portion: Portion, out: Block, pull: Pull) -> None: ...

    def needs(self, portion: Portion) -> Portion:
        if portion.level:
            return super().needs(portion)
        return portion.over(self.region_for(portion.region))

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        (super().fill if portion.level else self.fill_exactly)(portion, out, pull)


class ViewStage(_ExactStage):
    """A stage that crops, flips or turns by right angles, and so needs no work of its own."""

    only_moves = is_view = True

    def __init__(self, before: Stage, move: Affine, width: int, height: int) -> None:
        super().__init__(before, before.shape.moved(move, width, height), move)
        self._back = move.inverse
        self._steps = int(move.yy + move.yx), int(move.xx + move.xy)
        """1 or -1 for its rows and for its columns."""

    def region_for(self, region: Rect) -> Rect:
        return self._back.box_around(region)

    def samples_for(self, portion: Portion) -> int:
        return super().samples_for(portion) if portion.level else 0

    def block(self, portion: Portion, pull: Pull) -> Block:
        if portion.level:
            return super().block(portion, pull)
        return self._flipped(self._swapped(pull.block(self.input, self.needs(portion))))

    def fill_exactly(self, portion: Portion, out: Block, pull: Pull) -> None:
        pull.fill(self.input, self.needs(portion), self._swapped(self._flipped(out)))

    def _swapped(self, block: Block) -> Block:
        return block if self.move.keeps_axes else block.swapaxes(1, 2)

    def _flipped(self, block: Block) -> Block:
        return block[:, :: self._steps[0], :: self._steps[1]]


class ResampleStage(_ExactStage):
    """A stage that gives the rows and the columns other lengths."""

    def __init__(self, before: Stage, rows: AxisResampling, columns: AxisResampling) -> None:
        self._axes = rows, columns
        self._blend = {"nearest": Blend.PICK, "area": Blend.AVERAGE}.get(rows.method, Blend.WEIGH)
        move = Affine.scale(1 / columns.step, 1 / rows.step)
        shape = before.shape.moved(move, columns.length, rows.length)
        super().__init__(before, shape if self._blend is Blend.PICK else shape.unrounded(), move)

    def region_for(self, region: Rect) -> Rect:
        top, bottom = self._axes[0].reach(region.y, region.bottom)
        left, right = self._axes[1].reach(region.x, region.right)
        return Rect.from_edges(left, top, right, bottom)

    def fill_exactly(self, portion: Portion, out: Block, pull: Pull) -> None:
        (rows, columns), region = self._axes, portion.region
        taps = taps_for(rows, region.y, region.bottom), taps_for(columns, region.x, region.right)
        given = pull.block(self.input, self.needs(portion))
        pull.operations.resample(given, taps, self._blend, self.input.shape.format, out)
