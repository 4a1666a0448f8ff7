"""Arrays of any library as sources, and a stream of them in which the newest wins."""

from itertools import count
from threading import Lock, RLock
from typing import Any

import numpy as np

from tileloupe.kernels.arrays.request import letters_of
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.driver import started_driver
from tileloupe.kernels.cuda.exchange import BorrowedArray
from tileloupe.kernels.cuda.libraries import library_for
from tileloupe.kernels.cuda.snapshot import Snapshots
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import LANES, PixelFormat
from tileloupe.tiles.source import ArraySource, Source, check_shape


def order_of(shape: tuple[int, ...], axes: str | None) -> tuple[int, ...]:
    """Which axes are the rows, the columns and, if there are three, the channels."""
    if len(shape) > 3:
        raise ImageError(f"{shape} looks like a batch; pass one image of it, such as batch[0]")
    check_shape(shape)
    if axes is None and len(shape) == 3 and (shape[0] <= LANES) == (shape[2] <= LANES):
        raise ImageError(f'the channels of {shape} may be first or last; pass axes="CYX" or "YXC"')
    if axes is None:
        axes = "YX" if len(shape) == 2 else "YXC" if shape[2] <= LANES else "CYX"
    letters, wanted = letters_of(str(axes)), "YXC"[: len(shape)]
    if sorted(letters) != sorted(wanted):
        raise ImageError(f"axes={axes!r} does not suit {shape}; it takes {wanted} in some order")
    return tuple(map(letters.index, wanted))


def host_source(array: Any, axes: str | None, copies: bool) -> ArraySource:
    values = exchange.as_numpy(exchange.detached(array))
    values = values.transpose(order_of(values.shape, axes))
    if values.dtype == bool:
        return ArraySource(values * np.uint8(255))
    return ArraySource(np.array(values, order="C") if copies else values)


class LiveFeed:
    """A mailbox that holds the newest frame of a stream.

    Any thread may `put`. Each frame is a source of its own that never changes, so no picture tears.
    """

    def __init__(self, axes: str | None) -> None:
        self.axes = axes
        self._putting, self._swapping = RLock(), Lock()
        self._newest: Source | None = None
        self._snapshots: dict[int, Snapshots] = {}
        self._revisions = count(1)
        self._kind: object = None
        self._stream_id = object()

    def put(self, array: Any) -> bool:
        """Copy an array in as the newest frame, and return whether the feed was empty."""
        with self._putting:
            frame = self.copy_of(array)
            with self._swapping:
                unseen, self._newest = self._newest, frame
        return unseen is None

    def copy_of(self, array: Any) -> Source:
        with self._putting:
            if (ordinal := library_for(array).ordinal_of(array)) is None:
                frame: Source = host_source(array, self.axes, copies=True)
            else:
                frame = self._snapshot(array, ordinal)
            if (kind := (frame.width, frame.height, frame.format)) != self._kind:
                self._kind, self._stream_id = kind, object()
            frame.make_live(self._stream_id, next(self._revisions))
        return frame

    def take(self) -> Source | None:
        with self._swapping:
            frame, self._newest = self._newest, None
        return frame

    def _snapshot(self, array: Any, ordinal: int) -> Source:
        if ordinal not in self._snapshots:
            self._snapshots[ordinal] = Snapshots(Context.on(started_driver(), ordinal))
        snapshots = self._snapshots[ordinal]
        library, context = library_for(array), snapshots.context
        with context.current():
            found = library.borrow(array, context)
            if found.is_scattered:  # A snapshot takes all that lies between its samples too.
                found = library.borrow(exchange.compact(array), context)
            exchange.check_alignment(found.dtype, found.address, found.steps)
            order = order_of(found.shape, self.axes)
            shape = (*(found.shape[axis] for axis in order), 1)[:3]
            steps = (*(found.steps[axis] for axis in order), 0)[:3]
            layout = PixelFormat.of_type(found.dtype, shape[2])
            frame = BorrowedArray(found.address, shape, steps, found.dtype, found)
            return snapshots.take(frame, layout, library.stream(context))

    def free(self) -> None:
        """Give back whatever GPU memory no frame is using."""
        self.take()
        with self._putting:
            for snapshots in self._snapshots.values():
                snapshots.free_spares()
