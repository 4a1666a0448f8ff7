"""Outlines as a GeoJSON file of QuPath's detections."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.objects.outlines import Rings, outlines_of
from tileloupe.kernels.objects.table import Selection
from tileloupe.tiles.affine import IDENTITY, Affine
from tileloupe.tiles.atomic import atomic_file
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.metadata import Axis

SUFFIXES = ".geojson", ".json"
_DECIMALS, _CORNERS_AT_ONCE = 4, 2**16


class OutlineWriter:
    """The features of one file, to which frames are added in turn."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._separator = file, b"\n"

    def add(self, selection: Selection, placement: Affine, position: int, token: Token) -> None:
        """They are moved back by the placement, so that they lie on the file's own pixels."""
        plane = _plane(selection.shape.axes, position)
        for rings in outlines_of(selection.findings.labelling.keeping(selection.kept)):
            token.check()
            for place, polygons in _polygons(rings, placement):
                feature = _feature(int(selection.labels[place]), polygons, plane)
                self._file.write(self._separator + msgspec.json.encode(feature))
                self._separator = b",\n"


@contextmanager
def outline_file(path: Path) -> Iterator[OutlineWriter]:
    """It appears once the block ends well. Raises TileloupeError."""
    try:
        with atomic_file(path) as unfinished, unfinished.open("wb") as file:
            file.write(b'{"type":"FeatureCollection","features":[')
            yield OutlineWriter(file)
            file.write(b"\n]}\n")
    except OSError as error:
        raise TileloupeError(f"cannot write {path}: {error.strerror or error}") from error


def _polygons(rings: Rings, placement: Affine) -> Iterator[tuple[int, list[Any]]]:
    """Each object's place in the table, and its polygons."""
    corners: Any = rings.corners
    if placement != IDENTITY:
        corners = np.stack(placement.inverse.at(*corners.T), 1).round(_DECIMALS)
    ends, polygons = rings.ends.tolist(), list[Any]()
    is_last = np.diff(rings.labels, append=0) != 0
    each_ring = [0, *ends], ends, rings.labels.tolist(), rings.is_hole.tolist(), is_last.tolist()
    for start, end, label, is_hole, ends_object in zip(*each_ring, strict=False):
        if not is_hole:
            polygons.append([])
        polygons[-1].append(_ring(corners[start:end]))
        if ends_object:
            yield label - 1, polygons
            polygons = []


def _ring(corners: NDArray[Any]) -> msgspec.Raw:
    """As JSON already, since lists take ten times the memory."""
    starts = range(0, len(corners), _CORNERS_AT_ONCE)
    parts = [*(corners[at : at + _CORNERS_AT_ONCE] for at in starts), corners[:1]]
    return msgspec.Raw(b"[%s]" % b",".join(msgspec.json.encode(p.tolist())[1:-1] for p in parts))


def _feature(label: int, polygons: list[Any], plane: dict[str, Any]) -> dict[str, Any]:
    kind, coordinates = (
        ("Polygon", polygons[0]) if len(polygons) == 1 else ("MultiPolygon", polygons)
    )
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates, **plane},
        "properties": {"objectType": "detection", "measurements": {"label": label}},
    }


def _plane(axes: tuple[Axis, ...], position: int) -> dict[str, Any]:
    """QuPath has only Z and T, so T runs through all other axes."""
    if not position:
        return {}
    z = t = 0
    for axis, index in zip(axes, np.unravel_index(position, [a.size for a in axes]), strict=True):
        z, t = (int(index), t) if axis.name == "Z" else (z, t * axis.size + int(index))
    return {"plane": {"c": -1, "z": z, "t": t}}
