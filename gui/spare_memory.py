"""Giving back the memory that workers keep, since a window may stay open for days."""

from functools import partial

from PySide6.QtCore import QObject, QTimer

from tileloupe.kernels.stages.pool import release_unused
from tileloupe.tiles.background import start_worker

UNUSED_S = 30.0


def release_spare_memory(window: QObject) -> None:
    """From time to time while it lives. A worker does it, since freeing waits for the GPU."""
    timer = QTimer(window, interval=round(1000 * UNUSED_S))
    timer.timeout.connect(partial(start_worker, partial(release_unused, UNUSED_S)))
    timer.start()
