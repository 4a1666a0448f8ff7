import numpy as np
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

from tests.gui.driving import (
    action_named,
    drag,
    picture,
    press,
    settle,
    type_into,
    wait_until,
    with_overlays,
)
from tests.support import noise
from tileloupe.kernels.chain.syntax import format_step
from tileloupe.kernels.filters import FILTERS
from tileloupe.tiles.readers.tiff.page import PageRaster

CONTROL = Qt.KeyboardModifier.ControlModifier


def test_undo_and_redo_take_a_whole_drag_as_one_step(show, qtbot):
    window = show(noise(64, 64), size=(64, 64))
    dock, states = window.chain_dock, [((), picture(window))]

    def note():
        states.append((tuple(map(format_step, window.store.session.chain)), picture(window)))

    dock.add(FILTERS["gaussian"])
    note()
    for values in ((50, 60, 55), (30, 20)):
        slider = dock.cards[0].controls["sigma"].slider
        settle(window)
        handle = 7 + (slider.width() - 14) * slider.value() / slider.maximum()
        drag(slider, *((x, slider.height() / 2) for x in (handle, *values)))
        note()
    type_into(qtbot, dock.cards[0].controls["sigma"], "0.7")
    note()
    dock.cards[0].remove.click()
    note()
    assert window.store.history.value.position == 5
    redo = CONTROL | Qt.KeyboardModifier.ShiftModifier
    for keys, expected in ((CONTROL, states[-2::-1]), (redo, states[1:])):
        for chain, shown in expected:
            qtbot.keyClick(window.canvas, "z", keys)
            assert tuple(map(format_step, window.store.session.chain)) == chain
            np.testing.assert_array_equal(picture(window), shown)


def test_undo_never_brings_an_older_kernel_back(show, tmp_path):
    path = tmp_path / "flat.glsl"
    path.write_text("vec4 apply(vec4 v) { return vec4(10.0); }")
    window = show(noise(8, 8), "flat", kernels=[path], size=(64, 64))
    window.chain_dock.add(FILTERS["invert"])
    path.write_text("vec4 apply(vec4 v) { return vec4(20.0); }")
    wait_until(lambda: picture(window)[32, 32, 0] == 235)
    window.store.undo()
    assert picture(window)[32, 32, 0] == 20
    assert not window.store.history.value.to_undo


def ramp(first):
    return np.broadcast_to(first + np.arange(256, dtype=np.uint16), (256, 256))


def test_page_down_goes_through_the_folder_and_keeps_the_view_and_the_contrast(
    show, qtbot, tmp_path
):
    for name, first in (("s9.tif", 1000), ("s10.tif", 1050), ("S12.tif", 900)):
        tifffile.imwrite(tmp_path / name, ramp(first))
    (tmp_path / "s11.png").touch()
    (tmp_path / "s9 notes.txt").write_text("not an image")
    window = show(noise(9, 9), size=(64, 64))
    window.open([tmp_path])
    settle(window)
    window.canvas.zoom_to(1)
    seen = []
    for key in [Qt.Key.Key_PageDown] * 4 + [Qt.Key.Key_PageUp]:
        qtbot.keyClick(window.canvas, key)
        seen.append((int(picture(window)[0, 32, 0]), "empty" in window.notice.text))
    assert seen == [(178, False), (178, True), (28, False), (128, False), (28, False)]
    assert window.canvas.camera.zoom == 1


def test_a_changed_file_is_reloaded_at_the_same_frame_and_a_broken_one_is_not(show, tmp_path):
    path = tmp_path / "a.tif"

    def save(*values):
        stack = np.broadcast_to(np.array(values, np.uint8)[:, None, None], (len(values), 64, 64))
        tifffile.imwrite(tmp_path / ".new", stack, imagej=True, metadata={"axes": "ZYX"})
        (tmp_path / ".new").replace(path)

    save(10, 20)
    window = show(path, "invert", size=(64, 64))
    window.playback.step(1)
    save(30, 40, 50)
    wait_until(lambda: picture(window)[32, 32, 0] == 215)
    assert (window.image_bar.sliders[0].value(), window.image_bar.sliders[0].maximum()) == (1, 2)
    path.write_text("words")
    wait_until(lambda: "not an image" in window.notice.text)
    settle(window)
    assert picture(window)[32, 32, 0] == 215


def test_the_overview_map_shows_the_result_and_goes_where_it_is_clicked(show):
    pixels = np.zeros((1000, 2000), np.uint8)
    pixels[:, 1500:] = 200
    window = show(pixels, "invert", size=(400, 300))
    overview = window.overlays.map
    assert not overview.isVisible()
    press(window, "1")
    assert with_overlays(window)[
        overview.y() + 5, overview.x() + np.array([20, 150]), 0
    ].tolist() == [255, 55]
    drag(overview, (85, 42), (153, 17))
    assert window.canvas.camera.centre == (1800, 200)
    assert (picture(window) == 55).all()


def test_playback_shows_every_frame_in_turn_from_frames_read_ahead(show, tmp_path, monkeypatch):
    stack = np.broadcast_to(np.arange(12, dtype=np.uint8).reshape(6, 2, 1, 1), (6, 2, 64, 64))
    tifffile.imwrite(
        tmp_path / "a.tif", stack, ome=True, metadata={"axes": "TZYX"}, compression="zlib"
    )
    window, seen = show(tmp_path / "a.tif", size=(64, 64)), []
    with monkeypatch.context() as patch:
        patch.setattr(PageRaster, "decode", None)
        patch.setattr(window.playback, "_read_ahead", lambda: None)
        press(window, ".", ".")
        assert (picture(window)[9, 9, 0], window.notice.text) == (4, "")
    window.image_bar.rate.setValue(100)
    store = window.store
    store.watch(lambda s: s.cursor, lambda: seen.append(store.session.cursor.position))
    seen.clear()
    QTest.keyClick(window.canvas, Qt.Key.Key_Space)
    wait_until(lambda: len(seen) > 6)
    press(window, "Space")
    assert seen[:7] == [6, 8, 10, 0, 2, 4, 6]
    assert picture(window)[9, 9, 0] == seen[-1] == 2 * window.image_bar.sliders[0].value()


def test_the_chain_is_applied_to_a_folder_and_a_bad_file_stops_nothing(show, tmp_path):
    for seed in range(3):
        tifffile.imwrite(tmp_path / f"{seed}.tif", noise(40, 50, seed=seed))
    (tmp_path / "bad.png").write_text("words")
    window, progress = show(tmp_path / "0.tif", "invert"), []
    window.exports.exporter.advanced.connect(lambda *both: progress.append(both))

    def apply(output=None):
        action_named(window, "Apply to folder…").trigger()
        dialog = window.exports.dialog
        dialog.output.setText(output or dialog.output.text())
        dialog.start.click()
        if dialog.isVisible():
            dialog.reject()
            return dialog.complaint.text()
        wait_until(lambda: not window.exports.exporter.is_busy)
        return window.notice.text

    assert apply(str(tmp_path)) == "The results need a folder of their own"
    assert apply().startswith("Finished: 3 written, 1 failed")
    assert progress[-1] == ("4 of 4 files", 1)
    for seed in range(3):
        written = tifffile.imread(tmp_path / "filtered" / f"{seed}.tif")
        np.testing.assert_array_equal(written, 255 - noise(40, 50, seed=seed))
    window.notice.offered.click()
    assert "bad.png" in window.findChildren(QPlainTextEdit)[-1].toPlainText()
    assert "3 already done" in apply()
    window.chain_dock.propose(())
    assert "tick Replace" in apply()
