"""Which pages are frames, which are their reduced levels or masks, and which are neither."""

import math
import re
import struct
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from xml.etree import ElementTree

from tifffile import TiffFile, TiffFrame, TiffPage, TiffPages, TiffPageSeries

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.metadata import Axis
from tileloupe.tiles.readers.raw import CUT_OFF
from tileloupe.tiles.readers.tiff.page import can_decode, orientation_of
from tileloupe.tiles.series import Size, pages

_SIDE_PICTURES = ("thumbnail", "label", "macro", "overview", "map", "label image", "macro image")
_MOST_PAGES_COMPARED = 1000
# The dialects whose pages tifffile arranges by their metadata.
_ARRANGED = (
    *("lsm", "mmstack", "ome", "imagej", "ndtiff", "fluoview", "stk", "sis", "svs", "scn", "qpi"),
    *("ndpi", "bif", "avs", "eer", "philips", "scanimage", "nih", "mdgel"),
)


@dataclass(frozen=True)
class Level:
    """The pages that hold one pyramid level of all of a series' frames."""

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
    """The pages of one series, by level."""

    levels: list[Level]
    axes: tuple[Axis, ...]
    masks: list[Level] = field(default_factory=list)
    name: str = ""
    kind: str = ""
    """The dialect that its pages are arranged by, as tifffile calls it."""


class Structure(NamedTuple):
    """A TIFF's pages, sorted into series."""

    pyramids: list[Pyramid]
    left_out: tuple[str, ...]
    """Phrases for the pictures that belong to none of them."""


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


def find_structure(file: TiffFile) -> Structure:
    every = _series(file) if _needs_arranging(file) else []
    kind = every[0].kind if every else "generic"
    if file.is_imagej and kind != "imagej" and _imagej_images(file) > len(file.pages):
        raise ImageError(CUT_OFF)
    if kind in ("generic", "geotiff"):
        return _from_pages(file)
    pyramids, left_out = [_from_series(every[0])], []
    for series in every[1:]:
        if name := _side_picture(series):
            left_out.append(f"the {name} picture")
        else:
            pyramids.append(_from_series(series))
    return Structure(pyramids, tuple(left_out))


def _needs_arranging(file: TiffFile) -> bool:
    """tifffile compares each plain series with every other, so it is asked only where needed."""
    if file.is_shaped:
        # It notes a shape on each page that it writes by itself, and reads each as a series.
        file.pages.cache = True
        return any(_starts_stack(page.aspage()) for page in file.pages)
    if any(getattr(file, f"is_{kind}", False) for kind in _ARRANGED):
        return True
    return len(file.pages) > _MOST_PAGES_COMPARED and file.is_uniform


def _starts_stack(page: TiffPage) -> bool:
    shape = re.search(r'shape"?[:=]\s*[\[(]([\d,\s]*)', page.shaped_description or "")
    return bool(shape and math.prod(map(int, re.findall(r"\d+", shape[1]))) > page.size)


def _series(file: TiffFile) -> list[TiffPageSeries]:
    try:
        if file.is_ome and not _states_every_shape(file.ome_metadata or ""):
            return []
        return list(file.series)  # Newer versions of tifffile parse on first use.
    except Exception:  # Whatever it makes of a malformed description. The pages may be whole.
        return []


def _states_every_shape(ome_xml: str) -> bool:
    """Newer versions of tifffile leave out an image that does not, and its pixels with it."""
    for pixels in ElementTree.fromstring(ome_xml).iterfind("{*}Image/{*}Pixels"):
        sizes = [pixels.get(f"Size{axis}", "") for axis in pixels.get("DimensionOrder", "")]
        if not (sizes and all(size.strip().isdecimal() for size in sizes)):
            return False
    return True


def _side_picture(series: TiffPageSeries) -> str:
    """What it is, if it is one."""
    if series.name.lower() in _SIDE_PICTURES:
        return series.name.lower().removesuffix(" image")
    if series.kind == "lsm" and series.keyframe.is_reduced:
        return "thumbnail"
    return "mask" if series.keyframe.is_mask else ""


def _imagej_images(file: TiffFile) -> int:
    with suppress(ValueError, OverflowError):
        return int((file.imagej_metadata or {}).get("images", 1))
    return 1


def _frame_count(series: TiffPageSeries) -> int:
    return math.prod(series.shape) // max(math.prod(series.keyframe.shape), 1)


def _from_series(series: TiffPageSeries) -> Pyramid:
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
    axes += pages(keyframe.imagedepth, "Z")
    return Pyramid(levels, tuple(axes), [], series.name, series.kind)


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


class _Pictures:
    """A file's pictures so far. It finds the owner of a reduced page without trying them all."""

    def __init__(self) -> None:
        self.every: list[_Picture] = []
        self._by_size: dict[Size, list[_Picture]] = defaultdict(list)
        self._ruled_out: dict[object, int] = defaultdict(int)
        self._levels_follow_each = False
        """If not, all the pictures come first."""

    def add(self, page: TiffPage) -> None:
        if self.every and len(self.every[-1].levels) > 1:
            self._levels_follow_each = True
        self.every.append(_Picture([page]))
        self._by_size[_size_of(page)].append(self.every[-1])

    def owner_of(self, page: TiffPage, is_below: bool) -> _Picture | None:
        if not self.every or not can_decode(page):
            return None
        if is_below:
            return self.every[-1] if self.every[-1].can_end_in(page) else None
        if self._levels_follow_each:
            size = _size_of(self.every[-1].levels[0])
            if owner := self._first_fit(page, size):
                return owner
        return self._first_fit(page, None)

    def _first_fit(self, page: TiffPage, size: Size | None) -> _Picture | None:
        """The first picture, of that size if one is given, whose next level the page can be."""
        candidates = self._by_size[size] if size else self.every
        # A picture that refuses one page refuses every later one like it, so it is asked once.
        key = size, _size_of(page), _kind_of(page)
        while self._ruled_out[key] < len(candidates):
            if (picture := candidates[self._ruled_out[key]]).can_end_in(page):
                return picture
            self._ruled_out[key] += 1
        return None


def _from_pages(file: TiffFile) -> Structure:
    pictures, masks, left_out = _Pictures(), [], []
    every = [each for each in _all_pages(file) if each[0].imagewidth and each[0].imagelength]
    has_full_page = any(not (page.is_reduced or page.is_mask) for page, _ in every)
    for page, is_below in every:
        if page.is_mask and has_full_page:
            masks.append(page)
        elif page.is_reduced and (pictures.every or has_full_page):
            if owner := pictures.owner_of(page, is_below):
                owner.levels.append(page)
            else:
                left_out = ["a thumbnail, label or other reduced picture"]
        elif pictures.every and _is_unmarked_level(page, is_below, pictures.every[-1]):
            pictures.every[-1].levels.append(page)
        else:
            pictures.add(page)
    if _hand_out(masks, pictures.every) < len(masks):
        left_out.append("a mask that fits no picture")
    grouped: dict[object, list[_Picture]] = {}
    for picture in pictures.every:
        first = picture.levels[0]
        key = _size_of(first), _kind_of(first), _size_of(first) in picture.masks
        grouped.setdefault(key, []).append(picture)
    if not grouped:
        raise ImageError("it holds no image")
    return Structure(list(map(_from_pictures, grouped.values())), tuple(left_out))


def _hand_out(masks: list[TiffPage], pictures: list[_Picture]) -> int:
    """Each goes to the first picture that lacks one of its size. Returns how many found one."""
    lacking: dict[Size, deque[_Picture]] = defaultdict(deque)
    for picture in pictures:
        for level in picture.levels:
            lacking[_size_of(level)].append(picture)
    for mask in masks:
        if (owners := lacking[_size_of(mask)]) and mask.samplesperpixel == 1:
            owners.popleft().masks[_size_of(mask)] = mask
    return sum(len(picture.masks) for picture in pictures)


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
