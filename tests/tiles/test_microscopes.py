"""CZI, ND2 and LIF."""

import liffile
import nd2
import numpy as np
import pytest
import tifffile
from pylibCZIrw import czi

import tileloupe
from tests.support import noise, whole
from tests.tiles.instruments import (
    EXPECTED,
    FOLDER,
    assert_as_published,
    names_in,
    needs_public_files,
)
from tests.tiles.microscope_files import (
    lif_image,
    position_loop,
    stretch_czi_block,
    time_loop,
    write_legacy_nd2,
    write_lif,
    write_nd2,
)
from tests.tiles.reading import (
    assert_called_cut_off,
    assert_reads,
    assert_threads_agree_and_nothing_stays_open,
    series_of,
)
from tileloupe.cli import main
from tileloupe.tiles.errors import ImageError


def samples(*shape, dtype="uint16"):
    return np.random.default_rng(0).integers(1, 250, shape).astype(dtype)


@needs_public_files
@pytest.mark.parametrize("name", names_in("czi", "nd2", "lif"))
def test_public_files(name, tmp_path, capfd):
    assert_as_published(name, tmp_path)
    stated, series = EXPECTED[name], series_of(FOLDER / name)
    found, size = series[0].metadata, stated["pixel_size"]
    assert len(series) == stated["series"]
    assert series[0].axes == tuple(
        (axis, count) for axis, count in stated["axes"].items() if count > 1 and axis not in "YX"
    )
    assert found.pixel_size == pytest.approx((size["x"], size["y"], "µm"))
    assert found.z_step == (pytest.approx((size["z"], "µm")) if "z" in size else None)
    assert list(found.channel_names) == stated.get("channels", [])
    assert_threads_agree_and_nothing_stays_open(FOLDER / name)
    assert_called_cut_off(FOLDER / name, tmp_path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("compression", [None, "zstd1:ExplicitLevel=1"])
def test_a_czi_mosaic_below_zero_is_read_by_region(tmp_path, compression):
    picture, path = noise(30, 5000, 3, "uint16"), tmp_path / "a.czi"
    with czi.create_czi(str(path), compression_options=compression) as file:
        for left in range(0, 5000, 900):
            file.write(picture[:, left : left + 1000, ::-1].copy(), (left - 700, -20))
    assert_reads(path, picture)
    assert series_of(path)[0].raster(0, 0).chunk_counts == (2, 1)


@pytest.mark.parametrize("reduction", [2, 3, 9])
def test_a_czi_level_comes_from_the_files_pyramid(tmp_path, reduction):
    full, path = samples(36 * reduction, 41 * reduction, 1), tmp_path / "a.czi"
    reduced = samples(36, 41, 1) + 1000
    with czi.create_czi(str(path)) as file:
        file.write(full)
        file.write(reduced)
    stretch_czi_block(path, (41, 36), reduction)
    with tileloupe.open(path) as image:
        np.testing.assert_array_equal(whole(image), full)
        np.testing.assert_array_equal(whole(image, level=1), reduced)


def test_czi_channels_of_another_type_are_another_series(tmp_path):
    colour, grey, path = noise(8, 9), samples(8, 9, 1), tmp_path / "a.czi"
    with czi.create_czi(str(path)) as file:
        file.write(grey, plane={"C": 0})
        file.write(colour, plane={"C": 1})
        file.write_metadata(channel_names={0: "DAPI", 1: "Bright"})
    assert_reads(path, grey)
    assert_reads(path, colour[..., ::-1], series=1)
    found = series_of(path)[0].metadata
    assert (found.channel_names, found.pixel_size) == (("DAPI",), None)


def test_a_czi_plane_that_was_not_acquired_is_said(tmp_path):
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for time, depth in ((0, 0), (0, 1), (1, 0)):
            file.write(samples(8, 9, 1), plane={"T": time, "Z": depth})
    with pytest.warns(UserWarning, match="3 of its 4 planes"):
        image = tileloupe.open(tmp_path / "a.czi")
    with pytest.raises(ImageError, match="plane is missing"):
        whole(image, frame=3)


@pytest.mark.parametrize("compression", [0, 2])
def test_nd2_positions_are_series(tmp_path, compression):
    loops = time_loop(3, 0.0), position_loop("A1", "B2")
    path = write_nd2(tmp_path / "a.nd2", samples(6, 5, 7, 3), loops, compression=compression)
    expected = nd2.imread(path)
    for position in range(2):
        assert_reads(path, expected[:, position], position)
    second = series_of(path)[1]
    assert second.axes == (("T", 3), ("C", 3))
    assert (second.metadata.name, second.metadata.time_step) == ("B2", (0.08, "s"))
    assert second.metadata.channel_colours == ((255, 0, 0), (0, 255, 0), (0, 0, 255))


def test_nd2_colour_is_stored_blue_first(tmp_path):
    stored = samples(1, 5, 7, 3, dtype="uint8")
    path = write_nd2(tmp_path / "a.nd2", stored, samples=3)
    assert_reads(path, stored[..., ::-1])
    assert series_of(path)[0].metadata.is_rgb


def test_an_nd2_that_was_stopped_early_ends_there_and_says_so(tmp_path):
    stored, loops = samples(3, 5, 6, 1), (time_loop(9, 500.0), position_loop("A", "B"))
    path = write_nd2(tmp_path / "a.nd2", stored, loops)
    with pytest.warns(UserWarning, match="2 of its 9 planned frames"):
        assert_reads(path, stored[::2])


def test_a_lossy_nd2_is_named(tmp_path):
    with pytest.raises(ImageError, match="lossy compression, which tileloupe does not read"):
        tileloupe.open(write_nd2(tmp_path / "a.nd2", samples(1, 5, 6, 1), compression=1))


def test_a_legacy_nd2(tmp_path):
    path = write_legacy_nd2(tmp_path / "a.nd2", samples(3, 2, 20, 24))
    assert_reads(path, nd2.imread(path))
    found = series_of(path)[0].metadata
    assert (found.pixel_size, found.z_step) == ((0.5, 0.5, "µm"), (1.5, "µm"))
    assert_called_cut_off(path, tmp_path)


def test_lif_series_with_an_xz_scan_and_a_colour_camera(tmp_path):
    scan = lif_image(
        "Scan",
        samples(3, 4, 2, 5).tobytes(),
        [(1, 5, 4e-6, "m", 2), (2, 1, 0, "m", 0), (3, 4, -6e-6, "m", 20), (4, 3, 5, "s", 80)],
        [(12, 0, 0, "Leica/DAPI"), (12, 0, 10, "Leica/Cy5")],
    )
    camera = lif_image(
        "Photo",
        samples(4, 5, 3, dtype="uint8").tobytes(),
        [(1, 5, 0, "", 3), (2, 4, 0, "", 15)],
        [(8, 3, 0, ""), (8, 2, 1, ""), (8, 1, 2, "")],
    )
    path = write_lif(tmp_path / "a.lif", scan, camera)
    assert_reads(path, liffile.imread(path, 0).transpose(0, 2, 1, 3))
    assert_reads(path, liffile.imread(path, 1), series=1)
    first, second = series_of(path)
    assert (first.axes, first.format.white) == ((("T", 3), ("C", 2)), 4095)
    assert first.metadata.pixel_size == pytest.approx((1, 2, "µm"))
    assert (first.metadata.time_step, first.metadata.z_step) == ((2.5, "s"), None)
    assert first.metadata.channel_names == ("DAPI", "Cy5")
    assert (second.metadata.is_rgb, second.metadata.pixel_size) == (True, None)


def test_a_lif_plane_beyond_its_block_is_not_taken_from_the_next(tmp_path):
    dimensions = [(1, 4, 0, "", 1), (2, 4, 0, "", 4), (4, 3, 0, "", 16)]
    stopped = lif_image("Same", bytes(32), dimensions, [(8, 0, 0, "")])
    with tileloupe.open(write_lif(tmp_path / "a.lif", stopped, stopped)) as image:
        assert image.series_count == 2
        whole(image, frame=1)
        with pytest.raises(ImageError, match="plane is missing"):
            whole(image, frame=2)


def test_a_czi_tile_that_one_plane_lacks_is_said(tmp_path):
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for time, left in ((0, 0), (0, 9), (1, 0)):
            file.write(samples(8, 9, 1), (left, 0), {"T": time})
    with pytest.warns(UserWarning, match="lack tiles"):
        tileloupe.open(tmp_path / "a.czi")


def test_an_axis_that_ome_lacks_is_exported_without_its_name(tmp_path):
    tiles = samples(2, 3, 4, 5)
    dimensions = [(1, 5, 0, "", 2), (2, 4, 0, "", 10), (3, 3, 0, "", 40), (10, 2, 0, "", 120)]
    scan = lif_image("Scan", tiles.tobytes(), dimensions, [(16, 0, 0, "")])
    words = "run", write_lif(tmp_path / "a.lif", scan), "-o", tmp_path / "a.tif", "--backend", "cpu"
    assert not main(list(map(str, words)))
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), tiles)
