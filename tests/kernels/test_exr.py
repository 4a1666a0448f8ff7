"""EXR's associated alpha, layers and attributes. OpenImageIO writes and reads the other side."""

import struct

import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import tileloupe
from tests.support import SAME_SIZE_FILTERS, flame, noise, read_exr, srgb, whole, write_exr
from tileloupe.kernels.statistics.similarity import compare
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile

PRIMARIES = 0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767
BACKENDS = ["cpu", "gl", pytest.param("cuda", marks=pytest.mark.gpu)]


def flat(values):
    return {name: np.full((4, 6), value, "f4") for name, value in values.items()}


@pytest.mark.parametrize(
    ("stored", "divided"),
    [
        ({"Z": 10, "A": 0.5}, ""),
        ({"R": 0.2, "G": 0.3, "B": 0.4, "A": 0.5, "Z": 10, "View.AO.R": 0.12}, "R G B"),
        ({"AO.R": 0.12, "Main.R": 0.2, "Main.G": 0.3, "Main.A": 0.5, "Main.Z": 7}, "Main.R Main.G"),
        ({"A": 0.5, "fog.R": 0.1, "fog.G": 0.2, "fog.B": 0.3, "fog.A": 0.25}, ""),
        ({"Y": 0.2, "A": 0.5, "N.X": 0.7, "N.Y": 0.6}, "Y"),
    ],
)
def test_alpha_belongs_to_the_colour_of_its_own_layer(tmp_path, stored, divided):
    image = tileloupe.open(write_exr(tmp_path / "a.exr", flat(stored)))
    expected = {name: v * (2 if name in divided.split() else 1) for name, v in stored.items()}
    assert dict(zip(image.channel_names, whole(image)[0, 0], strict=True)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("names", ["RGBA", "YA", "RGBAZ", "ZA"])
@pytest.mark.parametrize("step", ["gaussian:sigma=3", "box:radius=2"])
def test_a_blur_is_that_of_the_stored_samples(run, tmp_path, backend, names, step):
    planes = flame(300)
    planes = {name: planes.get(name, planes["R"] + 3) for name in names}
    run(write_exr(tmp_path / "a.exr", planes), "b.exr", step, backend=backend)
    blur, size = (ndimage.uniform_filter, 5) if "box" in step else (ndimage.gaussian_filter, 3)
    for name, found in read_exr(tmp_path / "b.exr")[1].items():
        np.testing.assert_allclose(found, blur(planes[name], size, mode="nearest"), atol=1e-5)


def filtered_exr(run, tmp_path, planes, step, backend):
    given = write_exr(tmp_path / "a.exr", planes)
    return whole(run(given, "b.exr", step, backend=backend))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("stored", "step", "expected"),
    [
        (0.2, "invert", 0.6),
        (0.2, "threshold:level=0.3", 1),
        (0.2, "levels:gamma=2", 0.4**0.5),
        (0.2, "linear:offset=0.1", 0.5),
        (0.2, "linear:gain=0.5,channels=alpha", 0.4),
        (2, "linear:gain=2,offset=0.1", 8.1),
        (2, "invert", -3),
    ],
)
def test_point_filters_work_on_straight_colour(run, tmp_path, backend, stored, step, expected):
    planes = flat(dict.fromkeys("RGB", stored) | {"A": 0.5})
    found = filtered_exr(run, tmp_path, planes, step, backend)
    np.testing.assert_allclose(found[..., :3], expected, atol=1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "step",
    [
        *(name for name in SAME_SIZE_FILTERS if name != "bilateral"),
        "erode:channels=alpha",
        "gaussian:channels=alpha",
        "levels:gamma=2,channels=[0,alpha]",
    ],
)
def test_a_filter_gives_what_it_gives_with_straight_alpha(run, tmp_path, backend, step):
    straight = noise(40, 40, 4, "uint16").astype("f4") / 65536
    # Powers of two, so that multiplying by alpha loses nothing.
    straight[..., 3] = 2.0 ** -np.floor(straight[..., 3] * 4)
    if "alpha" not in step:
        straight[10:20, 10:20] = 0
    stored = np.dstack([straight[..., :3] * straight[..., 3:], straight[..., 3]])
    planes = dict(zip("RGBA", np.moveaxis(stored, 2, 0), strict=True))
    filtered_exr(run, tmp_path, planes, step, backend)
    expected = tileloupe.process(straight, step, "cpu", alpha=True)
    expected[..., :3] *= expected[..., 3:]
    found = read_exr(tmp_path / "b.exr")[1]
    np.testing.assert_allclose(np.dstack([found[name] for name in "RGBA"]), expected, atol=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("step", "gain"), [("linear:gain=2", 2), ("levels", 1), ("median", 1), ("unsharp", 1)]
)
def test_light_is_even_where_alpha_fades_under_it(run, tmp_path, backend, step, gain):
    alpha = np.tile(np.array([0, 1e-30, 1e-6, 0.01, 0.1, 0.4], "f4"), (4, 1))
    light = {"R": 1, "G": 0.4, "B": 0}
    filtered_exr(run, tmp_path, flat(light) | {"A": alpha}, step, backend)
    found = read_exr(tmp_path / "b.exr")[1]
    for name, value in light.items():
        np.testing.assert_allclose(found[name], gain * value, atol=1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
def test_alpha_has_no_bearing_on_a_filter_of_depth(run, tmp_path, backend):
    planes = flat({"R": 0.2, "G": 0.2, "B": 0.2, "A": 0.5, "Z": 0.2})
    filtered_exr(run, tmp_path, planes, "invert", backend)
    found = read_exr(tmp_path / "b.exr")[1]
    assert (found["B"][0, 0], found["Z"][0, 0]) == pytest.approx((0.3, 0.8))


@pytest.mark.parametrize("compression", ["zip", "piz", "none"])
def test_exr_to_exr_is_bit_for_bit(run, tmp_path, compression):
    random = np.random.default_rng(0)
    halves = {n: random.integers(0, 0x7C01, (1100, 70), "u2").view("f2") for n in "RGBA"}
    halves["A"][::3], halves["G"][5] = 0, np.nan
    attributes = {
        "chromaticities": ("float[8]", PRIMARIES),
        "PixelAspectRatio": 2.0,
        "owner": "Zoë",
        "worldToCamera": ("matrix", tuple(map(float, range(16)))),
        **{"x": -3, "y": 7, "full_width": 100, "full_height": 1200},
    }
    given = write_exr(
        tmp_path / "a.exr", halves | {"Z": noise(1100, 70, 1, "f4")[..., 0]}, **attributes
    )
    run(given, "b.exr", compression=compression)
    (before, planes), (after, copies) = read_exr(given), read_exr(tmp_path / "b.exr")
    assert run.notes == ""
    assert {n: p.tobytes() for n, p in copies.items()} == {
        n: p.tobytes() for n, p in planes.items()
    }
    assert (after.roi, after.roi_full) == (before.roi, before.roi_full)
    assert after.getattribute("compression") == compression
    for each in before.extra_attribs:
        if each.name not in ("compression", "Software", "oiio:RowsPerChunk"):
            assert after.getattribute(each.name) == each.value


def test_a_region_stays_in_its_place_in_the_display_window(run, tmp_path):
    given = write_exr(tmp_path / "a.exr", flame(), x=10, y=20, full_width=99, full_height=88)
    run(given, "b.exr", region=Rect(5, 6, 7, 8))
    spec, _ = read_exr(tmp_path / "b.exr")
    assert (spec.x, spec.y, spec.width, spec.full_width) == (15, 26, 7, 99)


def test_integer_channels_keep_every_digit(run, tmp_path):
    ids = np.array([[1, 2**24 + 1, 2**32 - 1]], "<u4")
    spec = oiio.ImageSpec(3, 1, 2, "float")
    spec.channelnames, spec.channelformats = ["Y", "id"], [oiio.TypeHalf, oiio.TypeUInt]
    spec.attribute("compression", "none")
    output = oiio.ImageOutput.create("openexr")
    given = tmp_path / "a.exr"
    assert output.open(str(given), spec)
    assert output.write_image(np.full((1, 3, 2), 0.5, "f4"))
    output.close()
    # Uncompressed, the file ends in the last channel's samples.
    given.write_bytes(given.read_bytes()[: -ids.nbytes] + ids.tobytes())
    assert whole(tileloupe.open(given)).tolist() == [[[0.5, each] for each in ids[0].tolist()]]
    run(given, "b.exr")
    copies = read_exr(tmp_path / "b.exr")[1]
    np.testing.assert_array_equal(copies["id"], ids, strict=True)
    assert copies["Y"].dtype == np.float16


def test_the_first_releases_unnamed_channels_open_as_they_did(tmp_path):
    names = ["channel0", "channel1", "A"]
    note = {"tileloupe:channels": '{"names": ["channel0", "channel1", "A"], "has_alpha": true}'}
    path = write_exr(tmp_path / "a.exr", flat(dict(zip(names, (1, 3, 0.5), strict=True))), **note)
    assert whole(tileloupe.open(path))[0, 0].tolist() == [2, 3, 0.5]


def test_light_at_alpha_0_survives_every_format(run, tmp_path):
    given, orange = write_exr(tmp_path / "a.exr", flame()), np.rint(255 * srgb([1, 0.4, 0]))
    run(given, "b.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert file.pages.first.extrasamples == (tifffile.EXTRASAMPLE.ASSOCALPHA,)
        np.testing.assert_allclose(file.asarray()[0, 24], [1, 0.4, 0, 0])
    run(tmp_path / "b.tif", "c.exr")
    assert read_exr(tmp_path / "c.exr")[1]["R"][0, 24] == 1
    png = whole(run(given, "b.png"))[0] / 257
    assert "768 pixels give more light than their alpha covers" in run.notes
    np.testing.assert_allclose(png[[24, 40]], [[*orange, 255], [0] * 4], atol=0.51)
    np.testing.assert_allclose(whole(run(given, "b.jpg"))[4, 27], orange, atol=2)
    assert whole(run(given, "c.png", as_shown=True))[0, [24, 40]].tolist() == [
        orange.tolist(),
        [255] * 3,
    ]
    np.testing.assert_allclose(whole(run(given, "b.npy"))[0, 24], [1, 0.4, 0, 0])


def test_straight_alpha_is_multiplied_in_and_compares_as_equal(run, tmp_path):
    pixels = np.array([[[0.5, 0.25, 1, 0.5]] * 8] * 8, "f4")
    run(pixels, "a.exr", saved={"photometric": "rgb", "extrasamples": ["unassalpha"]})
    stored = read_exr(tmp_path / "a.exr")[1]
    assert [stored[name][0, 0] for name in "RGBA"] == [0.25, 0.125, 0.5, 0.5]
    stacks = [ImageFile(tmp_path / name).stack() for name in ("in.tif", "a.exr")]
    assert compare(*stacks).sums.largest == 0


@pytest.mark.parametrize(("name", "white", "atol"), [("b.png", 65535, 1), ("b.jpg", 255, 2)])
def test_linear_light_is_encoded_as_srgb(run, tmp_path, name, white, atol):
    light = np.repeat(np.array([[0, 0.002, 0.18, 0.5, 1, 7]], "f4"), 8, axis=1)
    found = whole(run(write_exr(tmp_path / "a.exr", dict.fromkeys("RGB", light)), name))
    np.testing.assert_allclose(found[..., 1], white * srgb(light), atol=atol)
    assert "encoded as sRGB" in run.notes
    assert "24 samples were clipped" in run.notes
    assert name == "b.jpg" or Image.open(tmp_path / name).info["srgb"] == 0


def test_attributes_that_another_format_cannot_hold_are_named(run, tmp_path):
    attributes = {"chromaticities": ("float[8]", PRIMARIES), "PixelAspectRatio": 2.0, "lens": 35.0}
    run(write_exr(tmp_path / "a.exr", flame(), **attributes), "b.png")
    assert "the primaries" in run.notes
    assert "the attribute lens" in run.notes
    content = (tmp_path / "b.png").read_bytes()
    across, down, unit = struct.unpack_from(">2IB", content, content.index(b"pHYs") + 4)
    assert (down / across, unit) == (2, 0)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_picture_passes_through_exr_unchanged(run, tmp_path, dtype):
    pixels, white = noise(9, 11, 3, dtype), np.iinfo(dtype).max
    run(pixels, "a.png")
    run(tmp_path / "a.png", "b.exr")
    np.testing.assert_allclose(read_exr(tmp_path / "b.exr")[1]["G"], pixels[..., 1] / white, 1e-6)
    run(tmp_path / "b.exr", "c.exr")
    found = whole(run(tmp_path / "c.exr", "d.png"))
    np.testing.assert_array_equal(found, pixels.astype("u2") * (65535 // white))
    assert "sRGB" not in run.notes
    assert "tileloupe:" not in run.notes


def test_levels_and_an_orientation_are_not_lost_without_a_line(run, tmp_path):
    given = write_exr(tmp_path / "a.exr", flame(64))
    run(given, "b.exr")
    assert run.notes == ""
    texture = tmp_path / "mip.exr"
    assert oiio.ImageBufAlgo.make_texture(
        oiio.MakeTxTexture, oiio.ImageBuf(str(given)), str(texture)
    )
    run(texture, "b.exr")
    assert "mip or rip levels is left out" in run.notes
    assert "wrapmodes" in run.notes
    assert b"wrapmodes" not in (tmp_path / "b.exr").read_bytes()
    run(write_exr(given, flame(), Orientation=6), "b.exr")
    assert run.notes == "the pixels are set upright, and the attribute Orientation is left out"


def test_a_part_is_written_under_its_own_header(run, tmp_path):
    specs = [oiio.ImageSpec(4, 4, 3, "float") for _ in range(2)]
    for spec, name in zip(specs, ("left", "right"), strict=True):
        spec.attribute("name", name)
        spec.attribute("camera", name.upper())
    given, output = tmp_path / "a.exr", oiio.ImageOutput.create("openexr")
    assert output.open(str(given), specs)
    assert output.write_image(np.zeros((4, 4, 3), "f4"))
    assert output.open(str(given), specs[1], "AppendSubimage")
    assert output.write_image(np.ones((4, 4, 3), "f4"))
    assert output.close()
    run(given, "b.exr", position=1)
    spec, planes = read_exr(tmp_path / "b.exr")
    assert (spec["name"], spec["camera"], planes["R"][0, 0], run.notes) == ("right", "RIGHT", 1, "")
    run(given, "b.tif")
    assert "later parts' headers" in run.notes
