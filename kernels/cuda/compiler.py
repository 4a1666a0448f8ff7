"""NVRTC, in worker threads."""

from collections import OrderedDict
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from threading import Lock
from typing import Any

from tileloupe.kernels.cuda.cubin_cache import CubinCache
from tileloupe.kernels.cuda.swizzles import FIRST_WITH_ANONYMOUS_STRUCTS, with_swizzle_calls
from tileloupe.kernels.errors import CompileError, GpuError
from tileloupe.tiles.background import THREAD_NAME, core_count


def _load_nvrtc(*extras: str) -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError) as error:
        named = " or ".join(f"[{extra}]" for extra in extras)
        raise GpuError(f"NVRTC is missing; install tileloupe with its {named} extra") from error
    return nvrtc


@lru_cache(maxsize=64)
def _turn_at(_code_hash: int) -> Lock:
    """Threads with compilers of their own often want one kernel. The later ones find it on disk."""
    return Lock()


def nvrtc_version() -> str:
    _, major, minor = _load_nvrtc("cu13", "cu12").nvrtcVersion()
    return f"{major}.{minor}"


class Compiler:
    """NVRTC for one GPU, with worker threads and a cache.

    It makes cubins, because PTX from an NVRTC that is newer than the driver would not load.
    """

    def __init__(self, architecture: int, driver_version: int) -> None:
        # CUDA 13 dropped everything before Turing.
        extra = "cu13" if driver_version >= 13000 and architecture >= 75 else "cu12"
        self._nvrtc = _load_nvrtc(extra)
        self._options = [
            f"--gpu-architecture=sm_{architecture}".encode(),
            b"--std=c++17",
            b"--device-as-default-execution-space",
            b"--diag-error=940",  # A function that ends without returning its value.
        ]
        _, major, minor = self._nvrtc.nvrtcVersion()
        self.version = f"{major}.{minor}"
        self._has_swizzles = (major, minor) >= FIRST_WITH_ANONYMOUS_STRUCTS
        if major > driver_version // 1000:
            raise GpuError(
                f"NVRTC {self.version} needs a newer NVIDIA driver; update the driver or install "
                f"tileloupe with its [{extra}] extra"
            )
        if architecture not in self._nvrtc.nvrtcGetSupportedArchs()[1]:
            raise GpuError(
                f"NVRTC {self.version} cannot compile for this GPU (sm_{architecture}); install "
                f"tileloupe with its [{extra}] extra"
            )
        self._cache = CubinCache(f"{self.version} {self._options}")
        self._workers = ThreadPoolExecutor(min(core_count(), 8), THREAD_NAME)
        # A worker of their own, so that prefetches never hold up a request.
        self._prefetch_worker = ThreadPoolExecutor(1, THREAD_NAME)
        self._cubins = OrderedDict[str, Future[bytes]]()
        self._prefetched: set[str] = set()

    def request(self, code: str) -> Future[bytes]:
        self._cancel_prefetches(self._prefetched & {code})
        if code not in self._cubins:
            self._cubins[code] = self._workers.submit(self._cubin_of, code)
        self._cubins.move_to_end(code)
        return self._cubins[code]

    def prefetch(self, codes: Collection[str]) -> None:
        """Compile these when there is time, in place of earlier prefetches that have not begun."""
        self._cancel_prefetches(self._prefetched.difference(codes))
        for code in codes:
            if code not in self._cubins:
                self._cubins[code] = self._prefetch_worker.submit(self._cubin_of, code)
                self._prefetched.add(code)

    def has(self, code: str) -> bool:
        """Whether the code has compiled. If it failed, the general kernel goes on in its place."""
        cubin = self._cubins.get(code)
        return bool(cubin and cubin.done() and not cubin.cancelled() and not cubin.exception(0))

    def forget_oldest(self, keep: Collection[str], spare: int) -> list[str]:
        """Drop all but that many other cubins, and return their codes. They stay on disk."""
        others = [code for code, cubin in self._cubins.items() if cubin.done() and code not in keep]
        for code in (forgotten := others[: max(len(others) - spare, 0)]):
            del self._cubins[code]
            self._prefetched.discard(code)
        return forgotten

    def _cancel_prefetches(self, codes: set[str]) -> None:
        self._prefetched -= codes
        for code in codes:
            if self._cubins[code].cancel():
                del self._cubins[code]

    def _cubin_of(self, code: str) -> bytes:
        if not self._has_swizzles:
            code = with_swizzle_calls(code)
        with _turn_at(hash(code)):
            cubin = self._cache.load(code)
            if cubin is None:
                self._cache.store(code, cubin := self._compile(code))
        return cubin

    def _compile(self, code: str) -> bytes:
        nvrtc, options = self._nvrtc, self._options
        _, program = nvrtc.nvrtcCreateProgram(code.encode(), b"pass.cu", 0, [], [])
        try:
            (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
            if status:
                log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
                nvrtc.nvrtcGetProgramLog(program, log)
                message = log.rstrip(b"\0").decode(errors="replace")
                raise CompileError("CUDA", message, code)
            cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
            nvrtc.nvrtcGetCUBIN(program, cubin)
            return bytes(cubin)
        finally:
            nvrtc.nvrtcDestroyProgram(program)

    def close(self) -> None:
        for workers in (self._workers, self._prefetch_worker):
            workers.shutdown(wait=False, cancel_futures=True)
