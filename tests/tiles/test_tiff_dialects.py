"""Small files, built after the makers' descriptions of their formats.

OpenSlide reads the same pixel size from the Aperio and Philips slides, and the same gaps from
these and the Leica one.
"""

import json
import struct

import numpy as np
import pytest
import tifffile

from tests.support import noise, whole
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile, open_image
from tileloupe.tiles.readers.tiff.page import PageRaster

MICROMETRE = "\N{MICRO SIGN}m"
RGB, GREY = noise(64, 96), noise(64, 96, 1, "uint16")[..., 0]
TILED = {"tile": (16, 16), "metadata": None}
PER_CENTIMETRE = {"resolution": (40000, 20000), "resolutionunit": "centimeter"}
BLUE, ORANGE = (0, 0, 255), (255, 128, 0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def metadata_of(path, series=0):
    return ImageFile(path).series(series).metadata


def omitting(pixels, *omitted):
    """Arguments for a page that lacks the tiles with these numbers."""
    height, width = pixels.shape[:2]
    corners = [(y, x) for y in range(0, height, 16) for x in range(0, width, 16)]
    tiles = (
        None if n in omitted else pixels[y : y + 16, x : x + 16] for n, (y, x) in enumerate(corners)
    )
    return {"data": tiles, "shape": pixels.shape, "dtype": pixels.dtype, "compression": "zlib"}


def write_pyramid(path, first, second=None, omitted=(), **options):
    is_marked = not first.startswith("Aperio")
    with tifffile.TiffWriter(path, bigtiff=True) as writer:
        writer.write(**omitting(RGB, *omitted), description=first, **TILED, **options)
        if not is_marked:  # Its thumbnail comes second.
            writer.write(RGB[::4, ::4], description=first, metadata=None)
        level = omitting(RGB[::2, ::2], *omitted[:1])
        writer.write(**level, description=second, subfiletype=is_marked, **TILED, **options)


def philips(path, **options):
    def spacing(y, x):
        return f'<Attribute Name="DICOM_PIXEL_SPACING">"{y}" "{x}"</Attribute>'

    def scan(kind, content):
        kind = f'<Attribute Name="PIM_DP_IMAGE_TYPE">{kind}</Attribute>'
        return f'<DataObject ObjectType="DPScannedImage">{kind}{content}</DataObject>'

    levels = "".join(
        f'<DataObject ObjectType="PixelDataRepresentation">{spacing(5e-4 * n, 25e-5 * n)}'
        "</DataObject>"
        for n in (1, 2)
    )
    levels = f'<Attribute Name="PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE"><Array>{levels}</Array>'
    slide = scan("WSI", f"{spacing(0.0005, 0.00025)}{levels}</Attribute>")
    description = (
        '<DataObject ObjectType="DPUfsImport"><Attribute Name="PIM_DP_SCANNED_IMAGES"><Array>'
        f"{scan('MACROIMAGE', spacing(0.03, 0.03))}{slide}</Array></Attribute></DataObject>"
    )
    write_pyramid(path, description, "level=1", software="Philips DP v1.0", **options)


def aperio(path, **options):
    write_pyramid(path, "Aperio Image Library\n96x64|AppMag = 40|MPP = 0.25", **options)


def scn_description(*images):
    return (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="9000000" sizeY="9000000">{"".join(images)}</collection></scn>'
    )


def scn_image(levels, view, settings=""):
    listed = "".join(f"<dimension {level}/>" for level in levels)
    return (
        f'<image><pixels sizeX="96" sizeY="64">{listed}</pixels>'
        f'<view {view} offsetX="0" offsetY="0"/><scanSettings>{settings}</scanSettings></image>'
    )


def leica(path, **options):
    levels = 'sizeX="96" sizeY="64" r="0" ifd="0"', 'sizeX="48" sizeY="32" r="1" ifd="1"'
    light = "<illuminationSource>brightfield</illuminationSource>"
    settings = f"<illuminationSettings>{light}</illuminationSettings>"
    image = scn_image(levels, 'sizeX="24000" sizeY="32000"', settings)
    write_pyramid(path, scn_description(image), **options)


def ventana(path, **options):
    notes = b'<Metadata><iScan Magnification="40" ScanRes="0.25"/></Metadata>'
    options |= {"software": "Ventana", "extratags": [(700, 1, len(notes), notes)]}
    write_pyramid(path, "level=0 mag=40", "level=1 mag=20", **options)


def hamamatsu(path, **options):
    tags = [(271, 2, 0, "Hamamatsu"), (65420, 4, 1, 1), (65421, 11, 1, 40.0)]
    write_pyramid(path, "", extratags=tags, **PER_CENTIMETRE, **options)


def akoya(path, **options):
    description = "<PerkinElmer-QPI-ImageDescription/>"
    write_pyramid(path, description, software="PerkinElmer-QPI", **PER_CENTIMETRE, **options)


def generic(path, **options):
    write_pyramid(path, "", **options)


@pytest.mark.parametrize(
    ("write", "y"),
    [(aperio, 0.25), (philips, 0.5), (leica, 0.5), (ventana, 0.25), (hamamatsu, 0.5), (akoya, 0.5)],
)
def test_a_slide_has_its_pixel_size_and_reports_its_other_notes(path, write, y):
    write(path)
    series = ImageFile(path).series(0)
    found = series.metadata
    assert (found.pixel_size, found.dpi, series.mask) == ((0.25, y, MICROMETRE), None, None)
    assert (found.texts, found.xmp) == ((), None)
    assert found.dropped[0].startswith("the rest of the")


@pytest.mark.parametrize("write", [aperio, philips, leica, ventana, hamamatsu, generic])
def test_omitted_tiles_are_missing_at_every_level(path, write, monkeypatch):
    write(path, omitted=(1, 8))
    image, expected = open_image(path), np.zeros((64, 96, 3), bool)
    expected[:16, 16:32] = expected[16:32, 32:48] = True
    np.testing.assert_array_equal(image.missing(0, 0, 96, 64), expected)
    np.testing.assert_array_equal(whole(image)[~expected], RGB[~expected])
    assert image.missing(0, 0, 48, 32, level=1)[::16, ::16, 0].tolist() == [[0, 1, 0], [0, 0, 0]]
    monkeypatch.delattr(PageRaster, "samples")
    mask = ImageFile(path).series(0).mask(0, 0)
    assert [mask.decode(tile).all() for tile in mask.chunks_in(Rect(0, 0, 48, 1))] == [1, 0, 1]


def test_one_plane_alone_may_omit_a_tile(path):
    with tifffile.TiffWriter(path) as writer:
        for omitted in ((), (3,), ()):
            writer.write(**omitting(GREY, *omitted), **TILED)
    image = open_image(path)
    assert [image.missing(0, 0, 96, 64, frame=n).sum() for n in range(3)] == [0, 256, 0]


def test_an_aperio_tile_of_no_length_is_omitted_wherever_it_claims_to_lie(path):
    aperio(path)
    with tifffile.TiffFile(path, mode="r+b") as file:
        counts = file.pages[0].tags["TileByteCounts"]
        counts.overwrite((0, *counts.value[1:]))
    assert open_image(path).missing(15, 0, 2, 1)[0, :, 0].tolist() == [True, False]


def test_the_empty_tiles_of_a_sparse_geotiff_are_zeros(path):
    scale = [(33550, 12, 3, (1.0, 1.0, 0.0))]
    tifffile.imwrite(path, **omitting(GREY, 1), extratags=scale, **TILED)
    image = open_image(path)
    assert not image.missing(0, 0, 96, 64).any()
    assert not image.read(16, 0, 16, 16).any()


def test_the_pages_of_a_fluorescent_qptiff_are_its_channels(path):
    def described(content):
        root = "PerkinElmer-QPI-ImageDescription"
        text = f'<?xml version="1.0" encoding="utf-16"?><{root}>{content}</{root}>'
        return {"description": text, "software": "PerkinElmer-QPI"}

    channels = (
        "<Name>DAPI</Name><Color>0,0,255</Color>",
        "<Name>Opal 570</Name><Biomarker>CD8</Biomarker><Color>255,128,0</Color>",
    )
    with tifffile.TiffWriter(path) as writer:
        for channel in channels:
            writer.write(GREY, **described(channel), **PER_CENTIMETRE, **TILED)
        writer.write(RGB[::8, ::8], metadata=None, **described(""))
        for channel in channels:
            writer.write(GREY[::2, ::2], subfiletype=1, **described(channel), **TILED)
    image, found = open_image(path), metadata_of(path)
    assert (image.axes, image.levels, image.series_count) == ((("C", 2),), 2, 1)
    assert (found.channel_names, found.channel_colours) == (("DAPI", "CD8"), (BLUE, ORANGE))
    assert found.dropped == ("the rest of the QPTIFF metadata", "the thumbnail picture")


def test_each_image_of_an_scn_has_its_own_size_and_channels(path):
    channels = (
        '<channelSettings><channel index="1" name="TX2" rgb="#ff8000"/>'
        '<channel index="0" name="405" rgb="#0000ff"/></channelSettings>'
    )
    planes = [f'c="{c}" z="{z}" ifd="{1 + 2 * c + z}"' for c in (0, 1) for z in (0, 1)]
    description = scn_description(
        scn_image(['ifd="0"'], 'sizeX="960000" sizeY="640000"'),
        scn_image(planes, 'sizeX="48000" sizeY="32000" spacingZ="400"', channels),
    )
    with tifffile.TiffWriter(path) as writer:
        writer.write(RGB, description=description, **TILED)
        for _ in planes:
            writer.write(GREY, **TILED)
    found = metadata_of(path, 1)
    assert metadata_of(path).pixel_size == (10, 10, MICROMETRE)
    assert (found.pixel_size, found.z_step) == ((0.5, 0.5, MICROMETRE), (0.4, MICROMETRE))
    assert (found.channel_names, found.channel_colours) == (("405", "TX2"), (BLUE, ORANGE))


def test_the_focal_planes_of_an_ndpi_have_their_step(path):
    with tifffile.TiffWriter(path) as writer:
        for nanometres in (-1200, 0, 1200):
            tags = [(271, 2, 0, "Hamamatsu"), (65420, 4, 1, 1), (65424, 9, 1, nanometres)]
            writer.write(RGB, extratags=tags, metadata=None)
    assert (open_image(path).axes, metadata_of(path).z_step) == ((("Z", 3),), (1.2, MICROMETRE))


def write_lsm(path, names, colours, thumbnails=True):
    """Two slices. The colours' block follows the file's end, where the header points."""
    header = bytearray(224)
    struct.pack_into("<Ii5i", header, 0, 0x0400494C, len(header), 96, 64, 2, len(names), 1)
    struct.pack_into("<3d", header, 40, 2.5e-7, 5e-7, 2e-6)
    planes = np.stack([GREY] * len(names)).astype("u1").squeeze()
    options = {"metadata": None, "photometric": "rgb", "planarconfig": "separate"}
    if len(names) == 1:
        options = {"metadata": None, "colormap": np.outer([0, 0, 256], range(256)).astype("u2")}
    with tifffile.TiffWriter(path) as writer:
        for tags in ([(34412, 1, len(header), bytes(header))], []):
            writer.write(planes, extratags=tags, **options)
            if thumbnails:
                writer.write(RGB[:8, :8], subfiletype=1, metadata=None)
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(header) + 108, len(content))
    packed = b"".join(bytes((*colour, 0)) for colour in colours)
    texts = b"".join(struct.pack("<I", len(name) + 1) + name + b"\0" for name in names)
    sizes = 40 + len(packed + texts), len(names), len(names), 40, 40 + len(packed), 0
    path.write_bytes(content + struct.pack("<6I16x", *sizes) + packed + texts)


def test_the_three_channels_of_an_lsm_are_not_rgb(path):
    write_lsm(path, [b"Ch1-T1", b"Ch2-T1", b"ChD"], [BLUE, ORANGE, (255, 255, 255)])
    found = metadata_of(path)
    assert (found.pixel_size, found.z_step) == ((0.25, 0.5, MICROMETRE), (2, MICROMETRE))
    assert (found.channel_names, found.is_rgb) == (("Ch1-T1", "Ch2-T1", "ChD"), False)
    assert found.channel_colours == (BLUE, ORANGE, (255, 255, 255))
    assert open_image(path).series_count == 1
    assert "the thumbnail picture" in found.dropped


@pytest.mark.parametrize("thumbnails", [True, False])
def test_the_palette_of_an_lsm_is_display(path, thumbnails):
    write_lsm(path, [b"Ch1"], [BLUE], thumbnails)
    np.testing.assert_array_equal(whole(open_image(path))[..., 0], GREY.astype("u1"))
    assert metadata_of(path).channel_colours == (BLUE,)


def tag_of(code, content):
    return {"extratags": [(code, 1, len(content), content)]}


def metaseries():
    items = {"state": ("bool", "on"), "x": ("float", 0.25), "y": ("float", 0.5)}
    items["units"] = "string", "um"
    listed = "".join(
        f'<prop id="spatial-calibration-{key}" type="{kind}" value="{value}"/>'
        for key, (kind, value) in items.items()
    )
    description = f"<MetaData><PlaneInfo>{listed}</PlaneInfo></MetaData>"
    return {"software": "MetaSeries", "description": description}


def fluoview():
    header = np.zeros(1, tifffile.TIFF.MM_HEADER)
    header["Dimensions"][0, :2] = [(b"X", 96, 0, 0.25, b"um"), (b"Y", 64, 0, 500, b"nm")]
    return {"extratags": [(34361, 1, header.nbytes, header.tobytes()), (34362, 12, 8, (0.0,) * 8)]}


def micro_manager():
    text = json.dumps({"PixelSizeUm": 0.25})
    return {"extratags": [(51123, 2, 0, text)]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (tag_of(34682, b"[Scan]\r\nPixelWidth=2.5e-007\r\nPixelHeight=5e-007\r\n"), (0.25, 0.5)),
        (tag_of(34118, b"AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 0.25 \xb5m\r\n"), (0.25, 0.25)),
        (metaseries(), (0.25, 0.5)),
        (fluoview(), (0.25, 0.5)),
        (micro_manager(), (0.25, 0.25)),
        ({"software": "SI.LINE_FORMAT_VERSION = 1", **PER_CENTIMETRE}, (0.25, 0.5)),
        ({"software": "TVX TIFF", "description": "# Pixel_size 172e-6 m x 172e-6 m"}, (172, 172)),
    ],
)
def test_an_instrument_has_its_pixel_size(path, options, expected):
    tifffile.imwrite(path, GREY, metadata=None, **options)
    assert open_image(path).pixel_size == (*expected, MICROMETRE)


def test_a_metamorph_stack_has_its_pixel_size(path):
    planes = (33629, 5, 1, (2, 1))
    tifffile.imwrite(path, GREY, metadata=None, extratags=[(33628, 4, 8, (0,) * 8), planes])
    with tifffile.TiffFile(path) as file:
        first, second = (file.pages[0].tags[code] for code in (33628, 33629))
    content, end = bytearray(path.read_bytes()), path.stat().st_size
    # Its counts are of pairs and of planes, and its values are places in the file.
    struct.pack_into("<I", content, first.offset + 4, 4)
    struct.pack_into("<8I", content, first.valueoffset, 3, 1, 4, end, 5, end + 8, 6, end + 16)
    struct.pack_into("<I", content, second.offset + 8, end + 24)
    content += struct.pack("<5I4s6I", 1, 4, 1, 2, 3, b"um", 2, 1, 2451545, 0, 2451545, 0)
    path.write_bytes(content)
    assert open_image(path).pixel_size == (0.25, 0.5, MICROMETRE)


def test_an_olympus_file_has_its_pixel_size(path):
    def write(place):
        block = struct.pack("<4s54xHhhI", b"SIS0", 1, 1, 0, place)
        tifffile.imwrite(path, GREY, metadata=None, **tag_of(33560, block))
        return path.stat().st_size

    write(write(0))
    path.write_bytes(path.read_bytes() + struct.pack("<10xhdd84x", -6, 0.25, 0.5))
    assert open_image(path).pixel_size == (0.25, 0.5, MICROMETRE)


def test_micro_manager_sums_up_before_its_first_page(path):
    notes = {"PixelSize_um": 0.25, "z-step_um": 2, "ChNames": ["GFP"], "ChColors": [-0x00FF0100]}
    summary = json.dumps(notes).encode().ljust(200)
    header = struct.pack("<2sHI24xII", b"II", 42, 250, 2355492, len(summary))
    tags = (256, 4, 1, 2), (257, 4, 1, 1), (258, 3, 1, 8), (262, 3, 1, 1), (273, 4, 1, 240)
    tags += (279, 4, 1, 2), (51123, 2, 8, 242)
    page = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
    path.write_bytes(header + summary + b'\1\2{"a":1}\0' + page + bytes(4))
    found = metadata_of(path)
    assert (found.pixel_size, found.z_step) == ((0.25, 0.25, MICROMETRE), (2, MICROMETRE))
    assert (found.channel_names, found.channel_colours) == (("GFP",), ((0, 255, 0),))


def test_the_pages_of_an_indica_slide_are_its_channels(path):
    channels = '<channel id="0" name="a" rgb="255"/><channel id="1" name="b" rgb="16744448"/>'
    description = f"<indica><image><channels>{channels}</channels></image></indica>"
    options = {"description": description, "software": "IndicaLabsImageWriter v1.2"}
    tifffile.imwrite(path, np.stack([GREY] * 2), **options, **TILED)
    found = metadata_of(path)
    assert open_image(path).axes == (("C", 2),)
    assert (found.channel_names, found.channel_colours) == (("a", "b"), (BLUE, ORANGE))


def test_a_fluorescent_aperio_slide_has_its_dye(path):
    description = "Aperio Image Library\n96x64|Dye = DAPI|DisplayColor = 255"
    tifffile.imwrite(path, GREY, description=description, **TILED)
    found = metadata_of(path)
    assert (found.channel_names, found.channel_colours) == (("DAPI",), (BLUE,))


def test_a_gel_stores_the_roots_of_its_values(path):
    tags = [(33445, 4, 1, 2), (33446, 5, 1, (1, 4)), (33452, 2, 0, "Counts")]
    stored = np.array([[10, 200]], "u2")
    tifffile.imwrite(path, stored, photometric="miniswhite", extratags=tags, metadata=None)
    assert whole(open_image(path)).ravel().tolist() == [25, 10000]
    assert metadata_of(path).value_unit == "Counts"


@pytest.mark.parametrize("names", [["H&E"], ["before", "after"], ["a", "b", "c"]])
def test_ome_channels_may_each_be_rgb(path, names):
    notes = {"axes": "CYXS", "Channel": {"Name": names}, "PhysicalSizeX": 0.25}
    tifffile.imwrite(path, np.stack([RGB] * len(names)), ome=True, metadata=notes)
    image = open_image(path)
    assert (image.channel_names, image.pixel_size) == (tuple(names), (0.25, 0.25, MICROMETRE))
    assert (image.channels, image.frames) == (3, len(names))


def edit_description(path, old, new):
    description = tifffile.tiffcomment(path)
    assert old in description
    tifffile.tiffcomment(path, description.replace(old, new, 1).encode())


def write_ome(path):
    channels = {"Name": ["a", "b"], "Color": [0x0000FFFF, -0x007FFF01]}
    with tifffile.TiffWriter(path, ome=True) as writer:
        for size in (1, 2):
            notes = {"axes": "CYX", "Channel": channels, "PhysicalSizeX": size, "PhysicalSizeZ": 3}
            writer.write(np.stack([GREY] * 2), metadata=notes)


def test_one_bad_item_of_ome_loses_no_other_and_is_reported(path):
    write_ome(path)
    edit_description(path, 'PhysicalSizeX="1"', 'PhysicalSizeX="wide"')
    found = metadata_of(path)
    assert (found.pixel_size, found.z_step) == (None, (3, MICROMETRE))
    assert (found.channel_names, found.channel_colours) == (("a", "b"), (BLUE, ORANGE))
    assert found.dropped == ("the rest of the OME description (PhysicalSizeX)",)


def test_an_ome_image_with_a_malformed_size_is_not_left_out(path):
    write_ome(path)
    edit_description(path, 'SizeC="2"', 'SizeC="two"')
    planes = (each.frames * each.format.channels for each in ImageFile(path).contents.series)
    assert sum(planes) == 4


def test_an_ome_image_without_pixels_lends_no_other_its_size(path):
    write_ome(path)
    sizes = 'SizeX="96" SizeY="64" SizeC="1" SizeZ="1" SizeT="1" PhysicalSizeX="9"'
    empty = f'<Image><Pixels DimensionOrder="XYCZT" {sizes}><MetadataOnly/></Pixels></Image>'
    edit_description(path, "<Image ", f"{empty}<Image ")
    assert [open_image(path, n).pixel_size[0] for n in (0, 1)] == [1, 2]


@pytest.mark.parametrize(
    ("write", "old", "new"),
    [
        (write_ome, "<Pixels ", "<<Pixels "),
        (write_ome, 'SizeC="2"', 'SizeC="two"'),
        (write_ome, 'SamplesPerPixel="1"', 'SamplesPerPixel="3"'),
        (leica, "<view ", "<<view "),
        (leica, 'ifd="1"', 'ifd="7"'),
        (philips, '"0.001"', '"wide"'),
        (aperio, "0.25", "0.2.5"),
    ],
)
def test_a_malformed_description_does_not_refuse_the_pixels(path, write, old, new):
    write(path)
    edit_description(path, old, new)
    expected = GREY[..., None] if write is write_ome else RGB
    np.testing.assert_array_equal(whole(open_image(path)), expected)
    assert metadata_of(path).dropped
