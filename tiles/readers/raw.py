"""Reading bytes and uncompressed samples from any thread."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.pixels import Pixels

CUT_OFF = "the file is cut off before the end of its pixels"
RAW_CHUNK = 2 * TILE_SIZE, TILE_SIZE
_MOST_BYTES_READ = 2**22


class FileBytes:
    """Opens the file for each read, so that threads share no position and nothing stays open."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        status = self.path.stat()
        self.size, self._changed_ns = status.st_size, status.st_mtime_ns

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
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

    def samples(
        self, offset: int, dtype: np.dtype[Any], steps: tuple[int, ...], chunk: Rect, channels: int
    ) -> Pixels:
        """Copy a chunk out of samples whose steps, by row, column and channel, are in bytes."""
        shape = chunk.height, chunk.width, channels
        first = offset + chunk.y * steps[0] + chunk.x * steps[1]
        span = sum((side - 1) * step for side, step in zip(shape, steps, strict=True))
        if first + span + dtype.itemsize > self.size:
            raise ImageError(CUT_OFF)
        if span < _MOST_BYTES_READ:  # A map of a file that is cut short meanwhile ends the process.
            content = self.read(first, span + dtype.itemsize)
            if len(content) < span + dtype.itemsize:
                raise ImageError(CUT_OFF)
            return np.ndarray(shape, dtype, content, 0, steps).astype(dtype.newbyteorder("="), "C")
        # Mapped for this chunk alone: pages of a lasting map would count as our memory.
        with self.opened() as file:
            mapped = np.memmap(file, np.uint8, "r", first, span + dtype.itemsize)
            return np.ndarray(shape, dtype, mapped, 0, steps).astype(dtype.newbyteorder("="), "C")
