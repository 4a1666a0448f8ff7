"""Zeiss's CZI files. pylibCZIrw decodes their blocks, and stitches the tiles of a mosaic."""

import math
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Colour, Metadata, Spacing
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.planes import Place, known_pixel_size, known_spacing, plane_series
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes
from tileloupe.tiles.series import Contents, Series, Size
from tileloupe.tiles.units import MICROMETRE

_DIMENSIONS = "BVIRHTCZ"
"""Block, view, illumination, rotation, phase, time, channel and depth."""
_TYPES = {"Gray8": ("u1", 1), "Gray16": ("u2", 1), "Gray32Float": ("f4", 1)}
_TYPES |= {"Bgr24": ("u1", 3), "Bgr48": ("u2", 3), "Bgr96Float": ("f4", 3)}
_COMPRESSIONS = "UnCompressed", "JpgXr", "Zstd0", "Zstd1"
_REDUCTIONS = [base**power for base in (2, 3) for power in range(16)]
_MOSAIC_CHUNK_SIDE = 4096
_MOST_BLOCKS_REOPENED = 100
_CACHE_BYTES = 192 * MIB


@dataclass
class _Scene:
    """What the directory says about those blocks of a scene that have one type of pixel."""

    planes: set[Place] = field(default_factory=set)
    """Each has a coordinate for all of `_DIMENSIONS`."""
    tiles: set[Rect] = field(default_factory=set)
    tile_counts: Counter[Place] = field(default_factory=Counter)
    reductions: set[int] = field(default_factory=set)
    compressions: set[str] = field(default_factory=set)


class _Document:
    """The library's reader, which holds the file open for as long as it is referred to.

    It is made anew for each read, unless it takes long to list the file's blocks, or has decoded
    tiles that the neighbouring chunks will need.
    """

    def __init__(self, file: FileBytes) -> None:
        self.file, self.is_kept = file, False
        self._kept: Any = None
        self._lock = Lock()

    def reader(self) -> Any:
        from pylibCZIrw.czi import CacheOptions, CziReader

        with self._lock, self.file.opened():  # Which refuses a file that has changed.
            if not self.is_kept:
                return CziReader(str(self.file.path))
            if self._kept is None:
                cache = CacheOptions(max_memory_usage=_CACHE_BYTES)
                self._kept = CziReader(str(self.file.path), cache_options=cache)
            return self._kept

    def close(self) -> None:
        """Never by the reader's own method, since another thread may still be reading."""
        with self._lock:
            self._kept, self.is_kept = None, False


def read(candidate: Candidate) -> Contents:
    document = _Document(FileBytes(candidate.path))
    directory_at, metadata_at = struct.unpack("<2q", document.file.read(84, 16))
    for segment in (directory_at, metadata_at):
        used_bytes = int.from_bytes(document.file.read(segment + 24, 8), "little")
        if segment + used_bytes > document.file.size:
            raise ImageError(CUT_OFF)
    reader = document.reader()
    try:
        scenes = _scenes(reader)
        root = fromstring(reader.raw_metadata) if metadata_at else Element("ImageDocument")
    finally:
        reader.close()
    if not scenes:
        raise ImageError("it is a CZI file with no image")
    series = [
        _series(document, scenes[number, pixel_type], number, pixel_type, root)
        for number, pixel_type in sorted(scenes, key=lambda key: (key[0], _first(scenes[key])))
    ]
    blocks = sum(len(scene.planes) * len(scene.tiles) for scene in scenes.values())
    are_cut_up = any(each.raster(0, 0).chunk_counts != (1, 1) for each in series)
    document.is_kept = blocks > _MOST_BLOCKS_REOPENED or are_cut_up
    return Contents("CZI", series, document.close)


def _first(scene: _Scene) -> Place:
    return min(scene.planes)


def _scenes(reader: Any) -> dict[tuple[int, str], _Scene]:
    """By number, which is -1 in a file without scenes, and by the type of pixel."""
    scenes: dict[tuple[int, str], _Scene] = defaultdict(_Scene)

    def note(_index: int, block: Any) -> bool:
        place, area, stored = block.coordinate.to_dict(), block.logicalRect, block.physicalSize
        scene = scenes[place.get("S", -1), block.pixelType.name]
        scene.planes.add(plane := tuple(place.get(name, 0) for name in _DIMENSIONS))
        scene.compressions.add(block.get_compression_mode().name)
        if (area.w, area.h) == (stored.w, stored.h):
            scene.tiles.add(Rect(area.x, area.y, area.w, area.h))
            scene.tile_counts[plane] += 1
        else:  # Sizes are rounded, so the ratio is only near the pyramid's.
            ratio = max(area.w, area.h) / max(stored.w, stored.h, 1)
            scene.reductions.add(min(_REDUCTIONS, key=lambda each: abs(math.log(ratio / each))))
        return True

    reader.enumerate_subblocks(note)
    return scenes


def _refuse_unread(scene: _Scene, pixel_type: str) -> None:
    for is_unread, variant in (
        (pixel_type not in _TYPES, "complex or 32-bit integer samples"),
        (not scene.compressions <= {*_COMPRESSIONS}, "a compression other than JPEG XR or zstd"),
        (not scene.tiles, "only rescaled blocks, as from PALM"),
    ):
        if is_unread:
            raise ImageError(
                f"it is a CZI with {variant}, which tileloupe does not read; export it as OME-TIFF"
            )


def _series(
    document: _Document, scene: _Scene, number: int, pixel_type: str, root: Element
) -> Series:
    _refuse_unread(scene, pixel_type)
    layout = PixelFormat.of_type(*_TYPES[pixel_type])
    left, top = min(tile.x for tile in scene.tiles), min(tile.y for tile in scene.tiles)
    width = max(tile.right for tile in scene.tiles) - left
    height = max(tile.bottom for tile in scene.tiles) - top
    reductions = sorted({1, *scene.reductions})
    coordinates = [sorted(set(along)) for along in zip(*scene.planes, strict=True)]

    def read_chunk(place: Place, level: int, chunk: Rect) -> Pixels:
        plane = tuple(along[index] for along, index in zip(coordinates, place, strict=True))
        if plane not in scene.planes:
            raise ImageError("this plane is missing; the microscope did not acquire it")
        by = reductions[level]
        region = left + chunk.x * by, top + chunk.y * by, *(_span(side, by) for side in chunk[2:])
        pixels: Pixels = document.reader().read(
            roi=region,
            plane=dict(zip(_DIMENSIONS, plane, strict=True)),
            scene=number if number >= 0 else None,
            zoom=1 / by,
            pixel_type=pixel_type,
        )
        pixels = pixels[: chunk.height, : chunk.width]
        return pixels.take([2, 1, 0], axis=2) if layout.channels == 3 else pixels

    axes = [Axis(name, len(along)) for name, along in zip(_DIMENSIONS, coordinates, strict=True)]
    channels = coordinates[_DIMENSIONS.index(CHANNEL_AXIS)]
    metadata = _metadata(root, number, dict(axes), channels, is_rgb=layout.channels == 3)
    if (planned := math.prod(axis.size for axis in axes)) > len(scene.planes):
        caution = f"only {len(scene.planes)} of its {planned} planes were acquired"
        metadata = replace(metadata, cautions=(caution,))
    if len(set(scene.tile_counts.values())) > 1:
        caution = "some of its planes lack tiles that others have, and read as 0 there"
        metadata = replace(metadata, cautions=(*metadata.cautions, caution))
    sizes = [(divide_up(width, by), divide_up(height, by)) for by in reductions]
    return plane_series(read_chunk, layout, sizes, _chunk_size(scene), axes, metadata)


def _span(side: int, reduction: int) -> int:
    """The full-size pixels to ask for. The library scales them in float32, and rounds down."""
    span = side * reduction
    while int(np.float32(span) * np.float32(1 / reduction)) < side:
        span += 1
    return span


def _chunk_size(scene: _Scene) -> Size:
    """Never less than a tile, since the library reads the whole of each tile that it touches."""
    across = max(_MOSAIC_CHUNK_SIDE, *(tile.width for tile in scene.tiles))
    return across, max(_MOSAIC_CHUNK_SIDE, *(tile.height for tile in scene.tiles))


def _metadata(
    root: Element, scene: int, sizes: dict[str, int], channels: list[int], is_rgb: bool
) -> Metadata:
    dimensions = "Metadata/Information/Image/Dimensions"
    described = dict(enumerate(root.findall(f"{dimensions}/Channels/Channel")))
    shown = dict(enumerate(root.findall("Metadata/DisplaySetting/Channels/Channel")))
    entries = [[each[n] for each in (described, shown) if n in each] for n in channels]
    names = [next(filter(None, (each.get("Name") for each in own)), "") for own in entries]
    colours = [_colour(own) for own in entries]
    across, down, deep = (
        _number(root.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value")) * 1e6
        for axis in "XYZ"
    )
    named = root.find(f"{dimensions}/S/Scenes/Scene[@Index='{scene}']")
    return Metadata(
        name="" if named is None else named.get("Name", ""),
        channel_names=tuple(names) if any(names) and (len(names) > 1 or not is_rgb) else (),
        channel_colours=tuple(filter(None, colours)) if all(colours) and not is_rgb else (),
        is_rgb=is_rgb,
        pixel_size=known_pixel_size(across, down, MICROMETRE),
        z_step=known_spacing(deep, MICROMETRE) if sizes["Z"] > 1 else None,
        time_step=_time_step(root, f"{dimensions}/T/Positions") if sizes["T"] > 1 else None,
        dropped=("the record of the microscope's settings",),
    )


def _colour(entries: list[Element]) -> Colour | None:
    """The display settings come last, and hold what the operator has chosen since."""
    for entry in reversed(entries):
        if entry.findtext("ColorMode") == "None":
            return 255, 255, 255
        if len(text := entry.findtext("Color", "").strip()) in (7, 9):  # Alpha may come first.
            red, green, blue = bytes.fromhex(text[-6:])
            return red, green, blue
    return None


def _time_step(root: Element, positions: str) -> Spacing | None:
    times = [_number(each) for each in root.findtext(f"{positions}/List/Offsets", "").split()]
    if len(times) > 1:
        return known_spacing(float(np.median(np.diff(times))), "s")
    return known_spacing(_number(root.findtext(f"{positions}/Interval/Increment")), "s")


def _number(text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        return math.nan
