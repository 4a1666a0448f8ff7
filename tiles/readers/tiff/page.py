"""Decoding one page, a tile or a few strips at a time, to plain samples."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFrame, TiffPage

from tileloupe.tiles.alpha import leading_colours
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.metadata import Coding
from tileloupe.tiles.missing import as_sample
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize
from tileloupe.tiles.readers.convert import srgb_from_lab, straighten_alpha, with_alpha_last
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes, raw_chunk
from tileloupe.tiles.readers.tiff.colours import palette_of
from tileloupe.tiles.readers.tiff.intensities import curve_of, holds_intensities, value_table
from tileloupe.tiles.readers.tiff.segments import decoded_specially
from tileloupe.tiles.series import Raster
from tileloupe.tiles.tiff_tags import GDAL_NODATA, GDAL_NOTES

_KNOWN = (
    "MINISBLACK",
    "MINISWHITE",
    "RGB",
    "PALETTE",
    "SEPARATED",
    "MASK",
    "CFA",
    "LINEAR_RAW",
    "CIELAB",
)
_GIVE_RGB = (COMPRESSION.JPEG, COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.JPEG2000)
# A strip is often a single row, and that many small pieces would cost more than their pixels.
_LEAST_STRIP_ROWS = 64


def can_decode(page: TiffPage) -> bool:
    try:
        page.decode(None, 0)
    except Exception:
        return False
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression in _GIVE_RGB and page.planarconfig == 1
    is_old_jpeg = page.compression == COMPRESSION.OJPEG
    return getattr(page.photometric, "name", "") in _KNOWN and not is_old_jpeg


def orientation_of(page: TiffPage) -> int:
    value = page.tags.valueof("Orientation", 1)
    return int(value) if isinstance(value, int) else 1


def is_omitted(page: TiffPage, offset: int, count: int) -> bool:
    """Of a tile. Aperio's scanners may leave an offset to one that they never wrote."""
    return not count and (not offset or page.parent.is_svs)


class PageConversion:
    """The conversion of a page's samples to grey, RGB or bands of 8 bits or more, alpha last."""

    def __init__(self, page: TiffPage) -> None:
        assert page.dtype is not None
        self._page = page
        self.stored_dtype = page.dtype.newbyteorder("=")
        self._bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
        spare_bits = 8 <= self._bits < 8 * page.dtype.itemsize and page.dtype.kind == "u"
        # GDAL only notes a palette that it was given after the pixels.
        is_noted = 'role="colorinterp">Palette<' in str(page.tags.valueof(GDAL_NOTES, ""))
        is_indexed = page.photometric == PHOTOMETRIC.PALETTE or is_noted
        self.holds_intensities = holds_intensities(page)
        self.values = value_table(page)
        """For each stored sample, where the file has a calibration."""
        self._has_palette = is_indexed and page.colormap is not None
        self.is_palette = self._has_palette and not self.holds_intensities
        # Now, while the file is open.
        self._palette = palette_of(page) if self.is_palette else None
        self._is_lab = page.photometric == PHOTOMETRIC.CIELAB and page.samplesperpixel >= 3
        self._bit_depth = self._bits if spare_bits and not self.is_palette else None
        self._is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4
        is_colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) or self._is_lab
        self.is_rgb = (is_colour and page.samplesperpixel >= 3) or self.is_palette or self._is_cmyk
        kinds = [int(kind) for kind in page.extrasamples][: page.samplesperpixel - 1]
        # Counted from the end, since the channels before it may change in number.
        self._alpha = next((n - len(kinds) for n, kind in enumerate(kinds) if kind in (1, 2)), 0)
        self._is_associated = bool(self._alpha) and kinds[self._alpha] == EXTRASAMPLE.ASSOCALPHA

    def format(self, bit_depth: int | None = None) -> PixelFormat:
        sample = self(np.zeros((1, 1, self._page.samplesperpixel), self.stored_dtype))
        bit_depth = (self._bit_depth or bit_depth) if self.values is None else None
        layout = PixelFormat.of(sample, bool(self._alpha), bit_depth)
        if self._is_associated and layout.is_float:
            return replace(layout, associated=leading_colours(layout.channels))
        return layout

    @property
    def coding(self) -> Coding | None:
        is_indexed = self.holds_intensities and self._has_palette
        is_inverted = self.holds_intensities and self._page.photometric == PHOTOMETRIC.MINISWHITE
        curve = curve_of(self._page)
        if not (is_indexed or is_inverted or curve):
            return None
        dtype = self.stored_dtype if self._bits >= 8 else np.dtype(np.uint8)
        ends = PixelFormat.of_type(dtype, 1, False, self._bit_depth)
        offset, slope, power, _ = curve or (0, 1, 1, False)
        is_inverted = is_inverted and not is_indexed
        mirror = ends.black + ends.white
        return Coding(ends.white, mirror, is_indexed, is_inverted, offset, slope, power)

    @cached_property
    def stored_nodata(self) -> float | None:
        text = str(self._page.tags.valueof(GDAL_NODATA, "")).strip().replace(",", ".")
        dtype = np.dtype(np.uint8) if self.stored_dtype.kind == "b" else self.stored_dtype
        try:
            return as_sample(int(text) if text.lstrip("-").isdigit() else float(text), dtype)
        except ValueError:
            return None

    @property
    def nodata(self) -> float | None:
        """As the converted samples have it. An index into a palette is a mask instead."""
        stored = self.stored_nodata
        if stored is None or self.is_palette or self._is_cmyk or self._is_lab:
            return None
        samples = np.full((1, 1, 1), stored).astype(self.stored_dtype)
        converted: float = self._plain(samples).item()
        return converted

    @property
    def masks_by_index(self) -> bool:
        return self.is_palette and self.stored_nodata is not None

    def __call__(self, samples: Pixels) -> Pixels:
        pixels = self._plain(samples)
        if self._alpha:
            pixels = with_alpha_last(pixels, pixels.shape[2] + self._alpha)
        # Floats may hold light at alpha 0, as in EXR, so they stay as they are.
        is_straightened = self._is_associated and pixels.dtype.kind != "f"
        return straighten_alpha(pixels, self._bit_depth) if is_straightened else pixels

    def _plain(self, samples: Pixels) -> Pixels:
        if self.values is not None:
            return self.values[samples]
        if self._palette is not None:
            colours = self._palette[samples[..., 0].astype(np.intp)]
            extras = samples[..., 1:] * (255 / (2**self._bits - 1))
            return np.dstack([colours, np.rint(extras).astype(np.uint8)])
        if self._bits < 8:
            samples = (samples.astype(np.uint16) * 255 // (2**self._bits - 1)).astype(np.uint8)
        if self._page.photometric == PHOTOMETRIC.MINISWHITE and not self.holds_intensities:
            samples = samples.copy()
            samples[..., 0] = ~samples[..., 0]
        elif self._is_lab:
            samples = np.dstack([srgb_from_lab(samples[..., :3]), samples[..., 3:]])
        elif self._is_cmyk:
            inks = PixelFormat.of(samples, False, self._bit_depth)
            paper = inks.white - samples[..., :4].astype(np.float32)
            colours = quantize(paper[..., :3] * paper[..., 3:] / inks.white, inks)
            samples = np.dstack([colours, samples[..., 4:]])
        return samples


class PageRaster(Raster):
    """One TIFF page as a raster, whose chunks are its tiles or a few of its strips."""

    def __init__(
        self,
        file: FileBytes,
        page: TiffPage | TiffFrame,
        described: TiffPage,
        depth: int,
        offset: int | None,
    ) -> None:
        """`offset` places a frame that has no page of its own."""
        self._file, self._described, self._depth = file, described, depth
        self.conversion = PageConversion(described)
        self._offsets, self._counts = page.dataoffsets, page.databytecounts
        self._decode, self._tables = described.decode, page.jpegtables
        self._header = described.jpegheader
        self._layers = described.tiledepth if described.is_tiled else 1
        self.size = width, height = described.imagewidth, described.imagelength
        if offset is None and described.is_final and self._is_unbroken():
            offset = self._offsets[0]
        self._raw_offset = offset
        if offset is not None:
            pixel_bytes = described.samplesperpixel * self.conversion.stored_dtype.itemsize
            self.chunk_size = self._segment = raw_chunk(pixel_bytes)
        elif described.is_tiled:
            self.chunk_size = self._segment = described.tilewidth, described.tilelength
        else:
            rows = min(described.rowsperstrip or height, height)
            self._segment = width, rows
            self.chunk_size = width, min(divide_up(_LEAST_STRIP_ROWS, rows) * rows, height)

    def _is_unbroken(self) -> bool:
        ends = np.add(self._offsets, self._counts[: len(self._offsets)])
        return bool(len(ends) and self._offsets[0] and (ends[:-1] == self._offsets[1:]).all())

    def refuse_cut_off(self) -> None:
        if self._raw_offset is not None:
            end = self._raw_offset + self._described.nbytes
        else:
            ends = np.add(self._offsets[: len(self._counts)], self._counts[: len(self._offsets)])
            beyond = ends > self._file.size
            # One stray offset in a whole file is a damaged tile, and the rest can still be shown.
            is_stray = beyond.sum() == 1 and ends[beyond][0] > 2 * self._file.size and len(ends) > 2
            end = 0 if is_stray else int(ends.max(initial=0))
        if end > self._file.size:
            raise ImageError(CUT_OFF)

    def decode(self, chunk: Rect) -> Pixels:
        return self.conversion(self.samples(chunk))

    def samples(self, chunk: Rect) -> Pixels:
        planes = [self._plane(chunk, plane) for plane in range(self._described.shaped[0])]
        return planes[0] if len(planes) == 1 else np.dstack(planes)

    def omits(self, tile: Rect) -> bool:
        """Whether the file lacks this tile, in any of its planes."""
        places = (self._index_at(tile.x, tile.y, n) for n in range(self._described.shaped[0]))
        return any(is_omitted(self._described, self._offsets[n], self._counts[n]) for n in places)

    def _index_at(self, x: int, y: int, plane: int) -> int:
        """Of the tile or strip that holds this pixel."""
        _, depths, height, width, _ = self._described.shaped
        (across, down), layers = self._segment, self._layers
        layer = plane * divide_up(depths, layers) + self._depth // layers
        return (layer * divide_up(height, down) + y // down) * divide_up(
            width, across
        ) + x // across

    def _plane(self, chunk: Rect, plane: int) -> Pixels:
        page, dtype = self._described, self.conversion.stored_dtype
        _, depths, height, width, samples = page.shaped
        if self._raw_offset is not None:
            steps = width * samples * dtype.itemsize, samples * dtype.itemsize, dtype.itemsize
            offset = self._raw_offset + (plane * depths + self._depth) * height * steps[0]
            stored = dtype.newbyteorder(page.parent.byteorder)
            return self._file.samples(offset, stored, steps, chunk, samples)
        parts = [
            self._segment_at(self._index_at(chunk.x, y, plane))[self._depth % self._layers]
            for y in range(chunk.y, chunk.bottom, self._segment[1])
        ]
        return (parts[0] if len(parts) == 1 else np.vstack(parts))[: chunk.height, : chunk.width]

    def _segment_at(self, index: int) -> Pixels:
        offset, count = self._offsets[index], self._counts[index]
        if not (offset and count) and not is_omitted(self._described, offset, count):
            raise ImageError("it is damaged: a tile has no place or no length")
        content = self._file.read(offset, count) if count else None
        special = decoded_specially(self._described, content, self._tables) if content else None
        if special is not None:
            return special
        segment, _, shape = self._decode(
            content, index, jpegtables=self._tables, jpegheader=self._header
        )
        if segment is None:  # A sparse file leaves out tiles that hold nothing.
            blank = self.conversion.stored_nodata or 0
            return np.full(shape, blank, self.conversion.stored_dtype)
        if math.prod(segment.shape) and segment.dtype != self.conversion.stored_dtype:
            return segment.astype(self.conversion.stored_dtype)
        return segment


class IndexMask(Raster):
    """A mask that is 0 where a palette image has its nodata index."""

    def __init__(self, page: PageRaster) -> None:
        self._page, self.size, self.chunk_size = page, page.size, page.chunk_size

    def decode(self, chunk: Rect) -> Pixels:
        present: Pixels = self._page.samples(chunk)[..., :1] != self._page.conversion.stored_nodata
        return present.astype(np.uint8)
