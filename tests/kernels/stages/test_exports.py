"""An export follows the result's shape: its axes, channels, pixel size and place on the map."""

import numpy as np
import pytest
import tifffile

import tileloupe
from tests.support import (
    GEO_TAGS,
    assert_agrees,
    nodata_tag,
    noise,
    read_exr,
    run_python,
    whole,
    write_exr,
)
from tileloupe import TileloupeError
from tileloupe.tiles.frame import Frame

STACK = noise(2 * 4 * 3 * 30, 40, 1, "uint16").reshape(2, 4, 3, 30, 40)
OME = {
    "photometric": "minisblack",
    "ome": True,
    "metadata": {
        "axes": "TZCYX",
        **{"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2.0, "TimeIncrement": 3.0},
        "Channel": {"Name": ["DAPI", "GFP", "actin"]},
    },
}


def ome_pixels(path):
    with tifffile.TiffFile(path) as file:
        return tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]


def test_axes_channel_names_and_sizes_follow(run, tmp_path):
    texts = "project:Z", "select:[actin,0]", "rotate:90", "bin:2"
    found = run(STACK, "out.ome.tif", *texts, saved=OME)
    assert found.axes == (("T", 2), ("C", 2))
    pixels = ome_pixels(tmp_path / "out.ome.tif")
    assert [each["Name"] for each in pixels["Channel"]] == ["actin", "DAPI"]
    assert (pixels["PhysicalSizeX"], pixels["PhysicalSizeY"], pixels["TimeIncrement"]) == (
        0.5,
        1,
        3,
    )
    assert "PhysicalSizeZ" not in pixels
    turned = np.rot90(STACK.max(1)[:, [2, 0]], 1, (2, 3))
    expected = np.rint(turned.reshape(2, 2, 20, 2, 15, 2).mean(axis=(3, 5)))
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out.ome.tif"), expected)
    assert not run.notes


def test_a_region_and_a_frame_are_of_the_result(run):
    from tileloupe.tiles.grid import Rect

    found = run(
        STACK,
        "out.tif",
        "project:T,min",
        "select:GFP",
        "flip",
        saved=OME,
        position=3,
        region=Rect(5, 0, 10, 30),
    )
    np.testing.assert_array_equal(whole(found)[..., 0], STACK[:, 3, 1].min(0)[:, ::-1][:, 5:15])


def test_stains_are_named(run):
    found = run(noise(20, 20), "out.tif", "stains:h-e")
    assert (found.channel_names, found.dtype) == (("haematoxylin", "eosin", "residual"), "f4")


def ground_of(path, x, y):
    """Where a position in raster space lies on the map, by the GeoTIFF specification."""
    with tifffile.TiffFile(path) as file:
        tags = {tag.code: tag.value for tag in file.pages[0].tags}
    if 34264 in tags:
        assert not tags.keys() & {33550, 33922}
        return (np.reshape(tags[34264], (4, 4)) @ (x, y, 0, 1))[:2]
    (column, row, _, east, north, _), (across, down, _) = tags[33922], tags[33550]
    return east + (x - column) * across, north - (y - row) * down


@pytest.mark.parametrize("is_point", [False, True])
@pytest.mark.parametrize(
    "texts",
    [
        ["crop:7,3"],
        ["flip:vertical"],
        ["rotate:90"],
        ["bin:3"],
        ["resize:1.5,method=linear"],
        ["crop:2,5", "rotate:25", "flip", "bin"],
    ],
    ids=" ".join,
)
def test_every_pixel_stays_on_its_ground(run, tmp_path, texts, is_point):
    keys = (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1 + is_point, 3072, 0, 1, 32633)
    centre = 0 if is_point else 0.5
    rows, columns = np.mgrid[:60, :90] + centre
    ground = np.dstack([5000.0 + 30 * columns, 9000.0 - 20 * rows])
    saved = {"extratags": [*GEO_TAGS[:2], (34735, 3, 16, keys)], "planarconfig": "contig"}
    found = whole(run(ground, "out.tif", *texts, saved=saved))
    for y, x in np.add(found.shape[:2], [(0, 0), (9, -7)]) // 2:
        np.testing.assert_allclose(
            ground_of(tmp_path / "out.tif", x + centre, y + centre), found[y, x], atol=1e-3
        )


def test_control_points_and_an_rpc_model_follow_or_are_reported(run, tmp_path):
    rpc = (0, 0, 10, 20, 0, 0, 0, 30, 40, 1, 1, 1, *[0] * 80)
    tags = [(33922, 12, 12, (0, 0, 0, 1, 2, 0, 40, 20, 0, 3, 4, 0)), (50844, 12, 92, rpc)]
    run(noise(20, 40), "out.tif", "bin", saved={"extratags": tags})
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.pages[0].tags[33922].value == (0, 0, 0, 1, 2, 0, 20, 10, 0, 3, 4, 0)
        # Its lines and samples count from the first pixel's centre.
        assert file.pages[0].tags[50844].value[2:9] == (4.75, 9.75, 0, 0, 0, 15, 20)
    run(noise(20, 40), "out.tif", "rotate", saved={"extratags": tags})
    assert "the RPC model, which cannot be turned, is left out" in run.notes


def test_nodata_is_moved_bit_for_bit_and_fills_the_corners(run):
    heights = noise(20, 30, 1, "int32")[..., 0]
    heights[5:9, 5:9] = -9999
    saved = {"extratags": [nodata_tag("-9999")]}
    np.testing.assert_array_equal(
        whole(run(heights, "a.tif", "flip", saved=saved))[..., 0], heights[:, ::-1]
    )
    turned = run(heights, "b.tif", "rotate:30", saved=saved)
    assert (turned.nodata, whole(turned)[0, 0, 0]) == (-9999, -9999)


def test_a_difference_of_nothing_is_not_taken_for_nodata(run, tmp_path):
    pixels = np.uint8([[0, 5], [7, 9]])
    found = run(
        pixels,
        "out.tif",
        f"combine:with={tmp_path / 'in.tif'}",
        saved={"extratags": [nodata_tag("0")]},
    )
    np.testing.assert_array_equal(whole(found)[..., 0], [[np.nan, 0], [0, 0]])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize(
    "extra", [{}, {"extratags": [nodata_tag("7")]}, {"extrasamples": ["unassalpha"]}], ids=str
)
def test_convert_is_as_the_dtype_option(run, dtype, extra):
    pixels = noise(20, 30, 4, "uint16") // 128
    pixels[..., 3] *= 128
    saved = {"photometric": "rgb", "extrasamples": ["unspecified"], **extra}
    by_option = run(pixels, "a.tif", "linear:gain=0.7", "flip", saved=saved, dtype=dtype)
    by_step = run(pixels, "b.tif", "linear:gain=0.7", f"convert:{dtype}", "flip", saved=saved)
    assert (by_step.dtype, by_step.nodata, by_step.has_alpha) == (
        dtype,
        by_option.nodata,
        by_option.has_alpha,
    )
    np.testing.assert_allclose(whole(by_step), whole(by_option), rtol=1e-6)
    assert_agrees(
        whole(by_option),
        whole(run(pixels, "c.tif", "linear:gain=0.7", saved=saved, dtype=dtype))[:, ::-1],
    )


def test_an_exr_keeps_its_window_when_cropped_and_its_channels_names(run, tmp_path):
    planes = dict(
        zip(["R", "G", "B", "depth"], noise(4 * 20, 30, 1, "f4").reshape(4, 20, 30), strict=True)
    )
    source = write_exr(tmp_path / "in.exr", planes, x=5, y=6, full_width=100, full_height=100)
    run(source, "out.exr", "crop:2,3", "select:[depth,G]")
    spec, found = read_exr(tmp_path / "out.exr")
    assert (spec.x, spec.y, spec.full_width, set(found)) == (7, 9, 100, {"depth", "G"})
    np.testing.assert_array_equal(found["depth"], planes["depth"][3:, 2:])


@pytest.mark.parametrize("backend", ["cpu", "gl", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_an_export_in_blocks_is_what_process_gives(run, backend):
    pixels, texts = (
        noise(1100, 1200, 1, "uint16"),
        ["auto-levels", "rotate:-12", "median", "resize:0.9"],
    )
    assert_agrees(
        whole(run(pixels, "out.tif", *texts, backend=backend)),
        tileloupe.process(pixels, texts, "cpu"),
    )


def test_a_projection_reads_each_frame_once(run, monkeypatch):
    array, areas, stored = noise(5 * 1100, 1100, 1).reshape(5, 1100, 1100), [], Frame.stored
    monkeypatch.setattr(
        Frame, "stored", lambda s, region, *a: areas.append(region.area) or stored(s, region, *a)
    )
    found = run(
        array,
        "out.tif",
        "project",
        "gaussian:sigma=0",
        "erode:radius=0",
        saved={"photometric": "minisblack"},
    )
    assert sum(areas) == array.size
    np.testing.assert_array_equal(whole(found)[..., 0], array.max(0))


def test_a_series_that_does_not_suit_is_named_and_nothing_is_written(run, tmp_path):
    with tifffile.TiffWriter(tmp_path / "two.tif") as writer:
        for side in (40, 10):
            writer.write(noise(side, side))
    with pytest.raises(TileloupeError, match=r"^crop: the image is 10x10.*in series 1; --series"):
        run(tmp_path / "two.tif", "out.tif", "crop:20,20")
    assert [path.name for path in tmp_path.iterdir()] == ["two.tif"]


def test_the_command_line_saves_and_runs_a_recipe_with_all_kinds_of_step(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", STACK, **OME)
    tifffile.imwrite(tmp_path / "dark.tif", STACK[0, 0, 0] // 4)
    (tmp_path / "twice.py").write_text(
        "import tileloupe\nstep = tileloupe.step(reach=0)(lambda b: 2 * b)\n"
    )
    texts = [
        "combine:with=dark.tif",
        "project:Z,mean,last=2",
        "select:[GFP,2]",
        "twice",
        "auto-levels",
    ]
    own = "--kernel", "twice.py"
    for command in (
        (
            "recipe",
            "r.toml",
            *own,
            *(f"--filter={text}" for text in texts),
            "--freeze-on",
            "in.tif",
        ),
        ("run", "in.tif", "-o", "out.tif", "--recipe", "r.toml", *own, "--backend", "cpu"),
    ):
        done = run_python("-m", "tileloupe", *command, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    values = 2 * (STACK[:, :3, 1:] - (STACK[0, 0, 0] // 4).astype("f4")).mean(1)
    levels = tileloupe.freeze(values[0], "auto-levels", "cpu", axes="CYX")
    assert_agrees(
        tifffile.imread(tmp_path / "out.tif"), tileloupe.process(values, levels, "cpu", axes="TCYX")
    )
