"""What the writers of tiled pyramids share: making every level's tiles from the blocks."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from tileloupe.tiles.grid import TILE_SIZE, Rect
from tileloupe.tiles.missing import Stored, format_with_nan, mark_nodata, with_nan
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize
from tileloupe.tiles.pyramid import TileAssembler, halve, level_count, reduced
from tileloupe.tiles.writers.base import Block, Target, Writer

Tile = TypeVar("Tile")


class PyramidWriter(Writer, Generic[Tile]):
    """A writer that takes blocks in any order, and holds only the tiles that are unfinished."""

    in_rows = False

    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        self._assemblers: dict[tuple[int, int], TileAssembler] = {}

    @abstractmethod
    def _tiles(self, block: Block, level: int, region: Rect, stored: Stored) -> Iterable[Tile]:
        """Encode a region of whole tiles, in any thread."""

    @abstractmethod
    def _append(self, tiles: list[Tile]) -> None:
        """In one thread."""

    def encode(self, block: Block, stored: Stored) -> Callable[[], None]:
        target, region = self.targets[block.series], block.region
        tiles = list(self._tiles(block, 0, region, stored))
        level, values = 1, halve(with_nan(stored), _averaged_format(target))
        region = reduced(region)
        while level < level_count(*target.bounds[2:]) and _is_whole_tiles(region, target, level):
            tiles += self._tiles(block, level, region, _stored(values, target))
            level, region = level + 1, reduced(region)
            values = halve(values, _averaged_format(target))

        def write() -> None:
            if block[:2] not in self._assemblers:
                fresh = TileAssembler(target.bounds, _averaged_format(target))
                self._assemblers = {block[:2]: fresh}
            for coarser, tile, pixels in self._assemblers[block[:2]].add(level, region, values):
                tiles.extend(self._tiles(block, coarser, tile, _stored(pixels, target)))
            self._append(tiles)

        return write


def padded(samples: Pixels) -> Pixels:
    height, width = samples.shape[:2]
    if height == width == TILE_SIZE:
        return samples
    return np.pad(samples, ((0, TILE_SIZE - height), (0, TILE_SIZE - width), (0, 0)), "edge")


def _is_whole_tiles(region: Rect, target: Target, level: int) -> bool:
    bounds = reduced(target.bounds, level)
    ends = (region.right, bounds.right), (region.bottom, bounds.bottom)
    starts_right = not (region.x % TILE_SIZE or region.y % TILE_SIZE)
    return starts_right and all(end == edge or not end % TILE_SIZE for end, edge in ends)


def _has_gaps(target: Target) -> bool:
    return target.has_mask or target.metadata.nodata is not None


def _averaged_format(target: Target) -> PixelFormat:
    return format_with_nan(target.format) if _has_gaps(target) else target.format


def _stored(values: Pixels, target: Target) -> Stored:
    if not _has_gaps(target):
        return Stored(values)
    gaps, samples = np.isnan(values), quantize(values, target.format)
    if target.metadata.nodata is not None:
        mark_nodata(samples, gaps, target.metadata.nodata)
    return Stored(samples, gaps)
