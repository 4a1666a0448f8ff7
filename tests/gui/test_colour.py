"""Profiles, primaries, exposure and layers in the window."""

import tomllib
from itertools import product

import numpy as np
import pytest
import tomli_w
from PySide6.QtWidgets import QApplication

from tests.gui.driving import array_of, last_painted, picture, press, settle, wait_until
from tests.gui.test_replay import settled_slider, steps_of
from tests.support import noise, srgb, write_exr
from tests.tiles.profiles import (
    ACES_AP0,
    PROFILES,
    SRGB,
    TO_SRGB,
    by_pillow,
    channels_for,
    write_light,
    write_profiled,
)
from tileloupe.gui.overlays.colour_bar import ColourBar
from tileloupe.gui.overlays.overview_map import OverviewMap
from tileloupe.tiles.image import ImageFile

SIZE = 200, 150
ADOBE = PROFILES["adobe"]
SAMPLES = noise(150, 200)


def assert_shows(window, expected, levels=1):
    np.testing.assert_allclose(picture(window), expected, atol=levels)


def use_compute(window, computes):
    engine = window.canvas.pane.engine
    engine.mosaic._computes = computes and engine.devices.renderer.has_compute_shaders


def page_to(window, path):
    window.store.set(window.store.session.with_next_image(ImageFile(path)))


@pytest.fixture
def adobe(tmp_path):
    return write_profiled(tmp_path / "adobe.tif", SAMPLES, ADOBE)


def test_each_image_is_shown_through_its_own_profile(show, adobe, tmp_path):
    window = show(adobe, size=SIZE)
    for name, (dtype, scale) in product(PROFILES, [("u1", 1), ("u2", 257), ("f4", 1 / 255)]):
        samples = SAMPLES[..., : channels_for(name)]
        stored = samples.astype(dtype) * scale
        page_to(window, write_profiled(tmp_path / f"{name}{dtype}.tif", stored, PROFILES[name]))
        for computes in (False, True):
            use_compute(window, computes)
            assert_shows(window, by_pillow(samples, PROFILES[name]))
    for name, profile in (("srgb", SRGB), ("none", None)):
        page_to(window, write_profiled(tmp_path / f"{name}.tif", SAMPLES, profile))
        assert_shows(window, SAMPLES, 0)
        assert not window.display.profile.isEnabled()


@pytest.mark.parametrize("name", ["adobe", "scanner"])
def test_a_replay_keeps_the_profile(show, tmp_path, name, any_view_is_affordable):
    path = write_profiled(tmp_path / "a.tif", noise(300, 530), PROFILES[name])
    window = show(path, "levels", strategy="gl-batched", size=SIZE)
    slider, steps = settled_slider(window), steps_of(window.canvas)
    for computes, zoom in product((False, True), (0.3, 2)):
        use_compute(window, computes)
        window.canvas.zoom_to(zoom)
        picture(window)
        steps.clear()
        slider.setValue(slider.value() + 60)
        settle(window)
        replayed = last_painted(window.canvas)
        assert steps[0].is_replay
        np.testing.assert_array_equal(replayed, picture(window))


def test_the_switch_is_undone_and_saved(show, adobe, tmp_path):
    window, workspace = show(adobe, size=SIZE), tmp_path / "w.toml"
    window.display.profile.trigger()
    assert_shows(window, SAMPLES, 0)
    window.workspaces.save(workspace)
    window.store.undo()
    assert_shows(window, by_pillow(SAMPLES, ADOBE))
    assert window.display.profile.isChecked()
    window.workspaces.open(workspace)
    assert_shows(window, SAMPLES, 0)
    assert not window.display.profile.isChecked()


def test_a_workspace_of_the_first_release_looks_as_it_did(show, adobe, tmp_path):
    window, workspace = show(adobe, size=SIZE), tmp_path / "w.toml"
    window.workspaces.save(workspace)
    window.workspaces.open(workspace)
    assert_shows(window, by_pillow(SAMPLES, ADOBE))
    tables = tomllib.loads(workspace.read_text())
    assert not tables["display"].keys() & {"profile", "exposure"}
    del tables["display"]["reading"]
    workspace.write_text(tomli_w.dumps(tables))
    window.workspaces.open(workspace)
    assert_shows(window, SAMPLES, 0)


def test_a_copy_and_the_map_have_the_profile(show, tmp_path):
    samples = np.full((900, 900, 3), (60, 160, 90), np.uint8)
    window = show(write_profiled(tmp_path / "a.tif", samples, ADOBE), size=(400, 300))
    expected = by_pillow(samples[:1, :1], ADOBE)[0, 0]
    window.canvas.zoom_to(1)
    press(window, "Ctrl+C")
    wait_until(lambda: not window.copier.is_busy)
    np.testing.assert_allclose(array_of(QApplication.clipboard().image())[9, 9], expected, atol=1)
    QApplication.clipboard().clear()
    overview = window.canvas.findChild(OverviewMap)
    wait_until(lambda: overview.making.is_done)
    np.testing.assert_allclose(array_of(overview.grab().toImage())[9, 9], expected, atol=1)


def test_the_panel_says_what_becomes_of_the_profile(show, adobe, tmp_path):
    window = show(adobe, size=SIZE)
    window.display_dock.come_forward()
    settle(window)
    state = window.display_dock.colour_row.state
    assert state.text() == "Adobe RGB (compatible)"
    window.display.show_alone(1)
    assert_shows(window, SAMPLES[..., [1, 1, 1]], 0)
    assert "only to red, green and blue together" in state.text()
    window.display.show_alone(None)
    for profile, said in ((ADOBE[:300], "is damaged"), (b"?" * 200, "is not for RGB")):
        page_to(window, write_profiled(tmp_path / f"{said}.tif", SAMPLES, profile))
        assert_shows(window, SAMPLES, 0)
        assert f"Not applied: the ICC profile, which {said}" in window.image_bar.caution.text()


def test_exposure_and_primaries(show, tmp_path):
    light = noise(150, 200, 3, "float32") * 3 - 0.1
    window = show(write_light(tmp_path / "a.exr", light, ACES_AP0), size=SIZE)
    converted = light @ np.transpose(TO_SRGB[ACES_AP0])
    press(window, "Shift+A")
    assert_shows(window, 255 * srgb(converted))
    window.image_bar.exposure.setValue(-2)
    press(window, "Ctrl+Up")
    for computes in (False, True):
        use_compute(window, computes)
        assert_shows(window, 255 * srgb(converted * 2**-1.5))
    window.workspaces.save(tmp_path / "w.toml")
    window.store.undo()
    assert_shows(window, 255 * srgb(converted / 4))
    assert window.image_bar.exposure.value() == -2
    window.workspaces.open(tmp_path / "w.toml")
    assert_shows(window, 255 * srgb(converted * 2**-1.5))
    window.display.profile.trigger()
    assert_shows(window, 255 * srgb(light * 2**-1.5))


def test_exposure_outlasts_a_fit_and_moves_the_colour_bar(show, tmp_path):
    light = np.full((150, 200), 0.25, "f4")
    window = show(write_exr(tmp_path / "a.exr", {"Y": light}), size=(400, 300))
    press(window, "Ctrl+Up", "Ctrl+Up", "A")
    assert picture(window)[150, 200, 0] == pytest.approx(255 * srgb(0.5), abs=1)
    window.display.set_map("viridis")
    settle(window)
    assert window.canvas.findChild(ColourBar).marks[0] == "0.5"


def test_only_linear_samples_have_an_exposure(show, adobe, tmp_path):
    window = show(write_profiled(tmp_path / "a.tif", SAMPLES // 2, PROFILES["linear"]), size=SIZE)
    window.image_bar.exposure.setValue(1)
    assert_shows(window, by_pillow(SAMPLES // 2 * 2, PROFILES["linear"]))
    page_to(window, adobe)
    assert_shows(window, by_pillow(SAMPLES, ADOBE))
    assert window.image_bar.exposure is None
    assert not window.display.brighter.isEnabled()


def test_an_exr_is_shown_by_layer(show, tmp_path):
    light = noise(150, 200, 10, "float32")
    names = [f"{layer}.{c}" for layer in ("AO", "Combined") for c in "RGB"]
    path = write_light(tmp_path / "a.exr", light, ACES_AP0, [*names, "N.X", "N.Y", "N.Z", "Z"])
    window, matrix = show(path, size=SIZE), np.transpose(TO_SRGB[ACES_AP0])
    box = window.image_bar.layer
    layers = {
        "Combined": light[..., 3:6] @ matrix,
        "AO": light[..., :3] @ matrix,
        "N": light[..., 6:9],
        "Z": light[..., [9, 9, 9]],
    }
    assert [box.itemText(index) for index in range(box.count())] == list(layers)
    assert_shows(window, 255 * srgb(layers["Combined"]))
    for index, (name, expected) in enumerate(layers.items()):
        box.activated.emit(index)
        assert_shows(window, 255 * srgb(expected))
        assert box.currentText() == name
    window.store.undo()
    window.workspaces.save(tmp_path / "w.toml")
    window.display.show_alone(2)
    assert box.currentIndex() == -1
    window.workspaces.open(tmp_path / "w.toml")
    assert_shows(window, 255 * srgb(layers["N"]))
    assert window.image_bar.layer.currentText() == "N"


def test_each_side_of_a_comparison_has_its_own_profile(show, adobe, tmp_path):
    window = show(adobe, size=SIZE)
    window.comparer.open_file(write_profiled(tmp_path / "b.tif", SAMPLES, PROFILES["scanner"]))
    wait_until(lambda: window.store.session.reference)
    shown = picture(window)
    for side, name in ((slice(90), "scanner"), (slice(110, None), "adobe")):
        expected = by_pillow(SAMPLES, PROFILES[name])
        np.testing.assert_allclose(shown[:, side], expected[:, side], atol=1)
