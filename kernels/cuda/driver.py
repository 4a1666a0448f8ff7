"""Checked calls into the CUDA driver."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from tileloupe.kernels.errors import GpuError, NoDriverError

_OLDEST_CUDA = 12000
_OUT_OF_MEMORY, _NO_DEVICE, _DRIVER_MISMATCH = 2, 100, 803
# After one of these, every call in the process fails.
_STICKY = frozenset({700, 702, 710, *range(714, 720)})


class CudaError(GpuError):
    """A call into the CUDA driver has failed."""

    def __init__(self, function: str, code: int, name: str) -> None:
        cure = ""
        if code == _OUT_OF_MEMORY:
            cure = "; zoom in or close other programs that use the GPU"
        elif code == _NO_DEVICE and function == "cuInit":
            cure = "; check nvidia-smi and CUDA_VISIBLE_DEVICES"
        elif code == _DRIVER_MISMATCH:
            cure = "; the driver has changed since the machine started, so restart it"
        elif code in _STICKY:
            cure = "; restart tileloupe to use CUDA again"
        super().__init__(f"{function} failed with {name} ({code}){cure}")
        self.code, self.is_out_of_memory = code, code == _OUT_OF_MEMORY
        self.is_sticky = code in _STICKY


@dataclass
class _FaultState:
    fault: tuple[str, int, str] | None = None
    listeners: set[Callable[[CudaError], None]] = field(default_factory=set)


_FAULT_STATES = WeakKeyDictionary[object, _FaultState]()


class Driver:
    """The CUDA driver, as `cuda.bindings.driver` or a stand-in, with failures raised."""

    def __init__(self, api: Any = None) -> None:
        if api is None:
            try:
                from cuda.bindings import driver
            except ImportError as error:
                raise NoDriverError("cuda-bindings is not installed on this platform") from error
            api = driver
        self.api: Any = api
        self._state = _FAULT_STATES.setdefault(api, _FaultState())
        self.fault_listeners = self._state.listeners
        """They hear of the fault in whichever thread meets it, before anything is cleaned up."""

    @property
    def fault(self) -> CudaError | None:
        """The first error that no later call can outlive. From then on, none is made."""
        return CudaError(*self._state.fault) if self._state.fault else None

    def call(self, function: str, *arguments: object) -> Any:
        """Return the function's one output, a list of them if it has several, or None."""
        if self._state.fault:
            raise CudaError(*self._state.fault)
        status, *outputs = getattr(self.api, function)(*arguments)
        if status:
            failure = function, int(status), getattr(status, "name", "a CUDA error")
            if status in _STICKY and not self._state.fault:
                self._state.fault = failure
                for listener in self.fault_listeners.copy():
                    listener(CudaError(*failure))
            raise CudaError(*failure)
        return outputs if len(outputs) > 1 else outputs[0] if outputs else None

    def release(self, function: str, *arguments: object) -> None:
        """Make a clean-up call. It never raises, and is skipped after a fault."""
        if not self._state.fault:
            getattr(self.api, function)(*arguments)

    def start(self) -> None:
        try:
            version = self.call("cuDriverGetVersion")
        except RuntimeError as error:
            raise NoDriverError(
                "no NVIDIA driver is installed; with an NVIDIA GPU, install 525 or newer"
            ) from error
        if version < _OLDEST_CUDA:
            raise GpuError(
                f"the NVIDIA driver offers CUDA {dotted_version(version)}, and 12 is needed; "
                f"update it to 525 or newer"
            )
        self.call("cuInit", 0)


@cache
def started_driver() -> Driver:
    """The real driver, initialised. Raises GpuError."""
    driver = Driver()
    driver.start()
    return driver


def dotted_version(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"
