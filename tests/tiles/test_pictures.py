import struct
import subprocess
import sys
from io import BytesIO
from itertools import product
from pathlib import Path

import imagecodecs
import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from PIL import Image, ImageOps

from tests.support import LATIN_1_NAME, noise, whole
from tests.tiles import instruments
from tests.tiles.test_readers import save
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import ImageFile, open_image
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.readers import oiio as oiio_reader
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.jpegxl import profile as jpegxl_profile

ADOBE_RGB = imagecodecs.cms_profile("adobergb")


@pytest.fixture
def stored(tmp_path):
    def store(content, name="picture"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return store


def by_pillow(pixels, kind, **options):
    content = BytesIO()
    Image.fromarray(pixels.squeeze()).save(content, kind, **options)
    return content.getvalue()


def series_in(path):
    return ImageFile(path).series(0)


def assert_holds(path, pixels):
    np.testing.assert_array_equal(whole(open_image(path)), pixels, strict=True)


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


@instruments.needs_public_files
@pytest.mark.parametrize("name", instruments.names_in("jpeg2000", "jpegxl", "avif", "raw"))
def test_public_files(tmp_path, capfd, name):
    tolerance = 80 if "raw/" in name else "tolerance" in instruments.EXPECTED[name]
    stated = instruments.EXPECTED[name]
    if "developed" in stated:
        pytest.importorskip("rawpy")
    frames = instruments.assert_as_published(name, tmp_path, tolerance=tolerance)
    assert frames.dtype == stated["dtype"]
    assert capfd.readouterr() == ("", "")


CODERS = {
    "jp2": lambda pixels, bits=None: imagecodecs.jpeg2k_encode(pixels, bitspersample=bits),
    "j2k": lambda pixels, bits=None: imagecodecs.jpeg2k_encode(
        pixels, bitspersample=bits, codecformat="j2k"
    ),
    "jxl": lambda pixels, bits=None: imagecodecs.jpegxl_encode(
        pixels, lossless=True, bitspersample=bits, effort=1
    ),
    "avif": lambda pixels, bits=None: imagecodecs.avif_encode(
        pixels, 100, bitspersample=bits, speed=10
    ),
}


@pytest.mark.parametrize("kind", CODERS)
@pytest.mark.parametrize(("channels", "bits"), [(1, 8), (1, 12), (3, 10), (4, 8)])
def test_samples_keep_their_depth(stored, kind, channels, bits):
    pixels = noise(40, 50, channels, "u2" if bits > 8 else "u1") & 2**bits - 1
    path = stored(CODERS[kind](pixels.squeeze(), bits))
    assert_holds(path, pixels)
    series = series_in(path)
    assert (series.format.white, series.metadata.is_rgb) == (2**bits - 1, channels > 1)
    assert series.metadata.icc_profile is None


@pytest.mark.parametrize("kind", ["JPEG2000", "AVIF", "jxl"])
@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_known(stored, kind, channels):
    pixels = noise(40, 50, channels)
    path = stored(CODERS[kind](pixels) if kind in CODERS else by_pillow(pixels, kind, quality=100))
    assert open_image(path).has_alpha
    np.testing.assert_array_equal(whole(open_image(path))[..., -1], pixels[..., -1])


@pytest.mark.parametrize("kind", CODERS)
@pytest.mark.parametrize("share", [0.02, 0.6, 0.99])
def test_a_cut_off_picture_is_said(stored, capfd, kind, share):
    content = CODERS[kind](noise(40, 50))
    with pytest.raises(ImageError, match="is cut off"):
        whole(open_image(stored(content[: int(len(content) * share)])))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", CODERS)
def test_the_limit_refuses_before_anything_is_decoded(stored, monkeypatch, kind):
    path = stored(CODERS[kind](noise(40, 50)))
    for name in ("jpeg2k", "jpegxl", "avif"):
        monkeypatch.setattr(imagecodecs, f"{name}_decode", None)
    with pytest.raises(ImageError, match="raise --decode-limit"):
        ImageFile(path, Limits(decode_limit=5999))


@pytest.mark.parametrize("kind", ["jxl", "avif"])
@pytest.mark.parametrize("channels", [3, 4])
def test_an_animation_gives_its_frames(stored, kind, channels):
    frames = np.stack([noise(20, 30, channels, seed=seed) for seed in range(5)])
    image = open_image(stored(CODERS[kind](frames)))
    assert image.axes == (("T", 5),)
    for frame in (4, 0, 2):
        np.testing.assert_array_equal(whole(image, frame=frame), frames[frame])


def jp2(pixels, *boxes):
    height, width, channels = pixels.shape
    size = box(b"ihdr", struct.pack(">2IH4B", height, width, channels, 7, 7, 0, 0))
    start = box(b"jP  ", b"\r\n\x87\n") + box(b"ftyp", b"jp2 \0\0\0\0jp2 ")
    codestream = CODERS["j2k"](pixels.squeeze())
    return start + box(b"jp2h", size + b"".join(boxes)) + box(b"jp2c", codestream)


def colour_space(number):
    return box(b"colr", struct.pack(">3BI", 1, 0, 0, number))


def test_a_jp2_profile_is_carried_and_not_applied(stored):
    pixels = noise(40, 50)
    resolution = box(b"res ", box(b"resc", struct.pack(">4H2b", 150, 254, 300, 254, 4, 4)))
    path = stored(jp2(pixels, box(b"colr", b"\2\0\0" + ADOBE_RGB), resolution))
    assert_holds(path, pixels)
    found = series_in(path).metadata
    assert (found.icc_profile, found.dpi) == (ADOBE_RGB, (300, 150))


def test_a_jp2_palette_is_applied(stored):
    pixels, colours = noise(40, 50, 1), noise(256, 1)[:, 0]
    palette = box(b"pclr", struct.pack(">H4B", 256, 3, 7, 7, 7) + colours.tobytes())
    mapping = box(b"cmap", b"".join(struct.pack(">H2B", 0, 1, n) for n in range(3)))
    assert_holds(stored(jp2(pixels, colour_space(16), palette, mapping)), colours[pixels[..., 0]])


def test_a_fourth_jp2_band_is_no_alpha_and_cmyk_is_named(stored):
    assert not open_image(stored(jp2(noise(40, 50, 4), colour_space(16)))).has_alpha
    with pytest.raises(ImageError, match="JPEG 2000 in CMYK, which tileloupe does not read"):
        open_image(stored(jp2(noise(40, 50, 4), colour_space(12))))


@pytest.mark.parametrize("dtype", ["int16", "uint16"])
@pytest.mark.parametrize("encode", [imagecodecs.jpeg2k_encode, imagecodecs.htj2k_encode])
def test_jpeg_2000_keeps_its_sign(stored, encode, dtype):
    pixels = noise(40, 50, 1, dtype)
    assert_holds(stored(encode(pixels[..., 0], reversible=True)), pixels)


@pytest.mark.parametrize(
    ("options", "chunk"),
    [
        ({"tile_size": (200, 300), "plt": True}, (600, 600)),
        ({"tile_size": (201, 300), "offset": (7, 5), "tile_offset": (7, 5)}, (603, 600)),
        ({"tile_size": (200, 300), "offset": (7, 5)}, (700, 650)),
    ],
)
def test_jpeg_2000_is_read_a_few_tiles_at_a_time(stored, options, chunk):
    pixels = noise(650, 700, 1) // 64
    path = stored(by_pillow(pixels, "JPEG2000", **options))
    assert series_in(path).raster(0, 0).chunk_size == chunk
    assert_holds(path, pixels)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((16, 16, 3), "f4"), ((90, 160, 1), "f2"), ((600, 9, 2), "u2")],
)
@pytest.mark.parametrize("has_boxes", [False, True])
def test_jpeg_xl_of_any_shape_and_type(stored, shape, dtype, has_boxes):
    pixels = noise(*shape, dtype)
    content = imagecodecs.jpegxl_encode(pixels.squeeze(), lossless=True, usecontainer=has_boxes)
    assert_holds(stored(content), pixels)


def test_planes_of_a_jpeg_xl_are_channels(stored):
    planes = noise(6, 20, 30)
    content = imagecodecs.jpegxl_encode(planes, lossless=True, planar=True, photometric="gray")
    assert_holds(stored(content), np.moveaxis(planes, 0, 2))


def with_orientation(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


# Pillow crashes when it turns an animation.
@pytest.mark.parametrize(
    ("kind", "orientation"), [*product(["jxl", "avif"], range(1, 9)), ("animated avif", 1)]
)
def test_orientation_and_profile(stored, kind, orientation):
    pixels = np.kron(noise(2, 3), np.ones((16, 16, 1), "u1"))
    options = {"exif": with_orientation(orientation), "icc_profile": ADOBE_RGB, "quality": 100}
    jpeg = by_pillow(pixels, "JPEG", subsampling=0, **options)
    if kind == "animated avif":
        options |= {"save_all": True, "append_images": [Image.fromarray(~pixels)]}
    avif = by_pillow(pixels, "AVIF", subsampling="4:4:4", **options)
    path = stored(imagecodecs.jpegxl_encode_jpeg(jpeg) if kind == "jxl" else avif)
    expected = np.array(ImageOps.exif_transpose(Image.open(BytesIO(jpeg))), float)
    np.testing.assert_allclose(whole(open_image(path)), expected, atol=4)
    found = series_in(path).metadata
    assert found.icc_profile == ADOBE_RGB or (sys.platform == "win32" and found.cautions)


def test_a_jpeg_xl_profile_that_cannot_be_had_is_said(stored, monkeypatch):
    content = imagecodecs.jpegxl_encode_jpeg(by_pillow(noise(9, 9), "JPEG", icc_profile=ADOBE_RGB))
    monkeypatch.setattr(jpegxl_profile.ctypes, "CDLL", lambda _: object())
    assert "profile cannot be read" in series_in(stored(content)).metadata.cautions[0]


def test_an_hdr_avif_keeps_its_code_points(stored):
    content = imagecodecs.avif_encode(noise(20, 30), 90, primaries=9, transfer=16, speed=10)
    assert series_in(stored(content)).metadata.png_chunks == ((b"cICP", bytes([9, 16, 0, 1])),)


NIKON = [(271, "s", 0, "NIKON CORPORATION"), (272, "s", 0, "NIKON D700")]
MOSAIC = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
DNG = [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "A camera")]


def write_raw(path, tags, raw_tags=(), **options):
    """A thumbnail comes first, as cameras have it. The top left quarter is twice as bright."""
    mosaic = np.full((64, 96), 1000, np.uint16)
    mosaic[:32, :48] = 2000
    with tifffile.TiffWriter(path, **options) as file:
        file.write(noise(8, 12), subfiletype=1, subifds=1, extratags=tags, metadata=None)
        tags = [*MOSAIC, (50717, "H", 1, 4000), *raw_tags]
        file.write(mosaic, photometric="cfa", extratags=tags, metadata=None)
    return path


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_a_dng_is_developed_to_linear_light_and_turned_once(tmp_path, orientation, turns):
    pytest.importorskip("rawpy")
    neutral = 50728, "2I", 3, (1, 1) * 3
    path = write_raw(tmp_path / "a.tif", [*DNG, neutral, (274, "H", 1, orientation)])
    pixels = np.rot90(whole(open_image(path)), -turns)
    assert pixels.shape == (64, 96, 3)
    np.testing.assert_allclose(pixels[[16, 48], [24, 72]] / 65535, [[0.5] * 3, [0.25] * 3], 0.01)
    assert series_in(path).metadata.is_linear


def test_oblong_raw_pixels_are_made_square(tmp_path):
    pytest.importorskip("rawpy")
    path = write_raw(tmp_path / "a.dng", DNG, [(50718, "2I", 2, (2, 1, 1, 1))])
    assert whole(open_image(path)).shape == (64, 192, 3)


@pytest.mark.parametrize("order", "<>")
def test_a_makers_raw_is_told_by_its_mosaic(tmp_path, order):
    pytest.importorskip("rawpy")
    path = write_raw(tmp_path / "a", [(271, "s", 0, "SONY"), (272, "s", 0, "X")], byteorder=order)
    assert ImageFile(path).contents.kind == "camera RAW"


def test_a_cut_off_raw_is_refused_quietly(tmp_path, capfd):
    path = write_raw(tmp_path / "a.dng", DNG)
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(ImageError, match="is cut off"):
        open_image(path)
    assert capfd.readouterr() == ("", "")


def test_a_cameras_ordinary_tiff_stays_one_and_loads_no_rawpy(tmp_path):
    tifffile.imwrite(tmp_path / "a.nef", noise(40, 50), extratags=[*NIKON, *MOSAIC, *DNG])
    script = (
        "import pathlib, sys; from tileloupe.tiles.image import ImageFile; "
        "print(ImageFile(pathlib.Path(sys.argv[1])).contents.kind, 'rawpy' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.nef"], text=True)
    assert printed.split() == ["TIFF", "False"]


def in_words(pixels):
    """Three samples of 10 bits in each, filled from the top, as film scanners write them."""
    return (pixels.astype("u4") << [22, 12, 2]).sum(2).astype(">u4").tobytes()


def dpx(pixels):
    header = bytearray(2048)
    struct.pack_into(">4sI8sI", header, 0, b"SDPX", 2048, b"V2.0", 2048 + 4 * pixels[..., 0].size)
    struct.pack_into(">2H2I", header, 768, 0, 1, *pixels.shape[1::-1])
    struct.pack_into(">4B2HI", header, 800, 50, 2, 2, 10, 1, 0, 2048)
    return bytes(header) + in_words(pixels)


def cineon(pixels):
    header = bytearray(2048)
    struct.pack_into(">5I8s", header, 0, 0x802A5FD7, 2048, 1024, 1024, 0, b"V4.5")
    header[193], header[681] = 3, 5
    for n in range(3):
        struct.pack_into(">4B2I", header, 196 + 28 * n, 0, n + 1, 10, 0, *pixels.shape[1::-1])
    return bytes(header) + in_words(pixels)


def psd(pixels):
    header = struct.pack(">4sH6xH2I2H", b"8BPS", 1, 3, *pixels.shape[:2], 8, 3)
    return header + bytes(14) + np.moveaxis(pixels, 2, 0).tobytes()


@pytest.mark.parametrize("write", [dpx, cineon])
def test_film_scans_of_10_bits_fill_16(stored, write):
    pixels = noise(40, 50, 3, "u2") >> 6
    np.testing.assert_array_equal(whole(open_image(stored(write(pixels)))) >> 6, pixels)


def test_radiance_is_linear_light(stored):
    rgbe = bytes([128, 64, 32, 129, 192, 0, 0, 140])
    path = stored(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n" + rgbe)
    np.testing.assert_allclose(whole(open_image(path)), [[[1, 0.5, 0.25], [3072, 0, 0]]], 0.02)
    assert series_in(path).metadata.is_linear


@pytest.mark.parametrize(
    ("kind", "channels", "options"),
    [
        ("TGA", 1, {}),
        ("TGA", 3, {"orientation": 1}),
        ("TGA", 4, {"rle": True}),
        ("SGI", 1, {}),
        ("SGI", 4, {}),
        ("DDS", 3, {}),
        ("DDS", 4, {}),
        ("ICO", 4, {"sizes": [(32, 32)]}),
        ("ICO", 4, {"sizes": [(32, 32)], "bitmap_format": "bmp"}),
        ("PSD", 3, {}),
    ],
)
def test_lesser_formats_keep_their_samples(stored, kind, channels, options):
    pixels = noise(32, 32, channels)
    assert_holds(
        stored(psd(pixels) if kind == "PSD" else by_pillow(pixels, kind, **options)), pixels
    )


@pytest.mark.parametrize("kind", ["dpx", "cin", "hdr", "psd", "TGA", "SGI", "DDS", "ICO"])
def test_lesser_formats_are_refused_when_cut_off(stored, capfd, kind):
    writers = {"dpx": dpx, "cin": cineon, "psd": psd}
    writers["hdr"] = lambda pixels: imagecodecs.rgbe_encode(pixels.astype("f4"), header=True)
    pixels = noise(64, 64)
    content = writers[kind](pixels) if kind in writers else by_pillow(pixels, kind)
    with pytest.raises(ImageError, match="cut off"):
        open_image(stored(content[:-500], f"a.{kind}"))
    if kind != "ICO":  # Inside it, OpenImageIO lets libpng print.
        assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("ending", ["iff", "rla", "zfile", "pic"])
def test_an_untested_format_is_refused_by_name(tmp_path, stored, ending):
    if ending == "pic":
        path = stored(b"\x53\x80\xf6\x34" + bytes(84) + b"PICT")
    elif ending == "zfile":
        path = save(tmp_path / "a.zfile", noise(9, 9, 1, "f4"), compression="none")
    else:
        path = save(tmp_path / f"a.{ending}", noise(9, 9))
    with pytest.raises(ImageError, match=f"(?i)it is .*{ending}, which tileloupe does not read"):
        open_image(path)


@pytest.mark.parametrize("ending", ["fits", "jp2", "jxl"])
def test_openimageio_leaves_alone_what_has_a_reader_of_its_own(tmp_path, ending):
    if not oiio.ImageOutput.create(ending):
        pytest.skip(oiio.geterror())
    path = save(tmp_path / f"a.{ending}", noise(64, 64))
    assert oiio_reader.read(Candidate(path, path.read_bytes(), 2**30)) is None


@pytest.mark.parametrize("name", ["a\N{NO-BREAK SPACE}b\N{IDEOGRAPHIC SPACE}", LATIN_1_NAME])
@pytest.mark.parametrize("ending", ["png", "exr", "tga"])
def test_an_odd_name_needs_no_link(tmp_path, monkeypatch, name, ending):
    monkeypatch.setattr(Path, "symlink_to", None)
    pixels = noise(9, 9, 3, "f2" if ending == "exr" else "u1")
    assert_holds(save(tmp_path / f"a.{ending}", pixels).rename(tmp_path / name), pixels)
