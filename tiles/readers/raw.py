"""Reading bytes and uncompressed samples from any thread."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import FileIO, RawIOBase
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.series import Size

CUT_OFF = "the file is cut off before the end of its pixels"
_MOST_BYTES_READ, _MOST_BYTES_HELD = 2**22, 2**24


def raw_chunk(pixel_bytes: int) -> Size:
    """In a wide file each row is a read of its own, which should be worth its cost."""
    return TILE_SIZE * (8 if pixel_bytes <= 4 else 4 if pixel_bytes <= 8 else 2), TILE_SIZE


class FileBytes:
    """A file's bytes. It is opened for each read, so threads share no position."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        status = self.path.stat()
        self.size, self._changed_ns = status.st_size, status.st_mtime_ns

    @contextmanager
    def opened(self) -> Iterator[FileIO]:
        with self.path.open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            if (status.st_size, status.st_mtime_ns) != (self.size, self._changed_ns):
                raise ImageError("the file has changed since it was opened; open it again")
            yield file

    def read(self, offset: int, count: int) -> bytes:
        if offset + count > self.size:
            raise ImageError(CUT_OFF)
        with self.opened() as file:
            file.seek(offset)
            content = file.read(count)
            while len(content) < count and (more := file.read(count - len(content))):
                content += more
        return content

    def array(self, offset: int, count: int) -> Pixels:
        """The bytes, in memory that may be written to."""
        content: Pixels = self._runs([offset], count)[0]
        return content

    def samples(
        self, offset: int, dtype: np.dtype[Any], steps: tuple[int, ...], chunk: Rect, channels: int
    ) -> Pixels:
        """Copy a chunk out of samples whose steps, by row, column and channel, are in bytes."""
        shape = chunk.height, chunk.width, channels
        first = offset + chunk.y * steps[0] + chunk.x * steps[1]
        count = math.prod(shape) * dtype.itemsize
        if _span(shape, steps) + dtype.itemsize == count:  # Nothing lies between the samples.
            samples = np.ndarray(shape, dtype, self.array(first, count), 0, steps)
            return samples.astype(dtype.newbyteorder("="), "C", copy=False)
        return self._gathered(first, dtype, steps, shape)

    def _gathered(
        self, first: int, dtype: np.dtype[Any], steps: Sequence[int], shape: Sequence[int]
    ) -> Pixels:
        # The slowest axes are stepped through, until what is left lies close enough for one read.
        starts, read_shape, run_steps = np.array([first]), list(shape), list(steps)
        stepped: list[int] = []
        while (run := _span(read_shape, steps) + dtype.itemsize) > _MOST_BYTES_READ:
            axis = max(range(3), key=lambda each: steps[each] if read_shape[each] > 1 else 0)
            starts = np.add.outer(starts, np.arange(shape[axis]) * steps[axis]).ravel()
            read_shape[axis] = 1
            stepped.append(axis)
        if len(starts) * run > _MOST_BYTES_HELD:  # Other frames may lie between the samples.
            return self._in_halves(first, dtype, steps, shape, stepped[0])
        content = self._runs(starts.tolist(), run)
        for axis in reversed(stepped):
            run_steps[axis], run = run, run * shape[axis]
        samples = np.ndarray(shape, dtype, content, 0, run_steps)
        return samples.astype(dtype.newbyteorder("="), "C", copy=not stepped)

    def _in_halves(
        self,
        first: int,
        dtype: np.dtype[Any],
        steps: Sequence[int],
        shape: Sequence[int],
        axis: int,
    ) -> Pixels:
        half, parts = shape[axis] // 2, []
        for start, length in ((0, half), (half, shape[axis] - half)):
            part = (*shape[:axis], length, *shape[axis + 1 :])
            parts.append(self._gathered(first + start * steps[axis], dtype, steps, part))
        return np.concatenate(parts, axis)

    def _runs(self, starts: list[int], length: int) -> Pixels:
        """Never through a memory map, which ends the process if the file is cut short meanwhile."""
        runs = np.empty((len(starts), length), np.uint8)
        with self.opened() as file:
            for start, run in zip(starts, runs, strict=True):
                _fill(run.data, file, start)
        return runs


class _Bytes(Protocol):
    size: int

    def read(self, offset: int, count: int) -> bytes: ...


class ByteStream(RawIOBase):
    """What a library keeps in place of an open file. It can be neither mapped nor locked."""

    def __init__(self, file: _Bytes) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = (0, self._position, self._file.size)[whence] + offset
        return self._position

    def readinto(self, target: Any) -> int:
        count = max(min(len(target), self._file.size - self._position), 0)
        if count:
            target[:count] = self._file.read(self._position, count)
            self._position += count
        return count


def _span(shape: Sequence[int], steps: Sequence[int]) -> int:
    return sum((side - 1) * step for side, step in zip(shape, steps, strict=True))


def _fill(target: memoryview, file: FileIO, start: int) -> None:
    while target:
        if hasattr(os, "preadv"):  # Busy threads queue for the interpreter after every call.
            count = os.preadv(file.fileno(), [target], start)
        else:
            file.seek(start)
            count = file.readinto(target) or 0
        if not count:
            raise ImageError(CUT_OFF)
        target, start = target[count:], start + count
