"""Reading regions of one stored frame."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from tileloupe.tiles.background import in_parallel
from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.errors import ImageError, cause_of
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import CHANNEL_AXIS
from tileloupe.tiles.missing import Stored
from tileloupe.tiles.pixels import Channels, Pixels, picked
from tileloupe.tiles.series import Raster, Series, as_stored, as_upright, is_turned, upright

_CHUNKS_WORTH_THREADS = 64
_PIXELS_WORTH_THREADS = 2**22


class Frame:
    """One frame of a file, which joins decoded chunks into upright regions.

    Its levels are numbered as the file stores them.
    """

    def __init__(
        self, path: Path, series: Series, index: int, cache_: PixelCache, tolerant: bool = False
    ) -> None:
        """A `tolerant` frame notes a damaged chunk and reads it as black. Any other raises."""
        self.path, self.series, self.index, self.cache = path, series, index, cache_
        self.tolerant = tolerant
        self.damage: dict[tuple[int, Rect], str] = {}
        """The reason, by level and upright region."""
        self.raster = cache(partial(series.raster, index))
        self._mask = series.mask and cache(partial(series.mask, index))

    def samples(self, region: Rect, level: int, channels: Channels = None) -> Pixels:
        """The result may be a read-only view of the cache."""
        layout = self.series.format
        blank = np.full(layout.channels, layout.black, layout.dtype)
        return self._read(self.raster, region, level, blank, channels)

    def new_samples(self, region: Rect, level: int) -> Pixels:
        """An array for the caller to keep. A whole frame need not be copied through the cache."""
        size, layout = self.series.level_sizes[level], self.series.format
        if region.area == math.prod(size):
            with suppress(Exception):  # Read chunk by chunk, the error tells its place.
                if (raster := self.raster(level)).decodes_whole:
                    blank = np.empty(layout.channels, layout.dtype)
                    pixels = _decoded(raster, Rect(0, 0, *size), blank)
                    return np.require(upright(pixels, self.series.orientation), None, ("C", "W"))
        return np.require(self.samples(region, level), None, ("C", "O", "W"))

    def stored(self, region: Rect, level: int, channels: Channels = None) -> Stored:
        samples = self.samples(region, level, channels)
        nodata, gaps = self.series.metadata.nodata, None
        if nodata is not None:
            gaps = np.isnan(samples) if np.isnan(nodata) else samples == nodata
        if self._mask:
            masked = self._read(self._mask, region, level, np.ones(1, np.uint8), None) == 0
            gaps = np.broadcast_to(masked, samples.shape) if gaps is None else gaps | masked
        return Stored(samples, gaps)

    def _read(
        self,
        raster_at: Callable[[int], Raster],
        region: Rect,
        level: int,
        blank: Pixels,
        channels: Channels,
    ) -> Pixels:
        series, filler = self.series, picked(blank, channels)
        wanted = as_stored(region, series.upright_size(level), series.orientation)
        try:
            raster = raster_at(level)
        except Exception as error:
            self._give_up(Rect(0, 0, *series.level_sizes[level]), level, error)
            return np.broadcast_to(filler, (region.height, region.width, len(filler)))
        chunks, leaves_channels = raster.chunks_in(wanted), len(filler) < len(blank)
        band = self._band(raster, wanted, len(chunks), leaves_channels)

        def part_of(chunk: Rect) -> Pixels:
            part = chunk.clipped(wanted)
            key = series, self.index, level, raster_at is self.raster, chunk
            decode = partial(_decoded, raster, chunk, blank)
            try:
                return self.cache.part_of(
                    key, decode, part.moved(-chunk.x, -chunk.y), channels, band
                )
            except Exception as error:  # Each codec refuses with an error type of its own.
                self._give_up(chunk, level, error)
                return np.broadcast_to(filler, (part.height, part.width, len(filler)))

        if len(chunks) == 1:
            return upright(part_of(chunks[0]), series.orientation)
        pixels = np.empty((wanted.height, wanted.width, len(filler)), blank.dtype)

        def paste(chunk: Rect) -> None:
            pixels[chunk.clipped(wanted).slices_in(wanted)] = part_of(chunk)

        is_large = len(chunks) >= _CHUNKS_WORTH_THREADS and wanted.area >= _PIXELS_WORTH_THREADS
        for _ in in_parallel(paste, chunks) if is_large else map(paste, chunks):
            pass
        return upright(pixels, series.orientation)

    def _band(self, raster: Raster, wanted: Rect, chunks: int, leaves_channels: bool) -> int:
        """How many chunks must stay cached so that later reads need not decode them again.

        A read often takes only some columns or channels of a chunk, and the next takes the rest.
        """
        across, down = raster.chunk_counts
        planes = dict(self.series.axes).get(CHANNEL_AXIS, 1)
        if across == 1 and wanted.width < raster.size[0]:
            # Threads work on the end of one row of blocks and on the start of the next. Strips that
            # stand upright are all crossed by each row.
            return planes * (down if is_turned(self.series.orientation) else min(2 * chunks, down))
        return chunks if leaves_channels else 1

    def _give_up(self, chunk: Rect, level: int, error: Exception) -> None:
        series = self.series
        region = as_upright(chunk, series.upright_size(level), series.orientation)
        places = []
        if series.frames > 1:
            places.append(f"frame {self.index}")
        if level > 0:
            places.append(f"level {level}")
        if chunk[2:] != series.level_sizes[level]:
            places.append(f"at x {region.x}, y {region.y}")
        where = f" ({', '.join(places)})" if places else ""
        reason = f"cannot read {self.path}{where}: {cause_of(error)}"
        if not self.tolerant:
            raise ImageError(reason) from error
        self.damage[level, region] = reason


def _decoded(raster: Raster, chunk: Rect, blank: Pixels) -> Pixels:
    pixels = raster.decode(chunk)
    if pixels.shape != (chunk.height, chunk.width, len(blank)) or pixels.dtype != blank.dtype:
        raise ImageError("it is damaged: its pixels are not what its header says")
    # A view would keep a padded tile alive, and count as less than it holds.
    return np.ascontiguousarray(pixels)
