"""Bringing arrays from any thread onto a canvas."""

from operator import attrgetter
from typing import Any

import numpy as np

from tileloupe.gui.task import Notifier
from tileloupe.gui.view.canvas import Canvas
from tileloupe.kernels.arrays.lazy import lazy_image
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.live import LiveFeed, host_source
from tileloupe.tiles.image import OpenImage, location_of, open_to_view
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import ArraySource, Source


def still_image(image: Any, feed: LiveFeed, limits: Limits) -> OpenImage | Source:
    if location := location_of(image):
        return open_to_view(location, limits)
    if lazy := lazy_image(image, feed.axes, limits):
        return lazy
    if not exchange.is_on_gpu(exchange.detached(image)):
        # A memory map may be larger than memory.
        return host_source(image, feed.axes, copies=False)
    return feed.copy_of(image)


def blank() -> Source:
    return ArraySource(np.zeros((1, 1, 4), np.uint8))


class LiveFrames:
    """The link that puts a feed's newest frame into the session, as fast as the canvas draws."""

    def __init__(self, feed: LiveFeed, canvas: Canvas) -> None:
        self.feed, self._store, self._status = feed, canvas.store, canvas.status
        self.is_open = True
        arrivals = Notifier(canvas)
        arrivals.notified.connect(self._show_newest)
        self._notify = arrivals.notify
        self._status.watch(attrgetter("is_drawn"), self._show_newest)

    def put(self, array: Any) -> None:
        """Any thread may call it."""
        if self.is_open and self.feed.put(array):
            self._notify()

    def _show_newest(self) -> None:
        """Only once the last frame has been drawn, or a fast stream would never finish one."""
        is_free = self._status.value.is_drawn or not self._store.session.cursor.source.is_live
        if self.is_open and is_free and (frame := self.feed.take()):
            self._store.set(self._store.session.with_live_frame(frame))

    def close(self) -> None:
        self.is_open = False
        # The caller may keep a closed viewer, which must not keep the array.
        self._store.set(self._store.session.with_image(blank()))
        self.feed.free()
