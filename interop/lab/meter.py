"""Counting a frame's calls into CUDA, GL and OpenCL, and the time spent between them."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import perf_counter
from typing import Any

from tileloupe.interop.devices import Devices
from tileloupe.kernels.gl.api import GL


class Meter:
    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        self.python_ms = 0.0
        """From the first call to the last, outside all of them."""
        self._thread = threading.get_ident()
        self._last_return: float | None = None

    def wrapped(self, function: Callable[..., Any], name: str = "") -> Callable[..., Any]:
        """With no name, the function's first argument is the name."""

        def metered(*arguments: Any) -> Any:
            if threading.get_ident() != self._thread:
                return function(*arguments)
            if self._last_return is not None:
                self.python_ms += (perf_counter() - self._last_return) * 1000
            self.calls[name or arguments[0]] += 1
            result = function(*arguments)
            self._last_return = perf_counter()
            return result

        return metered


@contextmanager
def metered(devices: Devices) -> Iterator[Meter]:
    """The wrappers are in place only inside this block, so timed frames never pay for them."""
    meter = Meter()
    spied: list[tuple[object, str, str]] = [
        (GL, n, n) for n in list(vars(GL)) if n.startswith("gl")
    ]
    if devices.cuda:
        spied.append((devices.cuda.device.driver, "call", ""))
    if devices.opencl:
        spied.append((devices.opencl.api, "call", ""))
    with ExitStack() as stack:
        for owner, attribute, name in spied:
            original = getattr(owner, attribute)
            stack.callback(setattr, owner, attribute, original)
            setattr(owner, attribute, meter.wrapped(original, name))
        yield meter
