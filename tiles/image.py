"""An open file: the public, lazy `Image`."""

import operator
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np

from tileloupe.tiles.alpha import straightened
from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.folder import first_image_in
from tileloupe.tiles.frame import Frame
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.metadata import CHANNEL_AXIS
from tileloupe.tiles.missing import Gaps
from tileloupe.tiles.paths import ZARR_HEADERS, files_in, is_folder
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.pyramid_source import PyramidSource
from tileloupe.tiles.readers import NoImageFolder, read_contents
from tileloupe.tiles.readers.file_stack import read_stack
from tileloupe.tiles.series import Contents, Series
from tileloupe.tiles.stack import Stack

FileName = str | os.PathLike[str]
Location = Path | tuple[Path, ...]
"""A file, a folder that is one image, or the files of a stack."""


class OpenImage:
    """Some series, and the cache that they share."""

    def __init__(self, path: Path, contents: Contents, limits: Limits) -> None:
        """`path` names it, whether or not there is such a file."""
        self.path, self.contents, self.limits = path, contents, limits
        planes = max(dict(each.axes).get(CHANNEL_AXIS, 1) for each in contents.series)
        self.cache = PixelCache(limits.host_cache, limits.decode_limit, planes, limits.disk_cache)
        self._key = uuid4()

    def content_key(self) -> object:
        """Equal only where the pixels are, in any process. It may be slow to find."""
        return self._key

    def series(self, index: int) -> Series:
        count = len(self.contents.series)
        if not 0 <= index < count:
            raise ImageError(f"{self.path} has no series {index}; it has {_numbers(count)}")
        return self.contents.series[index]

    def stack(self, index: int = 0, tolerant: bool = False) -> Stack:
        series = self.series(index)
        return Stack.of_series(
            series,
            lambda frame: PyramidSource(Frame(self.path, series, frame, self.cache, tolerant)),
        )

    def close(self) -> None:
        self.cache.clear()
        self.contents.close()


class ImageFile(OpenImage):
    """An open file, folder or stack of files. Opening one raises ImageError on failure."""

    def __init__(self, location: Location, limits: Limits | None = None) -> None:
        limits = limits or Limits.from_environment()
        path, *others = location if isinstance(location, tuple) else [location]
        if path.name in ZARR_HEADERS:  # A file dialog cannot pick its folder.
            path = path.absolute().parent
        self.location: Location = (path, *others) if others else path
        if others:
            contents = read_stack([path, *others], limits.decode_limit)
        else:
            contents = read_contents(path, limits.decode_limit)
        super().__init__(path, contents, limits)
        try:
            self.identity = identity_of(self.paths)
        except OSError as error:
            self.close()
            raise ImageError(f"cannot open {error.filename}: {error.strerror}") from error

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.path, *self.contents.other_files

    def content_key(self) -> object:
        """A folder's date says nothing of the files below it."""
        if not any(map(is_folder, self.paths)):
            return self.identity
        return identity_of(file for path in self.paths for file in files_in(path))


def identity_of(paths: Iterable[Path]) -> list[tuple[Path, int, int]]:
    """A value that changes when any of the files does."""
    return [(each.resolve(), each.stat().st_size, each.stat().st_mtime_ns) for each in paths]


def open_to_view(location: Location, limits: Limits) -> ImageFile:
    """Open a file, or a folder's first image.

    A frame that is one piece is decoded now, because there is nothing to show if that fails.
    """
    try:
        file = ImageFile(location, limits)
    except NoImageFolder:
        if isinstance(location, tuple):
            raise
        file = ImageFile(first_image_in(location), limits)
    series = file.series(0)
    if series.frames == 1 and series.raster(0, 0).chunk_counts == (1, 1):
        Frame(file.path, series, 0, file.cache).samples(Rect(0, 0, 1, 1), 0)
    return file


class Image:
    """One series of an image file. Nothing is decoded until it is read, by any thread."""

    def __init__(self, file: ImageFile, series: int) -> None:
        self._file = file
        self._series = chosen = file.series(series)
        self._frame: Callable[[int], Frame] = lru_cache(maxsize=64)(
            lambda index: Frame(file.path, chosen, index, file.cache)
        )
        self.width, self.height = chosen.upright_size()
        self.channels: int = chosen.format.channels
        self.dtype: np.dtype[Any] = chosen.format.dtype
        self.has_alpha: bool = chosen.format.has_alpha
        self.frames: int = chosen.frames
        self.levels: int = len(chosen.level_sizes)
        self.level_sizes = tuple(map(chosen.upright_size, range(self.levels)))
        self.axes: tuple[tuple[str, int], ...] = chosen.axes
        self.series_count: int = len(file.contents.series)
        self.channel_names: tuple[str, ...] = chosen.metadata.channel_names
        self.pixel_size: tuple[float, float, str] | None = chosen.metadata.pixel_size
        self.nodata: float | None = chosen.metadata.nodata

    def read(
        self, x: int, y: int, width: int, height: int, level: int = 0, frame: int = 0
    ) -> Pixels:
        """A new upright array shaped (height, width, channels), in the level's own pixels."""
        region = self._checked(Rect(x, y, width, height), level, frame)
        return straightened(self._frame(frame).new_samples(region, level), self._series.format)

    def missing(
        self, x: int, y: int, width: int, height: int, level: int = 0, frame: int = 0
    ) -> Gaps:
        """Shaped like `read`, and true for each sample that is NaN, infinite, nodata or masked."""
        region = self._checked(Rect(x, y, width, height), level, frame)
        samples, gaps = self._frame(frame).stored(region, level)
        return ~np.isfinite(samples) if gaps is None else gaps | ~np.isfinite(samples)

    def _checked(self, region: Rect, level: int, frame: int) -> Rect:
        path = self._file.path
        try:
            *sides, level, frame = map(operator.index, (*region, level, frame))
        except TypeError:
            raise ImageError("a region, a level and a frame are whole numbers") from None
        for name, index, count in (("level", level, self.levels), ("frame", frame, self.frames)):
            if not 0 <= index < count:
                raise ImageError(f"{path} has no {name} {index}; it has {_numbers(count)}")
        return checked_region(Rect(*sides), self.level_sizes[level], path)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        shape = f"{self.width}x{self.height}x{self.channels} {self.dtype}"
        return f"<Image {self._file.path.name!r} {shape}, frames={self.frames}>"


def location_of(given: object) -> Location | None:
    """For a name, or a list of names. None for anything else, such as an array."""
    if isinstance(given, str | os.PathLike):
        return Path(given)
    names = given if isinstance(given, list | tuple) else ()
    are_names = names and all(isinstance(each, str | os.PathLike) for each in names)
    return tuple(map(Path, names)) if are_names else None


def open_image(path: FileName | Sequence[FileName], series: int = 0) -> Image:
    """Open a file by its content, whatever its name, or a list of files as one stack.

    Raises TileloupeError with the cause.
    """
    if not (location := location_of(path)):
        raise ImageError("open takes the name of a file or a folder, or a list of files")
    file = ImageFile(location)
    path, notes = file.path, file.series(series).metadata
    if notes.calibration:
        warnings.warn(
            f"the calibration of {path} ({notes.calibration}) is not applied", stacklevel=2
        )
    for caution in notes.cautions:
        warnings.warn(f"{path}: {caution}", stacklevel=2)
    return Image(file, series)


def checked_region(region: Rect, size: tuple[int, int], name: object) -> Rect:
    if min(region[2:]) < 1 or not Rect(0, 0, *size).contains(region):
        raise ImageError(
            f"{region.width}x{region.height} pixels at x {region.x}, y {region.y} do not lie "
            f"inside {name}, which is {size[0]}x{size[1]}"
        )
    return region


def _numbers(count: int) -> str:
    return "only number 0" if count == 1 else f"numbers 0 to {count - 1}"
