"""Slides, whose frames are the tiles of one picture, and whose files are a pyramid's levels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.metadata import CHANNEL_AXIS, Spacing
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.dicom.header import Tags
from tileloupe.tiles.readers.dicom.instance import Instance, format_of
from tileloupe.tiles.readers.dicom.metadata import MILLIMETRE, metadata_of
from tileloupe.tiles.readers.dicom.slices import even_step
from tileloupe.tiles.series import Raster, Series, Size, pages

_SIDE_PICTURES = "LABEL", "OVERVIEW", "THUMBNAIL", "LOCALIZER"
_MOST_PLANES = 2**16
_Z_OFFSET = "ZOffsetInSlideCoordinateSystem"
_MICROMETRES_A_MILLIMETRE = 1000


class _Tile(NamedTuple):
    """One frame, and where it lies."""

    instance: Instance
    frame: int
    place: Rect


class _Plane(Raster):
    """One focal plane of one optical path at one level. Its chunks are the cells of a grid."""

    def __init__(self, instance: Instance, layout: PixelFormat) -> None:
        self.size, self.chunk_size, self._layout = _size(instance), instance.samples.size, layout
        self.cells = math.prod(self.chunk_counts)
        self.runs: list[tuple[Instance, int]] = []
        """Files that hold tiles row by row, each with the frame that the first cell would be."""
        self.placed: dict[Rect, list[_Tile]] = defaultdict(list)
        """The tiles that reach into each cell, where each tile states its place."""

    def place(self, tile: _Tile) -> None:
        if (inside := tile.place.clipped(Rect(0, 0, *self.size))).area:
            for chunk in self.chunks_in(inside):
                self.placed[chunk].append(tile)

    @property
    def tiles_in_runs(self) -> int:
        return sum(
            len(range(max(first, 0), min(first + self.cells, instance.samples.frames)))
            for instance, first in self.runs
        )

    @property
    def has_holes(self) -> bool:
        return not self.runs and (
            len(self.placed) < self.cells
            or not all(
                any(tile.place.contains(chunk) for tile in tiles) or self.coverage(chunk).all()
                for chunk, tiles in self.placed.items()
            )
        )

    def tiles_in(self, chunk: Rect) -> list[_Tile]:
        if not self.runs:
            return self.placed.get(chunk, [])
        across, down = self.chunk_size
        cell = chunk.y // down * self.chunk_counts[0] + chunk.x // across
        for instance, first in self.runs:
            if 0 <= first + cell < instance.samples.frames:
                return [_Tile(instance, first + cell, Rect(chunk.x, chunk.y, across, down))]
        raise ImageError("this tile is missing; is another file of the slide absent?")

    def coverage(self, chunk: Rect) -> Pixels:
        covered = np.zeros((chunk.height, chunk.width, 1), np.uint8)
        for tile in self.tiles_in(chunk):
            covered[tile.place.clipped(chunk).slices_in(chunk)] = 1
        return covered

    def decode(self, chunk: Rect) -> Pixels:
        layout, tiles = self._layout, self.tiles_in(chunk)
        if len(tiles) == 1 and tiles[0].place == chunk:
            return self._values(tiles[0])
        pixels = np.zeros((chunk.height, chunk.width, layout.channels), layout.dtype)
        for tile in tiles:
            part = tile.place.clipped(chunk)
            pixels[part.slices_in(chunk)] = self._values(tile)[part.slices_in(tile.place)]
        return pixels

    def _values(self, tile: _Tile) -> Pixels:
        return tile.instance.values(tile.frame, tile.instance.scaling, self._layout)


class _Coverage(Raster):
    """A mask that is 0 where a sparse slide has no tile. It decodes nothing."""

    def __init__(self, plane: _Plane) -> None:
        self._plane, self.size, self.chunk_size = plane, plane.size, plane.chunk_size

    def decode(self, chunk: Rect) -> Pixels:
        return self._plane.coverage(chunk)


class _Level:
    """The planes that the files of one size hold."""

    def __init__(self, instances: Sequence[Instance], layout: PixelFormat) -> None:
        self.first = instances[0]
        self._has_measured_depths = bool(self.first.tags.number("SpacingBetweenSlices"))
        self._found: dict[tuple[str, float], _Plane] = defaultdict(
            lambda: _Plane(self.first, layout)
        )
        if any(each.samples.size != self.first.samples.size for each in instances):
            raise ImageError("the files of one of its levels have tiles of different sizes")
        for instance in filter(_is_full, instances):
            self._add_runs(instance)
        self._add_placed([each for each in instances if not _is_full(each)])
        self.paths = list(dict.fromkeys(path for path, _ in self._found))
        self.depths = sorted({depth for _, depth in self._found})
        if len({path for path, _ in self._found}) == len(self._found) > 1:
            # Each optical path has one plane, wherever it was in focus.
            self._found = {(path, 0): plane for (path, _), plane in self._found.items()}
            self.depths = [0]
        if len(self._found) < len(self.paths) * len(self.depths):
            raise ImageError("some of its focal planes are missing; is a file of the slide absent?")

    def planes(self, paths: Sequence[str]) -> list[_Plane]:
        return [self._found[path, depth] for depth, path in product(self.depths, paths)]

    def _add_runs(self, instance: Instance) -> None:
        """Frames run through columns, rows, focal planes and optical paths, in that order."""
        tags = instance.tags
        cells = math.prod(map(divide_up, _size(instance), instance.samples.size))
        lowest = tags.first("TotalPixelMatrixOriginSequence").number(_Z_OFFSET)
        lowest = tags.number(_Z_OFFSET, lowest)
        gap = tags.number("SpacingBetweenSlices") * _MICROMETRES_A_MILLIMETRE or 1
        earlier = int(tags.number("ConcatenationFrameOffsetNumber"))
        depths = range(int(tags.number("TotalPixelMatrixFocalPlanes")) or 1)
        paths = [_path_of(each) for each in tags.items("OpticalPathSequence")]
        paths = paths or [_path_of(each) for each in tags.items("SegmentSequence")] or [""]
        if len(paths) * len(depths) > _MOST_PLANES:
            raise ImageError(f"it claims more planes than the limit of {_MOST_PLANES:,}")
        for index, (path, depth) in enumerate(product(paths, depths)):
            self._found[path, lowest + depth * gap].runs.append((instance, index * cells - earlier))

    def _add_placed(self, instances: Sequence[Instance]) -> None:
        piles: dict[tuple[str, Rect], list[tuple[float, _Tile]]] = defaultdict(list)
        for instance in instances:
            for frame, tags in enumerate(instance.frame_tags()):
                x, y = (
                    int(tags.number(f"{side}PositionInTotalImagePixelMatrix", 1)) - 1
                    for side in ("Column", "Row")
                )
                tile = _Tile(instance, frame, Rect(x, y, *instance.samples.size))
                piles[_path_of(tags), tile.place].append((tags.number(_Z_OFFSET), tile))
        depths = {depth for pile in piles.values() for depth, _ in pile}
        # A scanner that follows the tissue's surface gives each tile a depth of its own.
        are_planes_flat = len(depths) == max(map(len, piles.values()), default=0)
        if piles:
            self._has_measured_depths = are_planes_flat
        for (path, _), pile in piles.items():
            for rank, (depth, tile) in enumerate(sorted(pile, key=lambda each: each[0])):
                self._found[path, depth if are_planes_flat else rank].place(tile)

    @property
    def z_step(self) -> Spacing | None:
        step = even_step(self.depths) if self._has_measured_depths else None
        return Spacing(step / _MICROMETRES_A_MILLIMETRE, MILLIMETRE) if step else None


def is_slide(instance: Instance) -> bool:
    return min(_size(instance)) > 0


def pyramids_of(instances: Sequence[Instance]) -> list[Series]:
    """For the tiled files of one kind."""
    pyramids = defaultdict(list)
    for each in instances:
        pyramids[each.tags.code("PyramidUID"), each if is_side_picture(each) else None].append(each)
    return [_series(each) for each in pyramids.values()]


def is_side_picture(instance: Instance) -> bool:
    kinds = instance.tags.code("ImageType").split("\\")
    return is_slide(instance) and any(kind.strip() in _SIDE_PICTURES for kind in kinds)


def _series(instances: Sequence[Instance]) -> Series:
    layout = format_of([(each, each.scaling) for each in instances])
    by_size = defaultdict(list)
    for each in instances:
        by_size[_size(each)].append(each)
    finest, *coarser = (_Level(by_size[size], layout) for size in sorted(by_size, reverse=True))
    paths, depths = finest.paths, len(finest.depths)
    fitting = [each for each in coarser if {*each.paths} >= {*paths} and len(each.depths) == depths]
    levels = [each.planes(paths) for each in (finest, *fitting)]
    every = [plane for level in levels for plane in level]
    cautions = []
    if any(plane.runs and plane.tiles_in_runs < plane.cells for plane in every):
        cautions.append("some of its tiles are missing, so a file of the slide may be absent")
    if any(plane.tiles_in_runs > plane.cells for plane in every):
        cautions.append("several of its files hold the same tiles, and only the first is shown")
    if any(not {*each.paths} <= {*paths} or len(each.depths) > depths for each in coarser):
        cautions.append("its finest level lacks planes that others have, so a file may be absent")
    has_holes = any(plane.has_holes for plane in every)
    planes = len(paths) if layout.channels == 1 else 1
    return Series(
        format=layout,
        level_sizes=tuple(level[0].size for level in levels),
        raster=lambda frame, level: levels[level][frame],
        mask=(lambda frame, level: _Coverage(levels[level][frame])) if has_holes else None,
        axes=pages(depths, "Z") + pages(len(paths), CHANNEL_AXIS),
        metadata=replace(
            metadata_of(finest.first.tags, layout, planes),
            channel_names=tuple(paths) if len(paths) > 1 else (),
            z_step=finest.z_step,
            cautions=tuple(cautions),
        ),
    )


def _size(instance: Instance) -> Size:
    number = instance.tags.number
    return int(number("TotalPixelMatrixColumns")), int(number("TotalPixelMatrixRows"))


def _is_full(instance: Instance) -> bool:
    tags = instance.tags
    is_stated = tags.code("DimensionOrganizationType") == "TILED_FULL"
    return is_stated or not tags.has("PerFrameFunctionalGroupsSequence")


def _path_of(tags: Tags) -> str:
    """The name of an optical path, or else the number of a segmentation's segment."""
    segment = tags.number("ReferencedSegmentNumber") or tags.number("SegmentNumber")
    return f"{segment:.0f}" if segment else tags.code("OpticalPathIdentifier")
