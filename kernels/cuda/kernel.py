"""A pass as CUDA source, a launch shape and the bytes of its arguments."""

import re
import struct
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from tileloupe.kernels import shaders
from tileloupe.kernels.passes import Pass
from tileloupe.tiles.pixels import LANES

PLANE_COUNT = 3
_VECTOR_BYTES = 16
_PIXEL_TYPES = {"uint8": "Rgba8", "uint16": "Rgba16", "float16": "Rgba16F", "float32": "Rgba32F"}
_DOUBLE_LITERAL = re.compile(r"(?<![\w.])((\d+\.\d*|\.\d+)(e[+-]?\d+)?|\d+e[+-]?\d+)(?![\w.])")


class SinkKind(Enum):
    """Each value names a struct in sinks.cu."""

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
    code: str
    threads: tuple[int, int]
    block_pixels: tuple[int, int]
    """The part of the region that one block computes."""
    values: bytes
    """The tail of `Arguments` in arguments.cu, from `radius` on."""


@lru_cache(maxsize=256)
def kernel_for(each: Pass, sink: SinkKind) -> Kernel:
    widest = max(dtype.itemsize for dtype in (*each.input_dtypes, each.output_dtype))
    run = 1 if each.sweep else _VECTOR_BYTES // (LANES * widest)
    code = "\n".join(
        (
            shaders.defines_of(each),
            f"#define RUN {run}",
            *(_cuda_file(name) for name in ("glsl.cu", "pixels.cu", "sinks.cu")),
            _type_names(each, sink),
            _cuda_file("arguments.cu"),
            "struct Shader : Inputs {",
            # In C++ a literal without a suffix is a double, which most GPUs are very slow at.
            _DOUBLE_LITERAL.sub(r"\1f", shaders.portable_code(each)),
            "};",
            _cuda_file("general.cu"),
        )
    )
    return Kernel(code, (32, 8), (32 * run, 8), _packed_values(each))


def _cuda_file(name: str) -> str:
    return shaders.read_source("tileloupe.kernels.cuda", name)


def _type_names(each: Pass, sink: SinkKind) -> str:
    inputs = (each.input_dtypes * PLANE_COUNT)[:PLANE_COUNT]
    names = zip(("Centre", "First", "Second", "Output"), (*inputs, each.output_dtype), strict=True)
    lines = [f"using {role}Pixel = {_PIXEL_TYPES[dtype.name]};" for role, dtype in names]
    return "\n".join((*lines, f"using Sink = {sink.value};"))


def _packed_values(each: Pass) -> bytes:
    table = each.sweep.table if each.sweep else ()
    floats = (*shaders.range_of(each), *shaders.constants_of(each), *table)
    radius = max(each.sweep.reach) if each.sweep else 0
    return struct.pack(f"i{len(floats)}f", radius, *floats)
