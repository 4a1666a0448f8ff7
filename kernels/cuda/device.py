"""One CUDA device: its context, a stream, and the kernels loaded on it."""

from contextlib import ExitStack, suppress
from typing import Any

from tileloupe.kernels.cuda.compiler import Compiler
from tileloupe.kernels.cuda.driver import CudaError, Driver

KERNEL_NAME = b"run_pass"


class Device:
    def __init__(self, driver: Driver, handle: Any) -> None:
        self.driver = driver
        raw_name: bytes = driver.call("cuDeviceGetName", 256, handle)
        self.name = raw_name.partition(b"\0")[0].decode(errors="replace")
        self.driver_version: int = driver.call("cuDriverGetVersion")
        attributes = driver.api.CUdevice_attribute
        major, minor = (
            driver.call("cuDeviceGetAttribute", attribute, handle)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self._has_queued_work = False
        self._functions: dict[str, Any] = {}
        with ExitStack() as stack:
            self.compiler = Compiler(10 * major + minor, self.driver_version)
            stack.callback(self.compiler.close)
            # The primary context is the one that CuPy and PyTorch use too.
            self._context = driver.call("cuDevicePrimaryCtxRetain", handle)
            stack.callback(driver.release, "cuDevicePrimaryCtxRelease", handle)
            self.make_current()
            flags = driver.api.CUstream_flags.CU_STREAM_NON_BLOCKING
            self._stream = driver.call("cuStreamCreate", int(flags))
            stack.callback(driver.release, "cuStreamDestroy", self._stream)
            self._owned = stack.pop_all()

    def make_current(self) -> None:
        self.driver.call("cuCtxSetCurrent", self._context)

    def function(self, code: str) -> Any:
        """The kernel in `code`. The first call waits for the compiler."""
        if code not in self._functions:
            module = self.driver.call("cuModuleLoadData", self.compiler.request(code).result())
            self._owned.callback(self.driver.release, "cuModuleUnload", module)
            self._functions[code] = self.driver.call("cuModuleGetFunction", module, KERNEL_NAME)
        return self._functions[code]

    @property
    def stream(self) -> Any:
        """The one stream. Whoever asks for it is taken to queue work on it."""
        self._has_queued_work = True
        return self._stream

    def wait(self) -> None:
        """An idle stream costs no call, so a failed CUDA cannot fail GL's frames."""
        if self._has_queued_work:
            self._has_queued_work = False
            self.driver.call("cuStreamSynchronize", self._stream)

    def wait_before_release(self) -> None:
        with suppress(CudaError):
            self.wait()

    def close(self) -> None:
        self._functions.clear()
        self._owned.close()
