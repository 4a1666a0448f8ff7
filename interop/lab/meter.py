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
    """A counter of a frame's driver calls, and of the time that it spends inside them."""

    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        """How often the latest frame called each function."""
        self._in_calls_s = 0.0
        self._thread = threading.get_ident()

    def python_ms(self, render: Callable[[], None]) -> float:
        """Queue a frame, and return the time that it spent outside the calls."""
        self.calls, self._in_calls_s, start = Counter(), 0.0, perf_counter()
        render()
        return (perf_counter() - start - self._in_calls_s) * 1000

    def wrapped(self, function: Callable[..., Any], name: str = "") -> Callable[..., Any]:
        """Wrap a function so that it is counted under `name`, or else under its first argument."""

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
    """Count driver calls inside this block only, so that timed frames never pay for it."""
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
