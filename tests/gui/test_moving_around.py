import numpy as np
import tifffile
from PySide6.QtCore import Qt

from tests.gui.driving import picture, settle, type_into, wait_until
from tests.support import noise
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.syntax import format_step

CONTROL = Qt.KeyboardModifier.ControlModifier


def test_undo_and_redo_take_a_whole_drag_as_one_step(show, qtbot):
    window = show(noise(64, 64), size=(64, 64))
    dock, states = window.chain_dock, [((), picture(window))]

    def note():
        states.append((tuple(map(format_step, dock.chain)), picture(window)))

    dock.add(FILTERS["gaussian"])
    note()
    for values in ((100, 200, 300), (500, 400)):
        slider = dock.cards[0].controls["sigma"].slider
        slider.setSliderDown(True)
        for value in values:
            slider.setValue(value)
        slider.setSliderDown(False)
        note()
    type_into(qtbot, dock.cards[0].controls["sigma"], "0.7")
    note()
    dock.cards[0].remove.click()
    note()
    assert window.history.count() == 5
    window.canvas.setFocus()
    redo = CONTROL | Qt.KeyboardModifier.ShiftModifier
    for keys, expected in ((CONTROL, states[-2::-1]), (redo, states[1:])):
        for chain, shown in expected:
            qtbot.keyClick(window.canvas, "z", keys)
            assert tuple(map(format_step, dock.chain)) == chain
            np.testing.assert_array_equal(picture(window), shown)


def test_undo_never_brings_an_older_kernel_back(show, tmp_path):
    path = tmp_path / "flat.glsl"
    path.write_text("vec4 apply(vec4 v) { return vec4(10.0); }")
    window = show(noise(8, 8), "flat", kernels=[path], size=(64, 64))
    window.chain_dock.add(FILTERS["invert"])
    path.write_text("vec4 apply(vec4 v) { return vec4(20.0); }")
    wait_until(lambda: picture(window)[32, 32, 0] == 235)
    window.history.undo()
    assert picture(window)[32, 32, 0] == 20
    assert not window.history.canUndo()


def ramp(first):
    return np.broadcast_to(first + np.arange(256, dtype=np.uint16), (256, 256))


def test_page_down_goes_through_the_folder_and_keeps_the_view_and_the_contrast(
    show, qtbot, tmp_path
):
    for name, first in (("s9.tif", 1000), ("s10.tif", 1050), ("S12.tif", 900)):
        tifffile.imwrite(tmp_path / name, ramp(first))
    (tmp_path / "s11.png").touch()
    (tmp_path / "s9 notes.txt").write_text("not an image")
    window = show(tmp_path / "s9.tif", size=(64, 64))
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
    window.image_bar.step(1)
    save(30, 40, 50)
    wait_until(lambda: picture(window)[32, 32, 0] == 215)
    assert (window.image_bar.sliders[0].value(), window.image_bar.sliders[0].maximum()) == (1, 2)
    path.write_text("words")
    wait_until(lambda: "not an image" in window.notice.text)
    settle(window)
    assert picture(window)[32, 32, 0] == 215
