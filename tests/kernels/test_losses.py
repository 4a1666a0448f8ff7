"""An export carries over what its format can hold, and names the rest. Pillow reads it back."""

from dataclasses import fields, replace
from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from tests.support import nodata_tag, noise, run_python, whole
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.writers import tiff_layout
from tileloupe.tiles.writers.losses import lost_from

PIXELS = noise(300, 20)
PICTURES = ["jpg", "png", "tif"]
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><r tiff:Orientation="1" dc:title="Moth"/></x:xmpmeta>'
RAMP = np.arange(256, dtype="u1")


def camera_exif(orientation=1):
    exif = Image.Exif()
    exif.update({Base.Make: "Lumen", Base.Model: "Zoë".encode(), Base.Orientation: orientation})
    exif[IFD.Exif] = {Base.ExposureTime: 0.25, Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (51.0, 30.0, 0.0)}
    return exif.tobytes()


@pytest.fixture
def saved(tmp_path):
    def saved(ending, **options):
        Image.fromarray(PIXELS).save(path := tmp_path / f"in.{ending}", **options)
        return path

    return saved


@pytest.mark.parametrize("as_shown", [False, True])
@pytest.mark.parametrize("target", [*PICTURES, "imagej.tif"])
@pytest.mark.parametrize("source", [*PICTURES, "bmp"])
def test_the_dpi_is_carried_over(run, saved, tmp_path, source, target, as_shown):
    run(saved(source, dpi=(400, 200)), f"out.{target}", "invert", as_shown=as_shown)
    assert Image.open(tmp_path / f"out.{target}").info["dpi"] == pytest.approx((400, 200), abs=0.02)
    assert run.notes == ""


def test_the_dpi_passes_through_exr_and_is_named_for_npy(run, saved, tmp_path):
    run(saved("png", dpi=(400, 200)), "a.npy")
    assert run.notes == "NPY cannot hold the dpi"
    run(tmp_path / "in.png", "a.exr")
    run(tmp_path / "a.exr", "b.jpg")
    assert Image.open(tmp_path / "b.jpg").info["dpi"] == (400, 200)


@pytest.mark.parametrize("target", [*PICTURES, "ome.tif", "big.tif"])
@pytest.mark.parametrize("source", [*PICTURES, "webp"])
def test_exif_is_carried_over(run, saved, tmp_path, monkeypatch, source, target):
    if target == "big.tif":
        monkeypatch.setattr(tiff_layout, "_CLASSIC_LIMIT", 0)
    run(saved(source, exif=camera_exif()), f"out.{target}")
    exif = Image.open(tmp_path / f"out.{target}").getexif()
    assert exif[Base.Make] == "Lumen"
    # Pillow itself writes only ASCII into a TIFF.
    assert source == "tif" or exif[Base.Model].encode("latin-1").decode() == "Zoë"
    assert exif.get_ifd(IFD.Exif)[Base.ExposureTime] == 0.25
    assert exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] == (51, 30, 0)
    assert run.notes == ""


@pytest.mark.parametrize("source", ["jpg", "png", "webp"])
def test_a_turned_picture_is_not_turned_again(run, saved, tmp_path, source):
    xmp = XMP.replace(b'"1"', b'"6"')
    run(saved(source, exif=camera_exif(6), xmp=xmp, dpi=(400, 200)), "out.jpg")
    picture = Image.open(tmp_path / "out.jpg")
    assert picture.size == (300, 20)
    assert picture.getexif().get(Base.Orientation, 1) == 1
    assert source == "webp" or picture.info["dpi"] == (200, 400)


@pytest.mark.parametrize("target", PICTURES)
def test_xmp_is_carried_over(run, saved, tmp_path, target):
    run(saved("jpg", xmp=XMP), f"out.{target}")
    assert Image.open(tmp_path / f"out.{target}").info["xmp"] == XMP


def test_a_pngs_texts_and_colour_chunks_are_kept_or_named(run, saved, tmp_path):
    info, texts = (
        PngImagePlugin.PngInfo(),
        {"Author": "Zoë", "Description": "蛾", "prompt": "a" * 99},
    )
    for keyword, text in texts.items():
        info.add_text(keyword, text, zip=keyword == "prompt")
    info.add(b"gAMA", (100_000).to_bytes(4))
    info.add(b"prVt", b"anything")
    run(saved("png", pnginfo=info), "out.png")
    picture = Image.open(tmp_path / "out.png")
    assert (picture.text, picture.info["gamma"]) == (texts, 1)
    assert run.notes == "the prVt chunk is left out"
    run(tmp_path / "in.png", "out.tif")
    assert "cannot hold the text 'prompt', the gamma" in run.notes
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert (file.pages.first.description, file.pages.first.tags["Artist"].value) == (
            "蛾",
            "Zoë",
        )


def test_a_jpegs_comment_is_kept_and_its_other_segments_are_named(run, saved, tmp_path):
    run(saved("jpg", comment="a moth", extra=b"\xff\xe9\0\5abc"), "out.jpg")
    assert Image.open(tmp_path / "out.jpg").info["comment"] == b"a moth"
    assert run.notes == "an APP9 segment is left out"


@pytest.mark.parametrize("ending", ["gif", "png", "webp"])
def test_an_animations_timing_is_named(run, saved, ending):
    pytest.importorskip("imagecodecs")
    run(
        saved(ending, save_all=True, append_images=[Image.fromarray(~PIXELS)], duration=70), "a.tif"
    )
    assert run.notes == "the timing of its frames is left out"


def test_every_kind_of_metadata_is_named_unless_it_is_kept():
    of_samples = {"is_rgb", "nodata", "origin", "channel_types", "coding", "cautions", "dropped"}
    listed = {"texts": (("a", "b"),), "exr_attributes": (("a",),), "png_chunks": ((b"a", b""),)}
    for name in {each.name for each in fields(Metadata)} - of_samples - {"geo_tags"}:
        found = replace(Metadata(), **{name: listed.get(name, "something")})
        assert len(lost_from(found, Metadata())) == 1, name
        assert not lost_from(found, found)


def composite(path, planes, luts, **notes):
    metadata = {"axes": "TZCYX"[-planes.ndim :], "mode": "composite", "LUTs": luts} | notes
    tifffile.imwrite(path, planes, imagej=True, resolution=(4, 2), metadata=metadata)
    return path


def test_channel_colours_go_into_ome_and_are_named_elsewhere(run, tmp_path):
    luts = [np.outer(colour, RAMP).astype("u1") for colour in ((0, 0, 1), (1, 0, 1))]
    given = composite(tmp_path / "in.tif", noise(2, 9, 8, "u2"), luts)
    run(given, "a.tif")
    channels = tifffile.xml2dict(tifffile.tiffcomment(tmp_path / "a.tif"))["OME"]["Image"]["Pixels"]
    assert [each["Color"] & 0xFFFFFFFF for each in channels["Channel"]] == [0xFFFF, 0xFF00FFFF]
    assert run.notes == ""
    run(given, "a.npy")
    assert "the channels' colours" in run.notes


@pytest.mark.parametrize("count", [2, 3])
def test_channels_that_are_planes_of_rgb_keep_their_names_in_ome(run, tmp_path, count):
    names = ["bright", "dark", "polarised"][:count]
    saved = {
        "ome": True,
        "photometric": "rgb",
        "metadata": {"axes": "CYXS", "Channel": {"Name": names}},
    }
    planes = noise(count * 9, 8).reshape(count, 9, 8, 3)
    assert run(planes, "a.tif", saved=saved).channel_names == tuple(names)
    assert run.notes == ""
    assert run(planes, "a.exr", saved=saved).channel_names == ()
    assert "the channels' names" in run.notes


def test_jpeg_tiles_are_rgb_that_no_reader_converts(run, tmp_path):
    run(np.full((300, 300, 3), (240, 200, 120), "u1"), "a.tif", compression="jpeg")
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        for page in file.pages:
            assert page.photometric == tifffile.PHOTOMETRIC.RGB
            file.filehandle.seek(page.dataoffsets[0])
            tile = Image.open(BytesIO(file.filehandle.read(page.databytecounts[0])))
            assert tile.info["adobe_transform"] == 0
    np.testing.assert_allclose(
        Image.open(tmp_path / "a.tif").getpixel((9, 9)), (240, 200, 120), atol=1
    )


def test_the_imagej_form_is_a_plain_hyperstack(run, tmp_path):
    planes = noise(2 * 3 * 2, 300, 40, "u2").reshape(2, 3, 2, 300, 40)
    luts = [np.stack([RAMP, RAMP[::-1], RAMP // 2]), np.outer((0, 1, 1), RAMP).astype("u1")]
    notes = {"unit": "um", "spacing": 3.0, "finterval": 0.5, "Labels": ["DAPI", "Grün"] * 6}
    given = composite(tmp_path / "in.tif", planes, luts, **notes)
    run(given, "a.imagej.tif", "invert")
    assert run.notes == ""
    with tifffile.TiffFile(tmp_path / "a.imagej.tif") as file:
        np.testing.assert_array_equal(file.asarray(), ~planes)
        page, found = file.pages.first, file.imagej_metadata
        assert page.is_final
        assert not page.is_tiled
        assert (page.resolution, found["spacing"], found["finterval"]) == ((4, 2), 3, 0.5)
        assert (found["unit"], found["Labels"]) == ("\\u00B5m", notes["Labels"])
        np.testing.assert_array_equal(found["LUTs"], luts)


@pytest.mark.parametrize("axes", ["ZTCYX", "CZTYX", "TCZYX"])
def test_the_imagej_form_sorts_its_axes(run, tmp_path, axes):
    planes = noise(2 * 3 * 4, 5, 6).reshape(2, 3, 4, 5, 6)
    saved = {"ome": True, "photometric": "minisblack", "metadata": {"axes": axes}}
    run(planes, "a.imagej.tif", saved=saved)
    expected = planes.transpose([axes.index(name) for name in "TZCYX"])
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.imagej.tif"), expected)


@pytest.mark.parametrize(
    ("channels", "dtype"), [(3, "u1"), (4, "u1"), (3, "u2"), (1, "i2"), (1, "f4"), (1, "i1")]
)
def test_the_imagej_form_keeps_values(run, tmp_path, channels, dtype):
    pixels = noise(270, 30, channels, dtype)
    run(pixels, "a.imagej.tif")
    source = ImageFile(tmp_path / "a.imagej.tif").stack().source_at(0)
    np.testing.assert_array_equal(source.read(0, 0, 30, 270), pixels)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_one_channels_table_stays_display_in_the_imagej_form(run, tmp_path, dtype):
    pixels, table = (
        noise(9, 8, 1, dtype),
        np.stack([RAMP, RAMP[::-1], RAMP // 2]).astype("u2") * 257,
    )
    saved = {"imagej": True, "extratags": [(320, 3, 768, table.ravel().tolist())]}
    np.testing.assert_array_equal(whole(run(pixels[..., 0], "a.imagej.tif", saved=saved)), pixels)
    with tifffile.TiffFile(tmp_path / "a.imagej.tif") as file:
        np.testing.assert_array_equal(file.pages.first.colormap, table)
    run(tmp_path / "in.tif", "a.tif")
    assert "the look-up tables" in run.notes


def test_a_tiff_that_openimageio_decodes_keeps_its_tags(run, tmp_path):
    placement = {33550: (30.0, 30.0, 0.0), 33922: (0.0, 0.0, 0.0, 5e5, 4e6, 0.0)}
    keys = 1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633
    tags = [(code, 12, len(value), value, True) for code, value in placement.items()]
    tags += [(34735, 3, len(keys), keys, True), nodata_tag("7"), (65010, 2, 0, "private", True)]
    saved = {"photometric": "ycbcr", "subsampling": (1, 1), "extratags": tags, "metadata": None}
    found = run(np.full((16, 16, 3), (90, 128, 128), "u1"), "out.tif", saved=saved)
    assert whole(found)[0, 0].tolist() == [90] * 3
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        for code, value in (placement | {34735: keys, 42113: "7"}).items():
            assert file.pages.first.tags.valueof(code) == value
    assert run.notes == "the content of other TIFF tags (65010) is left out"


def test_imagej_is_told_that_a_dpi_counts_in_inches(run, saved, tmp_path):
    run(saved("png", dpi=(400, 400)), "out.imagej.tif")
    with tifffile.TiffFile(tmp_path / "out.imagej.tif") as file:
        assert (file.imagej_metadata["unit"], file.pages.first.resolution) == ("inch", (400, 400))
    found = ImageFile(tmp_path / "out.imagej.tif").stack().metadata
    assert (found.dpi, found.pixel_size) == ((400, 400), None)


def test_a_gifs_xmp_is_carried_over_and_other_extensions_are_named(run, saved, tmp_path):
    path = saved("gif")
    xmp = b"!\xff\x0bXMP DataXMP" + XMP + b"\x01" + bytes(range(255, -1, -1)) + b"\0"
    path.write_bytes(path.read_bytes()[:-1] + xmp + b"!\xff\x0bPRIVATE 1.0\x02hi\0;")
    run(path, "out.png")
    assert Image.open(tmp_path / "out.png").info["xmp"] == XMP
    assert run.notes == "the GIF extension 'PRIVATE 1.0' is left out"


@pytest.mark.parametrize(
    "content", [b"P5\n# one\n3 1 # two\n255\n#no", b"P1\n# one\n# two\n3 1\n0 1 0\n"]
)
def test_a_pnms_comments_are_carried_over(run, tmp_path, content):
    (path := tmp_path / "in.pnm").write_bytes(content)
    run(path, "out.png")
    assert Image.open(tmp_path / "out.png").info["Comment"] == "one\ntwo"


def test_missing_samples_that_are_painted_are_counted(run):
    found = run(np.array([[0, np.nan, 1, np.inf]], "f4"), "out.png", as_shown=True)
    assert whole(found)[0, 1].tolist() == [255, 0, 255]
    assert run.notes == "2 pixels have missing samples, and are painted magenta"


def test_a_look_up_table_is_named_with_the_form_that_keeps_it(run, tmp_path):
    table = np.stack([RAMP, RAMP[::-1], RAMP // 2]).astype("u2") * 257
    run(PIXELS[..., 0], "out.tif", saved={"imagej": True, "colormap": table})
    assert ".imagej.tif keeps look-up tables" in run.notes
    told = run_python("-m", "tileloupe", "info", str(tmp_path / "in.tif"))
    assert "a table for channel 0" in told.stdout
