import csv
import io

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialogButtonBox

from tests.gui.driving import (
    action_named,
    drag,
    hover,
    picture,
    press,
    settle,
    wait_until,
    with_overlays,
)
from tests.support import noise
from tileloupe.gui.measure.pixel_size import PixelSizeDialog, ask_for_pixel_size
from tileloupe.gui.pipeline import layers
from tileloupe.kernels.chain.syntax import parse_chain

SIZE = (300, 200)
PIXELS = noise(200, 300, 1, "uint16")[..., 0] // 16
MICRONS = "\N{MICRO SIGN}m"


def cells(window, row=0):
    settle(window)
    return [window.measure_dock.table.rows[row].text(column) for column in range(8)]


def figures(window, row=0):
    return [float(cell) for cell in cells(window, row)[3:]]


def figures_of(part):
    return pytest.approx([part.mean(), part.std(ddof=1), part.min(), part.max(), part.size], 1e-5)


def calibrated(path, pixels=PIXELS, **notes):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 2.0}
    tifffile.imwrite(path, pixels, ome=True, metadata=sizes | notes)
    return path


def test_the_probe_and_a_rectangle_go_by_full_resolution_under_a_preview(show, monkeypatch):
    for limit in ("EXACT_TILES_IN_SOFTWARE", "EXACT_TILES_ON_GPU"):
        monkeypatch.setattr(layers, limit, 1)
    pixels = noise(800, 1200, 1)[..., 0]
    window = show(pixels, "invert", size=SIZE)
    assert "Preview" in window.overlays.preview_mark.text()
    hover(window.canvas, 10, 20)
    value = pixels[82, 42]
    expected = f"x 42, y 82: source {value}   result {255 - value}"
    wait_until(lambda: window.status_bar.probe.text() == expected)
    press(window, "M")
    drag(window.canvas, (10, 20), (110, 90))
    assert figures(window) == figures_of(255 - pixels[82:363, 42:443])


def test_a_rectangle_is_live_while_it_is_drawn_moved_and_reshaped_and_each_is_one_step(show):
    window = show(PIXELS, "invert", size=SIZE)
    result = 65535 - PIXELS
    press(window, "M")
    drag(window.canvas, (20, 30), (40, 50), (60, 80), lets_go=False)
    assert figures(window) == figures_of(result[30:81, 20:61])
    drag(window.canvas, (40, 50), (45, 50), (50, 55))
    assert figures(window) == figures_of(result[35:86, 30:71])
    drag(window.canvas, (71, 86), (90, 90), (100, 120))
    assert figures(window) == figures_of(result[35:121, 30:101])
    assert with_overlays(window)[35, 60].tolist() == [0, 229, 255]
    window.measure_dock.values.setCurrentText("source")
    assert figures(window) == figures_of(PIXELS[35:121, 30:101])
    assert window.store.history.value.position == 3
    press(window, "Del")
    assert not window.measure_dock.table.rows
    press(window, "Ctrl+Z", "Ctrl+Z")
    assert figures(window) == figures_of(PIXELS[35:86, 30:71])


def test_a_region_follows_the_chain_and_the_frame_and_a_drag_elsewhere_pans(show, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([PIXELS, PIXELS + 1]), metadata={"axes": "ZYX"})
    window = show(tmp_path / "a.tif", size=SIZE)
    press(window, "M")
    drag(window.canvas, (20, 30), (60, 80))
    press(window, ".", "Esc")
    window.chain_dock.propose(parse_chain(["invert"]))
    drag(window.canvas, (200, 100), (220, 100))
    assert window.canvas.camera.viewport.left == -20
    assert figures(window) == figures_of(65534 - PIXELS[30:81, 20:61])


def test_a_line_has_its_profile_and_length_in_the_files_units(show, tmp_path, answer):
    window = show(calibrated(tmp_path / "a.tif"), size=SIZE)
    press(window, "L")
    drag(window.canvas, (10, 100), (210, 104), modifiers=Qt.KeyboardModifier.ShiftModifier)
    assert cells(window)[:2] == ["L1", f"100 {MICRONS}"]
    curve = window.measure_dock.profile.chart.curves[0]
    np.testing.assert_array_equal(curve.yData, PIXELS[100, 10:211])
    drag(window.canvas, (10, 100), (30, 90), (150, 80))
    assert cells(window)[1] == f"50 {MICRONS}"
    answer(tmp_path / "p.csv")
    action_named(window, "Save profile…").trigger()
    heading, *rows = csv.reader(io.StringIO((tmp_path / "p.csv").read_text("utf-8-sig")))
    assert heading == [f"distance ({MICRONS})", "x", "y", "channel 0"]
    assert (rows[0], rows[-1]) == (
        ["0", "150", "80", str(PIXELS[80, 150])],
        ["50", "210", "100", str(PIXELS[100, 210])],
    )


def test_the_table_is_copied_as_csv_in_which_names_stay_text(show, tmp_path, answer):
    names = {"axes": "CYX", "Channel": {"Name": ["a,<b>", "c"]}}
    window = show(calibrated(tmp_path / "=a.tif", np.stack([PIXELS] * 2), **names), size=SIZE)
    press(window, "M")
    drag(window.canvas, (29, 39), (20, 30))
    settle(window)
    window.measure_dock.table.rows[0].setText(0, "=1+1")
    settle(window)
    press(window, "Ctrl+Alt+C")
    first, _ = csv.DictReader(io.StringIO(QApplication.clipboard().text()))
    assert [first[key] for key in ("image", "region", "channel", "x", "end_x", "area")] == [
        *("'=a.tif", "'=1+1", "0: a,<b>", "20", "29", "100")
    ]
    assert float(first["mean"]) == pytest.approx(PIXELS[30:40, 20:30].mean())
    assert "<td>0: a,&lt;b&gt;</td>" in QApplication.clipboard().mimeData().html()
    answer(tmp_path / "nowhere" / "t.csv")
    action_named(window, "Save table…").trigger()
    assert "No such file" in window.notice.text


def test_the_scale_bar_is_as_long_as_it_says_and_the_user_can_set_the_size(show, qtbot):
    window = show(np.zeros((200, 300), np.uint8), size=SIZE)
    bar = window.overlays.scale_bar
    assert not bar.isVisible()
    action_named(window, "Pixel size…").trigger()
    dialog = window.findChild(PixelSizeDialog)
    for text, complaint in (("-1", "above 0"), ("20", "above 0")):
        dialog.across.setText(text)
        qtbot.keyClick(dialog.across, Qt.Key.Key_Return)
        assert complaint in dialog.complaint.text()
    for zoom, text, length in ((1, "2 mm", 100), (7, f"200 {MICRONS}", 70)):
        window.canvas.zoom_to(zoom)
        row = with_overlays(window)[bar.geometry().bottom() - 7]
        assert (bar.text, (row == 255).all(axis=1).sum()) == (text, length)
    window.store.undo()
    assert not bar.isVisible()


def test_at_high_zoom_each_pixel_has_its_numbers(show):
    window = show(PIXELS, "invert", size=SIZE)
    grid = window.overlays.grid
    assert not grid.isVisible()
    window.canvas.zoom_to(60)
    is_drawn_over = (with_overlays(window) != picture(window)).any(axis=2)
    numbers = grid.cells(window.canvas.status.value.areas[0])
    assert numbers[150, 100] == [str(65535 - PIXELS[100, 150])]
    assert is_drawn_over[120:140, 155:205].sum() > 100
    assert is_drawn_over[105:110, 150].all()
    press(window, "B")
    before, after = (grid.cells(side)[149, 99] for side in window.canvas.status.value.areas)
    assert (before, after) == ([str(PIXELS[99, 149])], [str(65535 - PIXELS[99, 149])])
    press(window, "N")
    assert not grid.isVisible()


def test_the_users_pixel_size_never_reaches_a_file_that_states_another(show, tmp_path):
    calibrated(tmp_path / "b.tif", PIXELS[:10, :10], PhysicalSizeX=2.0)
    window = show(calibrated(tmp_path / "a.tif"), size=SIZE)
    window.regions.add((0, 0), (99, 99), False)
    for size in ("0.1", "0.2"):
        dialog = ask_for_pixel_size(window.store, window)
        dialog.across.setText(size)
        dialog.findChild(QDialogButtonBox).accepted.emit()
    window.measure_dock.show()
    window.browser.step(1)
    settle(window)
    window.store.undo()
    assert cells(window)[1] == f"20 x 20 {MICRONS}"
    window.browser.step(1)
    assert cells(window)[1] == f"10 x 200 {MICRONS}"
