"""Every strategy, by name. To add one, write it in a file here and list it below."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from tileloupe.interop.strategies.base import Strategy
from tileloupe.interop.strategies.cpu import Cpu
from tileloupe.interop.strategies.cuda_atlas import CudaAtlas
from tileloupe.interop.strategies.cuda_batched import CudaBatched
from tileloupe.interop.strategies.cuda_compute_only import CudaComputeOnly
from tileloupe.interop.strategies.cuda_host import CudaHost
from tileloupe.interop.strategies.cuda_pbo import CudaPbo
from tileloupe.interop.strategies.cuda_per_tile import CudaPerTile
from tileloupe.interop.strategies.gl_batched import GlBatched
from tileloupe.interop.strategies.gl_compute import GlCompute
from tileloupe.interop.strategies.gl_per_tile import GlPerTile
from tileloupe.interop.strategies.opencl_batched import OpenClBatched
from tileloupe.interop.strategies.opencl_compute_only import OpenClComputeOnly
from tileloupe.interop.strategies.opencl_per_tile import OpenClPerTile
from tileloupe.kernels.gl.renderer import Renderer

_ALL: tuple[type[Strategy[Any]], ...] = (
    CudaPerTile,
    CudaBatched,
    CudaAtlas,
    CudaPbo,
    CudaHost,
    GlPerTile,
    GlBatched,
    GlCompute,
    OpenClPerTile,
    OpenClBatched,
    Cpu,
    CudaComputeOnly,
    OpenClComputeOnly,
)
STRATEGIES: Mapping[str, type[Strategy[Any]]] = MappingProxyType({s.name: s for s in _ALL})
DISPLAYING = tuple(strategy.name for strategy in _ALL if strategy.displays)

AUTO = "auto"
FIRST_CHOICE, LAST_CHOICE = CudaAtlas.name, Cpu.name


def auto_order(renderer: Renderer) -> tuple[str, ...]:
    """What `auto` tries, best first. On hardware, compute shaders beat fragment shaders."""
    compute = (GlCompute.name,) if renderer.prefers_compute else ()
    return FIRST_CHOICE, CudaHost.name, *compute, GlBatched.name, LAST_CHOICE
