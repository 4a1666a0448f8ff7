"""Reading Zarr and OME-Zarr, and writing the latter. zarr and ome-zarr-models say what is right."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import xarray
import zarr

import tileloupe
from tests.support import wine_lacks
from tests.tiles import instruments
from tileloupe import TileloupeError
from tileloupe.cli import main
from tileloupe.tiles.image import ImageFile

NOISE = np.random.default_rng(0).integers(1, 4000, (2, 3, 2, 300, 530)).astype(np.uint16)
pytestmark = pytest.mark.filterwarnings("ignore:.*are not stored")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words):
    return main(["run", *map(str, words), "--backend", "cpu"])


@pytest.mark.parametrize("name", [n for n in instruments.names_in("zarr") if "pyramid" not in n])
def test_public_stores_have_their_published_values(name, tmp_path):
    instruments.assert_as_published(name, tmp_path)
    stated = instruments.EXPECTED[name]
    with tileloupe.open(instruments.path_of(name, tmp_path)) as image:
        assert image.series_count == stated["series"]
        assert list(image.channel_names) == stated.get("channels", [])
        size = stated["pixel_size"]
        assert image.pixel_size == (size and (size["x"], size["y"], "\N{MICRO SIGN}m"))


@instruments.needs_public_files
def test_a_level_with_fewer_slices_gives_the_one_at_the_same_depth(tmp_path):
    path = instruments.path_of("zarr/v04_pyramid.zarr.tar", tmp_path)
    with tileloupe.open(path) as image:
        assert image.level_sizes == ((1000, 1000), (500, 500), (250, 250))
        for frame in (0, 251, 499):
            theirs = zarr.open_array(path / "1", mode="r")[frame // 2]
            np.testing.assert_array_equal(image.read(0, 0, 500, 500, 1, frame)[..., 0], theirs)


@pytest.mark.parametrize(
    "options",
    [
        {"zarr_format": 2, "chunks": (1, 2, 2, 100, 64), "dtype": ">u2", "order": "F"},
        {"chunks": (1, 1, 1, 32, 32), "shards": (2, 1, 2, 128, 256), "dtype": "float32"},
    ],
)
def test_a_plain_array_reads_the_same_from_several_threads(options):
    zarr.create_array("a.zarr", shape=NOISE.shape, **options)[...] = NOISE
    with tileloupe.open("a.zarr") as image, ThreadPoolExecutor(4) as pool:
        frames = pool.map(lambda frame: image.read(7, 9, 520, 280, frame=frame), range(12))
        found = np.reshape(list(frames), (2, 3, 2, 280, 520))
    np.testing.assert_array_equal(found, NOISE[..., 9:289, 7:527])


def test_a_chunk_that_spans_frames_is_decoded_once(monkeypatch):
    zarr.create_array("a.zarr", data=NOISE.reshape(12, 300, 530), chunks=(12, 300, 530))
    reads, read = [], zarr.Array.__getitem__
    monkeypatch.setattr(zarr.Array, "__getitem__", lambda *given: reads.append(1) or read(*given))
    with tileloupe.open("a.zarr") as image:
        assert instruments.all_frames(image).sum() == NOISE.sum()
    assert len(reads) == 1


def test_a_lost_chunk_a_cut_one_and_a_lost_level_are_said(tmp_path):
    tifffile.imwrite("a.tif", NOISE[0, 0, 0])
    run("a.tif", "-o", "a.zarr")
    (tmp_path / "a.zarr/0/c/1/2").unlink()
    with pytest.warns(UserWarning, match="1 of 6 chunks are not stored"):
        image = tileloupe.open("a.zarr")
    (tmp_path / "a.zarr/0/c/0/0").write_bytes((tmp_path / "a.zarr/0/c/0/0").read_bytes()[:999])
    with pytest.raises(TileloupeError, match="damaged or cut off"):
        image.read(0, 0, 9, 9)
    shutil.rmtree("a.zarr/1")
    with pytest.raises(TileloupeError, match=r"part a\.zarr/1 is missing"):
        tileloupe.open("a.zarr")


def test_a_missing_extra_gets_the_command_that_installs_it(monkeypatch):
    zarr.create_array("a.zarr", data=NOISE[0, 0, 0])
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(TileloupeError, match=r'pip install "tileloupe\[formats\]"'):
        tileloupe.open("a.zarr")


@pytest.mark.parametrize("compression", ["zstd", "deflate", "none"])
@wine_lacks("bcryptprimitives.dll, which the validator's pydantic needs")
def test_an_export_is_valid_and_has_the_axes_sizes_and_levels(compression):
    notes = {"axes": "ZCTYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2}
    notes |= {"TimeIncrement": 3, "Channel": {"Name": ["a", "b", "c"]}}
    tifffile.imwrite("a.ome.tif", NOISE, ome=True, metadata=notes)
    assert not run("a.ome.tif", "-o", "a.ome.zarr", "--compression", compression)
    group = zarr.open_group("a.ome.zarr", mode="r")
    models = pytest.importorskip("ome_zarr_models.v05")
    ome = models.Image.from_zarr(group).ome_attributes
    scales, expected = ome.multiscales[0], NOISE.swapaxes(0, 2)
    assert [(axis.name, axis.unit) for axis in scales.axes] == [
        ("t", "second"),
        ("c", None),
        *((name, "micrometer") for name in "zyx"),
    ]
    assert scales.datasets[1].coordinateTransformations[0].scale == [3, 1, 2, 0.5, 1]
    np.testing.assert_array_equal(group["0"], expected)
    means = expected.reshape(2, 3, 2, 150, 2, 265, 2).mean((4, 6))
    np.testing.assert_allclose(group["1"], means, atol=0.5)
    assert group["2"].shape[-2:] == (75, 133)
    with tileloupe.open("a.ome.zarr") as image:
        assert (image.channel_names, image.pixel_size[:2]) == (("a", "b", "c"), (0.5, 0.25))


def test_rgb_and_several_series_come_back_as_they_were():
    rgb = np.moveaxis(NOISE[0, :, 0], 0, -1).astype(np.uint8)
    with tifffile.TiffWriter("a.tif") as file:
        file.write(rgb, photometric="rgb")
        file.write(NOISE[0, 0, 0, :9, :9])
    assert not run("a.tif", "-o", "a.zarr")
    assert not run("a.zarr", "-o", "b.png")
    with tileloupe.open("b.png") as image:
        np.testing.assert_array_equal(image.read(0, 0, 530, 300), rgb)
    np.testing.assert_array_equal(zarr.open_array("a.zarr/1/0", mode="r"), NOISE[0, 0, 0, :9, :9])


def test_an_export_replaces_only_a_store_that_is_no_input_and_fails_whole(tmp_path, capsys):
    tifffile.imwrite("a.tif", NOISE[0, 0, 0], tile=(256, 256), compression="zlib")
    (tmp_path / "mine.zarr").mkdir()
    (tmp_path / "mine.zarr/notes.txt").write_text("keep")
    assert run("a.tif", "-o", "mine.zarr", "--overwrite")
    assert not run("a.tif", "-o", "a.zarr")
    assert run("a.tif", "-o", "a.zarr")
    assert run("a.zarr/0", "-o", "a.zarr", "--overwrite")
    assert "is an input" in capsys.readouterr().err
    assert not run("a.tif", "-o", "a.zarr", "--overwrite", "-f", "invert")
    content = bytearray((tmp_path / "a.tif").read_bytes())
    content[-500:] = bytes(500)
    (tmp_path / "a.tif").write_bytes(content)
    assert run("a.tif", "-o", "a.zarr", "--overwrite")
    np.testing.assert_array_equal(zarr.open_array("a.zarr/0", mode="r"), ~NOISE[0, 0, 0])
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.tif", "a.zarr", "mine.zarr"]
    assert (tmp_path / "mine.zarr/notes.txt").exists()


def test_a_batch_takes_stores_as_files_and_notices_a_changed_chunk(tmp_path, capsys):
    for name in "ab":
        zarr.create_array(f"in/{name}.zarr", data=NOISE[0, 0, 0], chunks=(100, 100))
    assert not run("in", "-o", "out")
    key = ImageFile(tmp_path / "in/b.zarr").content_key()
    zarr.open_array("in/b.zarr")[0, 0] = 9999
    assert ImageFile(tmp_path / "in/b.zarr").content_key() != key
    capsys.readouterr()
    assert not run("in/**", "-o", "out", "--skip-done", "--overwrite")
    assert "1 skipped" in "".join(capsys.readouterr())
    assert zarr.open_array("out/b.zarr/0", mode="r")[0, 0] == 9999


def test_labels_are_written_and_read_as_labels(tmp_path, capsys):
    mask = NOISE[0, 0, 0] > 3000
    tifffile.imwrite("a.tif", mask * np.uint8(255))
    run("a.tif", "-o", "a.zarr")
    zarr.create_group("a.zarr/labels", attributes={"ome": {"version": "0.5", "labels": ["x.zarr"]}})
    assert not main(["objects", "a.zarr", "-o", "a.csv", "--labels", "a.zarr/labels/x.zarr"])
    group = zarr.open_group("a.zarr/labels/x.zarr", mode="r")
    np.testing.assert_array_equal(group["1"], group["0"][::2, ::2])
    found = tileloupe.objects("a.zarr", from_labels="a.zarr/labels/x.zarr")
    np.testing.assert_array_equal(found.labels, group["0"])
    main(["info", "a.zarr"])
    assert f"label image: {Path('a.zarr/labels/x.zarr')}" in capsys.readouterr().out


@pytest.mark.parametrize("store", ["v2", "v3", "hdf5"])
def test_packed_samples_are_unpacked(store):
    packing = {"scale_factor": 0.01, "add_offset": 273, "_FillValue": -9999}
    values = np.array([[np.nan, 285.53], [279.2, 250]])
    if store == "hdf5":
        with h5py.File("a", "w") as file:
            file["t"] = np.array([[-9999, 1253], [620, -2300]], np.int16)
            file["t"].attrs.update(packing)
    else:
        options = {"zarr_format": int(store[1]), "consolidated": False}
        dataset = xarray.Dataset({"t": (("y", "x"), values)})
        dataset.to_zarr("a", encoding={"t": {"dtype": "int16", **packing}}, **options)
    np.testing.assert_allclose(tileloupe.open("a").read(0, 0, 2, 2)[..., 0], values, rtol=1e-6)


def test_a_chunk_lost_from_a_level_or_a_later_member_of_a_stack_is_said(tmp_path):
    tifffile.imwrite("a.tif", NOISE[0, 0, 0])
    for name in ("1.zarr", "2.zarr"):
        run("a.tif", "-o", name)
    (tmp_path / "2.zarr/1/c/0/1").unlink()
    with pytest.warns(UserWarning, match=r"2\.zarr: 1 of 2 chunks of level 1 are not stored"):
        tileloupe.open(["1.zarr", "2.zarr"])


def test_an_output_that_ends_in_a_slash_is_a_folder_and_replaces_no_store():
    zarr.create_array("a.zarr", data=NOISE[0, 0, 0])
    tifffile.imwrite("b.tif", NOISE[0, 0, 1])
    assert not run("b.tif", "-o", "a.zarr/", "--overwrite")
    np.testing.assert_array_equal(zarr.open_array("a.zarr"), NOISE[0, 0, 0])


def test_process_goes_by_xarrays_axes():
    planes = NOISE[0, :, 0, :20, :30]
    found = tileloupe.process(xarray.DataArray(planes, dims=("z", "y", "x")), "project:Z,max")
    np.testing.assert_array_equal(found, planes.max(axis=0))
