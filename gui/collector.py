"""Collecting garbage on the window's thread alone.

Python collects in whichever thread happens to allocate. A worker that destroys a Qt object that
way can deadlock with the window, each holding the lock that the other waits for.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QTimer

_INTERVAL_MS = 100


def _collect_what_is_due() -> None:
    due = [
        count > limit > 0 for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)
    ]
    if due[0]:
        gc.collect(max(generation for generation, is_due in enumerate(due) if is_due))


@contextmanager
def collecting_here() -> Iterator[None]:
    """For as long as Qt's events run."""
    if not gc.isenabled():
        yield
        return
    timer = QTimer(interval=_INTERVAL_MS)
    timer.timeout.connect(_collect_what_is_due)
    gc.disable()
    gc.freeze()  # Going through all that the imports have left would hold the window each time.
    timer.start()
    try:
        yield
    finally:
        timer.stop()
        gc.unfreeze()
        gc.enable()
