"""NVRTC, in worker threads."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tileloupe.kernels.errors import GpuError


def _load_nvrtc(extra: str) -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError) as error:
        raise GpuError(f"NVRTC is missing; install tileloupe with its [{extra}] extra") from error
    return nvrtc


class Compiler:
    """Makes cubins. PTX from an NVRTC that is newer than the driver would not load."""

    def __init__(self, architecture: int, driver_version: int) -> None:
        # CUDA 13 dropped everything before Turing.
        extra = "cu13" if driver_version >= 13000 and architecture >= 75 else "cu12"
        self._nvrtc = _load_nvrtc(extra)
        self._architecture = architecture
        _, major, minor = self._nvrtc.nvrtcVersion()
        self.version = f"{major}.{minor}"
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
        self._workers = ThreadPoolExecutor(2, "nvrtc")
        self._cubins: dict[str, Future[bytes]] = {}

    def request(self, code: str) -> Future[bytes]:
        if code not in self._cubins:
            self._cubins[code] = self._workers.submit(self._compile, code)
        return self._cubins[code]

    def _compile(self, code: str) -> bytes:
        nvrtc = self._nvrtc
        options = [
            f"--gpu-architecture=sm_{self._architecture}".encode(),
            b"--std=c++17",
            b"--device-as-default-execution-space",
        ]
        _, program = nvrtc.nvrtcCreateProgram(code.encode(), b"pass.cu", 0, [], [])
        try:
            (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
            if status:
                log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
                nvrtc.nvrtcGetProgramLog(program, log)
                message = log.rstrip(b"\0").decode(errors="replace")
                raise GpuError(f"a CUDA kernel did not compile: {message}")
            cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
            nvrtc.nvrtcGetCUBIN(program, cubin)
            return bytes(cubin)
        finally:
            nvrtc.nvrtcDestroyProgram(program)

    def close(self) -> None:
        self._workers.shutdown(wait=False, cancel_futures=True)
