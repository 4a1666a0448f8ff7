import threading
from itertools import cycle

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

import tileloupe
from tests.fake_driver import FakeDriver
from tests.gui.driving import picture, settle, show_image, turn_wheel, type_into, wait_until
from tests.support import SAME_SIZE_FILTERS, assert_agrees, noise
from tileloupe.gui.filters.filter_picker import search
from tileloupe.gui.filters.slider_scale import IntensityScale, NumberScale
from tileloupe.kernels.chain.parameters import Intensity, Number
from tileloupe.kernels.chain.syntax import format_step, parse_chain
from tileloupe.kernels.cuda.compiler import Compiler
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.kernels.filters import FILTERS
from tileloupe.tiles.source import ArraySource

SIZE = (300, 200)
PIXELS = noise(200, 300)
CONTROL = Qt.KeyboardModifier.ControlModifier


def written(window):
    return [format_step(step) for step in window.store.session.chain]


def test_search_prefers_names_and_also_reads_summaries():
    assert [each.name for each in search("level", FILTERS)][:2] == ["levels", "auto-levels"]
    assert search("Top hat", FILTERS)[0].name == "top-hat"
    assert search("hot and cold", FILTERS)[0].name == "remove-outliers"
    assert search("remove the background", FILTERS)[0].name == "subtract-background"
    assert not search("a purple zebra", FILTERS)


def test_filters_are_found_added_moved_bypassed_and_removed(show, qtbot):
    window = show(PIXELS, "levels:low=9", size=SIZE)
    dock = window.chain_dock
    qtbot.keyClicks(dock.picker.field, "inv")
    qtbot.keyClick(dock.picker.completer.popup(), Qt.Key.Key_Return)
    dock.cards[1].up.click()
    assert [step.filter.name for step in window.store.session.chain] == ["invert", "levels"]
    dock.cards[1].switch.click()
    np.testing.assert_array_equal(picture(window), 255 - PIXELS)
    dock.cards[0].remove.click()
    np.testing.assert_array_equal(picture(window), PIXELS)
    assert written(window) == ["levels:low=9,high=100%,gamma=1,enabled=false"]


def test_every_filter_in_the_menu_shows_its_result(show):
    window = show(PIXELS, size=SIZE)
    entries = window.chain_dock.picker.menu.actions()  # PySide 6.8 drops a menu with its entry.
    *kinds, _presets = filter(None, (each.menu() for each in entries))
    actions = [action for kind in kinds for action in kind.actions()]
    assert [action.text() for action in actions] == list(FILTERS)
    for action in (each for each in actions if each.text() in SAME_SIZE_FILTERS):
        action.trigger()
        shown, (step,) = picture(window), written(window)
        assert "enabled" not in step
        assert_agrees(shown, tileloupe.process(PIXELS, step, "cpu"))
        window.chain_dock.cards[0].remove.click()


@pytest.mark.parametrize("name", FILTERS)
def test_every_slider_position_is_a_valid_value(name):
    for parameter in FILTERS[name].parameters:
        if isinstance(parameter, Number | Intensity):
            is_number = isinstance(parameter, Number)
            scale = NumberScale(parameter) if is_number else IntensityScale(parameter, -3, 235)
            values = {parameter.check(scale.text_at(step)) for step in range(scale.steps + 1)}
            assert len(values) > scale.steps / 5


def test_channels_a_matrix_and_a_file_are_typed_or_picked(show, qtbot, tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "in.tif", PIXELS)
    window, folders = show(tmp_path / "in.tif", "flat-field", "convolve", size=SIZE), []
    flat_field, convolve = window.chain_dock.cards
    tifffile.imwrite(tmp_path / "dark.tif", PIXELS // 2)

    def pick(_parent, _title, folder, _types):
        folders.append(folder)
        return str(tmp_path / "dark.tif"), ""

    monkeypatch.setattr(QFileDialog, "getOpenFileName", pick)
    (dark := flat_field.controls["dark"]).browse.click()
    assert (folders, dark.browse.text()) == ([str(tmp_path)], "dark.tif")
    convolve.controls["matrix"].as_text.click()
    type_into(qtbot, convolve.controls["matrix"], "[[0]]")
    boxes = convolve.controls["channels"].boxes
    assert [box.text() for box in boxes if box.isVisible()] == ["red", "green", "blue"]
    for box in (boxes[0], boxes[2], boxes[1]):  # The last tick stays.
        box.click()
    assert [box.isChecked() for box in boxes] == [False, True, False]
    np.testing.assert_array_equal(picture(window), (PIXELS - PIXELS // 2) * [1, 0, 1])
    for button in (dark.clear, boxes[2], boxes[0]):
        button.click()
    assert written(window) == ["flat-field", "convolve:matrix=[[0]]"]


def test_a_chain_that_does_not_suit_a_new_image_is_explained_and_costs_no_strategy(show, qtbot):
    window = show(PIXELS, "invert:channels=2", size=SIZE)
    strategies = set(window.canvas.pane.engine.strategies)
    show_image(window, ArraySource(PIXELS[..., 0]))
    settle(window)
    assert "invert: there is no channel 2" in window.notice.text
    window.chain_dock.cards[0].switch.click()
    np.testing.assert_array_equal(picture(window)[..., 1], PIXELS[..., 0])
    assert set(window.canvas.pane.engine.strategies) == strategies
    channels = window.chain_dock.cards[0].controls["channels"]
    assert channels.field.isVisible()
    type_into(qtbot, channels, "7")
    assert "last is 0" in window.notice.text
    type_into(qtbot, channels, "all")
    assert not channels.isVisible()


def test_a_failed_chain_is_forgotten_while_the_next_is_measured(show):
    window = show(PIXELS, "invert:channels=2")
    show_image(window, ArraySource(noise(600, 600, 1)))
    settle(window)
    window.chain_dock.propose(parse_chain(["auto-levels"]))
    wait_until(lambda: window.canvas.is_settled)
    assert not window.notice.text


def test_a_drag_before_a_whole_image_filter_shows_frames_on_the_way(show):
    window = show(PIXELS, "gaussian", "auto-levels")
    steps, frames = cycle(range(200, 400)), window.lab.timeline.log.total
    slider = window.chain_dock.cards[0].controls["sigma"].slider
    wait_until(lambda: slider.setValue(next(steps)) or window.lab.timeline.log.total > frames + 2)
    assert not window.notice.text


def test_scrolling_over_a_slider_changes_nothing(show):
    window = show(PIXELS, "gaussian")
    turn_wheel(window.chain_dock.cards[0].controls["sigma"].slider, 5, 5, -3)
    assert written(window) == ["gaussian:sigma=2"]


def test_statistics_are_of_the_whole_frame_and_can_be_frozen(show):
    pixels = np.tile(np.repeat(np.arange(50, 101, dtype=np.uint8), 64), (70, 1))
    window = show(pixels, "auto-levels:clip=0", size=(64, 64))
    window.canvas.zoom_to(1)
    assert np.unique(picture(window)).tolist() == [128]
    window.chain_dock.cards[0].freeze.click()
    assert written(window) == ["auto-levels:clip=0,low=50,high=100"]
    show_image(window, ArraySource(np.full((20, 20), 60, np.uint8)))
    assert np.unique(picture(window)).tolist() == [51]


def test_a_marked_preview_stands_in_while_the_whole_image_is_measured(show, monkeypatch):
    window = show(np.tile(np.array([0, 100, 100, 100], np.uint8), (4, 300)))
    release, measured = threading.Event(), Measurements.measured

    def held_back(self, chain, evaluator, level, token):
        assert level or release.wait(60)
        return measured(self, chain, evaluator, level, token)

    monkeypatch.setattr(Measurements, "measured", held_back)
    frames = window.lab.timeline.log.total
    window.chain_dock.add(FILTERS["otsu"])
    wait_until(lambda: window.lab.timeline.log.total > frames)
    assert "preview" in window.status_bar.image.text()
    assert not window.canvas.is_settled
    assert not window.chain_dock.cards[0].freeze.isEnabled()
    release.set()
    settle(window)
    assert "preview" not in window.status_bar.image.text()
    assert window.chain_dock.cards[0].freeze.text() == "Freeze at 0"


def test_a_slider_never_waits_for_the_compiler(show, monkeypatch):
    window = show(PIXELS, "gaussian", api=FakeDriver())
    backend = window.canvas.pane.engine.devices.cuda
    release, cubin_of = threading.Event(), Compiler._cubin_of
    monkeypatch.setattr(Compiler, "_cubin_of", lambda *a: release.wait(60) and cubin_of(*a))
    for step in (0, 100, 500, 700, 250):
        window.chain_dock.cards[0].controls["sigma"].slider.setValue(step)
        settle(window)
        assert len(backend.passes) == 2
    release.set()
    window.lab.timeline.continuous.trigger()
    wait_until(lambda: len(backend.passes) == 1)


def test_recipes_save_and_load_and_a_bad_one_changes_nothing(show, qtbot, tmp_path, monkeypatch):
    window, path = show(PIXELS, "invert", size=SIZE), tmp_path / "r.toml"
    for dialog in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
    qtbot.keyClick(window.canvas, "s", CONTROL)
    window.chain_dock.cards[0].remove.click()
    qtbot.keyClick(window.canvas, "l", CONTROL)
    np.testing.assert_array_equal(picture(window), 255 - PIXELS)
    path.write_text("version = 9")
    qtbot.keyClick(window.canvas, "l", CONTROL)
    assert "version 9" in window.notice.text
    assert written(window) == ["invert"]


def test_a_kernel_reloads_when_saved_and_the_last_good_one_keeps_running(
    show, qtbot, tmp_path, monkeypatch
):
    def save(body):
        text = f"// @slider level = 1 from 0 to 99\nvec4 apply(vec4 v) {{\n return {body};\n}}"
        (tmp_path / "new").write_text(text)
        (tmp_path / "new").replace(tmp_path / "mine.glsl")

    window = show(PIXELS, size=SIZE)
    save("vec4(level)")
    monkeypatch.setattr(
        QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "mine.glsl"), "")
    )
    qtbot.keyClick(window.canvas, "k", CONTROL)
    wait_until(lambda: window.chain_dock.cards)
    type_into(qtbot, window.chain_dock.cards[0].controls["level"], "40")
    save("vec4(levle)")
    wait_until(lambda: "mine.glsl, line 3" in window.notice.text)
    type_into(qtbot, window.chain_dock.cards[0].controls["channels"], "rgb")
    assert np.unique(picture(window)).tolist() == [40]
    assert "last good version" in window.notice.text
    save("vec4(2.0 * level)")
    wait_until(lambda: not window.notice.text)
    assert np.unique(picture(window)).tolist() == [80]


def test_a_kernel_that_comes_to_reach_too_far_keeps_its_last_good_version(tmp_path, show):
    path, body = tmp_path / "mine.glsl", "vec4 apply(vec4 v) { return at(1, 0); }"
    path.write_text(f"// @reach 1\n{body}")
    window = show(PIXELS[:16, :16], "mine", kernels=[path], size=SIZE)
    boxes = parse_chain(["box:radius=255"] * 4)
    window.store.set(window.store.session.with_chain((*boxes, *window.store.session.chain)))
    chain = window.store.session.chain
    path.write_text(f"// @reach 16\n{body}")
    wait_until(lambda: "last good version" in window.notice.text)
    assert "1024" in window.notice.text
    assert window.store.session.chain == chain
