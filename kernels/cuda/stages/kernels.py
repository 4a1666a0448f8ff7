"""The operations' kernels: their code for given sample types, and their launch shapes."""

from functools import lru_cache
from typing import Any

import numpy as np

from tileloupe.kernels.cuda.kernel import Kernel, cuda_files
from tileloupe.kernels.cuda.planes import c_type
from tileloupe.kernels.stages.operations import FRACTION_BITS, LEAST_COVER

Types = tuple[np.dtype[Any], np.dtype[Any], np.dtype[Any], np.dtype[Any]]
"""Those of the result, of the two inputs, and of the arithmetic."""
Defines = tuple[tuple[str, object], ...]

STATES = {
    "max": ("Extreme<true>", 8),
    "min": ("Extreme<false>", 8),
    "sum": ("Sum<false>", 16),
    "mean": ("Sum<true>", 16),
    "deviation": ("Deviation", 32),
}
"""For each reduction, its struct in reduce.cu and the bytes that are kept for it."""
_THREADS = 64, 4
_ROLES = "Out", "First", "Second", "Real"
# The others loop over taps or frames, which keeps enough loads under way.
_ROWS = {"copy": 4, "combine": 4, "mix": 4, "warp": 2}


@lru_cache(maxsize=128)
def operation_kernel(name: str, types: Types, defines: Defines, channel_threads: int) -> Kernel:
    rows = _ROWS.get(name, 1)
    defines += ("ROWS", rows), ("FRACTION_BITS", FRACTION_BITS), ("LEAST_COVER", LEAST_COVER)
    defines += (("CHANNEL_THREADS", channel_threads),)
    files = ("blocks", "blend", name) if name in ("resample", "warp") else ("blocks", name)
    code = (
        *(f"#define {key} {int(v) if isinstance(v, bool) else v}" for key, v in defines),
        cuda_files("glsl.cu", "pixels.cu"),
        "struct Half;",
        *(f"using {role} = {sample_type(each)};" for role, each in zip(_ROLES, types, strict=True)),
        cuda_files(*(f"stages/{file}.cu" for file in files)),
    )
    return Kernel("\n".join(code), _THREADS, (_THREADS[0], _THREADS[1] * rows))


def sample_type(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "V":  # A reduction's state, which its kernel casts.
        return "char"
    return "Half" if dtype == np.float16 else c_type(dtype)
