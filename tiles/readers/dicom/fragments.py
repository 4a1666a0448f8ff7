"""Finding each compressed frame among the fragments of a file's pixel data."""

import struct
from functools import cached_property
from io import FileIO

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes

_ITEM, _END = b"\xfe\xff\x00\xe0", b"\xfe\xff\xdd\xe0"
_HEAD_BYTES = 8
_FRAME_STARTS = b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0c"


class Fragments:
    """Encapsulated pixel data. pydicom's own search starts anew for each of a slide's tiles."""

    def __init__(self, file: FileBytes, start: int, frames: int, extended_table: bytes) -> None:
        self._file, self._start, self._frames = file, start, frames
        self._extended_table = extended_table

    def refuse_cut_off(self) -> None:
        if not self._file.read(self._file.size - _HEAD_BYTES, _HEAD_BYTES).startswith(_END):
            with self._file.opened() as file:  # Other elements may follow the pixels.
                self._items(file, self._start, None)

    def frame(self, index: int) -> bytes:
        start, *following = self._frame_starts[index : index + 2]
        parts = []
        with self._file.opened() as file:
            for place, length in self._items(file, start, following[0] if following else None):
                file.seek(place + _HEAD_BYTES)
                parts.append(file.read(length))
        return b"".join(parts)

    @cached_property
    def _frame_starts(self) -> list[int]:
        with self._file.opened() as file:
            [(_, length)] = self._items(file, self._start, self._start + 1)
            first = self._start + _HEAD_BYTES + length
            if self._frames == 1:
                return [first]
            for table, kind in ((self._extended_table, "<u8"), (file.read(length), "<u4")):
                offsets = np.frombuffer(table, kind).astype(np.int64)
                # A basic table wraps around in a file of over 4 GiB.
                if len(offsets) == self._frames and (np.diff(offsets) > 0).all():
                    return [first + offset for offset in offsets.tolist()]
            starts = [place for place, _ in self._items(file, first, None)]
            if len(starts) > self._frames:
                starts = [place for place in starts if _starts_frame(file, place)]
        if len(starts) < self._frames:
            raise ImageError(f"it is damaged: it holds {len(starts)} of its {self._frames} frames")
        return starts

    def _items(self, file: FileIO, place: int, stop: int | None) -> list[tuple[int, int]]:
        """The place and length of each, up to `stop` or the end of the pixels."""
        items: list[tuple[int, int]] = []
        while place < (stop or self._file.size):
            file.seek(place)
            if len(head := file.read(_HEAD_BYTES)) < _HEAD_BYTES:
                raise ImageError(CUT_OFF)
            tag, length = struct.unpack("<4sI", head)
            if tag == _END:
                return items
            if tag != _ITEM:
                raise ImageError("it is damaged: its compressed frames cannot be told apart")
            items.append((place, length))
            place += _HEAD_BYTES + length
        if stop is None or place > self._file.size:
            raise ImageError(CUT_OFF)
        return items


def _starts_frame(file: FileIO, place: int) -> bool:
    file.seek(place + _HEAD_BYTES)
    return file.read(4).startswith(_FRAME_STARTS)
