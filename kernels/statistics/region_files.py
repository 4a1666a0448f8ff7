"""Reading and writing files of regions. Their positions are those of the image file's pixels.

Each format's module is imported on first use, with the library that it needs.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

from tileloupe.kernels.statistics.region_report import RegionReport
from tileloupe.kernels.statistics.region_table import from_table, to_table
from tileloupe.kernels.statistics.regions import Region
from tileloupe.tiles.affine import IDENTITY
from tileloupe.tiles.atomic import write_atomically
from tileloupe.tiles.errors import TileloupeError, cause_of

__all__ = ["SUFFIXES", "from_table", "load_regions", "read_regions", "save_regions", "to_table"]

_GEOJSON = ".geojson", ".json"
SUFFIXES = (*_GEOJSON, ".roi", ".zip")
_MOST_BYTES = 2**26


def load_regions(path: Path) -> tuple[Region, ...]:
    """All of a file's regions, of which there is at least one.

    Raises TileloupeError, also if any shape cannot be a region. Lesser changes are logged.
    """
    report = read_regions(path)
    if report.left_out:
        raise TileloupeError(f"cannot read all of {path}: {report.omissions}")
    if report.remark:
        logging.getLogger("tileloupe").warning("%s: %s", path, report.remark)
    return tuple(report.regions)


def read_regions(path: Path) -> RegionReport:
    """The regions that can be read, and what became of the rest. Raises TileloupeError if none."""
    try:
        report = _decode(path)
    except (TileloupeError, OSError, MemoryError, ImportError, RecursionError) as error:
        raise TileloupeError(f"cannot read {path}: {cause_of(error)}") from error
    if not report.regions:
        raise TileloupeError(f"cannot read {path}: {report.omissions or 'it has no regions'}")
    return report


def save_regions(path: Path, regions: Sequence[Region]) -> str:
    """Write all or nothing, and give a remark on what had to change. Raises TileloupeError."""
    report = RegionReport([region.seen_in(IDENTITY) for region in regions])
    try:
        write_atomically(path, _encode(_suffix_of(path), report))
    except (TileloupeError, OSError, ImportError) as error:
        raise TileloupeError(f"cannot write {path}: {cause_of(error)}") from error
    return report.remark


def _suffix_of(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise TileloupeError(f"a file of regions ends in one of {', '.join(SUFFIXES)}")
    return suffix


def _decode(path: Path) -> RegionReport:
    suffix = _suffix_of(path)
    if path.stat().st_size > _MOST_BYTES:
        raise TileloupeError(f"it is larger than the limit of {_MOST_BYTES >> 20} MiB")
    if not path.is_file():
        raise TileloupeError("it is a folder or a device, not a file")
    if suffix in _GEOJSON:
        from tileloupe.kernels.statistics import region_geojson

        return region_geojson.decode(path.read_bytes())
    from tileloupe.kernels.statistics import region_imagej

    if suffix == ".zip":
        return region_imagej.decode_set(path.read_bytes())
    return region_imagej.decode(path.read_bytes(), path.stem)


def _encode(suffix: str, report: RegionReport) -> bytes:
    if suffix in _GEOJSON:
        from tileloupe.kernels.statistics import region_geojson

        return region_geojson.encode(report.regions, report)
    from tileloupe.kernels.statistics import region_imagej

    if suffix == ".zip":
        return region_imagej.encode_set(report.regions, report)
    if len(report.regions) != 1:
        raise TileloupeError("a .roi file holds one region; select one, or export as .zip")
    return region_imagej.encode(report.regions[0], report)
