"""Lending each thread a backend's operations."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import NamedTuple

from tileloupe.kernels.cpu import CpuEvaluator
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.stages.host import HostOperations
from tileloupe.kernels.stages.operations import Operations


class _Idle(NamedTuple):
    operations: Operations
    since: float


_idle = defaultdict[tuple[str, int], list[_Idle]](list)
"""By backend and device. The most recently used come last."""
_inherited: list[object] = []


@contextmanager
def borrowed_operations(backend: str, ordinal: int = 0) -> Iterator[Operations]:
    """Ones that are idle, or else new ones. It never waits, so it may be nested."""
    idle = _idle[backend, ordinal]
    try:
        operations = idle.pop().operations
    except IndexError:
        operations = _new_operations(backend, ordinal)
    try:
        with operations.in_use():
            yield operations
    finally:
        idle.append(_Idle(operations, monotonic()))


def release_unused(seconds: float) -> None:
    """Free what operations keep if they have been idle that long. The latest ones stay ready."""
    for idle in list(_idle.values()):
        for each in idle[:-1]:
            if monotonic() - each.since < seconds:
                continue
            try:
                idle.remove(each)
            except ValueError:  # Another thread has borrowed them.
                continue
            with suppress(GpuError):
                each.operations.release()
            idle.insert(0, each)  # They get another turn, since a block may come back late.


def _new_operations(backend: str, ordinal: int) -> Operations:
    if backend == "cuda":
        from tileloupe.kernels.cuda.stages.operations import CudaOperations

        return CudaOperations(ordinal)
    return HostOperations(_new_gl_evaluator if backend == "gl" else CpuEvaluator)


def _new_gl_evaluator() -> Evaluator:
    from tileloupe.kernels.gl.evaluator import GlEvaluator

    return GlEvaluator()


def _after_fork() -> None:
    """The parent's stay alive, since freeing them would call into their drivers."""
    _inherited.append(dict(_idle))
    _idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
