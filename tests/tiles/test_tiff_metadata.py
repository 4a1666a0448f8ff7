"""Any TIFF's resolution, texts and Exif, a map's unit, and the report of what is not read."""

import sys

import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from tests.support import GEO_TAGS, noise
from tileloupe.cli import main
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.readers import looks_like_image

GREY = noise(8, 12, 1)[..., 0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def metadata_of(path):
    return ImageFile(path).series(0).metadata


def written(path, pixels=GREY, **options):
    tifffile.imwrite(path, pixels, **options)
    return metadata_of(path)


@pytest.mark.parametrize(
    ("options", "dpi", "aspect"),
    [
        ({}, None, None),
        ({"resolution": (1, 1), "resolutionunit": "inch"}, None, None),
        ({"resolution": (400, 200), "resolutionunit": "inch"}, (400, 200), None),
        ({"resolution": (100, 100), "resolutionunit": "centimeter"}, (254, 254), None),
        ({"resolution": (400, 200), "extratags": [(274, 3, 1, 6)]}, (200, 400), None),
        ({"resolution": (72, 72), "resolutionunit": "none"}, None, None),
        ({"resolution": (1, 2), "resolutionunit": "none"}, None, 2),
        ({"resolution": (300, 300), "imagej": True, "metadata": {"unit": "inch"}}, None, None),
        (
            {"resolution": (4e4, 4e4), "resolutionunit": "centimeter", "ome": True}
            | {"metadata": {"PhysicalSizeX": 0.25}},
            None,
            None,
        ),
    ],
)
def test_only_a_print_resolution_is_a_dpi(path, options, dpi, aspect):
    found = written(path, **options)
    assert (found.dpi, found.pixel_aspect, found.dropped) == (dpi, aspect, ())


def test_texts_and_xmp_are_read(path):
    tags = [(269, 2, 0, "Plate 4"), (315, 2, 0, "Ada"), (33432, 2, 0, "CC0"), (700, 1, 4, b"<x/>")]
    found = written(path, description="A fern", extratags=tags)
    texts = {"Title": "Plate 4", "Author": "Ada", "Copyright": "CC0", "Description": "A fern"}
    assert (dict(found.texts), found.xmp, found.dropped) == (texts, b"<x/>", ())


@pytest.mark.parametrize("mode", ["L", "I;16B"])
def test_exif_is_read_without_the_layout_or_the_makers_note(path, mode):
    exif = Image.Exif()
    exif[Base.Make], exif[Base.DateTime] = "Acme", "2020:01:02 03:04:05"
    exif[IFD.Exif] = {Base.ISOSpeedRatings: 800, Base.MakerNote: b"secret"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N"}
    Image.new(mode, (12, 8)).save(path, exif=exif.tobytes())
    found, read = metadata_of(path), Image.Exif()
    read.load(found.exif)
    assert set(read) == {Base.Make, Base.DateTime, IFD.Exif, IFD.GPSInfo}
    assert read.get_ifd(IFD.Exif) == {Base.ISOSpeedRatings: 800}
    assert read.get_ifd(IFD.GPSInfo) == {GPS.GPSLatitudeRef: "N"}
    assert found.dropped == ("the camera maker's Exif note",)


GDAL_NOTES = (
    '<GDALMetadata><Item name="STATISTICS_MEAN">1</Item><Item domain="RPC"/></GDALMetadata>'
)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"extratags": [(60001, 3, 1, 7), (316, 2, 0, "pc")]}, ["60001", "HostComputer"]),
        ({"metadata": {"exposure": 3}}, ["exposure"]),
        ({"extratags": [*GEO_TAGS, (42112, 2, 0, GDAL_NOTES)]}, ["statistics", "RPC"]),
        (
            {"ome": True}
            | {"metadata": {"AcquisitionDate": "2020-01-02T03:04:05", "Plane": {"DeltaT": [1]}}},
            ["AcquisitionDate", "Plane"],
        ),
        ({"ome": True, "metadata": {"CommentAnnotation": "dry"}}, ["StructuredAnnotations"]),
    ],
)
def test_what_is_not_read_is_reported(path, options, words):
    (phrase,) = written(path, **options).dropped
    assert all(word in phrase for word in words)


def test_exif_that_leads_nowhere_is_reported(path):
    # tifffile refuses to write that tag, so its neighbour is renamed.
    tifffile.imwrite(path, GREY, extratags=[(34664, 4, 1, 20)])
    path.write_bytes(path.read_bytes().replace(b"\x68\x87\x04\0", b"\x69\x87\x04\0"))
    assert metadata_of(path).dropped == ("the content of other TIFF tags (ExifTag)",)


def test_other_pages_are_reported(path):
    with tifffile.TiffWriter(path) as writer:
        for text in ("first", "second"):
            writer.write(GREY, description=text, metadata=None)
        writer.write(noise(4, 4), subfiletype=1, metadata=None)
    assert metadata_of(path).dropped == (
        "what later frames' tags say (ImageDescription)",
        "a thumbnail, label or other reduced picture",
    )


@pytest.mark.parametrize("dtype", ["uint8", "float16"])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((300, 20), {}),
        ((300, 20), {"extratags": GEO_TAGS}),
        ((8, 8, 3), {"compression": "zlib", "tile": (16, 16), "photometric": "rgb"}),
        ((2, 5, 8, 8), {}),
        ((2, 5, 8, 8), {"metadata": {"axes": "TCYX"}}),
        ((5, 8, 8), {"metadata": None}),
    ],
)
def test_a_plain_file_and_its_export_report_nothing(path, shape, options, dtype):
    assert written(path, np.zeros(shape, dtype), **options).dropped == ()
    for name in ("out.tif", "out.ome.tif"):
        output = path.with_name(name)
        assert main(["run", str(path), "-o", str(output), "--backend", "cpu"]) == 0
        assert metadata_of(output).dropped == ()


@pytest.mark.parametrize(
    ("keys", "unit"),
    [
        ({3072: 27700}, "m"),  # The British National Grid.
        ({3072: 2154}, "m"),  # Lambert-93.
        ({3072: 3031}, "m"),  # Antarctic polar stereographic.
        ({3072: 54009}, "m"),  # Esri's Mollweide.
        ({3072: 2263}, "US survey ft"),  # Long Island.
        ({3072: 32664}, "US survey ft"),  # BLM 14N, whose code lies among those of UTM.
        ({3072: 2222}, "ft"),  # Arizona East.
        ({3072: 32633, 3076: 9002}, "ft"),
        ({3072: 32767, 3076: 9001}, "m"),
        ({3072: 32767, 3076: 9036}, "km"),
        ({3072: 32767, 3076: 32767, 3077: 1.0}, "m"),
        ({3072: 32767}, "map units"),
    ],
)
def test_a_projection_has_the_unit_that_epsg_gives_it(path, keys, unit):
    directory = [1, 1, 0, 1 + len(keys), 1024, 0, 1, 1]
    for key, value in keys.items():
        directory += (key, 34736, 1, 0) if isinstance(value, float) else (key, 0, 1, value)
    tags = [*GEO_TAGS[:2], (34735, 3, len(directory), directory), (34736, 12, 1, 1.0)]
    assert written(path, extratags=tags).pixel_size == (30, 20, unit)


def test_a_missing_package_is_not_blamed_on_the_file(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyproj", None)
    directory = [1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 2056]  # No other test has looked it up.
    with pytest.raises(ImageError, match=r"a package that reads it is missing.*pyproj"):
        written(path, extratags=[*GEO_TAGS[:2], (34735, 3, len(directory), directory)])


def test_a_folder_takes_slides_by_name_but_not_a_header(tmp_path):
    for name in ("a.NDPI", "b.lsm", "c.hdr"):
        (tmp_path / name).write_text("not an image")
    assert sorted(p.name for p in tmp_path.iterdir() if looks_like_image(p)) == ["a.NDPI", "b.lsm"]


def test_the_open_dialog_offers_all_that_opens():
    import OpenImageIO as oiio

    from tileloupe.gui.files.opener import FILE_TYPES

    formats = dict(
        each.split(":") for each in oiio.get_string_attribute("extension_list").split(";")
    )
    unread = "null", "term", "iff", "rla", "softimage", "zfile"
    endings = [e for n, es in formats.items() if n not in unread for e in es.split(",")]
    patterns = FILE_TYPES.partition("(")[2].partition(")")[0].split()
    for ending in (*endings, "ndpi", "scn", "qptiff", "lsm", "bif", "stk", "tf8"):
        assert {f"*.{ending}", f"*.{ending.upper()}"} <= set(patterns)


def lines_run_to_open(path):
    """Ours and tifffile's alike. Parsing XML counts by its length."""
    count = 0

    def trace(frame, event, _):
        nonlocal count
        count += 1
        if event == "call" and frame.f_code.co_name == "XML":
            count += len(frame.f_locals["text"])
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        ImageFile(path)
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("has_levels", [False, True])
@pytest.mark.parametrize(
    ("ome", "metadata", "sizes"),
    [(True, {}, 1), (False, {}, 400), (False, None, 400), (False, None, 1)],
)
def test_the_work_of_opening_grows_no_faster_than_the_file(path, ome, metadata, sizes, has_levels):
    work = []
    for count in (2, 40, 400):  # The first loads the modules.
        with tifffile.TiffWriter(path, ome=ome) as writer:
            for number in range(count):
                pixels = np.zeros((8, 8 + 2 * (number % sizes)), np.uint8)
                writer.write(pixels, metadata=metadata, subifds=int(ome and has_levels))
                if has_levels:
                    writer.write(pixels[::2, ::2], metadata=metadata, subfiletype=1)
        work.append(lines_run_to_open(path))
    assert work[2] < 10.5 * work[1]
