from concurrent.futures import CancelledError

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

import tileloupe
from tests.support import (
    GEO_TAGS,
    assert_agrees,
    nodata_tag,
    noise,
    spoil_tile,
    untiled,
    whole,
    write_ome_set,
)
from tileloupe.tiles import atomic
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import ArraySource, bounds_of
from tileloupe.tiles.writers import SAMPLE_TYPES, tiff_layout


@pytest.mark.parametrize("dtype", SAMPLE_TYPES)
@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
def test_an_empty_chain_keeps_every_bit(run, tmp_path, dtype, name):
    pixels = noise(300, 270, 2, dtype)
    np.testing.assert_array_equal(whole(run(pixels, name)), pixels, strict=True)
    independent = np.load if name == "a.npy" else tifffile.imread
    np.testing.assert_array_equal(independent(tmp_path / name), pixels, strict=True)


@pytest.mark.parametrize(
    ("name", "dtype", "channels"),
    [
        ("a.png", "u1", 4),
        ("a.png", "u2", 3),
        ("A.PNG", "u2", 1),
        ("a.exr", "f2", 3),
        ("a.exr", "f4", 12),
    ],
)
def test_png_and_exr_are_exact_across_blocks(run, name, dtype, channels):
    pixels = noise(1030, 1100 // channels * 4, channels, dtype)
    np.testing.assert_array_equal(whole(run(pixels, name)), pixels, strict=True)
    assert not run.notes


@pytest.mark.parametrize("compression", ["deflate", "zstd", "lzw", "none", "jpeg"])
def test_each_compression_is_read_by_libtiff(run, tmp_path, compression):
    ramp = np.add.outer(np.arange(300) // 3, np.arange(400) // 4)
    pixels = np.dstack([ramp, 255 - ramp, ramp // 2]).astype(np.uint8)
    run(pixels, "a.tif", compression=compression)
    # Pillow's libtiff has no zstd on Windows.
    found = imagecodecs.tiff_decode((tmp_path / "a.tif").read_bytes())[..., :3]
    gap = np.abs(found.astype(int) - pixels).max()
    assert gap <= (3 if compression == "jpeg" else 0)


@pytest.mark.parametrize(
    "saved", [{"tile": (256, 256)}, {"rowsperstrip": 8, "compression": "zlib"}]
)
def test_the_pyramid_is_the_result_halved(run, saved):
    pixels = noise(1301, 2600, 1)
    image = run(pixels[..., 0], "a.tif", "invert", saved=saved, limits=Limits(host_cache=2**21))
    expected = ArraySource(255 - pixels)
    assert image.levels == expected.levels == 5
    for level in range(image.levels):
        np.testing.assert_array_equal(
            whole(image, level), expected.read(*bounds_of(expected, level), level)
        )


@pytest.mark.parametrize("backend", ["cpu", "gl", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(("channels", "dtype"), [(3, "uint8"), (6, "int16")])
def test_a_region_is_a_crop_of_the_whole_result(run, backend, channels, dtype):
    pixels, filters = (
        noise(300, 1300, channels, dtype),
        ("gaussian:sigma=1.5", "auto-levels", "median"),
    )
    image = run(pixels, "a.tif", *filters, backend=backend, region=Rect(37, 5, 1200, 270))
    assert_agrees(whole(image), untiled(ArraySource(pixels), *filters)[5:275, 37:1237])


@pytest.mark.parametrize("axes", ["TZCYX", "CTZYX"])
def test_a_stack_keeps_its_axes_names_and_sizes(run, tmp_path, axes):
    stack = noise(2 * 2 * 2 * 270, 30, 1, "uint16").reshape(2, 2, 2, 270, 30) >> 4
    notes = {
        "axes": axes,
        "Channel": {"Name": ["<DAPI>", "Grün"], "Color": [65535, -1]},
        "SignificantBits": 12,
    }
    notes |= {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 3, "TimeIncrement": 7}
    image = run(stack, "a.tif", "invert", saved={"ome": True, "metadata": notes})
    assert not run.notes
    assert (
        ImageFile(tmp_path / "a.tif").series(0).metadata
        == ImageFile(tmp_path / "in.tif").series(0).metadata
    )
    assert (image.levels, image.channel_names) == (2, ("<DAPI>", "Grün"))
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert (file.is_ome, file.series[0].axes) == (True, axes)
        np.testing.assert_array_equal(file.asarray(), 4095 - stack)
    one = run(tmp_path / "in.tif", "b.tif", position=3)
    assert one.axes == (("C", 2),)
    np.testing.assert_array_equal(whole(one, frame=1)[..., 0], stack[1, 1, 1])


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.npy"])
def test_plain_pages_stay_frames(run, name):
    pages = noise(5 * 300, 310, 3).reshape(5, 300, 310, 3)
    image = run(pages, name, saved={"metadata": None})
    np.testing.assert_array_equal([whole(image, frame=n) for n in range(image.frames)], pages)


def test_every_series_is_written_or_the_loss_is_said(run, tmp_path):
    with tifffile.TiffWriter(tmp_path / "two.tif", ome=True) as writer:
        writer.write(noise(300, 20))
        writer.write(noise(10, 40, 1, "uint16")[..., 0])
    assert run(tmp_path / "two.tif", "a.tif").series_count == 2
    second = tileloupe.open(tmp_path / "a.tif", series=1)
    np.testing.assert_array_equal(whole(second), noise(10, 40, 1, "uint16"))
    run(tmp_path / "two.tif", "a.png")
    assert "only the first of 2" in run.notes


@pytest.mark.parametrize("backend", ["cpu", "gl", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_nodata_stays_out_of_averages_and_pyramids_and_placement_follows_a_region(
    run, tmp_path, backend
):
    heights = np.full((600, 600), 120, np.int16)
    heights[101:200, 301:400] = -9999
    saved = {"extratags": [*GEO_TAGS, nodata_tag("-9999")]}
    region = Rect(10, 20, 590, 580)
    image = run(heights, "a.tif", "gaussian:sigma=3", saved=saved, region=region, backend=backend)
    np.testing.assert_array_equal(whole(image)[..., 0], heights[20:, 10:], strict=True)
    assert set(np.unique(whole(image, 2))) == {-9999, 120}
    assert (image.nodata, image.pixel_size, run.notes) == (-9999, (30, 20, "m"), "")
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert file.geotiff_metadata["ModelTiepoint"][3:5] == [5000 + 10 * 30, 9000 - 20 * 20]


def test_a_result_never_turns_into_nodata(run):
    image = run(
        np.array([[0, 255, 9]], np.uint8), "a.tif", "invert", saved={"extratags": [nodata_tag("0")]}
    )
    assert whole(image).ravel().tolist() == [0, 1, 246]
    assert "1 samples would have equalled nodata" in run.notes


def test_a_mask_carries_over_and_leaves_the_samples_alone(run, tmp_path):
    pixels, mask = noise(300, 300), np.tri(300, dtype=bool)
    with tifffile.TiffWriter(tmp_path / "m.tif") as writer:
        writer.write(pixels, metadata=None)
        writer.write(mask, subfiletype=4, photometric="mask", metadata=None)
    image = run(tmp_path / "m.tif", "a.tif", "invert")
    np.testing.assert_array_equal(image.missing(0, 0, 300, 300)[..., 0], ~mask)
    np.testing.assert_array_equal(whole(image), np.where(mask[..., None], 255 - pixels, pixels))
    assert image.levels == 2


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg"])
def test_the_icc_profile_carries_over(run, tmp_path, name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    run(noise(9, 9), name, saved={"iccprofile": profile})
    with Image.open(tmp_path / name) as picture:
        assert picture.info["icc_profile"] == profile
        assert "srgb" not in picture.info


@pytest.mark.parametrize(
    ("dtype", "filters", "expected", "clipped"),
    [
        ("uint8", [], [0, 101, 255, 255], 2),
        ("float32", ["convolve:matrix=[[1.5]]"], [0, 151.5, 450, 98302.5], 0),
        ("int16", ["convolve:matrix=[[1.5]]"], [0, 152, 450, 32767], 1),
    ],
)
def test_another_type_keeps_the_values_and_counts_the_clipped(
    run, dtype, filters, expected, clipped
):
    image = run(np.array([[0, 101, 300, 65535]], np.uint16), "a.tif", *filters, dtype=dtype)
    assert (image.dtype, whole(image).ravel().tolist()) == (dtype, expected)
    assert run.notes == (f"{clipped} samples were clipped to fit {dtype}" if clipped else "")


def test_what_a_format_cannot_hold_is_said(run):
    stack = np.full((3, 16, 16), 32896, np.uint16)
    notes = {"axes": "ZYX", "PhysicalSizeX": 2}
    image = run(stack, "a.jpg", saved={"ome": True, "metadata": notes})
    assert (whole(image) == 128).all()
    for loss in ("only the first of 3", "0 to 65535 is scaled to 0 to 255", "the pixel size"):
        assert loss in run.notes


def test_as_shown_is_8_bit_rgb_with_the_automatic_contrast(run):
    image = run(np.array([[100, 150, 300]], np.uint16), "a.png", as_shown=True)
    assert whole(image)[0].tolist() == [[0] * 3, [64] * 3, [255] * 3]


def test_bigtiff_only_when_needed(run, tmp_path, monkeypatch):
    def is_big():
        np.testing.assert_array_equal(whole(run(noise(300, 300), "a.tif")), noise(300, 300))
        return (tmp_path / "a.tif").read_bytes()[2] == ord("+")

    assert not is_big()
    monkeypatch.setattr(tiff_layout, "_CLASSIC_LIMIT", 300 * 300 * 3)
    assert is_big()


@pytest.mark.parametrize("has_nameless_files", [True, False])
@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.exr", "a.npy"])
def test_a_cancel_leaves_the_earlier_file_and_nothing_else(
    run, tmp_path, monkeypatch, name, has_nameless_files
):
    if not has_nameless_files:
        monkeypatch.setattr(atomic, "_open_nameless", lambda _: None)
    run(noise(9, 9), name)
    earlier = (tmp_path / name).read_bytes()

    def cancel(_share):
        raise CancelledError

    with pytest.raises(CancelledError):
        run(noise(20, 3000), name, on_progress=cancel)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [(name, earlier)]


def test_a_file_that_appears_meanwhile_is_not_replaced(run, tmp_path):
    with pytest.raises(TileloupeError, match="created meanwhile"):
        run(
            noise(9, 9),
            "a.tif",
            overwrite=False,
            on_progress=lambda _: (tmp_path / "a.tif").write_text("x"),
        )
    assert (tmp_path / "a.tif").read_text() == "x"


def test_damage_fails_an_export_but_not_of_a_region_beside_it(run, tmp_path):
    path = tmp_path / "bad.tif"
    tifffile.imwrite(path, noise(600, 600), tile=(256, 256), compression="zlib")
    spoil_tile(path, 8)
    with pytest.raises(TileloupeError, match="x 512, y 512"):
        run(path, "a.tif", "gaussian")
    assert not (tmp_path / "a.tif").exists()
    assert run(path, "a.tif", "gaussian", region=Rect(0, 0, 400, 400)).width == 400


def test_a_missing_member_fails_an_export(run, tmp_path):
    first, second = write_ome_set(tmp_path, np.ones((2, 8, 8), np.uint8))
    second.unlink()
    with pytest.raises(TileloupeError, match="missing"):
        run(first, "a.tif")


@pytest.mark.parametrize("channels", [1, 3])
def test_a_jpeg_written_in_bands_is_the_jpeg_of_the_whole(run, tmp_path, channels):
    pixels = noise(2101, 45, channels)
    Image.fromarray(pixels.squeeze()).save(tmp_path / "b.jpg", quality=95, subsampling="4:4:4")
    expected = whole(tileloupe.open(tmp_path / "b.jpg"))
    np.testing.assert_array_equal(whole(run(pixels, "a.jpg")), expected)


@pytest.mark.parametrize(
    ("name", "dtype", "opaque"),
    [
        ("a.exr", "float32", 1),
        ("a.exr", "float16", 1),
        ("a.tif", "float32", 1),
        ("a.png", "uint16", 65535),
    ],
)
def test_another_type_keeps_the_colours_and_the_opacity(run, name, dtype, opaque):
    pixels = np.array([[[200, 100, 50, alpha] for alpha in (255, 51, 0)]], np.uint8)
    found = whole(run(pixels, name, dtype=dtype))
    colours = pixels[..., :3].copy()
    if name == "a.exr":  # There, colour at alpha 0 would glow.
        colours[0, 2] = 0
        assert "1 clear pixels lose their hidden colour" in run.notes
    np.testing.assert_allclose(found[..., :3], colours, rtol=2e-3)
    np.testing.assert_allclose(found[0, :, 3], [opaque, opaque / 5, 0], rtol=2e-3)
    assert f"opaque is {opaque}, not 255" in run.notes
    np.testing.assert_array_equal(whole(run(pixels, "a.npy", dtype=dtype)), pixels)


@pytest.mark.parametrize(
    "names", [("DAPI", "Actin", "Grün"), ("A", "B", "C"), ("z.b", "Alpha", "a.R"), ("B", "G", "R")]
)
def test_exr_keeps_the_order_and_values_of_named_channels(run, names):
    planes = np.moveaxis(noise(300, 20, 3, "float32"), 2, 0)
    described = {"axes": "CYX", "Channel": {"Name": names}}
    saved = {"ome": True, "photometric": "minisblack", "metadata": described}
    image = run(planes, "a.exr", saved=saved)
    assert (image.channel_names, image.has_alpha) == (names, False)
    np.testing.assert_array_equal(whole(image), np.dstack(planes), strict=True)


@pytest.mark.parametrize("filters", [[], ["convolve:matrix=[[1]]"]])
def test_infinity_stays_missing_in_an_integer_type(run, filters):
    values = np.array([[np.inf, -np.inf, np.nan, 7]], np.float32)
    saved = {"extratags": [nodata_tag("-9999")]}
    image = run(values, "a.tif", *filters, saved=saved, dtype="int16")
    assert whole(image).ravel().tolist() == [-9999, -9999, -9999, 7]
    assert whole(run(values, "a.tif", *filters, dtype="uint8")).ravel().tolist() == [0, 0, 0, 7]
    assert "3 missing samples are written as 0" in run.notes


@pytest.mark.parametrize(
    ("axes", "expected"),
    [("QQ", "I"), ("TQQ", "TI"), ("QZQ", "I"), ("QQC", "IC"), ("CQQ", "CI"), ("TZCQQ", "TZCI")],
)
def test_unnamed_axes_become_one_in_ome(run, axes, expected):
    stack = noise(2 ** len(axes) * 20, 20, 1).reshape(*[2] * len(axes), 20, 20)
    saved = {"photometric": "minisblack", "metadata": {"axes": f"{axes}YX"}}
    image = run(stack, "a.ome.tif", saved=saved)
    assert "".join(name for name, _ in image.axes) == expected
    frames = [whole(image, frame=frame) for frame in range(image.frames)]
    np.testing.assert_array_equal(np.reshape(frames, stack.shape), stack)
    assert "one unnamed axis" in run.notes


def test_an_npy_file_reopens_with_its_frames_or_the_loss_is_said(run):
    stack = noise(70 * 64, 32, 1).reshape(70, 64, 32)
    image = run(stack, "a.npy", saved={"photometric": "minisblack"})
    assert (image.frames, image.channels, run.notes) == (70, 1, "")
    np.testing.assert_array_equal(whole(image, frame=69)[..., 0], stack[69])
    run(noise(40, 40, 32), "a.npy")
    assert "that the last axis is channels" in run.notes


def test_the_pixel_size_is_also_in_the_plain_tags_of_each_level(run, tmp_path):
    saved = {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um"}}
    run(noise(600, 600, 1, "uint16")[..., 0], "a.tif", saved=saved)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        pages = [level.keyframe for level in file.series[0].levels[:2]]
        assert [page.resolution for page in pages] == [(40_000, 20_000), (20_000, 10_000)]
        assert pages[0].resolutionunit == tifffile.RESUNIT.CENTIMETER
