"""Imaris files, which have a padded volume for each level, time and channel."""

from datetime import datetime
from functools import cache
from typing import Any

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.metadata import Colour, Metadata, Spacing
from tileloupe.tiles.readers.arrays import Index, LazyArray, array_series
from tileloupe.tiles.readers.hdf5.attributes import number_in, text_of
from tileloupe.tiles.readers.hdf5.datasets import StoredDataset, opened
from tileloupe.tiles.readers.planes import known_pixel_size, known_spacing
from tileloupe.tiles.readers.raw import FileBytes
from tileloupe.tiles.series import Series
from tileloupe.tiles.units import MICROMETRE, plain_unit


def is_imaris(root: Any) -> bool:
    return f"{_channel_path(0, 0, 0)}/Data" in root and "DataSetInfo/Image" in root


def series(file: FileBytes, root: Any) -> Series:
    first = root["DataSet/ResolutionLevel 0"]
    counts = _count(first, "TimePoint"), _count(first["TimePoint 0"], "Channel")
    numbers = range(_count(root["DataSet"], "ResolutionLevel"))
    levels = [_level(file, root, number, counts) for number in numbers]
    # A level that shrinks only Z is of no use for a plane.
    sizes = [level.shape[-2:] for level in levels]
    levels = [levels[sizes.index(size)] for size in dict.fromkeys(sizes)]
    return array_series(levels, "TCZYX", _metadata(root["DataSetInfo"], levels[0].shape))


def _channel_path(level: int, time: int, channel: int) -> str:
    return f"DataSet/ResolutionLevel {level}/TimePoint {time}/Channel {channel}"


def _count(group: Any, kind: str) -> int:
    return sum(name.startswith(kind) for name in group)


def _level(file: FileBytes, root: Any, level: int, counts: tuple[int, int]) -> LazyArray:
    @cache
    def volume(time: int, channel: int) -> StoredDataset:
        path = f"{_channel_path(level, time, channel)}/Data"
        with opened(file.path) as reopened:
            if path not in reopened:
                raise ImageError(f"its dataset {path} is missing")
            return StoredDataset(file, path, reopened[path])

    def read(index: Index) -> Any:
        return volume(index[0].start, index[1].start).read(index[2:])[np.newaxis, np.newaxis]

    first, group = volume(0, 0), root[_channel_path(level, 0, 0)]
    first.require_filters()
    sides = [int(text_of(group, f"ImageSize{axis}")) for axis in "ZYX"]
    return LazyArray((*counts, *sides), first.dtype, read, (1, 1, *first.read_shape("ZYX")))


def _metadata(info: Any, shape: tuple[int, ...]) -> Metadata:
    image, (times, channel_count, depth, *_) = info["Image"], shape
    unit = plain_unit(text_of(image, "Unit")) or MICROMETRE
    across, down, deep = (
        abs(number_in(text_of(image, f"ExtMax{n}")) - number_in(text_of(image, f"ExtMin{n}")))
        / side
        for n, side in enumerate(shape[:1:-1])
    )
    channels = [info.get(f"Channel {n}", info) for n in range(channel_count)]
    names = tuple(text_of(channel, "Name") for channel in channels)
    return Metadata(
        channel_names=names if any(names) else (),
        channel_colours=tuple(map(_colour, channels)),
        pixel_size=known_pixel_size(across, down, unit),
        z_step=known_spacing(deep, unit) if depth > 1 else None,
        time_step=_time_step(info.get("TimeInfo", info), times) if times > 1 else None,
        dropped=("the rest of the Imaris file",),
    )


def _colour(channel: Any) -> Colour:
    shares = [number_in(each) for each in text_of(channel, "Color").split()]
    if len(shares) != 3 or not all(0 <= share <= 1 for share in shares):
        return 255, 255, 255
    red, green, blue = (round(255 * share) for share in shares)
    return red, green, blue


def _time_step(info: Any, times: int) -> Spacing | None:
    try:
        first, last = (datetime.fromisoformat(text_of(info, f"TimePoint{n}")) for n in (1, times))
    except ValueError:
        return None
    return known_spacing((last - first).total_seconds() / (times - 1), "s")
