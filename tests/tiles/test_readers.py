import struct

import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile

from tests.support import noise
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import open_image
from tileloupe.tiles.source import bounds_of


def save(path, pixels, **attributes):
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
    source = open_image(path)
    return source.read(*bounds_of(source))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_keeps_its_samples_with_straight_alpha(tmp_path, dtype, channels):
    pixels = noise(5, 7, channels, dtype)
    path = save(tmp_path / "a.png", pixels)
    np.testing.assert_array_equal(pixels_in(path), pixels, strict=True)
    assert open_image(path).format.has_alpha == (channels in (2, 4))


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
    assert not open_image(tmp_path / "a.tif").format.has_alpha


@pytest.mark.parametrize(
    "name", ["Größe 1.JPG", "no extension", "wrong.tif", "frame%04d #.png", "caf\udce9.png"]
)
def test_the_content_decides_the_format(tmp_path, name):
    pixels = noise(5, 7)
    np.testing.assert_array_equal(
        pixels_in(save(tmp_path / "a.png", pixels).rename(tmp_path / name)), pixels
    )


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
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
    tifffile.imwrite(path, np.zeros((1, 1), np.uint8), metadata=None)
    with tifffile.TiffFile(path) as file:
        offsets = [file.pages.first.tags[tag].valueoffset for tag in ("ImageWidth", "ImageLength")]
    content = bytearray(path.read_bytes())
    for offset in offsets:
        struct.pack_into("<I", content, offset, 200_000)
    path.write_bytes(content)
    with pytest.raises(ImageError, match="limit is 4 GiB"):
        open_image(path)


def test_a_png_with_a_flipped_byte_is_refused_quietly(tmp_path, capfd):
    content = bytearray(save(tmp_path / "a.png", noise(30, 30)).read_bytes())
    content[len(content) // 2] ^= 1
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
