"""Every strategy, by name. To add one, write it in a file here and list it below."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from tileloupe.interop.strategies.cpu import Cpu
from tileloupe.interop.strategies.cuda_atlas import CudaAtlas
from tileloupe.interop.strategies.cuda_batched import CudaBatched
from tileloupe.interop.strategies.cuda_per_tile import CudaPerTile
from tileloupe.interop.strategies.gl_batched import GlBatched
from tileloupe.interop.strategies.gl_per_tile import GlPerTile
from tileloupe.interop.strategy import Strategy

_ALL: tuple[type[Strategy[Any]], ...] = (
    CudaPerTile,
    CudaBatched,
    CudaAtlas,
    GlPerTile,
    GlBatched,
    Cpu,
)
STRATEGIES: Mapping[str, type[Strategy[Any]]] = MappingProxyType({s.name: s for s in _ALL})

AUTO = "auto"
AUTO_ORDER = (CudaAtlas.name, GlBatched.name, Cpu.name)
