"""The clock for a frame of a real window."""

from collections.abc import Callable
from itertools import pairwise
from statistics import median
from time import perf_counter
from typing import NamedTuple

from PySide6.QtWidgets import QApplication

_WARM_UP = 20


class Medians(NamedTuple):
    call_ms: float
    frame_ms: float
    """From the call until the window has presented a new picture."""
    period_ms: float
    """From one call to the next, so with whatever the window does after presenting."""


def time_frames(widget, update: Callable[[], None], frames: int = 200) -> Medians:
    swaps, starts, calls_ms, frames_ms = [], [], [], []
    widget.frameSwapped.connect(lambda: swaps.append(perf_counter()))
    for _ in range(_WARM_UP + frames):
        for _ in range(3):
            QApplication.processEvents()
        swaps.clear()
        starts.append(start := perf_counter())
        update()
        calls_ms.append((perf_counter() - start) * 1000)
        while not swaps:
            QApplication.processEvents()
        frames_ms.append((swaps[0] - start) * 1000)
    periods_ms = [(later - earlier) * 1000 for earlier, later in pairwise(starts)]
    return Medians(*(median(each[_WARM_UP:]) for each in (calls_ms, frames_ms, periods_ms)))
