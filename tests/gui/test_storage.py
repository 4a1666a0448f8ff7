import signal
import sys

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog

import tileloupe
from tests.gui.driving import action_named, drag, idle_for, picture, press, settle, with_overlays
from tests.support import ROOT, noise, run_python
from tileloupe.gui.storage import preferences
from tileloupe.gui.storage.autosave import AutosaveStore
from tileloupe.gui.theme import DEFAULT_THEME, apply_theme
from tileloupe.kernels.chain.syntax import format_step
from tileloupe.kernels.filters import FILTERS
from tileloupe.tiles.metadata import PixelSize

SIZE = (300, 200)
BLANK = np.zeros((8, 8), np.uint8)
SAMPLE = (ROOT / "tests/gui/workspace-v1.toml").read_text()


@pytest.fixture(autouse=True)
def usual_theme():
    palette = QApplication.palette()
    yield
    if QApplication.palette() != palette:
        apply_theme(DEFAULT_THEME)


@pytest.fixture
def sample(tmp_path):
    stack = np.broadcast_to(np.uint8([5, 55])[:, None, None], (2, 60, 80))
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata={"axes": "ZYX"})
    (tmp_path / "w.toml").write_text(SAMPLE)
    return tmp_path / "w.toml"


def opened(window, path):
    window.open([path])
    settle(window)
    return window


def chain_of(window):
    return list(map(format_step, window.store.session.chain))


def entries(menu):
    menu.aboutToShow.emit()
    return [action for action in menu.actions() if action.isEnabled() and action.text()]


def test_a_workspace_reopens_as_it_was_after_its_folder_has_moved(show, tmp_path, answer):
    (job := tmp_path / "job").mkdir()
    for seed, path in enumerate((job / "a.tif", tmp_path / "outside.tif")):
        stack = noise(2 * 3 * 200, 300, 1, "uint16", seed).reshape(2, 3, 200, 300) // 20
        tifffile.imwrite(path, stack, ome=True, metadata={"axes": "TCYX"})
    window = show(job / "a.tif", "gaussian:sigma=1.5", size=SIZE)
    answer(tmp_path / "outside.tif")
    press(window, "Ctrl+D", ".", "+", "L")
    drag(window.canvas, (20, 30), (260, 80))
    press(window, "H")
    drag(window.canvas, (100, 150), (130, 140))
    window.regions.add((100, 80), (150, 120), False)
    window.display.set_colour(1, (9, 200, 99))
    window.store.set(window.store.session.with_pixel_size(PixelSize(2, 3, "nm")))
    assert window.isWindowModified()
    answer(job / "my work")
    press(window, "Ctrl+S")
    assert not window.isWindowModified()
    expected, badge = with_overlays(window), window.compare_controls.overlay.badge.text()
    (tmp_path / "deeper").mkdir()
    moved = job.rename(tmp_path / "deeper" / "moved") / "my work.toml"
    again = opened(show(BLANK, size=SIZE), moved)
    assert (again.notice.text, again.compare_controls.overlay.badge.text()) == ("", badge)
    np.testing.assert_array_equal(with_overlays(again), expected)
    assert not again.isWindowModified()
    assert list(tileloupe.load_recipe(moved)) == chain_of(window)


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE.encode(),
        SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        SAMPLE.replace("colour", "Color").replace("rectangle", "Rectangle").encode("utf-16"),
        SAMPLE.replace("[[image]]", "[Image]").replace('"a.tif"', "'.\\a.tif'").encode(),
    ],
)
def test_version_1_opens_whole_however_it_was_saved(show, sample, content):
    sample.write_bytes(content)
    window = opened(show(BLANK, size=SIZE), sample)
    assert picture(window)[100, [75, 225], 0].tolist() == [255 - 55, 255 - 100]
    assert window.canvas.camera.viewport.image_point(75, 100) == (40, 30)
    assert window.measure_dock.table.rows[0].text(1) == "5 x 5 mm"
    assert "(range 0 to 200)" in window.compare_controls.overlay.badge.text()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("a.tif", "gone.tif", "gone.tif"),
        ("version = 1", "version = 2", "update tileloupe"),
        ("zoom = 2.0", "zoom = nan", "view.zoom"),
        ("start", "begin", "begin"),
        ("inverted grey", "rainbow", "viridis"),
        ("[0.0, 510.0]", "[5, 5]", "lower one first"),
        ("alone = 0", "alone = 3", "each channel"),
    ],
)
def test_a_bad_workspace_is_explained_and_the_work_stays(show, sample, old, new, named):
    sample.write_text(SAMPLE.replace(old, new))
    window = opened(show(BLANK, "log"), sample)
    assert named in window.notice.text
    assert (window.canvas.source.width, window.store.session.chain[0].filter.name) == (8, "log")


def test_a_workspace_loads_a_kernel_only_when_the_user_says_so(show, tmp_path):
    (kernel := tmp_path / "flat.glsl").write_text("vec4 apply(vec4 v) { return vec4(10.0); }")
    show(BLANK, "flat", kernels=[kernel]).workspaces.save(tmp_path / "w.toml")
    window = opened(show(BLANK, size=(64, 64)), tmp_path / "w.toml")
    assert (chain_of(window), str(kernel) in window.notice.text) == ([], True)
    window.notice.offered.click()
    assert picture(window)[9, 9, 0] == 10


def test_the_command_line_opens_a_workspace(sample, tmp_path):
    process = run_python("-m", "tileloupe", sample, "--screenshot", tmp_path / "s.png")
    assert (process.returncode, process.stderr) == (0, "")
    with tileloupe.open(tmp_path / "s.png") as shot:
        colours = np.unique(
            shot.read(0, 0, shot.width, shot.height)[..., :3].reshape(-1, 3), axis=0
        )
    assert {(200,) * 3, (155,) * 3, (255, 214, 0)} <= set(map(tuple, colours.tolist()))


CRASH = """
import psutil, sys
from pathlib import Path
from platformdirs import user_state_path
from tests.gui import driving
from tileloupe.gui.application import application
from tileloupe.kernels.filters import FILTERS
application()
window = driving.open_window(Path(sys.argv[1]), remembers=True)
window.chain_dock.add(FILTERS["invert"])
window.regions.add((1, 2), (3, 4), False)
driving.wait_until(lambda: list(user_state_path("tileloupe").rglob("*.toml")))
psutil.Process().kill()
"""
KILLED = signal.SIGTERM if sys.platform == "win32" else -signal.SIGKILL  # As psutil does it.


def test_unsaved_work_comes_back_after_a_kill_once(show, sample):
    assert run_python("-c", CRASH, sample.with_name("a.tif")).returncode == KILLED
    window = show(BLANK, size=SIZE, remembers=True)
    window.workspaces.recover(at_once=False)
    assert "unsaved work: a.tif" in window.notice.text
    window.notice.offered.click()
    assert picture(window)[100, 150, 0] == 250
    assert window.regions.regions.items[0].end == (3, 4)
    assert window.isWindowModified()
    assert not AutosaveStore().claim_crashed()


def test_an_open_windows_work_is_not_taken_and_closing_keeps_only_what_is_unsaved(show, tmp_path):
    first, second = (show(BLANK, remembers=True) for _ in range(2))
    for window, name in ((first, "invert"), (second, "log")):
        window.chain_dock.add(FILTERS[name])
    idle_for(1.2)
    assert AutosaveStore().claim_crashed() == AutosaveStore().left_behind() == []
    second.workspaces.save(tmp_path / "w.toml")
    first.close()
    (left,) = entries(second.workspaces.unsaved_menu)
    left.trigger()
    settle(second)
    assert chain_of(second) == ["invert"]


def test_recent_files_docks_size_and_theme_are_remembered(show, sample):
    window = opened(show(BLANK, remembers=True), sample.with_name("a.tif"))
    window.resize(1000, 700)
    press(window, "F2", "F3", "O")
    window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, window.display_dock)
    action_named(window, "Light").trigger()
    window.close()
    apply_theme("dark")
    again = show(BLANK, remembers=True)
    assert (again.width(), again.height()) == (1000, 700)
    assert (again.chain_dock.isVisible(), again.display_dock.isVisible()) == (False, True)
    assert again.dockWidgetArea(again.display_dock) is Qt.DockWidgetArea.LeftDockWidgetArea
    assert (again.overlays.map.is_wanted, again.image_bar.isVisible()) == (False, False)
    assert again.grab().toImage().pixelColor(990, 5).lightness() > 200
    entries(again.window_state.recent_menu)[0].trigger()
    settle(again)
    assert again.canvas.source.name == "a.tif"


@pytest.mark.parametrize(
    ("content", "named", "kept_as"),
    [
        ('{"version": 1, "rec', "damaged", "settings.damaged"),
        ('{"version": 1, "recent": 5}', "damaged", "settings.damaged"),
        ('{"version": 2}', "newer", "settings.json"),
    ],
)
def test_settings_that_cannot_be_used_are_reported_and_kept(show, content, named, kept_as):
    (path := preferences.location()).parent.mkdir(parents=True)
    path.write_text(content)
    window = show(BLANK, remembers=True)
    assert named in window.notice.text
    window.close()
    assert path.with_name(kept_as).read_text() == content


def test_a_lost_image_can_be_located_and_a_lost_reference_is_left_out(show, sample, answer):
    sample.write_text(SAMPLE.replace("[compare]", '[compare]\npath = "gone.tif"'))
    answer(sample.with_name("a.tif").rename(sample.with_name("renamed.tif")))
    window = opened(show(BLANK, size=SIZE), sample)
    window.notice.offered.click()
    assert picture(window)[100, 150, 0] == 155
    assert "comparison is left out" in window.notice.text
    assert window.regions.regions.items[0].name == "well"


def test_saving_never_replaces_another_workspace_unasked(show, sample, monkeypatch):
    window, offered = opened(show(BLANK), sample), []
    assert window.windowHandle().title() == "a.tif in w.toml - tileloupe"
    opened(window, sample.with_name("a.tif"))

    def type_the_stem_and_then_cancel(_parent, _title, suggested, _kinds):
        offered.append(suggested)
        return str(sample.with_suffix("")) * (len(offered) == 1), ""

    monkeypatch.setattr(QFileDialog, "getSaveFileName", type_the_stem_and_then_cancel)
    press(window, "Ctrl+S")
    assert (sample.read_text(), offered[1]) == (SAMPLE, str(sample))
