"""Regions in GeoJSON, in ImageJ's files and in tables."""

import csv
import json
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import roifile
import shapely

from tileloupe.kernels.statistics.region_figures import measure
from tileloupe.kernels.statistics.region_files import (
    from_table,
    load_regions,
    read_regions,
    save_regions,
    to_table,
)
from tileloupe.kernels.statistics.regions import Kind, Region
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import ArraySource

IMAGEJ = Path(__file__).with_name("imagej")
WHOLE = Rect(0, 0, 200, 200)
BOX = Region.between("box", (10, 20), (39, 59))


def square(left, top, side):
    right, bottom = left + side, top + side
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def feature(kind, coordinates, properties=None, **more):
    geometry = {"type": kind, "coordinates": coordinates, **more}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def written(folder, document):
    (path := folder / "a.geojson").write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("by_way_of", [None, "a.zip", "a.geojson"])
def test_imagejs_regions_measure_what_they_do_in_imagej(tmp_path, by_way_of):
    regions = load_regions(IMAGEJ / "RoiSet.zip")
    if by_way_of:
        assert save_regions(tmp_path / by_way_of, regions) == ""
        regions = load_regions(tmp_path / by_way_of)
    named, (y, x) = {each.name: each for each in regions}, np.mgrid[:200, :200]
    source = ArraySource(((31 * x + 7 * y * y + x * y) % 4096).astype(np.uint16))
    for row in csv.DictReader((IMAGEJ / "results.csv").read_text("utf-8").splitlines()):
        name = row.pop("name")
        found = measure(source, named.pop(name), [0], Token())
        ours = found.figures[0]._asdict() | {"deviation": found.figures[0].deviation}
        # ImageJ does not average the two middle samples of a 16-bit image.
        if found.pixels % 2:
            ours["median"] = found.medians[0]
        theirs = {key: float(text) for key, text in row.items() if text and key in ours}
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=1e-6), name
    lines = {name: (line.start, line.end, line.length(None)) for name, line in named.items()}
    assert lines == {"line": ((10, 20), (70, 100), 100), "polyline": ((10, 10), (40, 90), 90)}


def test_roifile_reads_an_export_in_the_files_own_pixels(tmp_path):
    binned = Region.between("a/b", (1, 2), (3, 4), Kind.ELLIPSE, Affine.scale(1 / 8, 1 / 8))
    point = Region.of("a/b", Kind.POINT, [[(7.5, 9.5)]])
    save_regions(tmp_path / "a.zip", [binned, point])
    assert zipfile.ZipFile(tmp_path / "a.zip").namelist() == ["a_b.roi", "a_b-1.roi"]
    oval, dot = roifile.roiread(tmp_path / "a.zip")
    assert (oval.roitype, oval.name) == (roifile.ROI_TYPE.OVAL, "a/b")
    assert (oval.left, oval.top, oval.right, oval.bottom) == (8, 16, 32, 40)
    assert (dot.roitype, dot.coordinates().tolist()) == (roifile.ROI_TYPE.POINT, [[7, 9]])


def test_qupaths_objects_are_read_with_a_remark_on_what_they_lose(tmp_path):
    tumour = {"objectType": "annotation", "classification": {"name": "Tumor"}}
    cell = feature("Polygon", [square(0, 0, 8)], {"name": "cell\0", "measurements": {"Area": 64}})
    features = [
        feature("Polygon", [square(10, 10, 20), square(15, 15, 5)], tumour),
        feature("Polygon", [[[5, 0], [10, 3], [5, 6], [0, 3], [5, 0]]], isEllipse=True),
        feature("MultiPolygon", [[square(0, 0, 10)], [square(5, 5, 10)]], plane={"z": 2}),
        cell | {"nucleusGeometry": {"type": "Polygon", "coordinates": [square(2, 2, 3)]}},
    ]
    report = read_regions(written(tmp_path, {"type": "FeatureCollection", "features": features}))
    holed, ellipse, *others = report.regions
    assert ellipse == Region.between("region 2", (0, 0), (9, 5), Kind.ELLIPSE)
    areas = {each.name: each.covers(WHOLE).sum() for each in (holed, *others)}
    assert areas == {"Tumor": 375, "region 3": 175, "cell": 64, "cell nucleus": 9}
    assert "here on all: 'region 3'" in report.remark
    assert "measurements: 'cell'" in report.remark


def test_an_outline_that_crosses_or_retraces_itself_is_written_as_valid_geojson(tmp_path):
    random = np.random.default_rng(0)
    rings = [random.integers(0, 40, (8, 2))[[0, 1, 2, 3, 2, 4, 5, 6, 7]] for _ in range(30)]
    regions = [Region.of("a", Kind.FREEHAND, [ring]) for ring in rings]
    save_regions(path := tmp_path / "a.geojson", regions)
    for each in json.loads(path.read_text())["features"]:
        assert each["properties"] == {"objectType": "annotation", "name": "a"}
        assert shapely.geometry.shape(each["geometry"]).is_valid
    for region, back in zip(regions, load_regions(path), strict=True):
        np.testing.assert_array_equal(back.covers(WHOLE), region.covers(WHOLE))


def test_a_bad_shape_is_named_and_never_dropped_silently(tmp_path):
    bad = feature("Polygon", [[[0, 0], [1, "x"], [2, 2]]], {"name": "bad"})
    path = written(tmp_path, [feature("Point", [3, 4]), bad])
    report = read_regions(path)
    assert [each.start for each in report.regions] == [(3, 4)]
    assert report.remark.startswith("Left out: 'bad'")
    with pytest.raises(TileloupeError, match=r"cannot read all of .*'bad'"):
        load_regions(path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.geojson", b"", "not JSON"),
        ("a.geojson", b'{"a": 1}', "not GeoJSON"),
        ("a.geojson", b'{"name": "\xb5"}', "UTF-8"),
        ("a.geojson", b'{"type": "FeatureCollection", "features": []}', "no regions"),
        ("a.geojson", b'{"type": "Point", "coordinates": [NaN, 1]}', "not a number"),
        ("a.geojson", b'{"type": "Circle"}', "no shape 'Circle'"),
        ("a.roi", b"text", "not an ImageJ ROI"),
        ("a.roi", b"Iout\0\xe4\0", "damaged or cut off"),
        ("a.zip", b"PK\3\4", "not a zip file"),
        ("a.txt", b"", "ends in one of"),
        ("gone.roi", None, "(No such file|not found|cannot find)"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(TileloupeError, match=f"^cannot read .*{name}: .*{cause}.*$"):
        load_regions(tmp_path / name)


def test_a_roi_that_is_cut_off_is_refused_or_has_its_whole_shape(tmp_path):
    archive, path = zipfile.ZipFile(IMAGEJ / "RoiSet.zip"), tmp_path / "a.roi"
    for name in ("subpixel polygon.roi", "with a hole.roi", "points.roi"):
        path.write_bytes(content := archive.read(name))
        (whole,) = load_regions(path)
        for size in range(0, len(content), 5):
            path.write_bytes(content[:size])
            with suppress(TileloupeError):
                assert load_regions(path)[0].rings == whole.rings


@pytest.mark.parametrize(
    ("name", "last", "cause"),
    [
        ("a.zip", BOX.moved(70_000, 0), "export as GeoJSON"),
        ("a.roi", BOX, "holds one region"),
        ("a.geojson", Region.of("flat", Kind.POLYGON, [[(0, 0), (1, 1), (2, 2)]]), "'flat'"),
    ],
)
def test_a_refused_export_leaves_the_old_file(tmp_path, name, last, cause):
    (path := tmp_path / name).write_text("old")
    with pytest.raises(TileloupeError, match=cause):
        save_regions(path, [BOX, last])
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_table_holds_any_region_without_loss():
    assert to_table(BOX) == {"name": "box", "kind": "rectangle", "start": [10, 20], "end": [39, 59]}
    turn = Affine(0.8, 0.6, 3, -0.6, 0.8, 25)
    for region in load_regions(IMAGEJ / "RoiSet.zip"):
        for each in (region, region.seen_in(turn), replace(region, placement=turn)):
            assert from_table(to_table(each)) == each
    with pytest.raises(TileloupeError, match="a polygon has points"):
        from_table(to_table(BOX) | {"kind": "Polygon"})
