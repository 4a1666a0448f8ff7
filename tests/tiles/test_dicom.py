"""DICOM files and folders, as pydicom writes them, as it ships them and as they are published."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

import tileloupe
from tests.tiles import instruments
from tileloupe.cli import main
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.readers import NoImageFolder

pydicom = pytest.importorskip("pydicom")
uid, encaps = pydicom.uid, pydicom.encaps

SHIPPED = Path(pydicom.__file__).parent / "data" / "test_files"
AXIAL, SAGITTAL = [1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1]
PATIENT = {
    "PatientName": "Zebedee^Quux",
    "PatientID": "ID77123",
    "PatientBirthDate": "19470302",
    "StudyDate": "20110913",
    "SeriesDescription": "Zebedee's knee",
    "ImageComments": "Zebedee moved",
    "RescaleType": "Zebedee",
    "InstitutionName": "Quux Clinic",
}


def noise(*shape, dtype=np.uint16, low=0, high=200):
    return np.random.default_rng(0).integers(low, high, shape).astype(dtype)


def item(**elements):
    dataset = pydicom.Dataset()
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def groups(**sequences):
    return item(**{f"{name}Sequence": [item(**each)] for name, each in sequences.items()})


def written(path, frames, syntax=uid.ExplicitVRLittleEndian, **elements):
    """`frames` is shaped (frames, height, width, samples)."""
    count, height, width, samples = frames.shape
    usual = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": "1.2.3",
        "NumberOfFrames": count,
        "Rows": height,
        "Columns": width,
        "SamplesPerPixel": samples,
        "PhotometricInterpretation": "RGB" if samples == 3 else "MONOCHROME2",
        "PlanarConfiguration": 0,
        "BitsAllocated": 8 * frames.itemsize,
        "BitsStored": 8 * frames.itemsize,
        "PixelRepresentation": int(frames.dtype.kind == "i"),
        "FloatPixelData" if frames.dtype.kind == "f" else "PixelData": frames.tobytes(),
    }
    dataset = item(**usual | elements)
    dataset.file_meta = pydicom.dataset.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_slices(folder, depths, name="IM", **elements):
    """Each is filled with its index."""
    for index, depth in enumerate(depths):
        place = {"ImagePositionPatient": [0, 0, depth], "ImageOrientationPatient": AXIAL}
        frames = np.full((1, 4, 6, 1), index, np.uint16)
        written(folder / f"{name}{index}", frames, InstanceNumber=index + 1, **place | elements)
    return folder


def frames_of(path, series=0):
    with tileloupe.tiles.image.Image(ImageFile(path), series) as image:
        return instruments.all_frames(image)


def indices_of(path):
    return frames_of(path)[:, 0, 0, 0].tolist()


def series_of(path):
    [series] = ImageFile(path).contents.series
    return series


def cut(path, lost):
    path.write_bytes(path.read_bytes()[:-lost])
    return path


@instruments.needs_public_files
@pytest.mark.filterwarnings("ignore:.*gaps between")
@pytest.mark.parametrize("name", instruments.names_in("dicom"))
def test_public_files(name, tmp_path):
    stated = instruments.EXPECTED[name]
    instruments.assert_as_published(name, tmp_path, tolerance=1 if stated.get("lossy") else 0)
    found, size = series_of(instruments.path_of(name, tmp_path)).metadata, stated["pixel_size"]
    assert found.pixel_size == pytest.approx((size["x"], size["y"], "mm"))
    assert found.z_step == ((size["z"], "mm") if "z" in size else None)
    assert bool(found.cautions) == ("gap" in name)
    assert (found.value_unit == "HU") == ("/ct_" in name)


@pytest.mark.parametrize(
    ("name", "original"),
    [
        *(
            (f"MR_small_{kind}", "MR_small")
            for kind in ("RLE", "bigendian", "implicit", "jp2klossless", "jpeg_ls_lossless")
        ),
        ("SC_rgb_jpeg", "SC_rgb_jpeg_dcmd"),
        ("SC_rgb_jpeg_gdcm", "SC_rgb_rle"),
        ("SC_rgb_small_odd_big_endian", "SC_rgb_small_odd"),
        *((name, name) for name in ("ExplVR_BigEnd", "image_dfl", "SC_rgb_rle_16bit_2frame")),
        *((name, name) for name in ("SC_ybr_full_422_uncompressed", "J2K_pixelrep_mismatch")),
        *(
            (name, name)
            for name in ("examples_jpeg2k", "examples_ybr_color", "SC_rgb_dcmtk_+eb+cr")
        ),
        ("SC_jpeg_no_color_transform", "SC_jpeg_no_color_transform"),
    ],
)
def test_other_programs_files_read_as_in_pydicom(name, original):
    expected = pydicom.dcmread(SHIPPED / f"{original}.dcm").pixel_array
    frames = frames_of(SHIPPED / f"{name}.dcm").reshape(expected.shape)
    assert np.abs(frames.astype(int) - expected).max() <= ("ybr_color" in name)


def test_palettes_bits_and_doses_of_other_programs():
    dataset = pydicom.dcmread(path := SHIPPED / "examples_palette.dcm")
    colours = pydicom.pixels.apply_color_lut(dataset.pixel_array, dataset)
    assert np.array_equal(frames_of(path)[0], colours)
    dataset = pydicom.dcmread(path := SHIPPED / "liver_1frame.dcm")
    assert np.array_equal(frames_of(path)[0, ..., 0], dataset.pixel_array * 255)
    dataset = pydicom.dcmread(path := SHIPPED / "rtdose.dcm")
    assert np.allclose(frames_of(path)[..., 0], dataset.pixel_array * dataset.DoseGridScaling)
    assert series_of(path).metadata.z_step == (5, "mm")


@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize(
    ("syntax", "codec", "options", "tolerance"),
    [
        (uid.JPEGExtended12Bit, "jpeg8", {"level": 100, "bitspersample": 12}, 2),
        (uid.JPEGLossless, "jpeg8", {"lossless": True, "predictor": 6, "bitspersample": 12}, 0),
        (uid.JPEGLSLossless, "jpegls", {}, 0),
        (uid.JPEG2000Lossless, "jpeg2k", {"codecformat": "j2k", "bitspersample": 12}, 0),
        (uid.HTJ2KLossless, "htj2k", {"reversible": True}, 0),
    ],
)
def test_twelve_bits_compressed(syntax, codec, options, tolerance, is_signed, tmp_path):
    frames = noise(2, 33, 41, 1, low=10, high=2000, dtype=np.int16 if is_signed else np.uint16)
    frames[1] = -frames[1] if is_signed else frames[1] + 2000
    stored = frames if codec == "htj2k" else frames.view(np.uint16) & 0xFFF
    coded = [
        bytes(getattr(imagecodecs, f"{codec}_encode")(each[..., 0], **options)) for each in stored
    ]
    path = written(
        tmp_path / "a", frames, syntax, BitsStored=12, PixelData=encaps.encapsulate(coded)
    )
    assert np.abs(frames_of(path).astype(int) - frames).max() <= tolerance


@pytest.mark.parametrize("table", ["basic", "extended", "none"])
def test_frames_are_found_among_fragments(table, tmp_path):
    frames = noise(5, 20, 30, 1)
    coded = [bytes(imagecodecs.jpegls_encode(each[..., 0])) for each in frames]
    elements = {"PixelData": encaps.encapsulate(coded, 3, has_bot=table == "basic")}
    if table == "extended":
        keywords = "PixelData", "ExtendedOffsetTable", "ExtendedOffsetTableLengths"
        elements = dict(zip(keywords, encaps.encapsulate_extended(coded), strict=True))
    elements["DataSetTrailingPadding"] = bytes(10)
    path = written(tmp_path / "a", frames, uid.JPEGLSLossless, **elements)
    with tileloupe.open(path) as image, ThreadPoolExecutor(4) as pool:
        read = list(pool.map(lambda frame: image.read(0, 0, 30, 20, frame=frame), range(5)))
    assert np.array_equal(read, frames)
    for lost in (40, 1000):
        with pytest.raises(ImageError, match="cut off"):
            tileloupe.open(cut(path, lost))


@pytest.mark.parametrize("padding", [b"", b"\0\0"])
@pytest.mark.parametrize(("samples", "dtype"), [(1, "u1"), (1, "i2"), (3, "u1")])
def test_rle_of_an_odd_size(samples, dtype, padding, tmp_path):
    """Some writers pad the decoded segment, and all pad the coded one."""
    frames = noise(1, 3, 5, samples, dtype=dtype)
    planes = frames.astype(f">{dtype}").view(np.uint8).reshape(15, -1).T
    segments = [b"\x0e" + plane.tobytes() + padding for plane in planes]
    offsets = [64 + index * len(segments[0]) for index in range(len(segments))]
    head = np.array([len(segments), *offsets], "<u4").tobytes().ljust(64, b"\0")
    coded = encaps.encapsulate([head + b"".join(segments)])
    assert np.array_equal(
        frames_of(written(tmp_path / "a", frames, uid.RLELossless, PixelData=coded)), frames
    )


@pytest.mark.parametrize(
    ("order", "is_implicit"), [("<", True), ("<", False), (">", False)], ids=str
)
def test_a_file_with_no_preamble(order, is_implicit, tmp_path):
    frames = noise(1, 4, 6, 1)
    dataset = pydicom.Dataset(pydicom.dcmread(written(tmp_path / "a", frames)))
    dataset.PixelData = frames.astype(f"{order}u2").tobytes()
    encoding = {"implicit_vr": is_implicit, "little_endian": order == "<"}
    pydicom.dcmwrite(tmp_path / "b.dcm", dataset, **encoding)
    assert b"DICM" not in (tmp_path / "b.dcm").read_bytes()
    assert np.array_equal(frames_of(tmp_path / "b.dcm"), frames)


def test_unused_bits_are_cleared_and_the_sign_is_kept(tmp_path):
    stored = np.array([0x0FFF, 0xA800, 0x57FF], np.uint16).reshape(1, 1, 3, 1)
    for elements, values in [
        ({"HighBit": 11}, [4095, 2048, 2047]),
        ({"HighBit": 11, "PixelRepresentation": 1}, [-1, -2048, 2047]),
        ({"HighBit": 15}, [0x0FF, 0xA80, 0x57F]),
    ]:
        path = written(tmp_path / "a", stored, BitsStored=12, **elements)
        assert frames_of(path).ravel().tolist() == values


def test_floats_planes_and_deflated_frames(tmp_path):
    floats = noise(2, 4, 6, 1, dtype=np.float32) / 7
    assert np.array_equal(frames_of(written(tmp_path / "a", floats)), floats)
    colour = noise(3, 5, 7, 3, dtype=np.uint8)
    planes = {"PixelData": np.moveaxis(colour, 3, 1).tobytes(), "PlanarConfiguration": 1}
    path = written(tmp_path / "b", colour, uid.DeflatedExplicitVRLittleEndian, **planes)
    assert np.array_equal(frames_of(path), colour)
    with pytest.raises(ImageError, match="cut off"):
        frames_of(cut(path, 50))


def test_look_up_tables(tmp_path):
    stored = np.array([0, 10, 11, 12, 200], np.uint8).reshape(1, 1, 5, 1)
    table = item(LUTDescriptor=[3, 10, 16])
    table.add_new("LUTData", "US", [500, 700, 60000])
    path = written(tmp_path / "a", stored, ModalityLUTSequence=[table])
    assert frames_of(path).ravel().tolist() == [500, 500, 700, 60000, 60000]
    for name in ("hotiron", "spring"):  # The second is segmented.
        palette = pydicom.dcmread(SHIPPED.parent / "palettes" / f"{name}.dcm")
        elements = {each.keyword: each.value for each in palette.group_dataset(0x28)}
        path = written(
            tmp_path / name, stored, PhotometricInterpretation="PALETTE COLOR", **elements
        )
        assert np.array_equal(
            frames_of(path), pydicom.pixels.apply_color_lut(stored[..., 0], palette)
        )


def test_monochrome1_and_the_window_affect_only_the_display(tmp_path):
    frames = noise(1, 4, 6, 1)
    display = {"WindowCenter": [40, 300], "WindowWidth": [400, 1500], "PixelSpacing": [2, 3]}
    path = written(tmp_path / "a", frames, PhotometricInterpretation="MONOCHROME1", **display)
    found = series_of(path).metadata
    assert np.array_equal(frames_of(path), frames)
    assert found.display_ranges == ((-160, 239),)
    assert found.channel_tables[0][::3] == bytes(range(255, -1, -1))
    assert found.pixel_size == (3, 2, "mm")


def test_a_cine_runs_in_time(tmp_path):
    region = item(PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3)
    region.PhysicalDeltaX, region.PhysicalDeltaY = 0.025, 0.05
    elements = {"FrameTime": 40, "SequenceOfUltrasoundRegions": [region]}
    for name in "ab":
        written(tmp_path / name, noise(3, 4, 6, 1), **elements)
    first, second = ImageFile(tmp_path).contents.series
    assert first.axes == second.axes == (("T", 3),)
    assert (first.metadata.time_step, first.metadata.pixel_size) == ((40, "ms"), (0.25, 0.5, "mm"))


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("has_lengths", [True, False])
def test_enhanced_frames_are_sorted_and_scaled_each_by_its_own_slope(syntax, has_lengths, tmp_path):
    frames, places = noise(6, 4, 6, 1), [(2, 4), (1, 4), (1, 0), (2, 2), (2, 0), (1, 2)]
    own = [
        groups(
            PlanePosition={"ImagePositionPatient": [-depth, 0, 0]},
            FrameContent={"TemporalPositionIndex": moment},
            PixelValueTransformation={"RescaleSlope": index / 2, "RescaleIntercept": -5},
        )
        for index, (moment, depth) in enumerate(places)
    ]
    for element in (each for group in own for each in group):
        element.is_undefined_length = not has_lengths
    shared = groups(
        PlaneOrientation={"ImageOrientationPatient": SAGITTAL},
        PixelMeasures={"PixelSpacing": [1, 2]},
    )
    elements = {"PerFrameFunctionalGroupsSequence": own, "SharedFunctionalGroupsSequence": [shared]}
    path = written(tmp_path / "a", frames, syntax, **elements)
    series = series_of(path)
    assert series.axes == (("T", 2), ("Z", 3))
    assert (series.metadata.z_step, series.metadata.pixel_size) == ((2, "mm"), (2, 1, "mm"))
    assert np.array_equal(frames_of(path), [frames[at] * (at / 2) - 5 for at in (2, 5, 1, 4, 3, 0)])


def test_a_folder_is_sorted_by_position_whatever_else_it_holds(tmp_path):
    write_slices(tmp_path, [5, 0, 7.5, 2.5])
    members = set(tmp_path.iterdir())
    (tmp_path / "notes.txt").write_text("knee")
    (tmp_path / "LOCKFILE").touch()
    (tmp_path / "DICOMDIR").write_bytes((SHIPPED / "dicomdirtests" / "DICOMDIR").read_bytes())
    assert set(ImageFile(tmp_path).contents.other_files) == members
    (tmp_path / "report.dcm").write_bytes((SHIPPED / "test-SR.dcm").read_bytes())
    series = series_of(tmp_path)
    assert (series.axes, series.metadata.z_step) == ((("Z", 4),), (2.5, "mm"))
    assert not series.metadata.cautions
    assert indices_of(tmp_path) == [1, 3, 0, 2]


def test_a_folder_with_several_series(tmp_path):
    write_slices(tmp_path, [0, 1], "A", SeriesInstanceUID="1.9", SeriesNumber=10, Modality="MR")
    write_slices(tmp_path, [0, 1, 2], "B", SeriesNumber=2, Modality="CT")
    write_slices(
        tmp_path, [0], "C", SeriesNumber=2, Modality="CT", ImageOrientationPatient=SAGITTAL
    )
    found = [(each.metadata.name, each.frames) for each in ImageFile(tmp_path).contents.series]
    assert found == [("CT 2", 3), ("CT 2", 1), ("MR 10", 2)]


def test_repeated_positions_become_time(tmp_path):
    write_slices(tmp_path, [3, 3, 3, 0, 0, 0])
    assert series_of(tmp_path).axes == (("T", 3), ("Z", 2))
    assert indices_of(tmp_path) == [3, 0, 4, 1, 5, 2]
    (tmp_path / "IM4").unlink()
    series = series_of(tmp_path)
    assert (series.axes, series.metadata.z_step) == ((("I", 5),), None)
    assert "missing" in series.metadata.cautions[0]


@pytest.mark.parametrize(
    ("name", "kept", "words"),
    [("IM2", None, "uneven"), *(("IM4", kept, "cannot be read") for kept in (0, 60, 200, 400, -9))],
)
def test_a_lost_slice_is_said(name, kept, words, tmp_path):
    path = write_slices(tmp_path, range(5)) / name
    path.unlink() if kept is None else path.write_bytes(path.read_bytes()[:kept])
    with pytest.warns(UserWarning, match=words):
        assert tileloupe.open(tmp_path).frames == 4
    assert series_of(tmp_path).metadata.z_step is None


def test_a_slice_that_goes_after_opening_is_an_error(tmp_path):
    image = tileloupe.open(write_slices(tmp_path, range(3)))
    (tmp_path / "IM1").unlink()
    with pytest.raises(ImageError, match="frame 1"):
        instruments.all_frames(image)


def test_tilted_slices_are_said(tmp_path):
    for index in range(3):
        write_slices(tmp_path, [0], f"{index}-", ImagePositionPatient=[0, index, 3 * index])
    found = series_of(tmp_path).metadata
    assert found.z_step == (3, "mm")
    assert "tilted" in found.cautions[0]


def test_other_folders_are_declined_without_pydicom(tmp_path):
    write_slices(tmp_path, [0])
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", noise(4, 6))
    with pytest.raises(NoImageFolder):
        ImageFile(tmp_path)
    script = (
        "import sys, pathlib, tileloupe.tiles.readers as r, tileloupe.tiles.readers.dicom as d;"
        "assert not d.read(r.Candidate(pathlib.Path(sys.argv[1]), b'', 0));"
        "assert 'pydicom' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


def test_what_is_not_read_is_named(tmp_path):
    video = {"PixelData": encaps.encapsulate([bytes(8)])}
    for path, words in [
        (SHIPPED / "test-SR.dcm", "no image: a structured report"),
        (SHIPPED / "rtplan.dcm", "no image: RT Plan"),
        (SHIPPED / "dicomdirtests" / "DICOMDIR", "only lists files"),
        (written(tmp_path / "a", noise(1, 4, 6, 1), uid.MPEG4HP41, **video), "MPEG-4.*not read"),
    ]:
        with pytest.raises(ImageError, match=words) as caught:
            tileloupe.open(path)
        assert "damaged" not in str(caught.value)


def test_a_file_cut_anywhere_is_said_to_be(tmp_path):
    whole = written(tmp_path / "a.dcm", noise(1, 4, 6, 1), **PATIENT).read_bytes()
    for kept in range(132, len(whole), 3):
        (tmp_path / "a.dcm").write_bytes(whole[:kept])
        with pytest.raises(ImageError, match=r"cut off before the end of its pixels$"):
            tileloupe.open(tmp_path / "a.dcm")


def tiles_of(picture, side=8):
    height, width, samples = picture.shape
    padded = np.pad(picture, ((0, -height % side), (0, -width % side), (0, 0)))
    rows = padded.reshape(len(padded) // side, side, -1, side, samples)
    return rows.swapaxes(1, 2).reshape(-1, side, side, samples)


def write_level(path, size, tiles, kind="VOLUME", **elements):
    usual = {
        "SOPClassUID": uid.VLWholeSlideMicroscopyImageStorage,
        "ImageType": ["ORIGINAL", "PRIMARY", kind, "NONE"],
        "TotalPixelMatrixColumns": size[0],
        "TotalPixelMatrixRows": size[1],
        "DimensionOrganizationType": "TILED_FULL",
    }
    return written(path, tiles, **usual | elements)


def test_a_folder_of_levels_is_one_pyramid(tmp_path):
    picture = noise(20, 30, 3, dtype=np.uint8)
    tiles, half = tiles_of(picture), picture[::2, ::2]
    write_level(tmp_path / "a", (15, 10), tiles_of(half))
    write_level(tmp_path / "b", (30, 20), tiles[5:], ConcatenationFrameOffsetNumber=5)
    write_level(tmp_path / "c", (30, 20), tiles[:5], ConcatenationFrameOffsetNumber=0)
    write_level(tmp_path / "d", (8, 8), tiles[:1], "LABEL")
    with tileloupe.open(tmp_path) as image:
        assert (image.series_count, image.level_sizes) == (1, ((30, 20), (15, 10)))
        assert np.array_equal(image.read(0, 0, 30, 20), picture)
        assert np.array_equal(image.read(0, 0, 15, 10, level=1), half)
    (tmp_path / "b").unlink()
    with pytest.warns(UserWarning, match="tiles are missing"):
        image = tileloupe.open(tmp_path)
    assert np.array_equal(image.read(0, 0, 30, 8), picture[:8])
    with pytest.raises(ImageError, match="tile is missing"):
        image.read(0, 0, 30, 20)


@pytest.mark.parametrize("is_one_file", [True, False])
def test_a_slide_with_focal_planes_and_optical_paths(is_one_file, tmp_path):
    planes, names = noise(2, 3, 10, 12, 1), ["DAPI", "FITC"]
    for paths in [[0, 1]] if is_one_file else [[0], [1]]:
        write_level(
            tmp_path / str(paths[0]),
            (12, 10),
            np.concatenate([tiles_of(plane) for at in paths for plane in planes[at]]),
            TotalPixelMatrixFocalPlanes=3,
            OpticalPathSequence=[item(OpticalPathIdentifier=names[at]) for at in paths],
            SharedFunctionalGroupsSequence=[groups(PixelMeasures={"SpacingBetweenSlices": 0.002})],
        )
    series = series_of(tmp_path)
    assert series.axes == (("Z", 3), ("C", 2))
    assert (series.metadata.channel_names, series.metadata.z_step) == (tuple(names), (0.002, "mm"))
    assert np.array_equal(frames_of(tmp_path), planes.swapaxes(0, 1).reshape(6, 10, 12, 1))


@pytest.mark.parametrize("corners", [[(8, 8), (0, 0)], [(11, 5), (-2, 1)]])
def test_a_sparse_slide_is_missing_where_it_has_no_tile(corners, tmp_path):
    tiles, canvas = noise(2, 8, 8, 3, dtype=np.uint8), np.full((24, 32, 3), -1)
    own = []
    for tile, (x, y) in zip(tiles, corners, strict=True):
        canvas[y : y + 8, x + 8 : x + 16] = tile
        place = {
            "ColumnPositionInTotalImagePixelMatrix": x + 1,
            "RowPositionInTotalImagePixelMatrix": y + 1,
            "ZOffsetInSlideCoordinateSystem": x,
        }
        own.append(groups(PlanePositionSlide=place))
    sparse = {"DimensionOrganizationType": "TILED_SPARSE", "PerFrameFunctionalGroupsSequence": own}
    expected = canvas[:14, 8:26]
    with tileloupe.open(write_level(tmp_path / "a", (18, 14), tiles, **sparse)) as image:
        assert image.frames == 1
        assert np.array_equal(image.missing(0, 0, 18, 14), expected < 0)
        assert np.array_equal(image.read(0, 0, 18, 14)[expected >= 0], expected[expected >= 0])


@pytest.mark.filterwarnings("ignore:Incorrect value for Specific Character Set")
def test_patient_details_stay_out_of_exports_and_messages(tmp_path):
    (folder := tmp_path / "scan").mkdir()
    elements = PATIENT | {"SpecificCharacterSet": "ISO IR 100", "RescaleIntercept": -1024}
    cut(write_slices(folder, range(4), "Zebedee", **elements) / "Zebedee3", 9)
    output, said = tmp_path / "out.ome.tif", b""
    for arguments in (["info", "--json", folder], ["run", folder, "-o", output]):
        done = subprocess.run([sys.executable, "-m", "tileloupe", *arguments], capture_output=True)
        assert done.returncode == 0, done.stderr
        said += done.stdout + done.stderr
    assert b"cannot be read" in said
    assert b"Character Set" not in said
    assert tifffile.imread(output)[:, 0, 0].tolist() == [-1024, -1023, -1022]
    everything = said + output.read_bytes() + repr(series_of(folder).metadata).encode()
    for detail in (b"Zebedee", b"Quux", b"ID77123", b"19470302", b"20110913"):
        assert detail not in everything


def command(*words):
    return main([*map(str, words), "--backend", "cpu"])


def test_a_stack_of_slices_is_in_order_of_position(tmp_path):
    write_slices(tmp_path, [4, 0, 2])
    assert not command("run", tmp_path / "IM1", "--stack", "-o", tmp_path / "a.npy")
    assert np.load(tmp_path / "a.npy")[:, 0, 0].tolist() == [1, 2, 0]


@pytest.mark.parametrize("named", ["study", "study/*", "study/**"])
def test_a_batch_takes_each_series_as_one_input(tmp_path, capsys, named):
    for name, depths in (("a", [0, 1, 2]), ("b", [0, 1, 2, 4])):
        (tmp_path / "study" / name).mkdir(parents=True)
        write_slices(tmp_path / "study" / name, depths, "Zebedee")
    assert not command("run", tmp_path / named, "-o", tmp_path / "out", "-f", "project:Z,max")
    highest = [frames_of(tmp_path / f"out/{name}.tif").max() for name in "ab"]
    assert highest == [2, 3]
    capsys.readouterr()
    assert not command("objects", tmp_path / named, "-o", tmp_path / "out/t.csv", "-f", "invert")
    assert "uneven" in capsys.readouterr().err
    assert not any(b"Zebedee" in each.read_bytes() for each in (tmp_path / "out").iterdir())


def test_ct_that_misses_int16_by_its_intercept_keeps_a_range_of_16_bits(tmp_path):
    stored = noise(1, 20, 30, 1, dtype=np.int16, high=3000)
    path = written(tmp_path / "a.dcm", stored, RescaleSlope=1, RescaleIntercept=-1024)
    np.testing.assert_array_equal(frames_of(path), stored - 1024)
    assert not command("run", path, "-o", tmp_path / "a.png")
    np.testing.assert_array_equal(frames_of(tmp_path / "a.png"), stored.astype(int) + 2**15)
    assert not command("run", path, "-o", tmp_path / "a.npy", "-f", "threshold:level=0")
    expected = np.where(stored[0, ..., 0] > 1024, 2**15 - 1, -(2**15)) - 1024
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), expected)


def test_a_tiff_in_a_stack_with_slices_is_not_called_a_damaged_slice(tmp_path):
    write_slices(tmp_path, range(2))
    slices = sorted(tmp_path.iterdir())
    tifffile.imwrite(other := tmp_path / "other.tif", np.zeros((3, 3), np.uint8))
    refusal = pytest.raises(tileloupe.TileloupeError, match=r"other\.tif.*must be alike")
    with refusal, tileloupe.open([*slices, other]) as stack:
        stack.read(frame=2)
