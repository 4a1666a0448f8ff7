"""The expected values and colours are those that ImageJ 1.53t gives for the same files."""

import numpy as np
import pytest
import tifffile

from tests.support import ROOT, whole
from tileloupe.tiles.image import ImageFile, open_image

FAULTS = ROOT.parent / "shared" / "faults"
MICROMETRE, ANGSTROM = "\N{MICRO SIGN}m", "\N{LATIN CAPITAL LETTER A WITH RING ABOVE}"
RAMP = np.arange(256, dtype=np.uint8)
GREEN, MAGENTA = np.outer([0, 1, 0], RAMP).astype("u1"), np.outer([1, 0, 1], RAMP).astype("u1")
HEAT = np.stack([RAMP, RAMP[::-1] // 2, RAMP * 2])
INVERTED = bytes(np.repeat(RAMP[::-1], 3))
SAMPLES = np.array([[10, 200]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def write(path, samples, *lines, **options):
    description = "\n".join(["ImageJ=1.53t", *lines])
    tifffile.imwrite(path, samples, description=description, metadata=None, **options)
    return path


def colour_map(table):
    return [(320, 3, 768, table.ravel().astype("u2") * 256)]


def metadata_of(path):
    return ImageFile(path).series(0).metadata


def values_of(path):
    return whole(open_image(path)).ravel().tolist()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_an_inverted_table_is_display(path, dtype):
    write(path, SAMPLES.astype(dtype), photometric="miniswhite")
    assert (values_of(path), open_image(path).dtype) == ([10, 200], dtype)
    assert metadata_of(path).channel_tables == (INVERTED,)


@pytest.mark.parametrize(
    ("dtype", "photometric"),
    [("uint8", "palette"), ("uint16", "minisblack"), ("float32", "miniswhite")],
)
@pytest.mark.parametrize("table", [HEAT, GREEN[:, ::-1], GREEN])
def test_a_colour_map_is_display_at_any_depth(path, dtype, photometric, table):
    write(path, SAMPLES.astype(dtype), photometric="minisblack", extratags=colour_map(table))
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages[0].tags[262].overwrite(tifffile.PHOTOMETRIC[photometric.upper()])
    found = metadata_of(path)
    assert (values_of(path), found.is_rgb, found.dropped) == ([10, 200], False, ())
    assert found.channel_tables == (() if table is GREEN else (table.T.tobytes(),))
    assert table is HEAT or found.channel_colours == ((0, 255, 0),)


def test_a_composite_has_a_table_or_a_colour_for_each_channel(path):
    notes = {"mode": "composite", "LUTs": [MAGENTA, HEAT], "Labels": ["K\\u00F6rner", "b"] * 3}
    tifffile.imwrite(path, np.zeros((3, 2, 4, 4), "u2"), imagej=True, metadata=notes)
    found = metadata_of(path)
    assert found.channel_colours[0] == (255, 0, 255)
    assert found.channel_tables == (b"", HEAT.T.tobytes())
    assert (found.channel_names, found.dropped) == (("Körner", "b"), ())


@pytest.mark.parametrize("mode", ["composite", "color", "grayscale"])
def test_a_composite_without_tables_has_the_default_colours(path, mode):
    tifffile.imwrite(path, np.zeros((8, 5, 5), "u1"), imagej=True, metadata={"mode": mode})
    expected = ["ff0000", "00ff00", "0000ff", "ffffff", "00ffff", "ff00ff", "ffff00", "ffffff"]
    colours = [bytes(colour).hex() for colour in metadata_of(path).channel_colours]
    assert colours == ([] if mode == "grayscale" else expected)


@pytest.mark.parametrize(
    ("stored", "offset", "slope", "expected", "dtype"),
    [
        ("uint16", -32768, 1, [-32758, -32568], "int16"),
        ("int16", -32768, 1, [10, 200], "int16"),
        ("int16", -20, 0.5, [16369, 16464], "float32"),
        ("uint8", -128, 1, [-118, 72], "int8"),
        ("uint8", -100, 3, [-70, 500], "int16"),
        ("uint8", -20, 0.5, [-15, 80], "float32"),
        ("uint16", -1024, 1, [-1014, -824], "float32"),
        ("uint16", 1, 1001, [10011, 200201], "float64"),
        ("uint16", 1e9, 0.25, [1e9 + 2.5, 1e9 + 50], "float64"),
        ("float32", -20, 0.5, [10, 200], "float32"),
    ],
)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_straight_line_is_applied(path, compression, stored, offset, slope, expected, dtype):
    lines = "images=2", "slices=2", "cf=0", f"c0={offset}", f"c1={slope}", "vunit=\\u00B0C"
    write(path, np.stack([SAMPLES * 0, SAMPLES]).astype(stored), *lines, compression=compression)
    image, found = open_image(path), metadata_of(path)
    assert (whole(image, frame=1).ravel().tolist(), image.dtype) == (expected, dtype)
    assert (found.value_unit, found.calibration) == ("°C", "")


def test_values_may_be_clipped_at_zero_and_rgb_is_never_calibrated(path):
    lines = "cf=0", "c0=-20", "c1=0.5", "vunit=OD", "zeroclip=true"
    assert values_of(write(path, SAMPLES.astype("u1"), *lines)) == [0, 80]
    write(path, np.array([[[10, 20, 200]]], "u1"), *lines)
    assert (values_of(path), metadata_of(path).value_unit) == ([10, 20, 200], "")


def test_a_falling_line_keeps_the_picture_as_imagej_shows_it(path):
    write(path, SAMPLES.astype("u1"), "cf=0", "c0=255", "c1=-1", "vunit=OD")
    assert (values_of(path), metadata_of(path).channel_tables) == ([245, 55], (INVERTED,))


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (["cf=7", "c0=1", "c1=2", "c2=3", "c3=4"], "Rodbard"),
        (["cf=21"], "uncalibrated optical density"),
        (["cf=0", "c0=1", "c1=NaN"], "straight line"),
    ],
)
def test_any_other_calibration_is_named_and_not_applied(path, lines, name):
    found = metadata_of(write(path, SAMPLES.astype("u2"), *lines, "vunit=OD"))
    with pytest.warns(UserWarning, match=name):
        values = values_of(path)
    assert (values, found.calibration, found.value_unit) == ([10, 200], name, "")


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("\\u00B5m", MICROMETRE),
        ("\\u03BCm", MICROMETRE),
        ("\\u212B", ANGSTROM),
        ("\\u00C5", ANGSTROM),
        ("\\uD835\\uDF06", "\N{MATHEMATICAL ITALIC SMALL LAMDA}"),
    ],
)
def test_units_may_be_escaped(path, unit, expected):
    lines = f"unit={unit}", "spacing=-3", "finterval=2", "tunit=\\u00B5s"
    found = metadata_of(write(path, SAMPLES.astype("u1"), *lines, resolution=(4, 2)))
    assert (found.pixel_size, found.z_step) == ((0.25, 0.5, expected), (3, expected))
    assert (found.time_step, found.dpi) == ((2, "\N{MICRO SIGN}s"), None)


def test_one_bad_item_loses_no_other_and_is_reported(path):
    lines = "channels=many", "unit=nm", "spacing=wide", "finterval=2"
    found = metadata_of(write(path, SAMPLES.astype("u1"), *lines, resolution=(4, 4)))
    assert (found.pixel_size, found.time_step) == ((0.25, 0.25, "nm"), (2, "s"))
    assert found.dropped == ("the rest of ImageJ's metadata (spacing)",)
    assert values_of(path) == [10, 200]


def test_the_rest_is_reported_item_by_item(path):
    notes = {"axes": "ZYX", "Labels": ["a", "b"], "Info": "x", "ROI": b"Iout", "Overlays": [b"I"]}
    notes |= {"min": 1, "max": 2, "xorigin": 5, "unheard": "of"}
    tifffile.imwrite(path, np.zeros((2, 4, 4), "u1"), imagej=True, metadata=notes)
    (phrase,) = metadata_of(path).dropped
    for item in ("slice labels", "Info", "ROI", "overlay", "display range", "origin", "unheard"):
        assert item in phrase


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_any_deep_min_is_white_page_keeps_its_values(path, dtype):
    tifffile.imwrite(path, SAMPLES.astype(dtype), photometric="miniswhite")
    assert (values_of(path), metadata_of(path).channel_tables) == ([10, 200], (INVERTED,))


@pytest.mark.skipif(not FAULTS.is_dir(), reason="needs the shared sample files")
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("imagej-inverted-lut/float32.tif", [396.5]),
        ("imagej-inverted-lut/uint16.tif", [1200]),
        ("imagej-signed-16/signed.tif", [-1000, 400]),
    ],
)
def test_the_shared_samples(name, values):
    assert set(values) <= set(values_of(FAULTS / name))
