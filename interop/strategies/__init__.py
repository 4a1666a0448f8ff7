"""Every strategy, by name. To add one, write it in a file here and list it below."""

from collections.abc import Mapping
from pkgutil import resolve_name
from types import MappingProxyType
from typing import Any

from tileloupe.interop.strategies.base import Strategy
from tileloupe.kernels.gl.renderer import Renderer

_LISTED = (
    "cuda_per_tile:CudaPerTile",
    "cuda_batched:CudaBatched",
    "cuda_atlas:CudaAtlas",
    "cuda_pbo:CudaPbo",
    "cuda_host:CudaHost",
    "gl_per_tile:GlPerTile",
    "gl_batched:GlBatched",
    "gl_compute:GlCompute",
    "opencl_per_tile:OpenClPerTile",
    "opencl_batched:OpenClBatched",
    "cpu:Cpu",
    "cuda_compute_only:CudaComputeOnly",
    "opencl_compute_only:OpenClComputeOnly",
)
_ALL: list[type[Strategy[Any]]] = [resolve_name(f"{__name__}.{each}") for each in _LISTED]
STRATEGIES: Mapping[str, type[Strategy[Any]]] = MappingProxyType({s.name: s for s in _ALL})
DISPLAYING = tuple(strategy.name for strategy in _ALL if strategy.displays)

AUTO = "auto"
FIRST_CHOICE, LAST_CHOICE = "cuda-atlas", "cpu"


def auto_order(renderer: Renderer) -> tuple[str, ...]:
    """What `auto` tries, best first. On hardware, compute shaders beat fragment shaders."""
    compute = ("gl-compute",) if renderer.prefers_compute else ()
    return FIRST_CHOICE, "cuda-host", *compute, "gl-batched", LAST_CHOICE
