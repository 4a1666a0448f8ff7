"""Choosing an evaluator. Each is made once and kept, because starting one is slow."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

from tileloupe.kernels import cpu
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.errors import CompileError, FilterError, GpuError
from tileloupe.kernels.evaluator import Evaluator

if TYPE_CHECKING:
    from tileloupe.kernels.cuda.evaluator import CudaEvaluator
    from tileloupe.kernels.gl.evaluator import GlEvaluator

T = TypeVar("T")
BACKENDS = ("auto", "cuda", "gl", "cpu")
_starting = Lock()


def checked_backend(name: str) -> str:
    if name not in BACKENDS:
        raise FilterError(f"there is no backend {name!r}; the backends are {', '.join(BACKENDS)}")
    return name


def choose_evaluator(name: str, chain: Chain) -> Evaluator:
    """`auto` takes CUDA, then GL on real hardware, then the CPU. A named one never falls back."""
    if checked_backend(name) == "cpu":
        return cpu.CpuEvaluator()
    if name != "auto":
        return cuda_evaluator(0) if name == "cuda" else _gl_evaluator()
    try:
        return cuda_evaluator(0)
    except GpuError:
        if cpu.objection(chain):
            return _gl_evaluator()
    with _starting:
        gl = _start_gl()
    return cpu.CpuEvaluator() if isinstance(gl, str) or gl.renderer.is_software else gl


def on_best_backend(
    chain: Chain,
    work: Callable[[Evaluator], T],
    on_failure: Callable[[str], object] = lambda _backend: None,
) -> T:
    """If the GPU gives out, the work is done again on the CPU."""
    evaluator = choose_evaluator("auto", chain)
    try:
        return work(evaluator)
    except GpuError as error:
        if not evaluator.is_on_gpu or isinstance(error, CompileError) or cpu.objection(chain):
            raise
    on_failure(evaluator.name)
    return work(cpu.CpuEvaluator())


def cuda_evaluator(ordinal: int) -> "CudaEvaluator":
    with _starting:
        started = _start_cuda(ordinal)
    if isinstance(started, str):
        raise GpuError(f"the cuda backend is unavailable: {started}")
    if fault := started.device.driver.fault:
        raise GpuError(f"the cuda backend is unavailable: {fault}")
    return started


def _gl_evaluator() -> "GlEvaluator":
    with _starting:
        started = _start_gl()
    if isinstance(started, str):
        raise GpuError(f"the gl backend is unavailable: {started}")
    return started


@cache
def _start_cuda(ordinal: int) -> "CudaEvaluator | str":
    from tileloupe.kernels.cuda.evaluator import CudaEvaluator

    try:
        return CudaEvaluator(ordinal)
    except GpuError as error:
        return str(error)


@cache
def _start_gl() -> "GlEvaluator | str":
    try:
        from tileloupe.kernels.gl.evaluator import GlEvaluator

        return GlEvaluator()
    except (GpuError, ImportError, OSError, AttributeError) as error:  # The last three: no libGL.
        return str(error)
