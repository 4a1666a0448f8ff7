"""Counting a frame's calls into CUDA, GL and OpenCL, and the time spent between them."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import perf_counter
from typing import Any

from tileloupe.interop.devices import Devices
from tileloupe.kernels.gl.api import GL


class CallMeter:
    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        """Of the latest frame."""
        self._in_calls_s = 0.0
        self._thread = threading.get_ident()

    def python_ms(self, render: Callable[[], None]) -> float:
        """Queue a frame, and return the time that it spent outside the calls."""
        self.calls, self._in_calls_s, start = Counter(), 0.0, perf_counter()
        render()
        return (perf_counter() - start - self._in_calls_s) * 1000

    def wrapped(self, function: Callable[..., Any], name: str = "") -> Callable[..., Any]:
        """With no name, the function's first argument is the name."""

        def metered(*arguments: Any) -> Any:
            start = perf_counter()
            result = function(*arguments)
            if threading.get_ident() == self._thread:
                self.calls[name or arguments[0]] += 1
                self._in_calls_s += perf_counter() - start
            return result

        return metered


@contextmanager
def metered(devices: Devices) -> Iterator[CallMeter]:
    """The wrappers are in place only inside this block, so timed frames never pay for them."""
    meter = CallMeter()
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
