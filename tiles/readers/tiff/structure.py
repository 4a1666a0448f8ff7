"""Which pages are frames, which are their reduced levels or masks, and which are neither."""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tifffile import TiffFile, TiffFrame, TiffPage, TiffPages, TiffPageSeries

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.metadata import Axis
from tileloupe.tiles.readers.raw import CUT_OFF
from tileloupe.tiles.readers.tiff.page import can_decode, orientation_of
from tileloupe.tiles.series import Size, pages

_SIDE_PICTURES = ("thumbnail", "label", "macro", "overview", "map", "label image", "macro image")
_MOST_PAGES_COMPARED = 1000


@dataclass(frozen=True)
class Level:
    keyframe: TiffPage
    pages: Sequence[Any]
    """A page for each frame, or None for one that is missing."""
    offset: int | None = None
    """Where frames lie back to back with only the first page written, as in large ImageJ files."""

    @property
    def size(self) -> Size:
        return self.keyframe.imagewidth, self.keyframe.imagelength

    def locate(self, frame: int) -> tuple[TiffPage | TiffFrame | None, int, int | None]:
        """A frame's page, its depth within the page, and its offset if the page is another's."""
        index, depth = divmod(frame, self.keyframe.imagedepth)
        if self.offset is not None:
            return self.keyframe, depth, self.offset + index * self.keyframe.nbytes
        return self.pages[index], depth, None


@dataclass(frozen=True)
class Pyramid:
    levels: list[Level]
    axes: tuple[Axis, ...]
    masks: list[Level] = field(default_factory=list)
    name: str = ""
    index: int = 0
    """Among all of tifffile's series."""


def refuse_cut_off(file: TiffFile) -> None:
    """tifffile takes a chain of pages that breaks off for a shorter one."""
    if not len(file.pages):
        raise ImageError(CUT_OFF)
    handle, layout = file.filehandle, file.tiff
    handle.seek(file.pages.next_page_offset or 0)
    link = handle.read(layout.offsetsize)
    if len(link) == layout.offsetsize and struct.unpack(layout.offsetformat, link)[0] > (
        handle.size - layout.tagnosize - layout.tagsize
    ):
        raise ImageError("the file is cut off before its last page")


def find_pyramids(file: TiffFile) -> list[Pyramid]:
    every = file.series
    if not every:
        raise ImageError("it holds no image")
    kind = every[0].kind
    if file.is_imagej and kind != "imagej" and _imagej_images(file) > len(file.pages):
        raise ImageError(CUT_OFF)
    is_short = kind == "uniform" and len(every[0]) <= _MOST_PAGES_COMPARED
    is_plain = is_short or kind in ("generic", "geotiff")
    # tifffile notes a shape on each page that it writes by itself, and then reads each as a series.
    if is_plain or (kind == "shaped" and all(_frame_count(each) == 1 for each in every)):
        return _from_pages(file)
    pictures = [
        (index, each)
        for index, each in enumerate(every)
        if not index or (each.name.lower() not in _SIDE_PICTURES and not each.keyframe.is_mask)
    ]
    return [_from_series(*each) for each in pictures]


def _imagej_images(file: TiffFile) -> int:
    return int((file.imagej_metadata or {}).get("images", 1))


def _frame_count(series: TiffPageSeries) -> int:
    return math.prod(series.shape) // max(math.prod(series.keyframe.shape), 1)


def _from_series(index: int, series: TiffPageSeries) -> Pyramid:
    count, keyframe = _frame_count(series), series.keyframe
    axes: list[Axis] = []
    for name, size in zip(series.axes, series.shape, strict=True):
        if size > 1 and math.prod(axis.size for axis in axes) < count:
            axes.append(Axis(name if name in "ZTC" else "I", size))
    if math.prod(axis.size for axis in axes) != count:
        axes = list(pages(count))
    levels = [
        Level(each.keyframe, each, each.dataoffset if len(each) < count else None)
        for each in series.levels
        if each is series or (_frame_count(each) == count and _is_alike(each.keyframe, keyframe))
    ]
    return Pyramid(levels, (*axes, *pages(keyframe.imagedepth, "Z")), [], series.name, index)


def _is_alike(page: TiffPage, other: TiffPage) -> bool:
    return _kind_of(page) == _kind_of(other) and can_decode(page)


def _kind_of(page: TiffPage) -> object:
    """Equal for pages whose samples mean the same, however each is compressed."""
    is_palette = page.photometric == 3
    return page.dtype, page.samplesperpixel, page.imagedepth, is_palette, orientation_of(page)


@dataclass
class _Picture:
    levels: list[TiffPage]
    masks: dict[Size, TiffPage] = field(default_factory=dict)

    def can_end_in(self, page: TiffPage) -> bool:
        first, last = self.levels[0], self.levels[-1]
        scale = max(first.imagewidth / page.imagewidth, 1)
        has_its_shape = abs(first.imagelength / scale - page.imagelength) <= 2 + (
            2 * first.imagelength / first.imagewidth
        )
        is_smaller = page.imagewidth * page.imagelength < last.imagewidth * last.imagelength
        return is_smaller and has_its_shape and _is_alike(page, first)


def _size_of(page: TiffPage) -> Size:
    return page.imagewidth, page.imagelength


def _all_pages(file: TiffFile) -> Iterator[tuple[TiffPage, bool]]:
    """Each with whether it hangs under another."""
    for page in (each.aspage() for each in file.pages):
        yield page, False
        if page.subifds:
            yield from ((each.aspage(), True) for each in TiffPages(page))


def _from_pages(file: TiffFile) -> list[Pyramid]:
    pictures: list[_Picture] = []
    masks: list[TiffPage] = []
    every = [each for each in _all_pages(file) if each[0].imagewidth and each[0].imagelength]
    has_full_page = any(not (page.is_reduced or page.is_mask) for page, _ in every)
    for page, is_below in every:
        if page.is_mask and has_full_page:
            masks.append(page)
        elif page.is_reduced and (pictures or has_full_page):
            candidates = pictures[-1:] if is_below else pictures
            if owner := next((each for each in candidates if each.can_end_in(page)), None):
                owner.levels.append(page)
        elif pictures and _is_unmarked_level(page, is_below, pictures[-1]):
            pictures[-1].levels.append(page)
        else:
            pictures.append(_Picture([page]))
    for mask in masks:
        size = _size_of(mask)
        owners = (p for p in pictures if size not in p.masks and size in map(_size_of, p.levels))
        if (owner := next(owners, None)) and mask.samplesperpixel == 1:
            owner.masks[size] = mask
    grouped: dict[object, list[_Picture]] = {}
    for picture in pictures:
        first = picture.levels[0]
        key = _size_of(first), _kind_of(first), _size_of(first) in picture.masks
        grouped.setdefault(key, []).append(picture)
    if not grouped:
        raise ImageError("it holds no image")
    return list(map(_from_pictures, grouped.values()))


def _is_unmarked_level(page: TiffPage, is_below: bool, picture: _Picture) -> bool:
    is_half_or_less = 2 * page.imagewidth <= picture.levels[-1].imagewidth + 1
    return (page.is_tiled or is_below) and is_half_or_less and picture.can_end_in(page)


def _from_pictures(pictures: list[_Picture]) -> Pyramid:
    first = pictures[0].levels[0]
    has_masks = _size_of(first) in pictures[0].masks
    levels, masks = [], []
    for size in map(_size_of, pictures[0].levels):
        found = [next((p for p in each.levels if _size_of(p) == size), None) for each in pictures]
        covers = [each.masks.get(size) for each in pictures]
        if found[0] and None not in found and not (has_masks and None in covers):
            levels.append(Level(found[0], found))
            masks += [Level(covers[0], covers)] if has_masks and covers[0] else []
    return Pyramid(levels, (*pages(len(pictures)), *pages(first.imagedepth, "Z")), masks)
