"""Choosing a backend, and what follows when it fails.

A GPU's evaluator is made once and kept, because starting one is slow.
"""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

from tileloupe.kernels import cpu
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.chain.user_kernel import explained_compile_errors
from tileloupe.kernels.errors import CompileError, FilterError, GpuError
from tileloupe.kernels.evaluate.evaluator import Evaluator

if TYPE_CHECKING:
    from tileloupe.kernels.cuda.evaluator import CudaEvaluator
    from tileloupe.kernels.gl.evaluator import GlEvaluator

T = TypeVar("T")
BACKENDS = ("auto", "cuda", "gl", "cpu")
_FORKED = (
    "it was started before this process was forked; start processes with "
    'multiprocessing.get_context("spawn")'
)
_starting = Lock()
_begun: set[str] = set()
"""The GPU backends that have started, or are starting."""
_inherited: set[str] = set()
"""The backends that a parent process had begun. Their threads and contexts die in a fork."""


def checked_backend(name: str) -> str:
    if name not in BACKENDS:
        raise FilterError(f"there is no backend {name!r}; the backends are {', '.join(BACKENDS)}")
    return name


def choose_evaluator(name: str, chain: Chain) -> Evaluator:
    """The named backend's evaluator. `auto` takes CUDA, then GL on real hardware, then the CPU."""
    if checked_backend(name) == "cpu":
        return cpu.CpuEvaluator()
    if name != "auto":
        return cuda_evaluator(0) if name == "cuda" else _gl_evaluator()
    return next(_best_first(chain))


@lru_cache(maxsize=32)
def _needs_gpu(chain: Chain) -> bool:
    return bool(cpu.objection(chain))


def _best_first(chain: Chain) -> Iterator[Evaluator]:
    """The evaluators that can run the chain, the best first. Raises GpuError if there is none."""
    needs_gpu, has_cuda = _needs_gpu(chain), False
    if needs_gpu or not _inherited:
        with suppress(GpuError):
            cuda, has_cuda = cuda_evaluator(0), True
        if has_cuda:
            yield cuda
        gl = _gl_evaluator() if needs_gpu and not has_cuda else _started("gl", _start_gl)
        if not isinstance(gl, str) and (needs_gpu or not gl.renderer.is_software):
            yield gl
    if not needs_gpu:
        yield cpu.CpuEvaluator()


def on_backend(
    name: str,
    chain: Chain,
    work: Callable[[Evaluator], T],
    on_failure: Callable[[str], object] = lambda _note: None,
) -> T:
    """Run `work` on the named backend, or with `auto` on the best one that succeeds.

    A named backend never falls back. With `auto`, a GPU backend that fails hands the work to the
    next backend, and `on_failure` gets a note for the user that says so.
    """
    evaluator, failed = choose_evaluator(name, chain), set[str]()
    while True:
        try:
            with explained_compile_errors(chain):
                return work(evaluator)
        except GpuError as error:
            failed.add(evaluator.name)
            if name != "auto" or not (following := _fallback(chain, failed, error)):
                raise
            reason = error.summary if isinstance(error, CompileError) else str(error)
        on_failure(f"{evaluator.name} failed, so the {following.name} backend made it: {reason}")
        evaluator = following


def on_best_backend(
    chain: Chain,
    work: Callable[[Evaluator], T],
    on_failure: Callable[[str], object] = lambda _note: None,
) -> T:
    return on_backend("auto", chain, work, on_failure)


def _fallback(chain: Chain, failed: set[str], error: GpuError) -> Evaluator | None:
    for evaluator in _best_first(chain):
        # Another compiler may accept a kernel, but any other failure is the GPU's own.
        may_succeed = isinstance(error, CompileError) or not evaluator.is_on_gpu
        if may_succeed and evaluator.name not in failed:
            return evaluator
    return None


def evaluator_for_gpu_array(name: str, ordinal: int) -> "CudaEvaluator":
    """Only CUDA can read an array that is on a GPU, so nothing can take over if it fails."""
    if checked_backend(name) not in ("auto", "cuda"):
        raise FilterError(f"the {name} backend cannot read a GPU array; copy it or use cuda")
    return cuda_evaluator(ordinal)


def warn_of_failure(note: str) -> None:
    warnings.warn(note, stacklevel=5)


def cuda_evaluator(ordinal: int) -> "CudaEvaluator":
    started = _started("cuda", partial(_start_cuda, ordinal))
    if isinstance(started, str):
        raise GpuError(f"the cuda backend is unavailable: {started}")
    if fault := started.device.driver.fault:
        raise GpuError(f"the cuda backend is unavailable: {fault}")
    return started


def _gl_evaluator() -> "GlEvaluator":
    started = _started("gl", _start_gl)
    if isinstance(started, str):
        raise GpuError(f"the gl backend is unavailable: {started}")
    return started


def release_unused_gl(seconds: float) -> None:
    """Free the GL evaluator's context, if there is one and it has been idle that long."""
    if "gl" in _begun:
        gl = _started("gl", _start_gl)
        if not isinstance(gl, str) and gl.is_unused(seconds):
            with suppress(GpuError):
                gl.release()


def _started(name: str, start: Callable[[], T | str]) -> T | str:
    """The evaluator, or why there is none."""
    if name in _inherited:
        return _FORKED
    with _starting:
        was_begun = name in _begun
        _begun.add(name)
        started = start()
        if isinstance(started, str) and not was_begun:
            _begun.remove(name)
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


def _after_fork() -> None:
    """Mark the parent's backends as unusable.

    They stay cached, since freeing them would call into their drivers.
    """
    global _starting
    _starting = Lock()  # Whichever thread held it is gone.
    _inherited.update(_begun)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
