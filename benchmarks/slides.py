"""Large TIFFs to measure with, made in seconds from a few different tiles."""

import zlib
from itertools import repeat
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

TILE = 256
_PATTERN_TILES = 7


def _packed_tiles(blur: float = 12) -> list[bytes]:
    """Soft blobs with grain, which deflate to about half, as a photograph does."""
    random, side = np.random.default_rng(0), _PATTERN_TILES * TILE
    blobs = ndimage.gaussian_filter(
        random.normal(size=(side, side, 3)), (blur, blur, 0), mode="wrap"
    )
    pixels = 128 + 45 * blobs / blobs.std() + random.normal(0, 2, blobs.shape)
    rows = pixels.clip(0, 255).astype(np.uint8).reshape(_PATTERN_TILES, TILE, -1, TILE, 3)
    tiles = rows.swapaxes(1, 2).reshape(-1, TILE, TILE, 3)
    return [zlib.compress(np.diff(tile, axis=1, prepend=np.uint8(0)).tobytes()) for tile in tiles]


def _choices(side: int) -> np.ndarray:
    along = np.arange(-(-side // TILE)) % _PATTERN_TILES
    return (along[:, None] * _PATTERN_TILES + along).ravel()


def _write(writer: tifffile.TiffWriter, tiles: object, side: int, **options: object) -> None:
    layout = {"tile": (TILE, TILE), "compression": "zlib", "predictor": True, "metadata": None}
    writer.write(tiles, shape=(side, side, 3), dtype="uint8", **layout, **options)


def write_flat(path: Path, side: int) -> Path:
    packed = _packed_tiles()
    with tifffile.TiffWriter(path, bigtiff=True) as writer:
        _write(writer, (packed[choice] for choice in _choices(side)), side)
    return path


def write_sharing_tiles(path: Path, side: int, has_pyramid: bool, blur: float = 12) -> Path:
    """Tiles that are alike share their bytes, so any size takes a few megabytes of disk."""
    sides = [side]
    while has_pyramid and sides[-1] > TILE:
        sides.append(-(-sides[-1] // 2))
    with tifffile.TiffWriter(path, bigtiff=True) as writer:
        for level, each in enumerate(sides):
            _write(writer, repeat(b"", len(_choices(each))), each, subfiletype=int(level > 0))
    packed = _packed_tiles(blur)
    counts = np.array([len(tile) for tile in packed])
    with path.open("ab") as file:
        offsets = file.tell() + np.cumsum(counts) - counts
        file.writelines(packed)
    with tifffile.TiffFile(path, mode="r+b") as file:
        for page, each in zip(file.pages, sides, strict=True):
            page.tags["TileOffsets"].overwrite(offsets[_choices(each)].tolist(), dtype="Q")
            page.tags["TileByteCounts"].overwrite(counts[_choices(each)].tolist(), dtype="Q")
    return path
