"""Drawing regions of every kind, their profiles through a stack, and their files."""

import csv
import io
import json

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from skimage import draw

from tests.gui.driving import action_named, drag, press, settle, wait_until, with_overlays
from tests.support import noise
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.statistics.regions import Kind

SIZE = (300, 200)
PIXELS = noise(200, 300, 1, "uint16")[..., 0]
SELECTED = [0, 229, 255]


def copied(window, keys="Ctrl+Alt+C"):
    settle(window)
    press(window, keys)
    return list(csv.DictReader(io.StringIO(QApplication.clipboard().text())))


def assert_measures(window, samples):
    row = copied(window)[-1]
    found = [float(row[key]) for key in ("pixels", "sum", "median")]
    assert found == [samples.size, samples.sum(), np.median(samples)]


def in_polygon(*corners):
    """No test's outline goes through a pixel's centre, where programs differ."""
    x, y = np.transpose(corners) - 0.5
    return PIXELS[draw.polygon(y, x)]


def click(window, *places):
    for place in places:
        drag(window.canvas, place)


def test_a_polygon_is_clicked_reshaped_and_moved_and_each_is_one_step(show):
    window = show(PIXELS, size=SIZE)
    press(window, "Y")
    click(window, (20, 20), (121, 30), (200, 190))
    press(window, "Backspace")
    click(window, (50, 111), (21, 21))
    assert_measures(window, in_polygon((20, 20), (121, 30), (50, 111)))
    assert with_overlays(window)[30, 121].tolist() == SELECTED
    drag(window.canvas, (121, 30), (130, 35), (141, 40))
    drag(window.canvas, (60, 50), (65, 50), (70, 55))
    assert_measures(window, in_polygon((30, 25), (151, 45), (60, 116)))
    assert window.store.history.value.position == 3


def test_a_polygon_ends_with_enter_or_a_double_click_and_escape_drops_it(show):
    window = show(PIXELS, size=SIZE)
    press(window, "Y")
    click(window, (20, 20), (60, 20), (60, 60))
    press(window, "Esc", "Y")
    click(window, (100, 20), (160, 20), (160, 60))
    press(window, "Return")
    click(window, (200, 120), (260, 120), (260, 160))
    QTest.mouseDClick(window.canvas, Qt.MouseButton.LeftButton, pos=QPoint(260, 160))
    assert [each.corners.tolist() for each in window.regions.regions.items] == [
        [[100, 20], [160, 20], [160, 60]],
        [[200, 120], [260, 120], [260, 160]],
    ]


def test_an_ellipse_a_freehand_outline_and_a_point(show):
    window = show(PIXELS, size=SIZE)
    press(window, "E")
    drag(window.canvas, (20, 30), (50, 50), (80, 70))
    assert_measures(window, PIXELS[draw.ellipse(50, 50, 20.5, 30.5)])
    drag(window.canvas, (81, 71), (90, 80), (100, 90))
    assert_measures(window, PIXELS[draw.ellipse(60, 60, 30.5, 40.5)])
    press(window, "Q")
    drag(window.canvas, *(path := [(150, 20), (251, 30), (240, 100), (181, 120)]))
    assert_measures(window, in_polygon(*path))
    press(window, "T")
    click(window, (40, 150))
    drag(window.canvas, (40, 150), (50, 155), (60, 160))
    assert_measures(window, PIXELS[160, 60])
    assert [row["kind"] for row in copied(window)] == ["ellipse", "freehand", "point"]
    press(window, "Esc")
    click(window, (200, 25))
    press(window, "Del")
    assert [row.text(0) for row in window.measure_dock.table.rows] == ["E1", "Pt1"]


def test_a_rectangle_stays_on_its_part_of_the_scene_under_a_turn(show):
    pixels = np.zeros((200, 300), np.uint16)
    pixels[48:72, 38:202] = 1000
    window = show(pixels, size=SIZE)
    window.measure_dock.show()
    window.regions.add((40, 50), (199, 69), False)
    window.chain_dock.propose(parse_chain(["rotate:30"]))
    (row,) = copied(window)
    assert (row["minimum"], row["maximum"]) == ("1000", "1000")
    assert float(row["area"]) == pytest.approx(160 * 20, rel=0.01)


def test_a_workspace_under_a_bin_keeps_regions_as_they_were_drawn(show, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS)
    window = show(tmp_path / "a.tif", size=SIZE)
    window.regions.add((41, 53), (45, 70), False)
    window.regions.add_shape(Kind.POLYGON, [(3, 5), (61, 9), (30, 47)])
    window.chain_dock.propose(parse_chain(["bin:8"]))
    window.regions.add_shape(Kind.POINT, [(3.5, 4.5)])
    regions = window.store.session.regions
    window.workspaces.save(tmp_path / "w.toml")
    press(window, "Del")
    window.workspaces.open(tmp_path / "w.toml")
    settle(window)
    assert window.store.session.regions == regions
    window.chain_dock.propose(())
    assert window.regions.regions.items[0].box == (41, 53, 5, 18)


def test_a_profile_along_t_and_z_follows_the_chain_and_the_other_axis(show, tmp_path, answer):
    stack = noise(3 * 4 * 40, 50, 1, "uint16").reshape(3, 4, 40, 50)
    notes = {"axes": "TZYX", "spacing": 1.5, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata=notes)
    window = show(tmp_path / "a.tif", "flip", "invert", size=SIZE)
    window.store.set(window.store.session.at_position(1 * 4 + 2))
    window.regions.add((5, 10), (14, 29), False)
    means = (65535 - stack[..., ::-1][..., 10:30, 5:15]).mean(axis=(2, 3))
    press(window, "I")
    wait_until(lambda: window.measure_dock.profiler.profile)
    rows = copied(window, "Ctrl+Shift+C")
    assert [float(row["channel 0"]) for row in rows] == pytest.approx(means[:, 2])
    press(window, "I")
    wait_until(lambda: window.measure_dock.profiler.profile)
    np.testing.assert_allclose(window.measure_dock.profile.chart.curves[0].yData, means[1])
    answer(tmp_path / "p.csv")
    action_named(window, "Save profile…").trigger()
    heading, *rows = csv.reader((tmp_path / "p.csv").read_text("utf-8-sig").splitlines())
    assert heading == ["Z", "Z (\N{MICRO SIGN}m)", "channel 0"]
    np.testing.assert_allclose(np.array(rows, float).T, [range(4), [0, 1.5, 3, 4.5], means[1]])
    press(window, "Del")
    assert not action_named(window, "Copy profile").isEnabled()


def test_regions_go_out_and_come_back_and_a_bad_file_changes_nothing(show, tmp_path, answer):
    window = show(PIXELS, size=SIZE)
    window.regions.add((10, 20), (39, 59), False)
    window.regions.add_shape(Kind.POLYGON, [(3, 5), (61, 9), (30, 47)])
    drawn, told = window.regions.regions.items, []
    for name, added in (("a.geojson", 2), ("a.zip", 2), ("a.roi", 1)):
        answer(tmp_path / name)
        for command in ("Export regions…", "Import regions…"):
            action_named(window, command).trigger()
            settle(window)
            told.append(window.notice.text)
        assert window.regions.regions.items == drawn + drawn[-added:]
        window.store.undo()
    assert "Only 'P1'" in told[-2]
    many = json.dumps([{"type": "Point", "coordinates": [1, 1]}] * 199)
    for content, cause in (("{", "not JSON"), (many, "201 regions")):
        answer(tmp_path / "b.json").write_text(content)
        action_named(window, "Import regions…").trigger()
        settle(window)
        assert cause in window.notice.text
        assert window.regions.regions.items == drawn
