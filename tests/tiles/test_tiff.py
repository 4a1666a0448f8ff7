import numpy as np
import pytest
import tifffile

from tests.support import GEO_TAGS, nodata_tag, noise, spoil_tile, whole, write_ome_set
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile, open_image
from tileloupe.tiles.readers.tiff.page import PageRaster

MICROMETRE = "\N{MICRO SIGN}m"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rowsperstrip": 7, "byteorder": ">"},
        {"rowsperstrip": 1, "compression": "zlib", "predictor": True},
        {"tile": (48, 80), "compression": "zlib", "bigtiff": True},
        {"tile": (512, 512)},
        {"planarconfig": "separate"},
        {"planarconfig": "separate", "rowsperstrip": 50, "compression": "zlib"},
        {"planarconfig": "separate", "tile": (32, 64)},
    ],
)
def test_any_region_of_any_layout(path, options):
    pixels = noise(301, 533, 3, "uint16")
    stored = np.moveaxis(pixels, 2, 0) if "planarconfig" in options else pixels
    tifffile.imwrite(path, stored, photometric="rgb", **options)
    image = open_image(path)
    np.testing.assert_array_equal(whole(image), pixels, strict=True)
    np.testing.assert_array_equal(image.read(500, 49, 33, 252), pixels[49:, 500:])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_region_of_a_turned_tiled_file(path, orientation):
    stored = noise(70, 100, 1)[..., 0]
    tifffile.imwrite(path, stored, tile=(16, 32), extratags=[(274, 3, 1, orientation)])
    turns = {1: 0, 2: 0, 3: 2, 4: 2, 5: -1, 6: -1, 7: 1, 8: 1}[orientation]
    expected = np.rot90(stored, turns)[:, :: -1 if orientation in (2, 4, 5, 7) else 1]
    np.testing.assert_array_equal(open_image(path).read(5, 9, 40, 33)[..., 0], expected[9:42, 5:45])


def test_only_the_tiles_of_a_region_are_decoded_and_only_once(path, monkeypatch):
    tifffile.imwrite(path, noise(1024, 1024), tile=(256, 256), compression="zlib")
    decoded, decode = [], PageRaster.decode
    monkeypatch.setattr(PageRaster, "decode", lambda s, c: decoded.append(c) or decode(s, c))
    image = open_image(path)
    assert not decoded
    image.read(250, 600, 10, 10)
    image.read(0, 512, 512, 256)
    assert decoded == [(0, 512, 256, 256), (256, 512, 256, 256)]


@pytest.mark.parametrize("metadata", [None, {}])
def test_pages_are_frames_however_each_is_stored_and_other_sizes_are_series(path, metadata):
    frames = noise(3 * 20, 30, 1).reshape(3, 20, 30)
    with tifffile.TiffWriter(path) as writer:
        writer.write(frames[0], metadata=metadata)
        writer.write(frames[1], compression="zlib", metadata=metadata)
        writer.write(frames[0, :10, :15], metadata=metadata)
        writer.write(frames[2], tile=(16, 16), metadata=metadata)
    image = open_image(path)
    assert (image.frames, image.levels, image.series_count) == (3, 1, 2)
    np.testing.assert_array_equal([whole(image, frame=n)[..., 0] for n in range(3)], frames)
    assert open_image(path, series=1).width == 15


@pytest.mark.parametrize("subifds", [0, 2])
def test_levels_and_masks_are_not_frames(path, subifds):
    pixels, mask = noise(200, 300), noise(200, 300, 1, seed=1)[..., 0] > 60
    with tifffile.TiffWriter(path) as writer:
        writer.write(pixels, subifds=subifds, metadata=None)
        for step in (2, 8):
            writer.write(pixels[::step, ::step], subfiletype=1, metadata=None)
        for step in (1, 2, 8):
            kind = 4 + (step > 1)
            writer.write(mask[::step, ::step], subfiletype=kind, photometric="mask", metadata=None)
    image = open_image(path)
    assert (image.frames, image.series_count, image.channels) == (1, 1, 3)
    assert image.level_sizes == ((300, 200), (150, 100), (38, 25))
    np.testing.assert_array_equal(whole(image, level=2), pixels[::8, ::8])
    np.testing.assert_array_equal(image.missing(0, 0, 300, 200)[..., 1], ~mask)


def test_a_slide_has_its_pixel_size_but_not_its_label(path):
    pixels, head = noise(512, 1024), "Aperio Image Library v12\r\n"
    with tifffile.TiffWriter(path) as writer:
        options = {"metadata": None, "photometric": "rgb"}
        writer.write(pixels, tile=(240, 240), description=head + "1024x512|MPP = 0.25", **options)
        writer.write(pixels[::8, ::8], description=head + "thumbnail", **options)
        writer.write(pixels[::4, ::4], tile=(240, 240), description=head + "256x128", **options)
        writer.write(pixels[:50, :50], description=head + "label 50x50", subfiletype=1, **options)
    image = open_image(path)
    assert (image.frames, image.levels, image.series_count) == (1, 2, 1)
    assert image.pixel_size == (0.25, 0.25, MICROMETRE)
    source = ImageFile(path).stack().source_at(0)
    np.testing.assert_array_equal(source.read(0, 0, 256, 128, 2), pixels[::4, ::4])
    means = pixels.reshape(256, 2, 512, 2, 3).mean((1, 3))
    np.testing.assert_array_equal(source.read(0, 0, 512, 256, 1), np.rint(means))


@pytest.mark.parametrize(
    "options", [{"ome": True}, {"imagej": True}, {"imagej": True, "truncate": True}]
)
def test_a_stack_keeps_its_axes_and_its_channel_planes_come_together(path, options):
    stack = noise(2 * 3 * 5 * 20, 30, 1, "uint16").reshape(2, 3, 5, 20, 30)
    tifffile.imwrite(path, stack, metadata={"axes": "TZCYX"}, **options)
    image = open_image(path)
    assert (image.axes, image.frames) == ((("T", 2), ("Z", 3), ("C", 5)), 30)
    np.testing.assert_array_equal(whole(image, frame=22)[..., 0], stack[1, 1, 2])
    merged = ImageFile(path).stack().source_at(4).read(0, 0, 30, 20)
    np.testing.assert_array_equal(merged, np.moveaxis(stack[1, 1], 0, 2))


def test_ome_names_sizes_bits_and_series(path):
    notes = {"axes": "CYX", "Channel": {"Name": ["DAPI", "α & β"]}, "SignificantBits": 12}  # noqa: RUF001
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    with tifffile.TiffWriter(path, ome=True) as writer:
        writer.write(np.zeros((9, 9), np.uint8))
        writer.write(np.zeros((2, 8, 8), np.uint16), metadata=notes | sizes)
    assert open_image(path).pixel_size is None
    image = open_image(path, series=1)
    assert image.channel_names == tuple(notes["Channel"]["Name"])
    assert image.pixel_size == (0.5, pytest.approx(0.25), MICROMETRE)
    assert ImageFile(path).series(1).format.white == 4095


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
        ({"resolution": (72, 72), "imagej": True}, None),
        (
            {"resolution": (4, 2), "imagej": True, "metadata": {"unit": "micron"}},
            (0.25, 0.5, MICROMETRE),
        ),
        ({"extratags": GEO_TAGS}, (30, 20, "m")),
    ],
)
def test_a_dpi_is_no_pixel_size(path, options, expected):
    tifffile.imwrite(path, np.zeros((8, 8), np.uint8), **options)
    assert open_image(path).pixel_size == expected


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [
        ("int16", "-9999", -9999),
        ("uint8", "0.0", 0),
        ("float32", "-3.40282e+38", np.finfo("f4").min),
    ],
)
def test_nodata_is_read_as_stored_and_reaches_the_engine_as_nan(path, dtype, text, value):
    tifffile.imwrite(path, np.array([[value, 7]], dtype), extratags=[nodata_tag(text)])
    image = open_image(path)
    assert whole(image).ravel().tolist() == [value, 7]
    assert image.missing(0, 0, 2, 1).ravel().tolist() == [True, False]
    source = ImageFile(path).stack().source_at(0)
    np.testing.assert_array_equal(source.read(0, 0, 2, 1).ravel(), [np.nan, 7])


def test_a_sparse_tile_is_nodata(path):
    tiles = iter([np.ones((16, 16), np.uint8), None])
    options = {"tile": (16, 16), "compression": "zlib", "extratags": [nodata_tag("9")]}
    tifffile.imwrite(path, tiles, shape=(16, 32), dtype="uint8", **options)
    assert whole(open_image(path))[0, 15:17, 0].tolist() == [1, 9]


def test_a_damaged_tile_fails_only_reads_of_it_and_a_view_notes_where(path):
    pixels = noise(600, 600)
    tifffile.imwrite(path, pixels, tile=(256, 256), compression="zlib")
    spoil_tile(path, 5)
    np.testing.assert_array_equal(open_image(path).read(0, 0, 512, 600), pixels[:, :512])
    with pytest.raises(ImageError, match=r"a\.tif \(at x 512, y 256\): it is damaged"):
        whole(open_image(path))
    source = ImageFile(path).stack(tolerant=True).source_at(0)
    np.testing.assert_array_equal(source.read(0, 0, 600, 600)[:256], pixels[:256])
    assert [damage.region for damage in source.damage_at(0)] == [Rect(512, 256, 88, 256)]


@pytest.mark.parametrize("absent", [0, 2])
def test_a_missing_member_of_a_set_is_not_read_as_zeros(tmp_path, absent):
    planes = noise(3 * 20, 30, 1).reshape(3, 20, 30)
    paths = write_ome_set(tmp_path, planes)
    np.testing.assert_array_equal(whole(open_image(paths[1]), frame=absent)[..., 0], planes[absent])
    paths[absent].unlink()
    image = open_image(paths[1])
    np.testing.assert_array_equal(whole(image, frame=2 - absent)[..., 0], planes[2 - absent])
    with pytest.raises(ImageError, match=rf"frame {absent}.*missing"):
        whole(image, frame=absent)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None, "compression": "zlib"},
        {"imagej": True},
        {"ome": True},
        {"tile": (16, 16)},
    ],
)
@pytest.mark.parametrize("share", [0.001, 0.4, 0.8])
def test_a_cut_off_stack_is_not_taken_for_a_shorter_one(path, options, share):
    tifffile.imwrite(path, noise(5 * 64, 64, 1).reshape(5, 64, 64), **options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ImageError, match=r"a\.tif.*cut off"):
        open_image(path)


def test_a_file_that_changes_is_not_mixed_with_its_old_self(path):
    tifffile.imwrite(path, noise(600, 600))
    image = open_image(path)
    tifffile.imwrite(path, noise(600, 601))
    with pytest.raises(ImageError, match="has changed"):
        whole(image)


def test_lab_becomes_srgb(path):
    white, grey, red = (255, 0, 0), (137, 0, 0), (138, 81, 70)
    blue = 75, 68, 256 - 112
    tifffile.imwrite(path, np.array([[white, grey, red, blue]], np.uint8), photometric="cielab")
    expected = [(255, 255, 255), (128, 128, 128), (255, 0, 0), (0, 0, 255)]
    np.testing.assert_allclose(whole(open_image(path))[0], expected, atol=4)


def test_lerc_keeps_its_gaps(path):
    imagecodecs, valid = pytest.importorskip("imagecodecs"), np.tri(16, dtype=bool)
    tile = imagecodecs.lerc_encode(np.full((16, 16), 7, "f4"), masks=valid)
    options = {"shape": (16, 16), "dtype": "f4", "tile": (16, 16), "compression": "lerc"}
    tifffile.imwrite(path, iter([tile]), **options)
    np.testing.assert_array_equal(whole(open_image(path))[..., 0], np.where(valid, 7, np.nan))


def test_jpeg_tiles_may_be_planes_but_may_not_break_off(path):
    planes = np.broadcast_to(np.array([10, 100, 200], np.uint8)[:, None, None], (3, 32, 32))
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": "jpeg"}
    tifffile.imwrite(path, planes, tile=(16, 16), **options)
    assert whole(open_image(path))[20, 20].tolist() == [10, 100, 200]
    path.write_bytes(path.read_bytes()[:-6] + bytes(6))
    with pytest.raises(ImageError, match="breaks off"):
        whole(open_image(path))


def test_a_page_of_another_size_in_a_stack_is_an_error_and_no_short_array(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((3, 70, 90), np.uint8), imagej=True)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as file:
        file.pages[2].tags["ImageLength"].overwrite(6)
    with pytest.raises(ImageError, match="not the size of the others"):
        open_image(tmp_path / "a.tif").read(0, 0, 90, 70, frame=2)
