"""Profiles, primaries, exposure and layers in the display and as shown."""

import sys
from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import tileloupe
from tests.support import noise, read_exr, srgb, whole, write_exr
from tests.tiles.profiles import (
    ACES_AP0,
    PROFILES,
    REC_709,
    REC_2020,
    SRGB,
    TO_SRGB,
    by_pillow,
    channels_for,
    write_light,
    write_profiled,
)
from tileloupe.kernels.export.options import Options
from tileloupe.kernels.export.single import export
from tileloupe.tiles.colour import ColourSpace
from tileloupe.tiles.display import ColourMap, Display
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat

ADOBE = PROFILES["adobe"]


def exported(path, name="shown.png", as_shown=True, **options):
    output = path.with_name(name)
    options = Options("cpu", as_shown=as_shown, overwrite=True, **options)
    notes = export([ImageFile(path).stack()], (), output, options).notes
    return whole(tileloupe.open(output)), " ".join(notes)


def display_of(path):
    stack = ImageFile(path).stack()
    return Display.plain(stack.source_at(0).format, stack.metadata)


@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.parametrize(("dtype", "scale"), [("u1", 1), ("u2", 257), ("f4", 1 / 255)])
def test_as_shown_has_pillows_colours(tmp_path, name, dtype, scale):
    samples = noise(60, 80, channels_for(name))
    samples[:15] //= 10
    samples[-1] = 255
    path = write_profiled(tmp_path / "a.tif", samples.astype(dtype) * scale, PROFILES[name])
    shown, notes = exported(path)
    np.testing.assert_allclose(shown, by_pillow(samples, PROFILES[name]), atol=1)
    assert "profile" not in notes
    assert "icc_profile" not in Image.open(tmp_path / "shown.png").info


@pytest.mark.parametrize("ending", ["png", "jpg", "webp"])
def test_a_profile_is_applied_only_as_shown(tmp_path, ending):
    Image.fromarray(noise(40, 50)).save(path := tmp_path / f"a.{ending}", icc_profile=ADOBE)
    samples = whole(tileloupe.open(path))
    np.testing.assert_allclose(exported(path)[0], by_pillow(samples, ADOBE), atol=1)
    np.testing.assert_array_equal(exported(path, "c.png", as_shown=False)[0], samples)
    assert Image.open(tmp_path / "c.png").info["icc_profile"] == ADOBE


def test_alpha_is_no_part_of_the_conversion(tmp_path):
    samples = noise(30, 40, 4)
    Image.fromarray(samples).save(path := tmp_path / "a.png", icc_profile=ADOBE)
    expected = 255 + (by_pillow(samples[..., :3], ADOBE) - 255) * (samples[..., 3:] / 255)
    np.testing.assert_allclose(exported(path)[0], expected, atol=1.5)


def test_an_srgb_profile_changes_nothing(tmp_path):
    ramp = np.linspace(0, 1, 1024)
    curve = np.where(ramp <= 0.04045, ramp / 12.92, ((ramp + 0.055) / 1.055) ** 2.4)
    grey = imagecodecs.cms_profile("gray", transferfunction=curve.astype("f4"))
    for profile, channels in ((SRGB, 3), (grey, 1)):
        path = write_profiled(tmp_path / "a.tif", samples := noise(30, 40, channels), profile)
        assert display_of(path).conversion is None
        shown, notes = exported(path)
        assert (shown == samples).all()
        assert "profile" not in notes


def test_only_the_whole_picture_is_converted():
    samples, layout = (found := noise(20, 30)), PixelFormat.of(found)
    display = Display.plain(layout, Metadata(is_rgb=True, icc_profile=ADOBE))
    assert (replace(display, applies_profile=False).rgb(samples, layout) == samples).all()
    assert (replace(display, alone=1).rgb(samples, layout) == samples[..., 1:2]).all()
    assert (replace(display, composite=(0, 2)).rgb(samples, layout) == samples * (1, 0, 1)).all()
    swapped = display.with_colour(0, (0, 0, 255)).with_colour(2, (255, 0, 0))
    assert (swapped.rgb(samples, layout) == samples[..., ::-1]).all()

    grey, layout = (found := noise(20, 30, 1)), PixelFormat.of(found)
    display = Display.plain(layout, Metadata(icc_profile=PROFILES["grey"]))
    table = noise(1, 256)[0]
    mapped = replace(display, colour_map=ColourMap("noise", table.tobytes()))
    assert (mapped.rgb(grey, layout) == table[grey[..., 0]]).all()


def test_a_profile_that_is_switched_off_is_reported_as_lost(tmp_path):
    path = write_profiled(tmp_path / "a.tif", samples := noise(20, 30), ADOBE)
    shown, notes = exported(path, display=replace(display_of(path), applies_profile=False))
    assert (shown == samples).all()
    assert "the colour profile" in notes


@pytest.mark.parametrize("broken", [ADOBE[:128], ADOBE[:600], ADOBE[:128].ljust(len(ADOBE), b"\0")])
def test_a_broken_profile_is_said_and_ignored(tmp_path, capfd, broken):
    shown, notes = exported(write_profiled(tmp_path / "a.tif", samples := noise(20, 30), broken))
    assert (shown == samples).all()
    assert "the ICC profile, which is damaged" in notes
    assert not capfd.readouterr().err


def test_without_its_library_a_profile_is_said_and_ignored(monkeypatch):
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    space = ColourSpace(ADOBE + b"not worked out before")
    assert (space.conversion, "imagecodecs is missing" in space.fault) == (None, True)


def test_no_spoilt_byte_in_a_profile_raises():
    random, samples = np.random.default_rng(0), noise(4, 4)
    for _ in range(100):
        profile = np.frombuffer(ADOBE, np.uint8).copy()
        profile[random.integers(128, len(profile), 6)] = random.integers(0, 256, 6)
        notes = Metadata(is_rgb=True, icc_profile=profile.tobytes())
        Display.plain(layout := PixelFormat.of(samples), notes).rgb(samples, layout)


@pytest.mark.parametrize("primaries", TO_SRGB)
@pytest.mark.parametrize("stops", [0, -1.5])
def test_primaries_follow_the_published_matrices(tmp_path, primaries, stops):
    light = noise(30, 40, 3, "float32") * 2 - 0.1
    path = write_light(tmp_path / "a.exr", light, primaries)
    shown, notes = exported(path, display=replace(display_of(path), exposure=stops))
    expected = srgb(2**stops * light @ np.transpose(TO_SRGB[primaries]))
    np.testing.assert_allclose(shown, 255 * expected, atol=1)
    assert "primaries" not in notes


def test_an_exr_keeps_its_primaries_unless_it_is_as_shown(tmp_path):
    path = write_light(tmp_path / "a.exr", light := noise(8, 8, 3, "float32"), ACES_AP0)
    np.testing.assert_array_equal(exported(path, "b.exr", as_shown=False)[0], light)
    exported(path, "c.exr")
    plain, shown = (read_exr(tmp_path / name)[0] for name in ("b.exr", "c.exr"))
    assert plain.getattribute("chromaticities") == pytest.approx(ACES_AP0)
    assert shown.getattribute("chromaticities") is None


@pytest.mark.parametrize(
    ("primaries", "is_valid"),
    [(REC_709, True), ((0.0,) * 8, False), ((0.3,) * 8, False), ((np.nan,) * 8, False)],
)
def test_usual_or_impossible_primaries_change_nothing(tmp_path, primaries, is_valid):
    path = write_light(tmp_path / "a.exr", noise(8, 8, 3, "float32"), primaries)
    assert display_of(path).conversion is None
    assert ("the primaries, which are not valid" in exported(path)[1]) != is_valid


def test_linear_samples_take_only_a_profiles_primaries():
    wide, linear = (ColourSpace(PROFILES[name], is_linear=True) for name in ("wide", "linear"))
    assert wide.conversion.is_linear
    np.testing.assert_allclose(wide.conversion.matrix, linear.conversion.matrix, atol=1e-4)


@pytest.mark.parametrize(
    ("names", "layers", "shown"),
    [
        ("R G B A", "", [0, 1, 2]),
        ("R G B A Z albedo.R albedo.G albedo.B", "RGB albedo Z", ["R", "G", "B"]),
        ("Y Z", "Y Z", ["Y"]),
        (
            "L.AO.R L.AO.G L.AO.B L.Combined.R L.Combined.G L.Combined.B L.Combined.A L.Depth.Z",
            "L.Combined L.AO L.Depth",
            ["L.Combined.R", "L.Combined.G", "L.Combined.B"],
        ),
        ("N.X N.Y N.Z lit.red lit.green lit.blue", "lit N", ["lit.red", "lit.green", "lit.blue"]),
        ("first second third fourth", "", ["first", "fourth", "second"]),
    ],
)
def test_an_exr_opens_on_its_main_layer(tmp_path, names, layers, shown):
    planes = dict.fromkeys(names.split(), np.ones((4, 4), "f2"))
    display = display_of(path := write_exr(tmp_path / "a.exr", planes))
    own = ImageFile(path).stack().metadata.channel_names or range(4)
    assert [each.name for each in display.layers] == layers.split()
    assert sorted(own[channel] for channel in display.channels) == sorted(shown)
    assert whole(tileloupe.open(path)).shape[2] == len(planes)


def test_a_radiance_picture_has_its_primaries(tmp_path):
    stated = " ".join(map(str, REC_2020))
    header = f"#?RADIANCE\nPRIMARIES= {stated}\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 2\n"
    black_and_white = [0, 0, 0, 0, *[128, 128, 128, 129] * 2]  # So the contrast is not stretched.
    path = tmp_path / "a.hdr"
    path.write_bytes(header.encode() + bytes([128, 64, 32, 128, *black_and_white]))
    expected = srgb(np.dot(TO_SRGB[REC_2020], (0.5, 0.25, 0.125)))
    np.testing.assert_allclose(exported(path)[0][0, 0], 255 * expected, atol=1)


def test_primaries_that_are_named_by_a_code_are_applied_and_hdr_is_said(tmp_path):
    def png(curve):
        chunks = PngInfo()
        chunks.add(b"cICP", bytes([9, curve, 0, 1]))
        Image.new("RGB", (4, 4), (150, 100, 80)).save(tmp_path / "a.png", pnginfo=chunks)
        return exported(tmp_path / "a.png")

    light = ((np.array([150, 100, 80]) / 255 + 0.055) / 1.055) ** 2.4
    np.testing.assert_allclose(png(13)[0][0, 0], 255 * srgb(TO_SRGB[REC_2020] @ light), atol=1)
    assert "HDR" in png(16)[1]
