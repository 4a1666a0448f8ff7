"""Automatic contrast, look-up tables and associated alpha, on the screen and as shown."""

import numpy as np
import pytest
import tifffile

import tileloupe
from tests.gui.driving import picture, press, settle, wait_until
from tests.support import flame, run_python, srgb, whole, write_exr
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.export.options import Options
from tileloupe.kernels.export.single import export
from tileloupe.kernels.statistics import contrast
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.display import Display
from tileloupe.tiles.grid import Rect, lattice_of_tiles
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.source import ArraySource

RAMP = np.arange(256, dtype="u1")
FIRE = np.stack([RAMP, RAMP[::-1] // 2, (RAMP > 99) * np.uint8(80)])


def as_shown(path, *filters):
    output = path.with_name("shown.png")
    options = Options(as_shown=True, overwrite=True)
    export([ImageFile(path).stack()], parse_chain(filters), output, options)
    return whole(tileloupe.open(output))


@pytest.mark.parametrize("filters", [[], ["linear:gain=2"]])
def test_contrast_stands_for_a_whole_wide_ramp(show, tmp_path, filters):
    ramp = np.tile(np.arange(10_000, dtype="u2"), (40, 1))
    tifffile.imwrite(path := tmp_path / "ramp.tif", ramp)
    window = show(path, *filters)
    window.canvas.zoom_to(1)
    settle(window)
    values = ramp * (2 if filters else 1)
    low, high = np.quantile(values, (0.001, 0.999), method="nearest")
    assert window.display.display.ranges[0] == (low, high)
    expected = np.clip((values - float(low)) / (high - low), 0, 1) * 255
    np.testing.assert_allclose(as_shown(path, *filters)[..., 0], expected, atol=0.51)


@pytest.mark.parametrize("most_tiles", [1024, 4])
def test_a_few_hits_on_a_dark_frame_are_seen(show, tmp_path, monkeypatch, most_tiles):
    monkeypatch.setattr(contrast, "_MOST_TILES", most_tiles)
    monkeypatch.setattr(contrast, "_LEAST_TILES", most_tiles)
    frame = np.zeros((2300, 2300), "u2")
    frame[[300, 1999], [1301, 555]] = 700
    tifffile.imwrite(path := tmp_path / "hits.tif", frame)
    settle(window := show(path))
    assert window.display.display.ranges[0] == (0, 700)
    np.testing.assert_array_equal(as_shown(path)[..., 1], (frame > 0) * 255)


def test_auto_contrast_on_request_fits_every_sample_in_view(show):
    window = show(np.tile(np.arange(10_000, dtype="u2"), (300, 1)), size=(400, 300))
    window.canvas.zoom_to(1)
    press(window, "A")
    assert window.display.display.ranges[0] == pytest.approx((4800, 5199), abs=1)


def test_an_inverted_table_is_display_only(show, tmp_path, strategy_name):
    ramp = np.tile(RAMP.astype("u2") * 257, (256, 1))
    tifffile.imwrite(path := tmp_path / "a.tif", ramp, imagej=True, photometric="miniswhite")
    window = show(path, strategy=strategy_name, size=(256, 256))
    expected = np.dstack([np.tile(RAMP[::-1], (256, 1))] * 3)
    np.testing.assert_array_equal(picture(window), expected)
    np.testing.assert_array_equal(as_shown(path), expected)
    window.display.set_map("grey")
    np.testing.assert_array_equal(picture(window), 255 - expected)


def test_a_composite_goes_through_each_channels_table(show, tmp_path, strategy_name):
    across = np.tile(RAMP, (256, 1))
    luts = [np.outer((0, 0, 1), RAMP).astype("u1"), FIRE]
    notes = {"axes": "CYX", "mode": "composite", "LUTs": luts}
    planes = np.stack([across, across.T])
    tifffile.imwrite(path := tmp_path / "a.tif", planes, imagej=True, metadata=notes)
    window = show(path, strategy=strategy_name, size=(256, 256))
    expected = np.minimum(luts[0].T[across].astype(int) + FIRE.T[across.T], 255)
    np.testing.assert_array_equal(picture(window), expected)
    np.testing.assert_array_equal(as_shown(path), expected)
    window.display.set_colour(1, (255, 0, 0))
    np.testing.assert_array_equal(picture(window), np.dstack([across.T, 0 * across, across]))
    press(window, "Ctrl+Z")
    np.testing.assert_array_equal(picture(window), expected)
    window.display.show_alone(1)
    window.display.set_map("own colours")
    np.testing.assert_array_equal(picture(window), FIRE.T[across.T])


@pytest.mark.parametrize("is_recoloured", [False, True])
def test_a_workspace_keeps_whether_a_table_is_used(show, tmp_path, answer, is_recoloured):
    notes = {"axes": "CYX", "mode": "composite", "LUTs": [FIRE, FIRE[::-1]]}
    planes = np.tile(RAMP, (2, 9, 1))
    tifffile.imwrite(path := tmp_path / "a.tif", planes, imagej=True, metadata=notes)
    window = show(path)
    if is_recoloured:
        window.display.set_colour(0, (1, 2, 3))
    saved = answer(tmp_path / "work.toml")
    press(window, "Ctrl+S")
    other = show(np.zeros((2, 2), "u1"))
    other.open([saved])
    wait_until(lambda: other.store.session.cursor.file)
    settle(other)
    assert other.display.display == window.display.display


@pytest.mark.parametrize("zoom", [1, 0.25])
def test_light_at_alpha_0_is_seen(show, tmp_path, strategy_name, zoom):
    path = write_exr(tmp_path / "a.exr", flame(240))
    side = int(240 * zoom)
    window = show(path, strategy=strategy_name, size=(240, 240))
    window.canvas.zoom_to(zoom)
    row = picture(window)[120, 120 - side // 2 : 120 + side // 2]
    np.testing.assert_allclose(row[side // 2], 255 * srgb([1, 0.4, 0]), atol=0.51)
    assert set(row[-side // 4 :].ravel()) == {153, 204}


def test_depth_is_opaque_beside_an_alpha(show, tmp_path):
    depth = np.tile(np.linspace(0, 1, 240, dtype="f4"), (240, 1))
    path = write_exr(tmp_path / "a.exr", {"Z": depth, "A": 0 * depth})
    np.testing.assert_allclose(
        picture(show(path, size=(240, 240)))[..., 0], 255 * srgb(depth), atol=1
    )


def test_a_chain_that_float32_cannot_carry_is_refused_in_the_window(show):
    window = show(np.tile(np.arange(300), (300, 1)), "levels")
    settle(window)
    window.chain_dock.propose(parse_chain(["levels:gamma=2"]))
    wait_until(lambda: "whole range of int64" in window.notice.text)


def test_a_calibration_that_is_not_applied_is_reported_everywhere(show, tmp_path):
    notes = {"cf": 2, "c0": 1, "c1": 2, "c2": 3, "c3": 4, "vunit": "OD"}
    tifffile.imwrite(path := tmp_path / "a.tif", np.tile(RAMP, (2, 1)), imagej=True, metadata=notes)
    assert "Not applied: the calibration" in show(path).image_bar.caution.text()
    with pytest.warns(UserWarning, match="calibration .* is not applied"):
        assert whole(tileloupe.open(path))[0, 7] == 7
    assert "which is not applied" in run_python("-m", "tileloupe", "info", path).stdout
    written = export([ImageFile(path).stack()], (), tmp_path / "b.tif", Options())
    assert "which is not applied" in written.notes[0]


def test_a_channel_that_is_flat_on_the_lattice_is_read_whole(monkeypatch):
    monkeypatch.setattr(contrast, "_MOST_TILES", 4)
    monkeypatch.setattr(contrast, "_LEAST_TILES", 4)
    pixels, unseen = np.zeros((1024, 1024, 2), "u2"), np.ones((1024, 1024), bool)
    for tile in lattice_of_tiles(bounds := Rect(0, 0, 1024, 1024), 4):
        unseen[tile.slices_in(bounds)] = False
    pixels[..., 0] = np.arange(1024) % 256
    pixels[(*np.argwhere(unseen)[0], 1)] = 500
    source = ArraySource(pixels)
    found = contrast.extents_of(source, (), Display.plain(source.format), Token())
    assert found == {0: (0, 255), 1: (0, 500)}


def test_paging_takes_each_files_stored_window_until_the_user_sets_one(show, tmp_path):
    written = pytest.importorskip("tests.tiles.test_dicom").written
    for number, centre in enumerate((100, 2100, 900)):
        frames = np.full((1, 8, 8, 1), centre, np.uint16)
        written(tmp_path / f"{number}.dcm", frames, WindowCenter=centre, WindowWidth=200)
    window = show(tmp_path / "0.dcm")
    press(window, "PgDown")
    assert window.display.display.ranges == ((2000, 2199),)
    press(window, "Shift+A")
    press(window, "PgDown")
    assert window.display.display.ranges == ((0, 65535),)
