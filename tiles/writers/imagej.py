"""The TIFF that plain ImageJ opens: one level, uncompressed, with its planes back to back."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from tileloupe.tiles.display import COLOURS, colours_in, ramp_to
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.writers import tiff_notes
from tileloupe.tiles.writers.base import RowWriter, Target

_ORDER = "TZC"


class ImageJWriter(RowWriter):
    @staticmethod
    def kept(targets: Sequence[Target], name: str) -> list[Metadata]:
        (target,) = targets
        found, of_channels = target.metadata, Metadata()
        if _frames(target).shape[2] == _planes(target) and not _is_packed(target):
            of_channels = found
        size = found.pixel_size
        size = size if size and tiff_notes.are_rational(1 / size.x, 1 / size.y) else None
        return [
            Metadata(
                channel_names=of_channels.channel_names,
                channel_colours=of_channels.channel_colours,
                channel_tables=of_channels.channel_tables,
                pixel_size=size,
                z_step=found.z_step if size else None,
                time_step=found.time_step,
                dpi=None if size else tiff_notes.rational_dpi(found),
                icc_profile=found.icc_profile,
                xmp=found.xmp,
            )
        ]

    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        (target,) = targets
        frames = _frames(target)
        self._places = np.argsort(frames.ravel()).reshape(target.positions, -1)
        self._position = 0
        self._file = path.open("w+b")
        try:
            with warnings.catch_warnings():  # That a file past 4 GiB has only its first page.
                warnings.simplefilter("ignore")
                written = tifffile.imwrite(
                    self._file, returnoffset=True, **_options(target, frames)
                )
        except BaseException:
            self._file.close()
            raise
        assert written
        self._start = written[0]

    def write_rows(self, top: int, rows: Pixels) -> None:
        (target,) = self.targets
        places = self._places[self._position].tolist()
        for place, plane in zip(places, np.split(rows, len(places), axis=2), strict=True):
            self._file.seek(self._start + (place * target.height + top) * plane[0].nbytes)
            self._file.write(np.ascontiguousarray(plane).data)
        if top + len(rows) == target.height:
            self._position += 1

    def finish(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def keeps_axes(target: Target) -> bool:
    """If not, all frames become slices."""
    names = [axis.name for axis in target.axes] + (["C"] if _planes(target) > 1 else [])
    return len(set(names)) == len(names) and set(names) <= set(_ORDER)


def _is_packed(target: Target) -> bool:
    """ImageJ has pixels of 8-bit RGB. Any other channels are planes."""
    return (
        target.metadata.is_rgb and target.format.channels == 3 and target.format.dtype == np.uint8
    )


def _planes(target: Target) -> int:
    return 1 if _is_packed(target) else target.format.channels


def _frames(target: Target) -> Pixels:
    """Shaped by time, slice and channel: each plane's number in the order that they come in."""
    numbers, sizes = np.arange(target.positions * _planes(target)), dict(target.axes)
    if not keeps_axes(target):
        return numbers.reshape(1, target.positions, -1)
    sizes.setdefault("C", _planes(target))
    sizes |= {name: 1 for name in _ORDER if name not in sizes}
    return numbers.reshape(list(sizes.values())).transpose([list(sizes).index(n) for n in _ORDER])


def _options(target: Target, frames: Pixels) -> dict[str, Any]:
    found, is_packed = target.metadata, _is_packed(target)
    notes: dict[str, Any] = {"axes": _ORDER + ("YXS" if is_packed else "YX")}
    options: dict[str, Any] = tiff_notes.resolution(found)
    if size := found.pixel_size:
        options = {"resolution": (1 / size.x, 1 / size.y), "resolutionunit": "NONE"}
        notes["unit"] = _escaped(size.unit)
    elif found.dpi:  # ImageJ takes the unit from its description, whatever the tag says.
        notes["unit"] = "inch"
    if step := found.z_step:
        notes |= {"spacing": step.size, "zunit": _escaped(step.unit)}
    if step := found.time_step:
        notes |= {"finterval": step.size, "tunit": _escaped(step.unit)}
    if found.channel_names:
        notes["Labels"] = list(found.channel_names) * math.prod(frames.shape[:2])
    tables = [] if is_packed else _tables(target)
    if len(tables) > 1:
        notes |= {"mode": "composite", "LUTs": tables}
    elif tables:
        options["extratags"] = [(320, 3, 768, (tables[0].ravel() * np.uint16(257)).tolist(), False)]
    return options | {
        "shape": (*frames.shape, target.height, target.width, *([3] if is_packed else [])),
        "dtype": target.format.dtype,
        "imagej": True,
        "photometric": "rgb" if is_packed else "minisblack",
        "metadata": notes,
        "iccprofile": found.icc_profile,
        "extratags": [*options.get("extratags", ()), *tiff_notes.tags(found)],
        "software": "tileloupe",
    }


def _tables(target: Target) -> list[Pixels]:
    found, count = target.metadata, target.format.channels
    colours = found.channel_colours or (tuple(COLOURS.values())[:3] if found.is_rgb else ())
    if not (colours or found.channel_tables):
        return []
    colours = (*colours, *[COLOURS["white"]] * count)[:count]
    tables = found.channel_tables or (b"",) * count
    return [colours_in(table or ramp_to(c)).T for table, c in zip(tables, colours, strict=True)]


def _escaped(text: str) -> str:
    return "".join(c if c.isascii() and c.isprintable() else f"\\u{ord(c):04X}" for c in text)
