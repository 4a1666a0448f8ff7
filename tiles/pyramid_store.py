"""Where built pyramids are kept. Losing or damaging one costs only the time to make it again."""

import hashlib
import os
import zlib
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from tileloupe.tiles.grid import TILE_SIZE, Rect, tiles_touching
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import Source, bounds_of

# Written last, so that a file with it is whole. Its digit is the layout's version.
_MARK = b"tileloupe pyramid 1\n"
# Raised whenever a reader comes to give other samples for the same file.
_VERSION = 2
_CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    return platformdirs.user_cache_path("tileloupe") / "pyramids"


def size_from(first: int, source: Source) -> int:
    """The bytes that a pyramid takes, if it starts at this level."""
    tiles = sum(tiles_touching(bounds_of(source, n)).area for n in range(first, source.levels))
    return len(_MARK) + tiles * (TILE_SIZE**2 * source.format.pixel_bytes + _CHECKSUM_BYTES)


class PyramidStore(ABC):
    """A place for the tiles of a built pyramid, from level `first` on."""

    def __init__(self, first: int) -> None:
        self.first = first

    @abstractmethod
    def read(self, level: int, tile: Rect) -> Pixels | None: ...

    @abstractmethod
    def write(self, level: int, tile: Rect, pixels: Pixels) -> None: ...


class PyramidInMemory(PyramidStore):
    """A pyramid in host memory, for when the disk cache cannot take it."""

    def __init__(self, first: int) -> None:
        super().__init__(first)
        self._tiles: dict[tuple[int, Rect], Pixels] = {}

    def read(self, level: int, tile: Rect) -> Pixels | None:
        return self._tiles.get((level, tile))

    def write(self, level: int, tile: Rect, pixels: Pixels) -> None:
        self._tiles[level, tile] = pixels


class PyramidFile(PyramidStore):
    """A pyramid in the disk cache: raw tiles at fixed places, each with a checksum.

    Two programs may write the same one at once.
    """

    def __init__(self, first: int, source: Source, identity: object) -> None:
        super().__init__(first)
        name = hashlib.sha256(
            repr((_VERSION, identity, first)).encode(errors="replace")
        ).hexdigest()
        self.path, self._format = cache_folder() / f"{name[:32]}.pyramid", source.format
        self._size = size_from(first, source)
        self._slot_bytes = TILE_SIZE**2 * source.format.pixel_bytes + _CHECKSUM_BYTES
        self._levels = {
            level: (self._size - size_from(level, source), tiles_touching(bounds_of(source, level)))
            for level in range(first, source.levels)
        }

    def is_complete(self) -> bool:
        with suppress(OSError), self.path.open("rb") as file:
            if file.read(len(_MARK)) == _MARK and self.path.stat().st_size == self._size:
                with suppress(OSError):  # It counts as just used.
                    os.utime(self.path)
                return True
        return False

    def create(self, cap: int) -> None:
        """Make room under the folder's cap, by dropping the files that were used longest ago."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        others = []
        for path in self.path.parent.glob("*.pyramid"):
            with suppress(FileNotFoundError):
                if path != self.path:
                    others.append((path.stat(), path))
        total = self._size + sum(status.st_size for status, _ in others)
        for status, path in sorted(others, key=lambda each: each[0].st_mtime_ns):
            if total > cap:
                path.unlink(missing_ok=True)
                total -= status.st_size
        with self.path.open("ab") as file:
            file.truncate(self._size)

    def _offset(self, level: int, tile: Rect) -> int:
        start, tiles = self._levels[level]
        index = tile.y // TILE_SIZE * tiles.width + tile.x // TILE_SIZE
        return len(_MARK) + start + index * self._slot_bytes

    def read(self, level: int, tile: Rect) -> Pixels | None:
        with suppress(OSError, KeyError), self.path.open("rb") as file:
            file.seek(self._offset(level, tile))
            checksum = int.from_bytes(file.read(_CHECKSUM_BYTES))
            content = file.read(tile.area * self._format.pixel_bytes)
            if content and zlib.crc32(content) == checksum:
                return np.frombuffer(content, self._format.dtype).reshape(*tile[:1:-1], -1)
        return None

    def write(self, level: int, tile: Rect, pixels: Pixels) -> None:
        content = pixels.tobytes()
        self._put(
            self._offset(level, tile), zlib.crc32(content).to_bytes(_CHECKSUM_BYTES) + content
        )

    def mark_complete(self) -> None:
        self._put(0, _MARK)

    def _put(self, offset: int, content: bytes) -> None:
        with self.path.open("r+b") as file:
            file.seek(offset)
            file.write(content)
