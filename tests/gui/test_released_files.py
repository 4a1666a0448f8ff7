"""Workspaces and settings of release 0.1.0. See tests/released/README.md."""

import shutil

import numpy as np
import pytest
import tifffile
from platformdirs import user_config_path, user_state_path
from PySide6.QtCore import Qt

from tests.gui.driving import picture, settle
from tests.support import RELEASED
from tileloupe.gui.session.comparison import Layout
from tileloupe.gui.storage import preferences
from tileloupe.gui.theme import DEFAULT_THEME, apply_theme
from tileloupe.kernels.chain.syntax import format_step
from tileloupe.kernels.statistics.regions import Kind, Region
from tileloupe.tiles.metadata import PixelSize

BLANK = np.zeros((8, 8), np.uint8)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's home folder, with each file where the release kept it."""
    home = shutil.copytree(RELEASED, tmp_path / "ada")
    for name, place in (
        ("job/workspace.toml", "job/workspace.toml"),
        ("unsaved.toml", user_state_path("tileloupe") / "unsaved/0f9b21a9.toml"),
        ("settings.json", user_config_path("tileloupe") / "settings.json"),
    ):
        text = (home / name).read_text("utf-8").replace("/home/ada", home.as_posix())
        (home / place).parent.mkdir(parents=True, exist_ok=True)
        (home / place).write_text(text, "utf-8")
    yield home
    apply_theme(DEFAULT_THEME)


def entries(menu):
    menu.aboutToShow.emit()
    return [action for action in menu.actions() if action.isEnabled() and action.text()]


def assert_has_what_both_workspaces_hold(window, job):
    assert window.notice.text == ""
    chain = window.store.session.chain
    assert list(map(format_step, chain)) == [
        "gaussian:sigma=1.5,channels=[0,1]",
        "vignette:strength=0.4,start=0.3",
        "invert:enabled=false",
    ]
    assert chain[1].filter.path == job / "vignette.glsl"
    assert list(window.store.session.named_files) == [job / "a.tif", job / "b.tif"]
    cursor, camera = window.store.session.cursor, window.canvas.camera
    assert (cursor.file.path, cursor.series, cursor.position) == (job / "a.tif", 1, 1)
    assert (camera.zoom, camera.centre) == (8, (6, 5))
    assert window.store.session.own_pixel_size == PixelSize(2, 3, "nm")
    display = window.display.display
    assert (display.composite, display.colour_map.name) == ((0, 2), "viridis")
    assert display.colours == ((255, 0, 0), (9, 200, 99), (0, 0, 255))
    well = Region.between("well µ", (2, 1), (9, 8))
    line = Region.between("L1", (1, 10), (14, 3), Kind.LINE)
    assert (window.regions.regions.items, window.regions.regions.selected) == ((well, line), well)
    assert window.store.session.arrangement.wipe_share == 0.25
    assert (window.store.session.arrangement.gain, window.similarity.white.text()) == (30, "4095")


@pytest.mark.parametrize("place", ["job", "moved/job"])
def test_the_workspace_opens_whole(show, home, place):
    """Once its folder has moved, only the absolute path leads to the compared file."""
    (home / "moved").mkdir()
    job, window = (home / "job").rename(home / place), show(BLANK)
    window.workspaces.open(job / "workspace.toml", loads_kernels=True)
    settle(window)
    assert_has_what_both_workspaces_hold(window, job)
    contrast, reference = window.canvas.status.value.contrast, window.store.session.reference
    assert (contrast.is_automatic, contrast.display.alone) == (False, 2)
    assert contrast.display.ranges == ((37, 145), (60, 150), (10, 200.5))
    assert (reference.file.path, reference.chain) == (home / "outside.tif", None)
    assert window.store.session.arrangement.layout is Layout.DIFFERENCE


def test_the_unsaved_work_is_offered_and_opens_whole(show, home):
    window = show(BLANK, remembers=True)
    (offered,) = entries(window.workspaces.unsaved_menu)
    offered.trigger()
    settle(window)
    assert_has_what_both_workspaces_hold(window, home / "job")
    contrast, reference = window.canvas.status.value.contrast, window.store.session.reference
    assert (contrast.is_automatic, contrast.display.alone) == (True, None)
    assert contrast.display.ranges == ((47, 4086), (60, 150), (0, 4836))
    assert reference.file is None
    assert list(map(format_step, reference.chain)) == [
        "convolve:matrix=[[1,2],[3,4]]",
        "levels:low=0%,high=50%,gamma=1",
    ]
    assert window.store.session.arrangement.layout is Layout.SIDE_BY_SIDE


def test_the_settings_open_whole(show, home):
    assert preferences.load().recent == [
        f"{home.as_posix()}/job/{n}" for n in ("workspace.toml", "a.tif")
    ]
    window = show(BLANK, remembers=True)
    assert window.notice.text == ""
    recent = [action.text() for action in entries(window.window_state.recent_menu)]
    assert recent[:2] == ["workspace.toml  (job)", "a.tif  (job)"]
    assert window.window_state.themes["light"].isChecked()
    assert (window.width(), window.height()) == (1000, 700)
    assert (window.chain_dock.isVisible(), window.display_dock.isVisible()) == (False, True)
    assert window.dockWidgetArea(window.display_dock) is Qt.DockWidgetArea.LeftDockWidgetArea
    stored = {"numbers": False, "map": False, "scale": False, "colours": False, "log": True}
    assert {name: window.window_state.switches[name].isChecked() for name in stored} == stored


RAMP = np.arange(256, dtype="u2")
GREY_DISPLAY = 'composite = [0]\nalone = 0\nlimits = [{0}]\ncolours = ["#ff0000"]'
RGB_DISPLAY = (
    'composite = [0, 1, 2]\nlimits = [{0}, {0}, {0}]\ncolours = ["#ff0000", "#00ff00", "#0000ff"]'
)


def calibrated(offset, slope):
    return {"metadata": {"cf": 0, "c0": offset, "c1": slope}}


def palette(*colours):
    return {"colormap": np.stack(colours).astype("u2") * 257}


@pytest.mark.parametrize(
    ("sample", "saved", "limits", "shown"),
    [
        (np.uint16(32118), calibrated(-32768, 1), [31768, 33168], [64] * 3),
        (np.uint8(60), calibrated(5, 0.25), [20, 180], [64] * 3),
        (np.uint8(60), calibrated(100, -2), [20, 180], [64] * 3),
        (np.uint8(195), {"photometric": "miniswhite"}, [20, 180], [64] * 3),
        (np.uint16(1000), {"photometric": "miniswhite"}, [64435, 64835], [64] * 3),
        (np.uint8(60), palette(0 * RAMP, RAMP, 0 * RAMP), [20, 180], [0, 64, 0]),
        (np.uint8(60), palette(RAMP, RAMP, RAMP), [20, 180], [64] * 3),
        (np.uint8(195), palette(*[RAMP[::-1]] * 3), [20, 180], [64] * 3),
        (np.uint8(60), palette(RAMP, RAMP, RAMP) | calibrated(100, -2), [20, 180], [64] * 3),
        (np.uint8(60), palette(RAMP * 4 % 256, RAMP // 2, 0 * RAMP), [0, 255], [240, 30, 0]),
    ],
)
def test_a_workspace_on_an_imagej_file_shows_what_it_did(
    show, tmp_path, sample, saved, limits, shown
):
    """The release's limits were on stored samples, turned round or looked up in the palette."""
    tifffile.imwrite(tmp_path / "a.tif", np.full((64, 64), sample), imagej=True, **saved)
    display = (RGB_DISPLAY if "colormap" in saved else GREY_DISPLAY).format(limits)
    path = tmp_path / "a.toml"
    path.write_text(f'version = 1\n[[image]]\npath = "a.tif"\n[display]\n{display}\n')
    window = show(BLANK)
    for _ in ("as released", "as saved again"):
        window.workspaces.open(path)
        settle(window)
        assert window.notice.text == ""
        screen = picture(window)
        middle = screen[len(screen) // 2, screen.shape[1] // 2, :3]
        np.testing.assert_allclose(middle, shown, atol=1)
        window.workspaces.save(path)
        settle(window)
