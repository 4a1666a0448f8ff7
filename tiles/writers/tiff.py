"""Tiled, pyramidal TIFF as a stream.

tifffile lays the pages out first. Tiles are then appended in whatever order they are ready, so no
level waits in memory or in a second file, and their places are filled in last.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, TIFF, TiffFile

from tileloupe.tiles.grid import TILE_SIZE, Rect, split_into_tiles, tiles_touching
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.missing import Stored
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.pyramid import reduced
from tileloupe.tiles.stack import frames_by_position
from tileloupe.tiles.writers import tiff_layout, tiff_notes
from tileloupe.tiles.writers.base import Block, Target
from tileloupe.tiles.writers.pyramid import PyramidWriter, padded
from tileloupe.tiles.writers.tiff_layout import PageKey

_CODES = {"deflate": COMPRESSION.ADOBE_DEFLATE, "zstd": COMPRESSION.ZSTD, "lzw": COMPRESSION.LZW}
_JPEG_QUALITY = 90

_Tile = tuple[PageKey, Rect, bytes]


class TiffWriter(PyramidWriter[_Tile]):
    @staticmethod
    def kept(targets: Sequence[Target], name: str) -> list[Metadata]:
        as_ome = tiff_layout.is_ome(targets, name)
        return [tiff_layout.kept(each, as_ome, is_first=each is targets[0]) for each in targets]

    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        self._compression, self._name = compression, name
        self._frames = [
            None
            if target.channel_axis is None
            else frames_by_position(tiff_layout.frame_axes(target), target.channel_axis)
            for target in targets
        ]
        self._places: dict[PageKey, NDArray[np.int64]] = {}
        self._file = path.open("w+b")
        try:
            tiff_layout.write_pages(self._file, targets, compression, name)
            if targets[0].metadata.exif:
                self._file.seek(0)
                with TiffFile(self._file, is_ome=False) as file:
                    tiff_notes.append_exif(self._file, file.pages.first, targets[0].metadata)
            self._file.seek(0, os.SEEK_END)
        except BaseException:
            self._file.close()
            raise

    def _tiles(self, block: Block, level: int, region: Rect, stored: Stored) -> Iterator[_Tile]:
        target, frames = self.targets[block.series], self._frames[block.series]
        for tile in split_into_tiles(region):
            samples, gaps = stored.cut(tile.slices_in(region))
            planes = np.split(samples, samples.shape[2], axis=2) if frames else [samples]
            indices = frames[block.position] if frames else [block.position]
            for frame, plane in zip(indices, planes, strict=True):
                yield PageKey(block.series, frame, level), tile, self._compressed(plane, target)
            if target.has_mask and gaps is not None:
                bits = np.packbits(padded(np.asarray(~gaps.all(axis=2, keepdims=True))))
                yield PageKey(0, 0, level, True), tile, _compressor("deflate")(bits)

    def _compressed(self, samples: Pixels, target: Target) -> bytes:
        tile = padded(samples)
        if self._compression == "none":
            return tile.tobytes()
        if self._compression == "jpeg":
            import imagecodecs

            # Bio-Formats converts YCbCr twice unless it is subsampled, so there is none.
            space = "RGB" if tile.shape[2] == 3 else None
            spaces: dict[str, Any] = {"colorspace": space, "outcolorspace": space}
            return bytes(imagecodecs.jpeg8_encode(tile, _JPEG_QUALITY, subsampling="444", **spaces))
        if tiff_layout.uses_predictor(target, self._compression):
            tile = np.concatenate([tile[:, :1], tile[:, 1:] - tile[:, :-1]], axis=1)
        return _compressor(self._compression)(np.ascontiguousarray(tile))

    def _append(self, tiles: list[_Tile]) -> None:
        offset = self._file.tell()
        for page, tile, content in tiles:
            if page not in self._places:
                grid = tiles_touching(reduced(self.targets[page.series].bounds, page.level))
                self._places[page] = np.zeros((grid.height, grid.width, 2), np.int64)
            self._places[page][tile.y // TILE_SIZE, tile.x // TILE_SIZE] = offset, len(content)
            offset += len(content)
        # One write, since each waits for the interpreter's lock behind every worker.
        self._file.write(b"".join(content for _, _, content in tiles))

    def finish(self) -> None:
        self._file.seek(0)
        with TiffFile(self._file, is_ome=False) as file:
            kind = "Q" if file.is_bigtiff else "I"
            for key, page in tiff_layout.written_pages(file, self.targets, self._name):
                offsets, counts = self._places.pop(key).reshape(-1, 2).T
                assert counts.all(), "every tile has been written"
                for tag, values in (("TileOffsets", offsets), ("TileByteCounts", counts)):
                    page.tags[tag].overwrite(values.tolist(), dtype=kind)
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def _compressor(name: str) -> Callable[[Pixels], bytes]:
    compress: Callable[[Pixels], bytes] = TIFF.COMPRESSORS[_CODES[name]]
    return compress
