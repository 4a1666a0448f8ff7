"""Channels that a file stores as frames of their own, as one source."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tileloupe.tiles.grid import Rect
from tileloupe.tiles.missing import Stored
from tileloupe.tiles.pixels import Channels, PixelFormat, Pixels
from tileloupe.tiles.source import Damage, Source


class ChannelPlanes(Source):
    """A source whose channels are each read from a source of their own."""

    def __init__(self, planes: Sequence[Source]) -> None:
        first = planes[0]
        self.planes, self.name, self.levels = planes, first.name, first.levels
        self.width, self.height = first.width, first.height
        self.format = replace(first.format, channels=len(planes))
        self._sketch: ChannelPlanes | None = None

    @property
    def band_rows(self) -> int | None:  # type: ignore[override]
        rows = self.planes[0].band_rows
        return rows and max(rows // len(self.planes), 1)

    @property
    def stored_format(self) -> PixelFormat:
        return replace(self.planes[0].stored_format, channels=len(self.planes))

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        return self.read_channels(Rect(x, y, width, height), level, None)

    def read_channels(self, region: Rect, level: int, channels: Channels) -> Pixels:
        return np.dstack([plane.read(*region, level) for plane in self._chosen(channels)])

    def read_stored(self, region: Rect, channels: Channels = None) -> Stored:
        samples, gaps = zip(
            *(each.read_stored(region) for each in self._chosen(channels)), strict=True
        )
        return Stored(np.dstack(samples), None if gaps[0] is None else np.dstack(gaps))

    def _chosen(self, channels: Channels) -> Sequence[Source]:
        return self.planes if channels is None else [self.planes[each] for each in channels]

    def stand_in(self, level: int) -> Source | None:
        found = [each for plane in self.planes if (each := plane.stand_in(level))]
        if len(found) < len(self.planes):
            return None
        if found == list(self.planes):
            return self
        if not (self._sketch and self._sketch.planes == found):
            self._sketch = ChannelPlanes(found)
        return self._sketch

    def damage_at(self, level: int) -> list[Damage]:
        return [damage for plane in self.planes for damage in plane.damage_at(level)]
