"""Steps that move the scene: cropping, flipping, turning and resizing."""

import math
from dataclasses import dataclass
from typing import Any

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Choice, Intensity, Number, WholeNumber
from tileloupe.kernels.chain.steps import Step
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.stages.moves import ResampleStage, ViewStage, WarpStage, outside_of
from tileloupe.kernels.stages.shape import Shape
from tileloupe.kernels.stages.stage import Boundary, Stage
from tileloupe.kernels.stages.taps import AxisResampling
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.grid import Rect

# One pixel of a result is never cut up, so all that it averages must fit in memory.
_MOST_SHRINKING = 4096
_MISSING = "missing"


def _crop(before: Stage, x: int, y: int, width: int | None, height: int | None) -> Stage:
    bounds = before.shape.bounds()
    wanted = Rect(x, y, width or bounds.width - x, height or bounds.height - y)
    if min(wanted[2:]) < 1 or not bounds.contains(wanted):
        size = f"{width}x{height} pixels at " if width and height else "the part from "
        raise FilterError(
            f"the image is {bounds.width}x{bounds.height}, so {size}x {x}, y {y} would reach "
            f"outside it; keep x + width within {bounds.width}, and y + height "
            f"within {bounds.height}"
        )
    return ViewStage(before, Affine.shift(-x, -y), wanted.width, wanted.height)


CROP = Boundary(
    name="crop",
    summary="Keep a rectangle",
    parameters=(
        WholeNumber("x", 0, "The left edge"),
        WholeNumber("y", 0, "The top edge"),
        WholeNumber("width", None, "With auto, it reaches the right edge", 1),
        WholeNumber("height", None, "With auto, it reaches the bottom edge", 1),
    ),
    stage=_crop,
    moves_the_scene=True,
)


def _flip(before: Stage, axis: str) -> Stage:
    width, height = before.shape.width, before.shape.height
    move = Affine(xx=-1, x0=width) if axis == "horizontal" else Affine(yy=-1, y0=height)
    return ViewStage(before, move, width, height)


FLIP = Boundary(
    name="flip",
    summary="Mirror the image: horizontal swaps left and right, and vertical top and bottom",
    parameters=(Choice("axis", "horizontal", "The direction", ("horizontal", "vertical")),),
    stage=_flip,
    moves_the_scene=True,
)


@dataclass(frozen=True)
class Fill(Intensity):
    """An intensity that may also be missing."""

    @property
    def expects(self) -> str:
        return f"{_MISSING}, {super().expects}"

    def check(self, given: object) -> Any:
        is_missing = str(given).strip().lower() in (_MISSING, "nan")
        return _MISSING if is_missing else super().check(given)

    def resolve(self, value: Any, image: ImageInfo) -> float | None:
        return math.nan if value == _MISSING else super().resolve(value, image)

    def plain(self, value: Any) -> float | str:
        return _MISSING if value == _MISSING else super().plain(value)


def filled_with(fill: float | None, shape: Shape) -> tuple[float, float]:
    """The colour and the alpha where a move uncovers the canvas. Raises FilterError."""
    if fill is None:
        return outside_of(shape)
    if math.isnan(fill) and not (shape.stored_format.is_float or shape.has_gaps):
        raise FilterError(
            f"{shape.stored_format.dtype} has no missing value to fill with; give a number, or put "
            f"convert:dtype=float32 first"
        )
    return fill, shape.format.white


def _refuse_labels(before: Stage, cure: str) -> None:
    if before.shape.format.holds_labels:
        raise FilterError(f"labels cannot be averaged; {cure}")


def _rotate(before: Stage, degrees: float, fill: float | None) -> Stage:
    shape, is_right_angle = before.shape, not degrees % 90
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    if is_right_angle:
        cos, sin = round(cos), round(sin)
    width = int(abs(cos) * shape.width + abs(sin) * shape.height + 0.5)
    height = int(abs(sin) * shape.width + abs(cos) * shape.height + 0.5)
    move = Affine.shift(-shape.width / 2, -shape.height / 2).then(Affine(cos, sin, 0, -sin, cos, 0))
    move = move.then(Affine.shift(width / 2, height / 2))
    if is_right_angle:
        return ViewStage(before, move, width, height)
    _refuse_labels(before, "turn the image before they are found")
    outside = filled_with(fill, shape)
    return WarpStage(before, shape.moved(move, width, height).unrounded(), move, outside)


ROTATE = Boundary(
    name="rotate",
    summary="Turn the image anticlockwise, on a canvas that grows to hold it",
    parameters=(
        Number("degrees", 90, "The angle", -360, 360, usual=(-180, 180)),
        Fill("fill", None, "The value in the corners; auto is 0, transparent or nodata"),
    ),
    stage=_rotate,
    moves_the_scene=True,
)


def _resampled(
    before: Stage, method: str, size: tuple[int, int], steps: tuple[float, float]
) -> Stage:
    shape = before.shape
    if min(size) < 1:
        raise FilterError(f"nothing would be left of {shape.width}x{shape.height}; shrink it less")
    if method == "area" and max(steps) > _MOST_SHRINKING:
        raise FilterError(f"one step shrinks by at most {_MOST_SHRINKING} times; use two")
    if method != "nearest":
        _refuse_labels(before, "use resize with method=nearest")
    averages = min(steps) >= 1
    columns = AxisResampling(method, shape.width, size[0], steps[0], averages)
    rows = AxisResampling(method, shape.height, size[1], steps[1], averages)
    return ResampleStage(before, rows, columns)


def _resize(
    before: Stage, scale: float, width: int | None, height: int | None, method: str
) -> Stage:
    across, down = before.shape.width, before.shape.height
    if not (width or height):
        size = round(across * scale), round(down * scale)
        step = 1.0 if size == (across, down) else 1 / scale  # As OpenCV, which then copies.
        return _resampled(before, method, size, (step, step))
    if scale != 1:
        raise FilterError("scale and a size are both given; set scale to 1, or the size to auto")
    width = width or max(round(across * (height or down) / down), 1)
    height = height or max(round(down * width / across), 1)
    # Twice inverted as in OpenCV, whose `nearest` depends on the last bit.
    return _resampled(before, method, (width, height), (1 / (width / across), 1 / (height / down)))


RESIZE = Boundary(
    name="resize",
    summary="Scale the image by a factor, or to a width and a height",
    parameters=(
        Number("scale", 1, "The factor for both sides", 0.0001, 1000, usual=(0.05, 2)),
        WholeNumber("width", None, "With auto, it follows from the height or the scale", 1),
        WholeNumber("height", None, "With auto, it follows from the width or the scale", 1),
        Choice("method", "area", "Only area never aliases", ("area", "linear", "cubic", "nearest")),
    ),
    stage=_resize,
    moves_the_scene=True,
)


def _bin(before: Stage, factor: int) -> Stage:
    size = before.shape.width // factor, before.shape.height // factor
    return _resampled(before, "area", size, (float(factor), float(factor)))


BIN = Boundary(
    name="bin",
    summary="Shrink the image to the means of square blocks",
    parameters=(
        Number("factor", 2, "A block's side", 1, _MOST_SHRINKING, is_whole=True, usual=(1, 16)),
    ),
    stage=_bin,
    moves_the_scene=True,
)


def moves_the_scene(step: Step) -> bool:
    return isinstance(step.filter, Boundary) and step.filter.moves_the_scene


def _place(before: Stage, move: Affine, width: int, height: int) -> Stage:
    shape = before.shape.moved(move, width, height).unrounded()
    return WarpStage(before, shape, move, outside_of(shape))


_PLACE = Boundary(name="place", summary="", stage=_place, moves_the_scene=True)


def placing_step(move: Affine, width: int, height: int) -> Step:
    """A step that moves the scene so. Users cannot write it; it lines two results up."""
    return Step(_PLACE, (True,), (("move", move), ("width", width), ("height", height)))
