import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel
from shiboken6 import isValid

from tests.gui.driving import (
    action_named,
    array_of,
    drag,
    idle_for,
    picture,
    turn_wheel,
    wait_until,
)
from tests.support import noise, run_python
from tileloupe.interop.scenes import SCENES

PIXELS = noise(9, 9)


def now(window):
    wait_until(lambda: window.lab.timeline.log.total)
    return array_of(window.lab.page.scene.canvas.grabFramebuffer())


def open_scene(window, name):
    window.lab.page.scene.canvas.setFixedSize(200, 150)
    action_named(window, f"Scene: {name}").trigger()
    now(window)
    return window.lab.page.scene


def test_no_item_of_an_earlier_scene_outlives_its_list(show):
    """PySide would take whatever Qt makes at its address, such as an event, for that item."""
    window = show(PIXELS)
    item = open_scene(window, "volume").route.model().item(0)
    open_scene(window, "deferred")
    assert not isValid(item)


def pick(box, text):
    box.setCurrentText(text)
    box.textActivated.emit(text)


def test_each_scene_in_turn_moves_holds_still_orbits_and_shows_its_buffers(show, qtbot):
    window = show(PIXELS)
    before = picture(window)
    for name in SCENES:
        view = open_scene(window, name)
        assert view.canvas.runner.scene.name == name
        assert view.canvas.window() is window
        view.animate.setChecked(True)
        first = now(window)
        wait_until(lambda first=first: (now(window) != first).any())
        view.animate.click()
        still = now(window)
        idle_for(0.3)
        np.testing.assert_array_equal(now(window), still)
        drag(view.canvas, (50, 9), (150, 9))
        turn_wheel(view.canvas, 9, 9, 2)
        moment = view.canvas.moment
        assert (moment.yaw, moment.distance) == pytest.approx((-0.3, 6 / 1.21))
        pictures = [still]
        for index in range(view.shown.count()):
            view.shown.setCurrentIndex(index)
            pictures.append(now(window))
        assert len({each.tobytes() for each in pictures}) == 5
        assert min(each.std() for each in pictures) > 5
    qtbot.keyClick(view.canvas, "w", Qt.KeyboardModifier.ControlModifier)
    assert view.canvas.runner is None
    np.testing.assert_array_equal(picture(window), before)


@pytest.mark.parametrize("rival", ["numpy", pytest.param("host", marks=pytest.mark.gpu)])
def test_two_routes_are_compared_in_one_view_and_raced_with_no_word_of_tiles(show, qtbot, rival):
    window = show(PIXELS)
    view, page = open_scene(window, "deferred"), window.lab.page
    view.shown.setCurrentText("Result")
    pick(view.rival, rival)
    wait_until(lambda: view.overlay.labels[1].text().endswith(" ms a frame"))
    view.animate.click()
    assert view.overlay.badge.text().startswith(("identical", "within tolerance"))
    assert view.overlay.labels[1].text().startswith(f"B: {rival}, ")
    qtbot.keyClick(view.canvas, "s")
    assert np.abs(np.subtract(*np.hsplit(now(window).astype(int), 2))).max() <= 1

    page.race.button.click()
    assert not view.canvas.isVisible()
    wait_until(lambda: not page.race.runner.is_running)
    assert page.reports.own.report.scene == "deferred"
    window.lab.timeline.show_log()
    words = " ".join(label.text() for label in window.findChildren(QLabel) if label.isVisible())
    assert "The scene deferred, 1920x1080" in words
    assert "tile" not in words
    assert words.count("no NVIDIA driver") == (not view.canvas.runner.engine.devices.cuda)


def test_the_command_line_shows_a_scene(tmp_path):
    flags = "--scene", "volume", "--race", "--versus", "numpy", "--screenshot", tmp_path / "a.png"
    process = run_python("-m", "tileloupe", *flags)
    assert (process.returncode, process.stderr) == (0, "")
    assert "The scene volume" in process.stdout
    assert "tiles" not in process.stdout
    assert (tmp_path / "a.png").stat().st_size > 30_000
