"""Pass code that is written once, in the part of GLSL that cuda/glsl.cu also gives to CUDA.

Each backend supplies `centre`, `fetch`, `fetch_second`, `fetch_third`, `radius`, `black`, `white`,
`lowest`, `highest`, `CONSTANT(i)` and `TABLE(i)`, and calls `result_at` for every pixel.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from tileloupe.kernels.compile.passes import SOURCE, Pass
from tileloupe.kernels.compile.plan import PointOp
from tileloupe.tiles.pixels import LANES

_DOUBLE_LITERAL = re.compile(
    r"(?<![\w.])((\d+\.\d*|\.\d+)([eE][+-]?\d+)?|\d+[eE][+-]?\d+)(?![\w.])"
)


@cache
def read_source(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")


def constants_of(each: Pass) -> list[float]:
    """The values behind `CONSTANT(i)`. Never empty, since GLSL and C have no empty arrays."""
    return [value for point in each.points for value in point.formula.constants.values()] or [0.0]


def range_of(each: Pass) -> dict[str, float]:
    black, white = each.format.black, each.format.white
    lowest = highest = 0.0
    if not each.format.is_float:  # A wide type's end rounds up, and a cast then saturates.
        limits = np.iinfo(each.format.dtype)
        lowest, highest = float(limits.min), float(limits.max)
    return {"black": black, "white": white, "lowest": lowest, "highest": highest}


def defines_of(each: Pass) -> str:
    defines = {
        "HAS_WINDOW": bool(each.sweep and (each.sweep.shader or each.sweep.code)),
        "HAS_ALPHA": each.format.has_straight_alpha,
        "IS_ASSOCIATED": bool(each.format.associated),
        "MAY_BE_MISSING": each.format.is_float,
        "ROUNDS": each.is_final and not each.format.is_float,
        "CONSTANT_COUNT": len(constants_of(each)),
        "TABLE_CAPACITY": each.sweep.table_capacity if each.sweep else 1,
        **dict(each.sweep.defines if each.sweep else ()),
    }
    lines = [f"#define {name} {int(value)}\n" for name, value in defines.items()]
    if own := each.format.associated:
        lanes = (channel in own for channel in each.format.lane_channels)
        lines.append(f"#define ASSOCIATED_LANES {_bvec4(lanes)}\n")
    return "".join(lines) + f"#define CLAMPED_LANES {_bvec4(_lanes_that_may_overflow(each))}\n"


def _lanes_that_may_overflow(each: Pass) -> list[bool]:
    """The lanes to clamp.

    Clamping costs as much as a small filter, so a lane that is known to fit goes without.
    """
    if any(buffer != SOURCE for buffer in each.inputs) or each.format.tile_dtype.kind == "f":
        return [True] * LANES
    fits = "window" if each.sweep and each.sweep.keeps_range else None
    free = [point for point in each.points if point.formula.expression != fits]
    return [any(point.lanes[lane] for point in free) for lane in range(LANES)]


def _bvec4(lanes: Iterable[bool]) -> str:
    return f"bvec4({', '.join(str(lane).lower() for lane in lanes)})"


def portable_code(each: Pass) -> str:
    """Everything up to `result_at`. It depends on the chain's shape, not on its values."""
    sweep = each.sweep
    window = read_source(__name__, f"{sweep.shader}.glsl") if sweep and sweep.shader else ""
    window += sweep.code if sweep else ""
    common, result = (read_source(__name__, name) for name in ("common.glsl", "result.glsl"))
    return "\n".join((common, window, _fused_points(each), result))


@lru_cache(maxsize=64)
def with_float_literals(code: str) -> str:
    """Add the suffix `f`.

    In C a literal without it is a double, which most GPUs are very slow at.
    """
    return _DOUBLE_LITERAL.sub(r"\1f", code)


def point_statements(each: Pass) -> list[str]:
    blocks, first_constant = [], 0
    for point in each.points:
        formula = point.formula
        names = enumerate(formula.constants, first_constant)
        lines = [f"float {name} = CONSTANT({index});" for index, name in names]
        lines += _assignments(point)
        blocks.append("    { " + " ".join(lines) + " }\n")
        first_constant += len(formula.constants)
    return blocks


def _assignments(point: PointOp) -> list[str]:
    result, lanes = f"vec4({point.formula.expression})", _bvec4(point.lanes)
    if point.most_cover is None and not point.following_alpha:
        return [f"v = changed(v, {result}, {lanes});"]
    lines = ["vec4 stored = v;"]
    if point.most_cover is not None:
        lines.append(f"vec4 cover = colour_cover(v, {point.most_cover:.9e});")
        lines.append("v = uncovered_colour(v, cover);")
        result += " * cover"
    if point.has_stored_window:
        lines.append("window = straight_colour(window);")
    lines.append(f"v = changed(stored, {result}, {lanes});")
    if point.following_alpha:
        lines.append(f"v = changed(v, v * alpha_gain(stored, v), {_bvec4(point.following_alpha)});")
    return lines


def _fused_points(each: Pass) -> str:
    """Two functions, split where lanes first mix: what comes before that can be tabulated."""
    blocks = point_statements(each)
    if each.sweep and not each.points:
        blocks.append("    v = window;\n")
    mixers = (index for index, point in enumerate(each.points) if point.formula.mixes_lanes)
    split = next(mixers, len(blocks))
    return (
        f"vec4 leading_points(vec4 v, vec4 window) {{\n{''.join(blocks[:split])}    return v;\n}}\n"
        f"vec4 remaining_points(vec4 v) {{\n{''.join(blocks[split:])}    return v;\n}}\n"
    )
