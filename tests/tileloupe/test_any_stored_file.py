"""Whatever a recipe, a workspace, a report or a file of regions holds, it works or is refused."""

import json
import tomllib
import zipfile

import numpy as np
import pytest
import tifffile
import tomli_w
from hypothesis import example, given
from hypothesis import strategies as st
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

import tileloupe
from tests.any_input import examples, result_or_one_line, spoilt_document, spoilt_text
from tests.gui.driving import open_window
from tests.lab_reports import made_up_report
from tests.spoiling import spoilt
from tests.support import RELEASED, ROOT, noise
from tileloupe.gui.display.colour_maps import colour_map
from tileloupe.gui.session import workspace
from tileloupe.gui.session.session import Session
from tileloupe.gui.storage import preferences
from tileloupe.interop.lab.reading import load_report
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.statistics.region_figures import measure
from tileloupe.kernels.statistics.region_files import read_regions, save_regions
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import ArraySource

PIXELS = noise(60, 80, 1)
RECIPE = """
version = 1
filter = [
    {name = "project", axis = "Z", method = "mean", first = 0, last = 1},
    {name = "align", to = "b.tif"},
    {name = "combine", with = "b.tif", operation = "max"},
    {name = "rotate", degrees = 10, fill = "missing"},
    {name = "crop", x = 2, y = 2, width = 50, height = 40},
    {name = "select", keep = [0]},
    {name = "threshold", level = 200},
]
[objects]
channel = 0
split = 1
min_area = 2
max_area = 900
connectivity = 4
fill_holes = true
pixel_size = [0.5, 0.5, "mm"]
limits = [["circularity", 0.1, inf]]
inside = [{name = "a", kind = "polygon", points = [[0, 0], [70, 5], [30, 50]]}]
"""
WORKSPACE = f"""{RECIPE}
[[image]]
path = "b.tif"
stack = ["b.tif"]
series = 0
frame = 1
[display]
limits = [[0.0, 510.0]]
colours = ["#ff0000"]
composite = [0]
tables = []
profile = false
exposure = 1.5
reading = 2
[[region]]
name = "holed"
kind = "polygon"
points = [[1, 1], [40, 1], [40, 40]]
rings = [[[20, 5], [30, 5], [30, 15]]]
placement = [0.5, 0, 1, 0, 0.5, 1]
selected = true
[[region]]
name = "round"
kind = "ellipse"
start = [3, 4]
end = [20, 9]
[[region]]
name = "dots"
kind = "point"
points = [[2.5, 2.5]]
[session]
counts_objects = true
fills_objects = true
""".replace('axis = "Z"', 'axis = "I"')
SQUARE = [[0, 0], [30, 0], [30, 30], [0, 30], [0, 0]]
GEOMETRIES = (
    {"type": "Polygon", "coordinates": [SQUARE], "isEllipse": True, "plane": {"z": 1}},
    {"type": "MultiPolygon", "coordinates": [[SQUARE], [[[9, 9], [50, 9], [9, 50]]]]},
    {"type": "MultiLineString", "coordinates": [[[1, 1], [5, 9]]]},
    {"type": "GeometryCollection", "geometries": [{"type": "Point", "coordinates": [3, 4]}]},
)
PROPERTIES = {"name": "a", "classification": {"names": ["b"]}, "childObjects": []}


def spoilt_toml(text):
    return spoilt_document(tomllib.loads(text)).map(tomli_w.dumps)


def spoilt_json(document):
    return spoilt_document(document, (None, "\ud800")).map(json.dumps)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    tifffile.imwrite(folder / "a.tif", np.stack([PIXELS[..., 0]] * 2), metadata={"axes": "ZYX"})
    tifffile.imwrite(folder / "b.tif", PIXELS[..., 0])
    return folder


def use_recipe(folder, text):
    (path := folder / "r.toml").write_text(text, "utf-8")
    assert isinstance(tileloupe.load_recipe(path), list | tuple)
    found = tileloupe.objects(folder / "a.tif", recipe=path, backend="cpu")
    assert found.count == len(found.table["area"])
    return found


def use_regions(regions):
    for region in regions:
        measure(ArraySource(PIXELS), region, (0,), Token())


def use_workspace(folder, text):
    """What opens can be measured, and saved so that it opens again."""
    (path := folder / "w.toml").write_text(text, "utf-8")
    found = workspace.load(path, FILTERS, Limits())
    session, _ = found.applied_to(Session.of(ArraySource(PIXELS)), colour_map)
    use_regions(session.shown_regions.items)
    workspace.save(path, session)
    try:
        assert workspace.load(path, FILTERS, Limits()).chain == session.chain
    except tileloupe.TileloupeError as error:
        pytest.fail(f"it saved what it cannot open: {error}")
    return session


def test_the_samples_are_sound_before_they_are_spoilt(folder):
    assert use_recipe(folder, RECIPE).count
    session = use_workspace(folder, WORKSPACE)
    assert (len(session.regions.items), session.staging.refusal) == (3, "")


@examples(3)
@given(spoilt_text((ROOT / "tests/kernels/recipe-v1.toml").read_text()) | st.text(max_size=30))
def test_any_text_as_a_recipe(folder, text):
    (folder / "r.toml").write_text(text, "utf-8")
    with result_or_one_line():
        assert isinstance(tileloupe.load_recipe(folder / "r.toml"), list | tuple)


@pytest.mark.filterwarnings("ignore::UserWarning")
@examples(1)
@given(spoilt_toml(RECIPE))
@example(RECIPE.replace("[0.5, 0.5,", f"[0.5, {10**400},"))
def test_any_recipe_with_shape_steps_and_objects(folder, text):
    with result_or_one_line():
        use_recipe(folder, text)


@examples(4)
@given(spoilt_text((ROOT / "tests/gui/workspace-v1.toml").read_text()) | spoilt_toml(WORKSPACE))
@example(WORKSPACE.replace('["b.tif"]', f'["{"9" * 5000}"]'))
def test_any_workspace(folder, text):
    with result_or_one_line():
        use_workspace(folder, text)


def use_region_file(path):
    with result_or_one_line():
        regions = read_regions(path).regions
        use_regions(regions)
        for ending in (".geojson", ".zip"):
            with result_or_one_line():
                save_regions(path.with_name(f"again{ending}"), regions)


@examples(2)
@given(
    st.sampled_from(GEOMETRIES).flatmap(
        lambda shape: spoilt_json({"type": "Feature", "geometry": shape, "properties": PROPERTIES})
    )
)
@example(json.dumps({"type": "GeometryCollection", "geometries": [[]]}))
@example(json.dumps({"type": "Point", "coordinates": SQUARE}))
@example(json.dumps(GEOMETRIES[1]).replace("[0, 0]]]", "[1e-320, 0]]]"))
def test_any_geojson(folder, text):
    (folder / "r.geojson").write_text(text)
    use_region_file(folder / "r.geojson")


@examples(1)
@given(st.randoms(use_true_random=True))
def test_any_cut_or_flipped_bit_in_imagejs_regions(folder, chance):
    with zipfile.ZipFile(whole := ROOT / "tests/kernels/imagej/RoiSet.zip") as archive:
        one = archive.read(chance.choice(archive.namelist()))
    name, content = chance.choice((("r.zip", whole.read_bytes()), ("r.roi", one), ("r.roi", one)))
    (folder / name).write_bytes(spoilt(content, chance))
    use_region_file(folder / name)


@pytest.fixture(scope="module")
def window():
    window = open_window(PIXELS)
    yield window
    window.close()
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@examples(0.5)
@given(
    spoilt_json(made_up_report() | {"results": made_up_report()["results"][::3]})
    | spoilt_json(json.loads((RELEASED / "scene-report.json").read_text()))
)
def test_any_report(folder, window, text):
    (path := folder / "report.json").write_text(text)
    with result_or_one_line():
        page = window.lab.open()
        page.show_report(load_report(path), path)
        for tab in filter(page.tabs.isTabVisible, range(1, page.tabs.count())):
            page.tabs.setCurrentIndex(tab)
            page.views.grab()


@examples(1)
@given(
    spoilt_json(json.loads((RELEASED / "settings.json").read_text()) | {"winners": {"a": "cpu"}})
)
def test_any_settings(window, text):
    preferences.location().parent.mkdir(parents=True, exist_ok=True)
    preferences.location().write_text(text)
    with result_or_one_line():
        assert isinstance(preferences.load(), preferences.Preferences)
        preferences.update(theme="dark")
