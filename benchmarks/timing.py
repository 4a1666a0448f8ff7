"""The clock for a frame of a real window, and the check of its picture."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from statistics import median
from time import perf_counter, sleep
from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QApplication

from tileloupe.kernels.gl.api import GL

_WARM_UP = 20
_MOUSE_PERIOD_S = 1 / 125


class Medians(NamedTuple):
    call_ms: float
    frame_ms: float
    """From the call until the window has presented a new picture."""
    period_ms: float
    """From one call to the next, so with whatever the window does after presenting."""


def time_frames(widget, update: Callable[[], None], frames: int) -> Medians:
    swaps, starts, calls_ms, frames_ms = [], [], [], []
    swapping = widget.frameSwapped.connect(lambda: swaps.append(perf_counter()))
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
    widget.disconnect(swapping)
    periods_ms = [(later - earlier) * 1000 for earlier, later in pairwise(starts)]
    return Medians(*(median(each[_WARM_UP:]) for each in (calls_ms, frames_ms, periods_ms)))


@contextmanager
def drawn_times(canvas) -> Iterator[list[float]]:
    """When the GPU has finished each complete picture. The window itself seldom waits for that."""
    times = []

    def note() -> None:
        if canvas.is_settled:
            GL.glFinish()
            times.append(perf_counter())

    painting = canvas.painted.connect(note)
    yield times
    canvas.disconnect(painting)


@contextmanager
def paints_counted(canvas) -> Iterator[Counter[str]]:
    """All paints, the replays among them, and those of the replays that CUDA has reduced."""
    counts = Counter[str]()

    def note(step, _second) -> None:
        counts["paints"] += 1
        counts["replayed"] += step.is_replay
        counts["reduced in CUDA"] += step.is_replay and bool(canvas.pane._halvings_done)

    painting = canvas.painted.connect(note)
    yield counts
    canvas.disconnect(painting)


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def time_before_presenting(canvas, update: Callable[[], None], frames: int) -> float:
    """The median milliseconds from the call until its whole picture has been drawn."""
    starts = []
    with drawn_times(canvas) as drawn:
        for _ in range(frames):
            for _ in range(3):
                QApplication.processEvents()
            drawn_before = len(drawn)
            starts.append(perf_counter())
            update()
            while len(drawn) == drawn_before:
                QApplication.processEvents()
                if not canvas.outlines.is_complete:
                    sleep(0.0001)  # A worker needs the interpreter.
    return median(delays_ms(starts, drawn))


def rate_of_new_pictures(
    canvas, update: Callable[[], None], content: Callable, frames: int
) -> float:
    """Presented frames a second whose `content` is a new object, while a mouse drives `update`."""
    times, last = [], None

    def note() -> None:
        nonlocal last
        if (shown := content()) is not last:
            last = shown
            times.append(perf_counter())

    swapping = canvas.frameSwapped.connect(note)
    moved_at = 0.0
    while len(times) <= frames:
        if perf_counter() > moved_at + _MOUSE_PERIOD_S:
            moved_at = perf_counter()
            update()
        QApplication.processEvents()
        sleep(0.0002)  # As an event loop does, it leaves the interpreter to the workers.
    canvas.disconnect(swapping)
    return frames / (times[frames] - times[0])


def delays_ms(starts: list[float], ends: list[float]) -> list[float]:
    """From each start until the first end after it."""
    places = [bisect(ends, start) for start in starts]
    return [(ends[n] - at) * 1000 for at, n in zip(starts, places, strict=True) if n < len(ends)]


def wait_until_settled(canvas) -> None:
    while not canvas.is_settled:
        QApplication.processEvents()


def check_picture(canvas, expected: np.ndarray, tolerance: float) -> None:
    """Compare the top left of what the last paint drew. Qt's own grab would paint again."""
    (width, height), _ = canvas.device_size, canvas.makeCurrent()
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, canvas.defaultFramebufferObject())
    rgba = GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
    shown = np.frombuffer(rgba, np.uint8).reshape(height, width, 4)[::-1]
    rows, columns, _ = expected.shape
    gap = np.abs(shown[:rows, :columns, :3] - expected.astype(np.float32)).max()
    if gap > tolerance:
        raise SystemExit(f"the picture is wrong by {gap:.1f} levels")
    print(f"  the picture is right to {gap:.1f} levels")


def block_means(values: np.ndarray, side: int) -> np.ndarray:
    height, width, channels = values.shape
    return values.reshape(height // side, side, width // side, side, channels).mean((1, 3))


def against(target_ms: float, found_ms: float) -> str:
    return f"{found_ms:.2f} ms (target {target_ms}: {'met' if found_ms <= target_ms else 'missed'})"
