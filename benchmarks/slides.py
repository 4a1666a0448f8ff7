"""Large images to measure with, made in seconds from a few different tiles."""

import math
import zlib
from itertools import product, repeat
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


def write_linked_zarr(path: Path, side: int) -> Path:
    """A pyramidal OME-Zarr of 3 uint16 channels, whose chunks are hard links to one each."""
    import zarr

    chunk, random = 4 * TILE, np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(random.normal(size=(3, chunk, chunk)), (0, 12, 12), mode="wrap")
    pixels = (2000 + 500 * blobs / blobs.std() + random.normal(0, 10, blobs.shape)).clip(0)
    group, datasets = zarr.create_group(path), []
    for level in range(math.ceil(math.log2(side / chunk)) + 1):
        size = -(-side // 2**level)
        array = group.create_array(
            str(level), shape=(3, size, size), chunks=(1, chunk, chunk), dtype="uint16"
        )
        array[:, :chunk, :chunk] = pixels[:, :size, :size]
        count = -(-size // chunk)
        for plane, row, column in product((path / f"{level}/c").iterdir(), *[range(count)] * 2):
            (plane / str(row)).mkdir(exist_ok=True)
            if row or column:
                (plane / f"{row}/{column}").hardlink_to(plane / "0/0")
        scale = {"type": "scale", "scale": [1, 2**level, 2**level]}
        datasets.append({"path": str(level), "coordinateTransformations": [scale]})
    axes = [{"name": name, "type": "channel" if name == "c" else "space"} for name in "cyx"]
    group.attrs["ome"] = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": datasets}]}
    return path
