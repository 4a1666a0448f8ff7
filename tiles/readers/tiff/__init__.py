"""TIFF, through tifffile."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock

import tifffile
from tifffile import TiffFile, TiffPage

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.notes import with_dropped
from tileloupe.tiles.readers.raw import FileBytes
from tileloupe.tiles.readers.tiff import page as tiff_page
from tileloupe.tiles.readers.tiff.findings import Findings
from tileloupe.tiles.readers.tiff.metadata import describe
from tileloupe.tiles.readers.tiff.omitted import OmittedMask, omits_tiles
from tileloupe.tiles.readers.tiff.page import IndexMask, PageRaster
from tileloupe.tiles.readers.tiff.structure import Level, find_structure, refuse_cut_off
from tileloupe.tiles.series import Contents, Raster, Series

# Without a handler, tifffile's remarks on odd files would land beside our one-line error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(candidate: Candidate) -> Contents | None:
    """None for a file that needs libtiff."""
    path = candidate.path
    try:
        file = _opened(path)
    except tifffile.TiffFileError:
        return None
    try:
        reader = _Reader(file, path)
        refuse_cut_off(file)
        structure = find_structure(file)
        if not all(tiff_page.can_decode(each.levels[0].keyframe) for each in structure.pyramids):
            return None
        every = describe(file, path, structure)
        series = list(map(reader.series, every))
        return Contents(_kind_of(file), series, other_files=every[0].other_files)
    finally:
        file.close()


def described(path: Path, contents: Contents) -> Contents:
    """For a TIFF whose pixels another reader decodes, which knows few of its tags."""
    try:
        with _opened(path) as file:
            every, kind = describe(file, path, find_structure(file)), _kind_of(file)
    except Exception:  # Whatever made tifffile leave it to that reader.
        every, kind = [], contents.kind
    series = [_with_findings(each, every) for each in contents.series]
    return replace(contents, kind=kind, series=series)


def _with_findings(series: Series, unused: list[Findings]) -> Series:
    shape = series.level_sizes[0], series.format.channels, series.format.dtype, series.frames
    for found in unused:
        size, frames = found.pyramid.levels[0].size, math.prod(n for _, n in found.pyramid.axes)
        if (size, found.format.channels, found.format.dtype, frames) == shape:
            unused.remove(found)
            metadata = with_dropped(found.metadata, ["the mask"] if found.pyramid.masks else [])
            return replace(series, metadata=metadata, axes=found.pyramid.axes)
    unread = "whatever its TIFF tags say of placement, pixel size, nodata and the like"
    return replace(series, metadata=with_dropped(series.metadata, [unread]))


def _opened(path: Path) -> TiffFile:
    try:
        return TiffFile(path)
    except (LookupError, TypeError):  # An LSM without the thumbnails or notes that it should have.
        return TiffFile(path, is_lsm=False)


class _Reader:
    def __init__(self, file: TiffFile, path: Path) -> None:
        self._file, self._lock = file, Lock()
        self._files = {file: FileBytes(path)}

    def series(self, found: Findings) -> Series:
        pyramid = found.pyramid
        series = Series(
            format=found.conversion.format(found.bit_depth),
            level_sizes=tuple(level.size for level in pyramid.levels),
            raster=partial(self._raster, pyramid.levels),
            mask=self._mask(found),
            axes=pyramid.axes,
            orientation=tiff_page.orientation_of(found.page),
            metadata=found.metadata,
        )
        for levels in (pyramid.levels, pyramid.masks):
            for level in levels:
                for frame in {0, series.frames - 1}:
                    if raster := self._find(level, frame):
                        raster.refuse_cut_off()
        return series

    def _raster(self, levels: list[Level], frame: int, level: int) -> PageRaster:
        if not (raster := self._find(levels[level], frame)):
            raise ImageError("this plane is missing; is another file of its OME set absent?")
        if raster.size != levels[level].size:
            raise ImageError("it is damaged: this page is not the size of the others")
        return raster

    def _mask(self, found: Findings) -> Callable[[int, int], Raster] | None:
        levels, masks = found.pyramid.levels, found.pyramid.masks
        if found.conversion.masks_by_index:
            return lambda frame, level: IndexMask(self._raster(levels, frame, level))
        if masks:
            return partial(self._raster, masks)
        if omits_tiles(levels):
            return lambda frame, level: OmittedMask(self._raster(levels, frame, level))
        return None

    def _find(self, level: Level, frame: int) -> PageRaster | None:
        # tifffile parses a page when it is asked for, through one file position.
        with self._lock, self._reopened():
            page, depth, offset = level.locate(frame)
            if page is None:
                return None
            if page.parent not in self._files:
                self._files[page.parent] = FileBytes(Path(page.parent.filehandle.path))
            described = page if isinstance(page, TiffPage) else page.keyframe
            assert described is not None
            return PageRaster(self._files[page.parent], page, described, depth, offset)

    @contextmanager
    def _reopened(self) -> Iterator[None]:
        """On Windows, a file that stayed open could not be replaced."""
        if not self._file.filehandle.closed:
            yield
            return
        with self._files[self._file].opened():  # Which refuses a file that has changed.
            self._file.filehandle.open()
        try:
            yield
        finally:
            self._file.close()


def _kind_of(file: TiffFile) -> str:
    flags = {"ome": "OME-TIFF", "imagej": "ImageJ TIFF", "svs": "SVS", "geotiff": "GeoTIFF"}
    plain = "BigTIFF" if file.is_bigtiff else "TIFF"
    return next((kind for flag, kind in flags.items() if getattr(file, f"is_{flag}")), plain)
