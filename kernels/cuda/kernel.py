"""A pass as CUDA source, a launch shape and the bytes of its values."""

import struct
from dataclasses import dataclass, field
from enum import Enum
from functools import cache, lru_cache
from typing import NamedTuple

from tileloupe.kernels.compile import shaders
from tileloupe.kernels.compile.neighbourhoods import SideImage
from tileloupe.kernels.compile.passes import SOURCE, BufferId, Pass
from tileloupe.kernels.cuda.tuned import TunedSweep, colour_lanes
from tileloupe.tiles.pixels import LANES, PixelFormat

TILE_TYPES = {"B": "Rgba8", "H": "Rgba16", "f": "Rgba32F"}
"""The structs in pixels.cu, by the code of a tile's sample type."""
_PACKED_BYTES = {"Rgba8": 4, "Rgba16": 8, "Rgba32F": 16}
_VECTOR_BYTES = 16
_ROWS_OF_POINTS = 4
_ROLES = ("Centre", "First", "Second", "Third")


class SinkKind(Enum):
    """The kind of memory that a pass writes into. Each value names a struct in sinks.cu."""

    LINEAR = "LinearSink"
    SURFACE = "SurfaceSink"
    TILE_SURFACES = "TileSurfacesSink"


class Sink(NamedTuple):
    """Where a region of tile pixels goes."""

    handle: int
    """A device address, a surface object, or the address of a table of tile surfaces."""
    pitch: int = 0
    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0


class Kernel(NamedTuple):
    """CUDA source code, with its launch shape and the values for its arguments."""

    code: str
    threads: tuple[int, int]
    block_pixels: tuple[int, int]
    """The part of the region that one block computes."""
    shared_bytes: int = 0
    values: bytes = b""
    """The tail of `Arguments` in arguments.cu, from `radius` on."""


KernelPasses = list[tuple[Pass, Kernel]]


@dataclass(frozen=True)
class _Structure:
    """All that a kernel's code depends on, with a pass to make that code from."""

    key: tuple[object, ...]
    sink: SinkKind
    source_type: str
    output_type: str
    example: Pass = field(compare=False)


@cache
def cuda_files(*names: str) -> str:
    return "\n".join(shaders.read_source("tileloupe.kernels.cuda", name) for name in names)


def scratch_lanes(layout: PixelFormat) -> int:
    """How many floats a pixel takes between two passes."""
    return 1 if len(layout.channel_lanes) == 1 else LANES


@lru_cache(maxsize=16)
def with_kernels(
    passes: tuple[Pass, ...], sink: SinkKind, source_type: str = "", output_type: str = ""
) -> KernelPasses:
    """The types name the C++ pixels at the two ends of the chain, if those are not tiles.

    Code is made once for each structure. The same string comes back after that, so it is a quick
    key.
    """
    found = []
    for each in passes:
        end = (sink, source_type, output_type)
        if each.output is not None:
            end = (SinkKind.LINEAR, source_type, "")
        kernel = _kernel_of(_Structure(each.structure, *end, each))
        found.append((each, Kernel(*kernel[:4], _packed_values(each))))
    return found


@lru_cache(maxsize=64)
def _kernel_of(structure: _Structure) -> Kernel:
    each = structure.example
    scratch = "Grey32F" if scratch_lanes(each.format) == 1 else "Rgba32F"

    def type_of(buffer: BufferId) -> str:
        if buffer == SOURCE:
            return structure.source_type or TILE_TYPES[each.format.tile_dtype.char]
        return "Rgba32F" if isinstance(buffer, SideImage) else scratch

    inputs, output = [type_of(buffer) for buffer in each.inputs], scratch
    if each.output is None:
        output = structure.output_type or TILE_TYPES[each.output_dtype.char]
    body, changed, colours = (
        _body(each, inputs[0], output),
        _changed_lanes(each),
        colour_lanes(each.format),
    )
    code = "\n".join(
        (
            shaders.defines_of(each),
            f"#define INPUT_COUNT {len(inputs)}",
            f"#define CHANGED_LANES {changed}",
            f"#define COLOUR_LANES {colours}",
            f"#define ORDERED_LANES {LANES if changed & 8 and each.format.has_alpha else colours}",
            cuda_files("glsl.cu", "pixels.cu", "array_pixel.cu", "sinks.cu"),
            *(f"using {role}Pixel = {name};" for role, name in zip(_ROLES, inputs, strict=False)),
            f"using OutputPixel = {output};",
            f"using Sink = {structure.sink.value};",
            cuda_files("arguments.cu"),
            "struct Shader : Inputs {",
            shaders.with_float_literals(shaders.portable_code(each)),
            "};",
            body.code,
        )
    )
    return body._replace(code=code)


def _body(each: Pass, input_type: str, output_type: str) -> Kernel:
    sweep = each.sweep
    if isinstance(sweep, TunedSweep):
        code = cuda_files(*(f"tuned/{name}" for name in sweep.files))
        return Kernel(code, sweep.threads, sweep.block_pixels, sweep.shared_bytes)
    widest = max(_PACKED_BYTES.get(name, _VECTOR_BYTES) for name in (input_type, output_type))
    run = 1 if sweep else _VECTOR_BYTES // widest
    mixes = [point.formula.mixes_lanes for point in each.points]
    if run == 4 and mixes and not mixes[0]:
        defines = f"#define ROWS {_ROWS_OF_POINTS}\n#define MIXES_LANES {int(any(mixes))}\n"
        return Kernel(defines + cuda_files("lookup.cu"), (32, 8), (32 * run, 8 * _ROWS_OF_POINTS))
    rows = 1 if sweep or run > 1 else _ROWS_OF_POINTS
    defines = f"#define RUN {run}\n#define RUN_DOWN {rows}\n"
    return Kernel(defines + cuda_files("general.cu"), (32, 8), (32 * run, 8 * rows))


def _changed_lanes(each: Pass) -> int:
    """The lanes that a pass changes, as bits.

    A sweep with no points feeds another, which may want any lane.
    """
    flags = [
        any(point.lanes[lane] for point in each.points) or not each.points for lane in range(4)
    ]
    return sum(flag << lane for lane, flag in enumerate(flags))


def _packed_values(each: Pass) -> bytes:
    table = each.sweep.table if each.sweep else ()
    floats = (*shaders.range_of(each).values(), *shaders.constants_of(each), *table)
    radius = max(each.sweep.reach) if each.sweep else 0
    return struct.pack(f"i{len(floats)}f", radius, *floats)
