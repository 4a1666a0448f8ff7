"""HDF5, FITS and MRC."""

import gzip
import struct
import sys
from importlib.util import find_spec

import h5py
import mrcfile
import numpy as np
import pytest
from astropy.io import fits

import tileloupe
from tests.support import run_python, whole
from tests.tiles.instruments import (
    EXPECTED,
    FOLDER,
    assert_as_published,
    names_in,
    needs_public_files,
    path_of,
)
from tests.tiles.reading import (
    assert_called_cut_off,
    assert_reads,
    assert_threads_agree_and_nothing_stays_open,
    series_of,
)
from tileloupe.tiles.errors import ImageError

DECTRIS = "hdf5/dectris_bitshuffle.tar"


def samples(*shape, dtype="uint16"):
    return np.random.default_rng(0).integers(1, 120, shape).astype(dtype)


def gzipped(path):
    packed = path.with_name(f"{path.name}.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    return packed


@needs_public_files
@pytest.mark.parametrize("name", [*names_in("fits", "mrc"), "hdf5/pilatus_saxs.hdf5"])
def test_public_files(name, tmp_path, capfd):
    frames = assert_as_published(name, tmp_path, is_bottom_up=name.startswith("fits"))
    stated, series = EXPECTED[name], series_of(FOLDER / name)
    found, size = series[0].metadata, stated["pixel_size"]
    assert (frames.dtype, len(series)) == (stated["dtype"], stated["series"] or 1)
    if size:
        assert found.pixel_size[:2] == pytest.approx((size["x"], size["y"]))
        assert found.z_step == (pytest.approx((size["z"], "Å")) if "z" in size else None)
    else:
        assert found.pixel_size is None
    assert_threads_agree_and_nothing_stays_open(FOLDER / name)
    assert_called_cut_off(FOLDER / name, tmp_path)
    assert capfd.readouterr() == ("", "")


def test_other_files_are_declined_before_a_library_is_loaded(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"words " * 500))
    for ending in ("map", "h5", "nd2", "lif"):
        (tmp_path / f"a.{ending}").write_bytes(b"words " * 500)
    code = f"""
import contextlib, pathlib, sys, tileloupe
for path in pathlib.Path({str(tmp_path)!r}).glob("a.*"):
    with contextlib.suppress(tileloupe.TileloupeError):
        tileloupe.open(path)
print(sorted({{"astropy", "mrcfile", "h5py", "nd2", "liffile"}} & set(sys.modules)))
"""
    assert run_python("-c", code).stdout.strip() == "[]"


@needs_public_files
def test_a_missing_filter_gets_its_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "hdf5plugin", None)
    monkeypatch.setattr(h5py.h5z, "filter_avail", lambda _: False)
    with pytest.raises(ImageError, match=r"bitshuffle.*pip install hdf5plugin$"):
        tileloupe.open(path_of(DECTRIS, tmp_path))


@needs_public_files
@pytest.mark.skipif(not find_spec("hdf5plugin"), reason="hdf5plugin is not installed")
def test_a_filter_is_loaded_when_it_is_needed(tmp_path):
    assert_as_published(DECTRIS, tmp_path)


@needs_public_files
def test_a_master_file_without_its_data_is_said(tmp_path):
    master = path_of(DECTRIS, tmp_path)
    master.with_name("test_00_data_000001.h5").unlink()
    with pytest.raises(ImageError, match=r"missing.*test_00_data_000001\.h5"):
        tileloupe.open(master)
    with pytest.warns(UserWarning, match="Therm_6_2_000001.h5"):
        image = tileloupe.open(FOLDER / "hdf5/virtual_source_missing.nxs")
    assert image.pixel_size == (7.5e-5, 7.5e-5, "m")
    with pytest.raises(ImageError, match=r"Therm_6_2_000001\.h5 is missing"):
        image.read(0, 0, 1, 1)


def test_the_default_signal_comes_first_through_its_external_link(tmp_path):
    frames, path = samples(3, 40, 9), tmp_path / "a.nxs"
    with h5py.File(tmp_path / "frames.h5", "w") as file:
        file.create_dataset("frames", data=frames, chunks=(2, 8, 8), compression="gzip")
    with h5py.File(path, "w") as file:
        file.attrs["default"] = "second"
        for name in ("first", "second"):
            file.create_group(name).attrs.update(NX_class="NXentry", default="plot")
            file.create_group(f"{name}/plot").attrs.update(NX_class="NXdata", signal="counts")
        file["first/plot/counts"], file["flat"] = samples(50, 50), samples(60, 60)
        file["second/plot/counts"] = h5py.ExternalLink("frames.h5", "frames")
        file["again"], file["first/loop"] = h5py.SoftLink("/flat"), file["first"]
        detector = file.create_group("second/detector")
        detector.attrs["NX_class"] = "NXdetector"
        for name, value, unit in (("x_pixel_size", 55, "um"), ("y_pixel_size", 75, "um")):
            detector.create_dataset(name, data=value).attrs["units"] = unit
        detector["frame_time"] = 0.5
    series = series_of(path)
    names = [each.metadata.name for each in series]
    assert names == ["second/plot/counts", "first/plot/counts", "again"]
    assert [each.metadata.pixel_size for each in series] == [(55, 75, "µm"), None, None]
    assert (series[0].axes, series[0].metadata.time_step) == ((("T", 3),), (0.5, "s"))
    assert_reads(path, frames)
    assert_threads_agree_and_nothing_stays_open(path)
    with tileloupe.open(path) as image:
        whole(image)
        h5py.File(tmp_path / "frames.h5", "r+").close()


def write_virtual(folder, frames):
    """Even frames come from one file and odd ones from another."""
    layout = h5py.VirtualLayout(frames.shape, frames.dtype)
    for first, name in enumerate(("even.h5", "odd.h5")):
        with h5py.File(folder / name, "w") as file:
            file.create_dataset("data", data=frames[first::2], chunks=(1, *frames.shape[1:]))
        layout[first::2] = h5py.VirtualSource(name, "data", frames[first::2].shape)
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    return folder / "a.h5"


@pytest.mark.parametrize("fault", ["missing", "cut off", "shorter"])
def test_a_virtual_dataset_never_gives_fill_values_for_a_source(tmp_path, fault):
    frames, odd = samples(4, 8, 9), tmp_path / "odd.h5"
    path = write_virtual(tmp_path, frames)
    assert_reads(path, frames)
    opened_before = tileloupe.open(path)
    if fault == "missing":
        odd.unlink()
    elif fault == "cut off":
        odd.write_bytes(odd.read_bytes()[:-50])
    else:
        with h5py.File(odd, "r+") as file:
            file["data"].resize(1, axis=0)
    with pytest.warns(UserWarning, match=fault):
        image = tileloupe.open(path)
    np.testing.assert_array_equal(whole(image, frame=2)[..., 0], frames[2])
    for each in (image, opened_before):
        with pytest.raises(ImageError, match=r"odd\.h5"):
            whole(each, frame=3)


def test_chunks_that_were_never_written_are_said(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", (3, 8, 8), "u1", chunks=(1, 8, 8))[0] = 1
    with pytest.warns(UserWarning, match="never written"):
        tileloupe.open(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("shape", "attributes", "axes", "order"),
    [
        ((5, 8, 9), {"element_size_um": [2, 0.5, 0.25]}, [("Z", 5)], (0, 1, 2)),
        ((8, 9, 3), {}, [], (0, 1, 2)),
        ((3, 8, 9), {"INTERLACE_MODE": "INTERLACE_PLANE"}, [], (1, 2, 0)),
        ((3, 8, 9), {"MATLAB_class": "uint16"}, [], (2, 1, 0)),
        ((2, 9, 8, 5), {"DIMENSION_LABELS": [*"txyz"]}, [("T", 2), ("Z", 5)], (0, 3, 2, 1)),
    ],
)
def test_hdf5_axes(tmp_path, shape, attributes, axes, order):
    stored, path = samples(*shape, dtype=">u2"), tmp_path / "a.h5"
    with h5py.File(path, "w", userblock_size=8192) as file:
        file.create_dataset("image", data=stored).attrs.update(attributes)
    with h5py.File(path):  # As in a notebook that has it open too.
        assert_reads(path, stored.transpose(order))
    (series,) = series_of(path)
    assert list(series.axes) == axes
    if "element_size_um" in attributes:
        assert (series.metadata.pixel_size, series.metadata.z_step) == (
            (0.25, 0.5, "µm"),
            (2, "µm"),
        )


def test_imaris_levels_lose_their_padding(tmp_path):
    def describe(group, **texts):
        group.attrs.update({key: np.array([*str(text)], "S1") for key, text in texts.items()})

    full, path = samples(2, 4, 10, 12), tmp_path / "a.ims"
    with h5py.File(path, "w") as file:
        for level, volumes in enumerate((full, full[:, ::2, ::2, ::2])):
            for number, volume in enumerate(volumes):
                name = f"DataSet/ResolutionLevel {level}/TimePoint 0/Channel {number}"
                file[f"{name}/Data"] = np.pad(volume, (0, 3))
                depth, height, width = volume.shape
                describe(file[name], ImageSizeX=width, ImageSizeY=height, ImageSizeZ=depth)
        ends = {"ExtMin0": 1, "ExtMax0": 7, "ExtMin1": 0, "ExtMax1": 5, "ExtMin2": 0, "ExtMax2": 8}
        describe(file.create_group("DataSetInfo/Image"), Unit="um", **ends)
        describe(file.create_group("DataSetInfo/Channel 0"), Name="GFP", Color="0.000 1.000 0.000")
    assert_reads(path, full)
    with tileloupe.open(path) as image:
        np.testing.assert_array_equal(whole(image, 1, 6)[..., 0], full[1, 2, ::2, ::2])
    found = series_of(path)[0].metadata
    assert (found.pixel_size, found.z_step) == ((0.5, 0.5, "µm"), (2, "µm"))
    assert (found.channel_names[0], found.channel_colours[0]) == ("GFP", (0, 255, 0))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i8", "u8", "f4", "f8"])
def test_fits_cubes_keep_their_type_and_stand_bottom_up(tmp_path, dtype):
    cube = samples(2, 3, 5, 7, dtype=dtype)
    fits.writeto(tmp_path / "a.fits", cube)
    for path in (tmp_path / "a.fits", gzipped(tmp_path / "a.fits")):
        assert_reads(path, cube[..., ::-1, :])


@pytest.mark.parametrize("kind", ["RICE_1", "GZIP_2", "HCOMPRESS_1"])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_tile_compressed_fits(tmp_path, kind, dtype):
    path = tmp_path / "a.fits.fz"
    fits.CompImageHDU(samples(2, 528, 16, dtype=dtype), compression_type=kind).writeto(path)
    assert_reads(path, fits.getdata(path)[:, ::-1])
    assert_called_cut_off(path, tmp_path)


@pytest.mark.parametrize("slope", [1, 0.5])
@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_fits_blanks_are_missing(tmp_path, slope, kind):
    unit = kind(np.array([[-9, 2, 4]] * 2, np.int16))
    unit.header.update(BSCALE=slope, BZERO=10, BLANK=-9)
    fits.HDUList([fits.PrimaryHDU(), unit]).writeto(tmp_path / "a.fits")
    with tileloupe.open(tmp_path / "a.fits") as image:
        assert image.missing(0, 0, 3, 1).ravel().tolist() == [True, False, False]
        assert image.read(1, 0, 2, 1).ravel().tolist() == [10 + 2 * slope, 10 + 4 * slope]


def test_a_turned_fits_with_a_malformed_card(tmp_path, capfd):
    cards = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "BUNIT": "ADU"}
    cards |= {"CD1_1": -0.3, "CD1_2": 0.4, "CD2_1": 0.4, "CD2_2": 0.3}
    fits.writeto(path := tmp_path / "a.fits", samples(4, 4), fits.Header(cards))
    path.write_bytes(path.read_bytes().replace(b"'ADU     '", b"ADU or so "))
    assert series_of(path)[0].metadata.pixel_size == pytest.approx((0.5, 0.5, "deg"))
    assert capfd.readouterr() == ("", "")


def test_a_fits_of_tables_is_named(tmp_path):
    fits.BinTableHDU(np.zeros(3, [("flux", "f4")])).writeto(tmp_path / "a.fits")
    with pytest.raises(ImageError, match="no image, but only tables"):
        tileloupe.open(tmp_path / "a.fits")


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i2", "u2", "f2", "f4", ">f4"])
def test_mrc_modes_also_packed_and_without_the_mark(tmp_path, dtype):
    volume, path = samples(3, 5, 7, dtype=dtype), tmp_path / "a.mrc"
    mrcfile.write(path, volume, voxel_size=(1, 2, 3))
    assert_reads(path, volume)
    assert_reads(gzipped(path), volume)
    overwrite(path, 208, bytes(8))
    assert_reads(path, volume)
    found = series_of(path)[0].metadata
    assert (found.pixel_size, found.z_step) == ((1, 2, "Å"), (3, "Å"))


def test_mrc_stacks_have_no_z_step(tmp_path):
    with mrcfile.new(tmp_path / "a.mrcs", samples(3, 5, 7)) as file:
        file.set_image_stack()
        file.voxel_size = 2
    (stack,) = series_of(tmp_path / "a.mrcs")
    assert (stack.axes, stack.metadata.z_step) == ((("I", 3),), None)
    mrcfile.write(tmp_path / "b.mrc", volumes := samples(2, 3, 5, 7))
    assert series_of(tmp_path / "b.mrc")[0].axes == (("I", 2), ("Z", 3))
    assert_reads(tmp_path / "b.mrc", volumes)


def test_complex_and_imod_modes_of_mrc(tmp_path):
    path = tmp_path / "a.mrc"
    mrcfile.write(path, np.array([[1 + 2j, 3 - 4j]], np.complex64))
    assert_reads(path, np.array([[[1, 2], [3, -4]]], np.float32))
    overwrite(path, 1024, bytes([0x21, 0x03, 0xF4, 0x05, 6, 7]))
    for width, height, mode, expected in (
        (3, 2, 101, [[1, 2, 3], [4, 15, 5]]),
        (2, 1, 16, [[[0x21, 3, 0xF4], [5, 6, 7]]]),
        (3, 1, 0, [[0x21, 3, 0xF4]]),
    ):
        overwrite(path, 0, struct.pack("<4i", width, height, 1, mode))
        overwrite(path, 152, b"IMOD")
        assert_reads(path, np.array(expected, np.uint8))
    overwrite(path, 12, struct.pack("<i", 7))
    with pytest.raises(ImageError, match="mode 7, which tileloupe does not read"):
        tileloupe.open(path)


@pytest.mark.parametrize("writer", [mrcfile.write, fits.writeto])
def test_a_whole_frame_is_the_callers_own(tmp_path, writer):
    writer(tmp_path / "a", np.full((2, 30, 40), 7, np.int16))
    with tileloupe.open(tmp_path / "a") as image:
        for _ in range(2):
            frame = image.read(0, 0, 40, 30, frame=1)
            assert (frame == 7).all()
            frame[:] = 0
