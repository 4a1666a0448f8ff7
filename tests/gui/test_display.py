import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPointF, Qt

import tileloupe
from tests.gui.driving import (
    action_named,
    drag,
    picture,
    press,
    settle,
    show_image,
    wait_until,
    with_overlays,
)
from tests.support import noise, whole
from tileloupe.gui.display import colour_maps
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.tiles.source import ArraySource

RAMP = np.broadcast_to(1000 + 4 * np.arange(256, dtype=np.uint16), (256, 256))
SIZE = (256, 256)


def test_the_histogram_counts_the_result_and_has_a_log_axis(show):
    pixels = noise(64, 64) // 4
    window = show(pixels, "invert")
    assert window.display_dock.histogram is None, "a closed dock costs nothing"
    press(window, "F3")
    dock = window.display_dock
    for channel in range(3):
        expected = np.bincount(255 - pixels[..., channel].ravel())
        np.testing.assert_array_equal(dock.histogram.counts[channel][:256], expected)
        assert dock.plot.curves[channel].yData.sum() == 64 * 64
    linear = dock.plot.curves[0].yData
    press(window, "Shift+H")
    np.testing.assert_allclose(dock.plot.curves[0].yData, np.log10(1 + linear))


def test_dragging_a_limit_changes_the_picture_and_is_one_step(show):
    window = show(RAMP, size=SIZE)
    press(window, "F3")
    before, plot = picture(window), window.display_dock.plot.widget

    def place(value):
        point = plot.mapFromScene(plot.getPlotItem().vb.mapViewToScene(QPointF(value, 0)))
        return point.x(), 40

    drag(plot.viewport(), *map(place, (2020, 1900, 1700, 1500)))
    low, high = window.display.display.ranges[0]
    assert (low, high) == (1000, pytest.approx(1500, abs=8))
    expected = np.clip((RAMP[0] - low) / (high - low), 0, 1) * 255
    np.testing.assert_allclose(picture(window)[0, :, 0], expected, atol=0.6)
    assert f"{100 * (high < RAMP).mean():.3g}% above" in window.display_dock.summary.text()
    assert window.store.history.value.position == 1
    press(window, "Ctrl+Z")
    np.testing.assert_array_equal(picture(window), before)
    press(window, "Shift+A")
    assert picture(window).max() == 8
    press(window, "A")
    np.testing.assert_array_equal(picture(window), before)


@pytest.mark.parametrize("name", ["viridis", "inverted grey"])
def test_a_colour_map_colours_the_picture_its_bar_and_an_export_as_shown(
    show, name, strategy_name, tmp_path
):
    window = show(RAMP, strategy=strategy_name, size=SIZE)
    action_named(window, name).trigger()
    table, bar = colour_maps.colour_map(name).colours, window.overlays.colour_bar
    assert table[0].tolist() == {"viridis": [68, 1, 84], "inverted grey": [255] * 3}[name]
    np.testing.assert_array_equal(picture(window)[0], table)
    window.exports.ask_to_export(as_shown=True)
    window.exports.dialog.path.setText(str(tmp_path / "a.png"))
    window.exports.dialog.accept()
    wait_until(lambda: "Exported" in window.notice.text)
    np.testing.assert_array_equal(whole(tileloupe.open(tmp_path / "a.png"))[0], table)
    assert bar.marks == ["2020", "1765", "1510", "1255", "1000"]
    middle = with_overlays(window)[bar.geometry().center().y(), bar.x() + 14]
    np.testing.assert_allclose(middle, table[128], atol=4)


def test_each_dye_has_its_colour_and_its_contrast(show, tmp_path, qtbot):
    stack = np.broadcast_to(np.uint16([100, 200, 300, 400, 500])[:, None, None], (5, 64, 64))
    colours = [0x00FFFFFF, -0xFF0001, 0x0000FFFF, -0xFF01, -1]
    notes = {"axes": "CYX", "Channel": {"Color": colours}}
    tifffile.imwrite(tmp_path / "a.tif", stack, ome=True, metadata=notes)
    window = show(tmp_path / "a.tif", size=(64, 64))
    press(window, "F3")
    dock = window.display_dock
    assert window.display.display.colours[:3] == ((0, 255, 255), (255, 0, 255), (0, 0, 255))
    dock.channels.rows[4].setCheckState(0, Qt.CheckState.Checked)
    assert "1 to 4 channels" in window.notice.text
    for channel, state in ((2, False), (3, False), (4, True)):
        dock.channels.rows[channel].setCheckState(0, Qt.CheckState(2 * state))
    for channel, high in ((0, "1020"), (1, "1020"), (4, "1275")):
        dock.channels.setCurrentItem(dock.channels.rows[channel])
        settle(window)
        dock.fields.high.selectAll()
        qtbot.keyClicks(dock.fields.high, f"{high}\r")
    action_named(window, "green").trigger()
    assert picture(window)[9, 9].tolist() == [50, 25 + 100, 25 + 50]
    press(window, "Ctrl+Z")
    assert picture(window)[9, 9].tolist() == [50 + 100, 25 + 100, 25 + 50 + 100]


def test_clipping_is_reported_and_marked(show):
    window = show(np.array([[0, 1, 127, 200]], np.uint8), size=(64, 64))
    press(window, "F3")
    assert not window.display_dock.warning.isVisible()
    window.chain_dock.propose(parse_chain(["convolve:matrix=[[2]]"]))
    press(window, "J")
    assert window.display_dock.warning.text() == "Clipped: 25% at 255"
    marks = picture(window)[32, 8::16]
    np.testing.assert_allclose(marks, [[0, 76.5, 255], [2] * 3, [254] * 3, [255, 0, 0]], atol=0.5)


def test_wrong_limits_are_refused(show, qtbot):
    window = show(RAMP, size=SIZE)
    field = window.image_bar.limits.high
    field.selectAll()
    qtbot.keyClicks(field, "12\r")
    assert "the lower one first" in window.notice.text
    assert (field.text(), window.store.history.value.position) == ("2020", 0)


def test_a_typed_limit_can_be_undone_at_once_and_escape_drops_one(show, qtbot):
    window = show(RAMP, size=SIZE)
    field = window.image_bar.limits.high
    for keys, last in (("1500", Qt.Key.Key_Return), ("1700", Qt.Key.Key_Escape)):
        field.setFocus()
        field.selectAll()
        qtbot.keyClicks(field, keys)
        qtbot.keyClick(field, last)
        assert (field.text(), field.hasFocus()) == ("1500", False)
    qtbot.keyClick(window, "z", Qt.KeyboardModifier.ControlModifier)
    assert field.text() == "2020"


def test_each_kind_of_image_keeps_its_display_and_never_shows_anothers_histogram(show, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.uint16([[[9, 9, 4095], [9, 9, 9]]]), photometric="rgb")
    tifffile.imwrite(tmp_path / "b.tif", np.full((8, 8), 7, np.uint8))
    window = show(tmp_path / "a.tif", "box:radius=0,channels=[2]")
    dock = window.display_dock
    for high in (500, 600):
        window.display.set_limits(0, high)
    press(window, "F3")
    assert dock.warning.text() == "Clipped: 50% of channel 2 at 4095"
    press(window, "PgDown", "Ctrl+Z")
    assert (dock.plot.curves, dock.summary.text()) == ({}, "no result to count")
    press(window, "PgUp")
    assert window.display.display.ranges[0] == (0, 500)


def test_the_histogram_asks_no_image_for_the_channels_of_the_next(show, monkeypatch):
    window, asked = show(noise(9, 9, 1)), []
    window.display_dock.come_forward()
    settle(window)
    monkeypatch.setattr(window.display_dock.counting, "ask", lambda key, _work: asked.append(key))
    show_image(window, ArraySource(noise(9, 9)))
    wait_until(lambda: asked and asked[-1][1] == (0, 1, 2))
    assert all(max(channels) < source.format.channels for source, channels, _ in asked)


def test_a_fit_that_is_redone_after_paging_fits_the_new_image(show, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RAMP)
    tifffile.imwrite(tmp_path / "b.tif", RAMP + 9000)
    window = show(tmp_path / "a.tif", size=SIZE)
    press(window, "Shift+A", "A", "Ctrl+Z", "PgDown", "Ctrl+Shift+Z")
    assert window.display.display.ranges[0] == pytest.approx((10000, 11020), abs=8)
