"""Regions as GeoJSON, in the way that QuPath writes and reads it.

Its positions are ours: in pixels, from the top left corner of the image.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from tileloupe.kernels.statistics.coverage import Positions
from tileloupe.kernels.statistics.region_report import (
    AS_POLYGON,
    ON_ONE_FRAME,
    RegionReport,
    plain_name,
)
from tileloupe.kernels.statistics.regions import Kind, Region, frame_around
from tileloupe.tiles.errors import TileloupeError

_Object = dict[str, Any]


def decode(content: bytes) -> RegionReport:
    """Raises TileloupeError."""
    try:
        document = json.loads(content)
    except UnicodeDecodeError as error:
        raise TileloupeError("it is not UTF-8 text; save the file as UTF-8") from error
    except ValueError as error:
        raise TileloupeError(f"it is not JSON: {error}") from error
    if not (isinstance(document, list) or (isinstance(document, dict) and "type" in document)):
        raise TileloupeError("it is not GeoJSON: it has no Feature, FeatureCollection or geometry")
    report = RegionReport()
    for number, feature in enumerate(_features(document), 1):
        _add_feature(report, feature, number)
    if isinstance(document, dict) and document.get("crs"):
        report.changed["Ignored, since positions are taken as pixels"].append("crs")
    return report


def _features(value: Any) -> Iterator[_Object]:
    """Every feature, with QuPath's nested ones. A bare geometry is given as a feature."""
    if isinstance(value, list):
        for each in value:
            yield from _features(each)
    elif isinstance(value, dict) and "features" in value:
        yield from _features(value["features"])
    elif isinstance(value, dict) and ("geometry" in value or value.get("type") == "Feature"):
        yield value
        yield from _features(_member(value, "properties").get("childObjects", []))
    else:
        yield {"geometry": value}


def _member(parent: _Object, key: str) -> _Object:
    return found if isinstance(found := parent.get(key), dict) else {}


def _add_feature(report: RegionReport, feature: _Object, number: int) -> None:
    properties, geometry = _member(feature, "properties"), _member(feature, "geometry")
    own, of_class = properties.get("name"), _class_name(properties)
    own = "" if own is None else plain_name(str(own))
    name = own or of_class or f"region {number}"
    try:
        regions = list(_regions(name, geometry))
        if nucleus := _member(feature, "nucleusGeometry"):
            regions += _regions(f"{name} nucleus", nucleus)
    except TileloupeError as error:
        report.left_out[str(error)].append(name)
        return
    except (TypeError, ValueError, LookupError, OverflowError, AttributeError):
        report.left_out["its coordinates are not as GeoJSON has them"].append(name)
        return
    report.regions += regions
    if geometry.get("plane"):
        report.changed[ON_ONE_FRAME].append(name)
    if (own and of_class) or properties.get("measurements"):
        report.changed["Read without its class and measurements"].append(name)


def _class_name(properties: _Object) -> str:
    found = properties.get("classification") or ""
    if isinstance(found, dict):
        found = found.get("name") or found.get("names") or ""
    return plain_name(": ".join(map(str, found)) if isinstance(found, list) else str(found))


def _regions(name: str, geometry: _Object) -> Iterator[Region]:
    coordinates: Any = geometry.get("coordinates")
    match str(geometry.get("type", "")).lower():
        case "point":
            yield Region.of(name, Kind.POINT, [_positions([coordinates])])
        case "multipoint":
            yield Region.of(name, Kind.POINT, [_positions(coordinates)])
        case "linestring":
            yield Region.of(name, Kind.LINE, [_positions(coordinates)])
        case "multilinestring":
            yield from (Region.of(name, Kind.LINE, [_positions(each)]) for each in coordinates)
        case "polygon":
            yield _area(name, coordinates, geometry.get("isEllipse") is True)
        case "multipolygon":
            yield _union(name, [_area(name, each) for each in coordinates])
        case "geometrycollection":
            for each in geometry["geometries"]:
                yield from _regions(name, each)
        case "":
            raise TileloupeError("it has no geometry")
        case _:
            raise TileloupeError(f"GeoJSON has no shape {str(geometry['type'])[:40]!r}")


def _positions(coordinates: Any) -> Positions:
    """Without any heights."""
    if not all(isinstance(each, list | tuple) for each in coordinates):
        raise TypeError
    return np.array([(each[0], each[1]) for each in coordinates], np.float64)


def _open_ring(coordinates: Any) -> Positions:
    ring = _positions(coordinates)
    return ring[:-1] if len(ring) and (ring[0] == ring[-1]).all() else ring


def _area(name: str, rings: Any, is_ellipse: bool = False) -> Region:
    polygon = Region.of(name, Kind.POLYGON, map(_open_ring, rings))
    corners, frame = polygon.corners, frame_around(polygon.corners)
    if is_ellipse:
        return Region.of(name, Kind.ELLIPSE, [frame])
    has_upright_sides = ((corners == np.roll(corners, 1, axis=0)).sum(axis=1) == 1).all()
    if has_upright_sides and len(corners) == len(np.unique(corners, axis=0)) == 4:
        return Region.of(name, Kind.RECTANGLE, [frame])
    return polygon


def _union(name: str, parts: list[Region]) -> Region:
    """One region with the rings of all. Parts that overlap are merged, or they would cancel."""
    joined = Region.of(name, Kind.POLYGON, [ring for part in parts for ring in part.outline])
    shapes = [_valid_shape(part) for part in parts]
    union = shapely.union_all(shapes)
    if np.isclose(union.area, sum(shape.area for shape in shapes), rtol=1e-12):
        return joined
    rings = shapely.get_rings(shapely.get_parts(union))
    return Region.of(name, Kind.POLYGON, [shapely.get_coordinates(ring)[:-1] for ring in rings])


@np.errstate(over="ignore")  # GEOS divides by the width of a sliver.
def _valid_shape(region: Region) -> Any:
    """With holes sorted into their polygons, and cut where it crosses itself, as GeoJSON needs."""
    polygons = [shapely.Polygon([*ring, ring[0]]) for ring in region.outline]
    if len(polygons) == 1 and polygons[0].is_valid:
        return polygons[0]
    # Not by make_valid, which takes a side that is drawn twice for a border.
    sides = shapely.union_all(shapely.boundary(polygons))
    faces = shapely.get_parts(shapely.polygonize([sides]))
    x, y = shapely.get_coordinates(shapely.point_on_surface(faces)).T
    rings_around = sum(shapely.contains_xy(polygon, x, y) for polygon in polygons)
    return shapely.union_all(faces[rings_around % 2 == 1])


def encode(regions: Sequence[Region], report: RegionReport) -> bytes:
    """As a FeatureCollection of annotations. Raises TileloupeError."""
    features = [
        {
            "type": "Feature",
            "geometry": _geometry(region, report),
            "properties": {"objectType": "annotation", "name": region.name},
        }
        for region in regions
    ]
    lines = ",\n".join(json.dumps(feature) for feature in features)
    return f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n'.encode()


def _geometry(region: Region, report: RegionReport) -> _Object:
    positions = region.corners.tolist()
    if region.is_line:
        return {"type": "LineString", "coordinates": positions}
    if region.kind is Kind.POINT and len(positions) == 1:
        return {"type": "Point", "coordinates": positions[0]}
    if region.kind is Kind.POINT:
        return {"type": "MultiPoint", "coordinates": positions}
    if (shape := _valid_shape(region)).is_empty:
        raise TileloupeError(f"{region.name!r} encloses nothing; reshape or delete it")
    geometry = dict(shapely.orient_polygons(shape).__geo_interface__)
    if region.kind is Kind.ELLIPSE and region.is_upright:
        geometry["isEllipse"] = True  # QuPath then takes the ellipse in the polygon's box.
    elif region.kind is Kind.ELLIPSE:
        report.changed[AS_POLYGON].append(region.name)
    return geometry
