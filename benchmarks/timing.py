"""The clock for a frame of a real window."""

from collections.abc import Callable
from statistics import median
from time import perf_counter

from PySide6.QtWidgets import QApplication

_WARM_UP = 20


def whole_frame_ms(widget, update: Callable[[], None], frames: int = 200) -> tuple[float, float]:
    """Medians: of the call, and from the call until the window has presented a new picture."""
    swaps, calls_ms, frames_ms = [], [], []
    widget.frameSwapped.connect(lambda: swaps.append(perf_counter()))
    for _ in range(_WARM_UP + frames):
        for _ in range(3):
            QApplication.processEvents()
        swaps.clear()
        start = perf_counter()
        update()
        calls_ms.append((perf_counter() - start) * 1000)
        while not swaps:
            QApplication.processEvents()
        frames_ms.append((swaps[0] - start) * 1000)
    return median(calls_ms[_WARM_UP:]), median(frames_ms[_WARM_UP:])
