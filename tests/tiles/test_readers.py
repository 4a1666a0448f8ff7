import json
import os
import struct
import tracemalloc

import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from PIL import Image

import tileloupe
from tests.support import LATIN_1_NAME, ROOT, noise, whole
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile, open_image
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.readers import raw


def save(path, pixels, **attributes):
    if path.suffix == ".npy":
        np.save(path, pixels)
        return path
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], pixels.dtype.name)
    spec.attribute("oiio:UnassociatedAlpha", 1)
    for name, value in attributes.items():
        spec.attribute(name, value)
    output = oiio.ImageOutput.create(str(path))
    assert output.open(str(path), spec)
    assert output.write_image(pixels)
    output.close()
    return path


def pixels_in(path):
    return whole(open_image(path))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_keeps_its_samples_with_straight_alpha(tmp_path, dtype, channels):
    pixels = noise(5, 7, channels, dtype)
    path = save(tmp_path / "a.png", pixels)
    np.testing.assert_array_equal(pixels_in(path), pixels, strict=True)
    assert open_image(path).has_alpha == (channels in (2, 4))


@pytest.mark.parametrize(
    ("orientation", "expected"),
    [
        (1, [[1, 2, 3], [4, 5, 6]]),
        (2, [[3, 2, 1], [6, 5, 4]]),
        (3, [[6, 5, 4], [3, 2, 1]]),
        (4, [[4, 5, 6], [1, 2, 3]]),
        (5, [[1, 4], [2, 5], [3, 6]]),
        (6, [[4, 1], [5, 2], [6, 3]]),
        (7, [[6, 3], [5, 2], [4, 1]]),
        (8, [[3, 6], [2, 5], [1, 4]]),
    ],
)
@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_orientation_is_applied(tmp_path, suffix, orientation, expected):
    blocks = np.kron([[1, 2, 3], [4, 5, 6]], np.full((8, 8), 40)).astype("u1")[..., None]
    path = save(tmp_path / f"a.{suffix}", blocks, Orientation=orientation)
    assert np.rint(pixels_in(path)[4::8, 4::8, 0] / 40).tolist() == expected


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        ([[0, 200]], {"photometric": "miniswhite"}, [[[255], [55]]]),
        ([[[255, 0, 0, 51]]], {"photometric": "separated"}, [[[0, 204, 204]]]),
        (
            [[[10, 20, 51, 51]]],
            {"photometric": "rgb", "extrasamples": ["assocalpha"]},
            [[[50, 100, 255, 51]]],
        ),
        (
            [[[1, 2]], [[3, 4]], [[5, 6]]],
            {"photometric": "rgb", "planarconfig": "separate"},
            [[[1, 3, 5], [2, 4, 6]]],
        ),
        ([[3]], {"colormap": np.outer([257, 0, 128], range(256)).astype("u2")}, [[[3, 0, 1]]]),
    ],
)
def test_tiff_kinds_become_grey_or_rgb(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", np.array(stored, np.uint8), **options)
    assert pixels_in(tmp_path / "a.tif").tolist() == expected


def test_a_fourth_band_is_not_alpha_and_byte_order_does_not_matter(tmp_path):
    pixels = noise(40, 40, 4, "uint16")
    options = {"photometric": "rgb", "extrasamples": ["unspecified"], "byteorder": ">"}
    tifffile.imwrite(tmp_path / "a.tif", pixels, tile=(16, 16), compression="zlib", **options)
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.tif"), pixels, strict=True)
    assert not open_image(tmp_path / "a.tif").has_alpha


@pytest.mark.parametrize(
    "name", ["Größe 1.JPG", "no extension", "wrong.tif", "frame%04d #.png", LATIN_1_NAME]
)
def test_the_content_decides_the_format(tmp_path, name):
    pixels = noise(5, 7)
    np.testing.assert_array_equal(
        pixels_in(save(tmp_path / "a.png", pixels).rename(tmp_path / name)), pixels
    )


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp", "gif", "bmp", "ppm", "exr", "npy"])
def test_a_cut_off_file_is_refused_quietly(tmp_path, capfd, suffix):
    path = save(tmp_path / f"a.{suffix}", noise(300, 300))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ImageError, match=rf"a\.{suffix}.*cut off"):
        open_image(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "empty"), (b"words\n", "not an image")]
)
def test_the_error_names_the_file_and_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ImageError, match=rf"a\.png.*{cause}"):
        open_image(tmp_path / "a.png")


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(ImageError, match="folder"):
        open_image(tmp_path)


def test_a_claim_past_the_limit_is_refused_before_decoding(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.zeros((1, 1), np.uint8), metadata=None, compression="zlib")
    with tifffile.TiffFile(path) as file:
        offsets = [
            file.pages.first.tags[tag].valueoffset
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip")
        ]
    content = bytearray(path.read_bytes())
    for offset in offsets:
        struct.pack_into("<I", content, offset, 200_000)
    path.write_bytes(content)
    with pytest.raises(ImageError, match=r"one piece of 37\.25 GiB, and the limit is"):
        open_image(path)


@pytest.mark.parametrize(("place", "bit"), [(1000, 1), (12, 0x20), (38, 0x80)])
def test_a_png_with_a_flipped_byte_is_refused_quietly(tmp_path, capfd, place, bit):
    content = bytearray(save(tmp_path / "a.png", noise(30, 30)).read_bytes())
    content[place] ^= bit
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ImageError, match="damaged"):
        open_image(tmp_path / "a.png")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("quirk", [b"\0\0", b"\xff\xe1\0\x0cExif\0\0junk"])
def test_a_jpeg_with_a_harmless_quirk_opens_unless_it_is_cut_off_too(tmp_path, quirk):
    path = save(tmp_path / "a.jpg", noise(99, 99))
    clean, content = pixels_in(path), path.read_bytes().replace(b"\xff\xdb", quirk + b"\xff\xdb", 1)
    path.write_bytes(content)
    np.testing.assert_array_equal(pixels_in(path), clean)
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(ImageError, match="cut off"):
        open_image(path)


@pytest.mark.parametrize("suffix", ["png", "bmp"])
def test_the_limit_on_decoding_whole_can_be_set(tmp_path, monkeypatch, suffix):
    path = save(tmp_path / f"a.{suffix}", noise(600, 600))
    monkeypatch.setenv("TILELOUPE_DECODE_LIMIT", "1M")
    with pytest.raises(ImageError, match="limit is 1 MiB; raise --decode-limit"):
        open_image(path)
    assert ImageFile(path, Limits(decode_limit=2**21)).series(0).frames == 1


SHARED = ROOT.parent / "shared" / "images"
EXPECTED = json.loads((SHARED / "expected.json").read_text()) if SHARED.is_dir() else {}


@pytest.mark.parametrize("name", EXPECTED)
def test_public_files_give_their_published_values(name):
    expected, image = EXPECTED[name], tileloupe.open(SHARED / name)
    facts = ("width", "height", "dtype", "channels", "frames")
    assert [getattr(image, fact) for fact in facts] == [expected[fact] for fact in facts]
    for x, y, rgb in expected["probes"]:
        found = image.read(x, y, 1, 1)[0, 0, : 3 if image.channels > 2 else 1]
        assert np.abs(found.astype(float) - rgb).max() <= expected["tolerance"]


@pytest.mark.parametrize("is_transparent", [False, True])
@pytest.mark.parametrize(
    ("suffix", "options"), [("gif", {"disposal": 2}), ("webp", {"lossless": True}), ("png", {})]
)
def test_an_animation_gives_each_frame_whole_in_any_order(
    tmp_path, suffix, options, is_transparent
):
    if suffix == "png":
        pytest.importorskip("imagecodecs")
    frames = np.full((4, 30, 40, 4), (10, 60, 200, 0 if is_transparent else 255), np.uint8)
    for number, frame in enumerate(frames):
        frame[5:15, 7 * number : 7 * number + 12] = 50 * number, 200, 30, 255
    first, *rest = (Image.fromarray(f if is_transparent else f[..., :3]) for f in frames)
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, **options)
    image = open_image(tmp_path / f"a.{suffix}")
    assert image.axes == (("T", 4),)
    assert image.has_alpha or not is_transparent
    for number in (3, 0, 2):
        found, opaque = whole(image, frame=number), frames[number, ..., 3] > 0
        np.testing.assert_array_equal(found[opaque, :3], frames[number][opaque, :3])
        assert not is_transparent or not found[~opaque, 3].any()


def test_a_gif_without_transparency_has_three_channels(tmp_path):
    Image.fromarray(noise(9, 9)).save(tmp_path / "a.gif")
    assert open_image(tmp_path / "a.gif").channels == 3


@pytest.mark.parametrize("tile", [0, 48])
def test_exr_is_read_in_bands_with_straight_alpha_last(tmp_path, tile):
    pixels = noise(600, 70, 5, "float32")
    spec = oiio.ImageSpec(70, 600, 5, "float")
    spec.channelnames, spec.x, spec.y = ["R", "G", "B", "A", "Z"], -5, 13
    spec.tile_width = spec.tile_height = tile
    output = oiio.ImageOutput.create("openexr")
    assert output.open(str(tmp_path / "a.exr"), spec)
    assert output.write_image(pixels)
    output.close()
    image = open_image(tmp_path / "a.exr")
    assert image.channel_names == ("R", "G", "B", "Z", "A")
    found, stored = image.read(3, 250, 60, 350), pixels[250:, 3:63]
    np.testing.assert_array_equal(found[..., 3:], stored[..., [4, 3]])
    np.testing.assert_allclose(found[..., :3], stored[..., :3] / stored[..., 3:4], rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "channels", "frames"),
    [((300, 600), 1, 1), ((300, 600, 7), 7, 1), ((5, 30, 32), 1, 5), ((2, 3, 9, 8, 3), 3, 6)],
)
@pytest.mark.parametrize(("dtype", "order"), [("<u2", "C"), (">f8", "F")])
def test_npy_of_any_shape_and_layout(tmp_path, shape, channels, frames, dtype, order):
    array = np.random.default_rng(0).integers(0, 999, shape).astype(dtype, order=order)
    image = open_image(save(tmp_path / "a.npy", array))
    assert (image.channels, image.frames, image.dtype.isnative) == (channels, frames, True)
    found = [whole(image, frame=frame) for frame in range(frames)]
    np.testing.assert_array_equal(np.reshape(found, shape), array)


@pytest.mark.parametrize("has_preadv", [True, False])
@pytest.mark.parametrize("most_bytes", [2, 40, 400, 4000])
@pytest.mark.parametrize("order", "CF")
def test_scattered_samples_are_read_in_runs(tmp_path, monkeypatch, order, most_bytes, has_preadv):
    monkeypatch.setattr(raw, "_MOST_BYTES_READ", most_bytes)
    monkeypatch.setattr(raw, "_MOST_BYTES_HELD", 3 * most_bytes)
    if not has_preadv:
        monkeypatch.delattr(os, "preadv", raising=False)
    array = np.asarray(noise(7, 1030, 3, "uint16"), ">u2", order=order)
    image = open_image(save(tmp_path / "a.npy", array))
    np.testing.assert_array_equal(image.read(0, 0, 1030, 7), array)


def test_one_frame_of_a_fortran_stack_never_holds_the_others(tmp_path):
    stack = np.asfortranarray(noise(120, 256 * 2048, 1).reshape(120, 256, 2048))
    image = open_image(save(tmp_path / "a.npy", stack))
    tracemalloc.start()
    found = image.read(0, 0, 256, 256, frame=7)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found[..., 0], stack[7, :, :256])
    assert peak < stack.nbytes / 3


def test_a_wide_file_that_is_cut_short_during_a_read_is_an_error(tmp_path, monkeypatch):
    path = save(tmp_path / "a.npy", noise(256, 8000))
    file, fstat = raw.FileBytes(path), os.fstat
    monkeypatch.setattr(os, "fstat", lambda opened: (fstat(opened), os.truncate(path, 5000))[0])
    with pytest.raises(ImageError, match="cut off"):
        file.samples(128, np.dtype("uint8"), (24_000, 3, 1), Rect(0, 0, 512, 256), 3)


def test_npy_never_unpickles(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "a.npy", np.array([[Trap()]]), allow_pickle=True)
    with pytest.raises(ImageError, match="Python objects"):
        open_image(tmp_path / "a.npy")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((5, 0, 3, 1), "do not lie inside"),
        ((0, 0, 0, 1), "do not lie inside"),
        ((0, 0, 1, 1, 1), "no level 1"),
        ((0, 0, 1, 1, 0, -1), "no frame -1"),
        ((0.5, 0, 1, 1), "whole numbers"),
    ],
)
def test_a_read_outside_the_image_is_explained(tmp_path, arguments, cause):
    with pytest.raises(ImageError, match=cause):
        open_image(save(tmp_path / "a.png", noise(5, 7))).read(*arguments)


def test_what_is_read_is_the_callers_own(tmp_path):
    image = open_image(save(tmp_path / "a.png", noise(5, 7)))
    whole(image)[:] = 0
    np.testing.assert_array_equal(whole(image), noise(5, 7))


@pytest.mark.parametrize("white", [1000, 4095, 65000])
def test_a_pnm_keeps_its_own_units(tmp_path, white):
    samples = np.arange(white + 1, dtype=">u2")
    (tmp_path / "a.pgm").write_bytes(b"P5 # 7\n%d 1\n%d\n" % (white + 1, white) + samples.tobytes())
    np.testing.assert_array_equal(pixels_in(tmp_path / "a.pgm").ravel(), samples)
    assert ImageFile(tmp_path / "a.pgm").series(0).format.white == white


def test_a_text_bitmap_needs_no_spaces(tmp_path):
    (tmp_path / "a.pbm").write_text("P1\n3 2\n010\n110\n")
    assert pixels_in(tmp_path / "a.pbm")[..., 0].tolist() == [[255, 0, 255], [0, 0, 255]]


def test_a_bmps_padding_is_not_alpha(tmp_path):
    Image.new("RGBA", (3, 2), (1, 2, 3, 0)).save(tmp_path / "a.bmp")
    assert pixels_in(tmp_path / "a.bmp")[0, 0].tolist() == [1, 2, 3]
