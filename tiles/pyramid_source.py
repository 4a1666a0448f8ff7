"""A stored frame as a source, whatever levels its file has or lacks."""

from functools import partial

import numpy as np

from tileloupe.tiles.frame import Frame
from tileloupe.tiles.grid import Rect, pixels_of, tiles_in, tiles_touching
from tileloupe.tiles.missing import Stored, format_with_nan, with_nan
from tileloupe.tiles.pixels import Channels, PixelFormat, Pixels
from tileloupe.tiles.pyramid import enlarged, halve, level_count
from tileloupe.tiles.pyramid_store import PyramidStore
from tileloupe.tiles.series import is_turned
from tileloupe.tiles.source import Damage, Source, bounds_of

# Up to this many pixels, even the coarsest level is quickly made when it is asked for.
_SMALL_PIXELS = 4096 * 4096


class PyramidSource(Source):
    """One stored frame as a source that has every pyramid level.

    A level comes from the file, from a pyramid that was built for it, or by halving the one before.
    """

    def __init__(self, frame: Frame) -> None:
        series = frame.series
        self.frame, self.name = frame, frame.path.name
        self.width, self.height = series.upright_size()
        self.levels = level_count(self.width, self.height)
        has_gaps = series.mask or series.metadata.nodata is not None
        self.format = format_with_nan(series.format) if has_gaps else series.format
        self._built: PyramidStore | None = None
        self.sketch: Source | None = None
        self.file_levels = self._file_levels()
        """For each of our levels that is read from the file, the file's level."""
        self.slow_levels = [level for level in range(self.levels) if self._is_slow(level)]
        """The levels that are too slow to show until a pyramid has been built."""

    def _file_levels(self) -> dict[int, int]:
        series, chosen = self.frame.series, {0: 0}
        for stored in range(1, len(series.level_sizes)):
            width, height = series.upright_size(stored)
            for level in range(1, self.levels):
                bounds = bounds_of(self, level)
                # Writers round a level's size either way, and some halve an already rounded one.
                if bounds.width <= width + 2 and bounds.height <= height + 2:
                    if self._is_coarser(stored, chosen.get(level)):
                        chosen[level] = stored
                    break
        return chosen

    def _is_coarser(self, stored: int, other: int | None) -> bool:
        sizes = self.frame.series.level_sizes
        return other is None or sizes[stored] < sizes[other]

    def take_pyramid(self, built: PyramidStore) -> None:
        self._built, self.slow_levels, self.sketch = built, [], None

    def origin_of(self, level: int) -> int:
        """Our nearest level, at or before this one, that is read from the file."""
        return max(first for first in self.file_levels if first <= level)

    def _is_slow(self, level: int) -> bool:
        origin = self.origin_of(level)
        return level > origin + 1 and bounds_of(self, origin).area > _SMALL_PIXELS

    @property
    def stored_format(self) -> PixelFormat:
        return self.frame.series.format

    @property
    def band_rows(self) -> int | None:  # type: ignore[override]
        series = self.frame.series
        try:
            across, down = self.frame.raster(0).chunk_counts
        except Exception:  # Reading it will say what is wrong.
            return None
        if is_turned(series.orientation) or across > 1 or down == 1:
            return None
        return self.frame.cache.budget // (3 * self.width * series.format.pixel_bytes) or 1

    def read_stored(self, region: Rect, channels: Channels = None) -> Stored:
        return self.frame.stored(region, 0, channels)

    def read_channels(self, region: Rect, level: int, channels: Channels) -> Pixels:
        if level:
            return super().read_channels(region, level, channels)
        return with_nan(self.read_stored(region, channels))

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        region = Rect(x, y, width, height)
        if level in self.file_levels:
            return self._from_file(region, level)
        pixels = np.empty((height, width, self.format.channels), self.format.dtype)
        for each in tiles_in(tiles_touching(region)):
            tile = pixels_of(each, bounds_of(self, level))
            made = self.frame.cache.get((self.frame, level, tile), partial(self._make, tile, level))
            part = tile.clipped(region)
            pixels[part.slices_in(region)] = made[part.slices_in(tile)]
        return pixels

    def _from_file(self, region: Rect, level: int) -> Pixels:
        stored, bounds = self.file_levels[level], bounds_of(self, level)
        width, height = self.frame.series.upright_size(stored)
        if Rect(0, 0, width, height).contains(region) and _matches(bounds, width, height):
            return with_nan(self.frame.stored(region, stored))
        columns, rows = np.arange(region.x, region.right), np.arange(region.y, region.bottom)
        if not _matches(bounds, width, height):
            columns = (2 * columns + 1) * width // (2 * bounds.width)
            rows = (2 * rows + 1) * height // (2 * bounds.height)
        columns, rows = columns.clip(max=width - 1), rows.clip(max=height - 1)
        held = Rect.from_edges(*map(int, (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1)))
        return with_nan(self.frame.stored(held, stored))[rows - held.y][:, columns - held.x]

    def _make(self, tile: Rect, level: int) -> Pixels:
        if self._built and (pixels := self._built.read(level, tile)) is not None:
            return pixels
        finer = enlarged(tile).clipped(bounds_of(self, level - 1))
        return halve(self.read(*finer, level - 1), self.format)

    def stand_in(self, level: int) -> Source | None:
        sketch = self.sketch
        if level not in self.slow_levels:
            return self
        return sketch.stand_in(level) if sketch else None

    def damage_at(self, level: int) -> list[Damage]:
        stored = self.file_levels[self.origin_of(level)]
        width, height = self.frame.series.upright_size(stored)
        across, down = self.width / width, self.height / height
        return [
            Damage(Rect(int(x * across), int(y * down), round(w * across), round(h * down)), reason)
            for (found_at, (x, y, w, h)), reason in list(self.frame.damage.items())
            if found_at == stored
        ]


def _matches(bounds: Rect, width: int, height: int) -> bool:
    return abs(bounds.width - width) <= 2 and abs(bounds.height - height) <= 2
