"""A CUDA context with a compiler, and the kernels loaded on it."""

import ctypes
from collections.abc import Collection
from typing import Any

from tileloupe.kernels.cuda.compiler import Compiler
from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.driver import CudaError, Driver
from tileloupe.kernels.cuda.kernel import Kernel
from tileloupe.tiles.background import result_of
from tileloupe.tiles.grid import Rect

_ENTRY_POINT = b"run"
_MAX_ARGUMENT_BYTES = 4096
_SPARE_KERNELS = 48


class Device(Context):
    """A CUDA context that can compile and load kernels."""

    def __init__(self, driver: Driver, handle: Any) -> None:
        self.driver_version: int = driver.call("cuDriverGetVersion")
        self.total_bytes: int = driver.call("cuDeviceTotalMem", handle)
        attributes = driver.api.CUdevice_attribute
        major, minor, self.max_shared_bytes, self.multiprocessors = (
            driver.call("cuDeviceGetAttribute", attribute, handle)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                attributes.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                attributes.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )
        )
        self._functions: dict[str, Any] = {}
        self._modules: dict[str, Any] = {}
        self.compiler = Compiler(10 * major + minor, self.driver_version)
        try:
            super().__init__(driver, handle)
        except CudaError:
            self.compiler.close()
            raise
        self._owned.callback(self.compiler.close)
        self._owned.callback(lambda: self._unload(list(self._modules)))

    def function(self, kernel: Kernel) -> Any:
        """The kernel's loaded function. The first call for a kernel waits for the compiler."""
        if kernel.code not in self._functions:
            driver, cubin = self.driver, result_of(self.compiler.request(kernel.code))
            self._unload([kernel.code])  # A try that failed halfway.
            module = self._modules[kernel.code] = driver.call("cuModuleLoadData", cubin)
            function = driver.call("cuModuleGetFunction", module, _ENTRY_POINT)
            limit = driver.api.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            driver.call("cuFuncSetAttribute", function, limit, kernel.shared_bytes)
            self._functions[kernel.code] = function
        return self._functions[kernel.code]

    def free_bytes(self) -> int:
        free: int = self.driver.call("cuMemGetInfo")[0]
        return free

    def forget_oldest(self, keep: Collection[str]) -> bool:
        """Unload old kernels, or a long session would hold one for every chain that it has had.

        Returns whether there were any, after which their launchers are void.
        """
        return self._forget(self.compiler.forget_oldest(keep, _SPARE_KERNELS))

    def forget_all(self) -> None:
        """Unload every kernel, after which all launchers are void."""
        self._forget(self.compiler.forget_oldest((), 0))

    def _forget(self, codes: Collection[str]) -> bool:
        if codes:
            self.wait()
            self._unload(codes)
        return bool(codes)

    def _unload(self, codes: Collection[str]) -> None:
        for code in self._modules.keys() & codes:
            self._functions.pop(code, None)
            self.driver.release("cuModuleUnload", self._modules.pop(code))


class Launcher:
    """A launcher for a kernel that takes one struct."""

    def __init__(self, device: Device, kernel: Kernel) -> None:
        self._device, self._kernel = device, kernel
        self._function = device.function(kernel)
        # The driver reads the whole struct, of which the caller may fill only the start.
        self.arguments = ctypes.create_string_buffer(_MAX_ARGUMENT_BYTES)
        self._argument_list = ctypes.c_void_p(ctypes.addressof(self.arguments))

    def launch(self, region: Rect, arguments: bytes) -> None:
        self.aim(region, arguments)
        self.launch_on(self._device.stream)

    def aim(self, region: Rect, arguments: bytes, frames: int = 1) -> None:
        """Set up a launch, which can then be made any number of times."""
        self.arguments.raw = arguments
        (across, down), kernel = self._kernel.block_pixels, self._kernel
        blocks = -(-region.width // across), -(-region.height // down), frames
        self._shape = self._function, *blocks, *kernel.threads, 1, kernel.shared_bytes

    def launch_on(self, stream: Any) -> None:
        arguments = ctypes.addressof(self._argument_list)
        self._device.driver.call("cuLaunchKernel", *self._shape, stream, arguments, 0)
