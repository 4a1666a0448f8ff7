"""A pass as CUDA source, a launch shape and the bytes of its arguments."""

import struct
from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache
from typing import NamedTuple

from tileloupe.kernels.compile import shaders
from tileloupe.kernels.compile.passes import Pass
from tileloupe.kernels.cuda.tuned import TunedSweep
from tileloupe.tiles.pixels import LANES

_VECTOR_BYTES = 16
_LOOKUP_ROWS = 4
_PIXEL_TYPES = {"B": "Rgba8", "H": "Rgba16", "e": "Rgba16F", "f": "Rgba32F"}
_ROLES = ("Centre", "First", "Second", "Third", "Output")


class SinkKind(Enum):
    """The kind of memory that a pass writes into. Each value names a struct in sinks.cu."""

    LINEAR = "LinearSink"
    SURFACE = "SurfaceSink"
    TILE_SURFACES = "TileSurfacesSink"


class Sink(NamedTuple):
    """Where a region goes. Mirrors `Target` in sinks.cu."""

    handle: int
    """A device address, a surface object, or the address of a table of tile surfaces."""
    pitch: int = 0
    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class Kernel:
    """CUDA source code, with its launch shape and the values for its arguments."""

    code: str
    threads: tuple[int, int]
    block_pixels: tuple[int, int]
    """The part of the region that one block computes."""
    shared_bytes: int = 0
    values: bytes = b""
    """The tail of `Arguments` in arguments.cu, from `radius` on."""


@cache
def cuda_files(*names: str) -> str:
    return "\n".join(shaders.read_source("tileloupe.kernels.cuda", name) for name in names)


@lru_cache(maxsize=64)
def kernel_for(each: Pass, sink: SinkKind) -> Kernel:
    body = _body(each)
    types = zip(_ROLES, (*each.input_dtypes, each.output_dtype), strict=True)
    code = "\n".join(
        (
            shaders.defines_of(each),
            f"#define CHANGED_LANES {_changed_lanes(each)}",
            f"#define COLOUR_LANES {_colour_lanes(each)}",
            cuda_files("glsl.cu", "pixels.cu", "sinks.cu"),
            *(f"using {role}Pixel = {_PIXEL_TYPES[dtype.char]};" for role, dtype in types),
            f"using Sink = {sink.value};",
            cuda_files("arguments.cu"),
            "struct Shader : Inputs {",
            shaders.with_float_literals(shaders.portable_code(each)),
            "};",
            body.code,
        )
    )
    return Kernel(code, body.threads, body.block_pixels, body.shared_bytes, _packed_values(each))


def _body(each: Pass) -> Kernel:
    sweep = each.sweep
    if isinstance(sweep, TunedSweep):
        code = cuda_files(*(f"tuned/{name}" for name in sweep.files))
        return Kernel(code, sweep.threads, sweep.block_pixels, sweep.shared_bytes)
    widest = max(dtype.itemsize for dtype in (*each.input_dtypes, each.output_dtype))
    run = 1 if sweep else _VECTOR_BYTES // (LANES * widest)
    mixes = [point.formula.mixes_lanes for point in each.points]
    if run == 4 and mixes and not mixes[0]:
        defines = f"#define ROWS {_LOOKUP_ROWS}\n#define MIXES_LANES {int(any(mixes))}\n"
        code = defines + cuda_files("lookup.cu")
        return Kernel(code, (32, 8), (32 * run, 8 * _LOOKUP_ROWS))
    return Kernel(f"#define RUN {run}\n{cuda_files('general.cu')}", (32, 8), (32 * run, 8))


def _changed_lanes(each: Pass) -> int:
    """The lanes that a pass changes, as bits.

    A sweep with no points feeds another, which may want any lane.
    """
    flags = [
        any(point.lanes[lane] for point in each.points) or not each.points for lane in range(4)
    ]
    return sum(flag << lane for lane, flag in enumerate(flags))


def _colour_lanes(each: Pass) -> int:
    """How many lanes differ, not counting straight alpha."""
    first, second, _, last = each.format.lane_channels
    if each.format.associated is not None:
        return 4
    if first == second:
        return 1
    return 3 if last is None or each.format.has_alpha else 4


def _packed_values(each: Pass) -> bytes:
    table = each.sweep.table if each.sweep else ()
    floats = (*shaders.range_of(each).values(), *shaders.constants_of(each), *table)
    radius = max(each.sweep.reach) if each.sweep else 0
    return struct.pack(f"i{len(floats)}f", radius, *floats)
