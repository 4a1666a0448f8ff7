"""Showing arrays that are not loaded, stores, and numbered files."""

import dask.array
import h5py
import numpy as np
import pytest
import tifffile
import xarray
import zarr

import tileloupe
from tests.gui.driving import picture, press, settle
from tileloupe import TileloupeError

STACK = np.random.default_rng(0).integers(0, 256, (5, 64, 80)).astype(np.uint8)


@pytest.fixture
def shown(qtbot):
    viewers = []

    def shown(image, **more):
        viewers.append(tileloupe.show(image, block=False, **more))
        window = viewers[-1]._window
        window.canvas.setFixedSize(80, 64)
        settle(window)
        return window

    yield shown
    for viewer in viewers:
        viewer.close()


@pytest.fixture(params=["zarr", "dask", "xarray", "h5py"])
def lazy(request, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        yield {
            "zarr": lambda: zarr.array(STACK, chunks=(2, 32, 32)),
            "dask": lambda: dask.array.from_array(STACK, (1, 40, 50)),
            "xarray": lambda: xarray.DataArray(STACK, dims=("time", "y", "x")),
            "h5py": lambda: file.create_dataset("a", data=STACK, chunks=True),
        }[request.param]()


def test_each_librarys_array_is_a_stack_to_show_and_numpys_after_process(shown, lazy):
    window = shown(lazy)
    window.image_bar.sliders[0].setValue(3)
    np.testing.assert_array_equal(picture(window)[..., 0], STACK[3])
    result = tileloupe.process(lazy, "invert", "cpu", axes="TYX")
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, ~STACK)


def test_a_pyramid_of_a_terabyte_computes_only_what_is_shown(shown):
    computed = []

    def level(number):
        def block(zeros):
            computed.append(zeros.size)
            return zeros + 10 * number

        shape = (2**20 >> number,) * 2
        zeros = dask.array.zeros(shape, dtype="u1", chunks=max(2**13 >> number, 512))
        return zeros.map_blocks(block, meta=np.zeros((0, 0), "u1"))

    assert picture(shown([level(number) for number in range(13)]))[32, 40, 0] > 80
    assert sum(computed) < 2**27
    with pytest.raises(TileloupeError, match="from the largest down"):
        tileloupe.show([level(12), level(11)])


def test_xarrays_names_give_the_axes_the_channels_and_the_pixel_size(shown):
    values = np.stack([STACK, ~STACK]).transpose(3, 0, 2, 1)
    array = xarray.DataArray(values, dims=("x", "channel", "y", "z"))
    array["channel"] = ["DAPI", "GFP"]
    for name, step in (("x", 0.5), ("y", 0.25)):
        array[name] = name, step * np.arange(array.sizes[name]), {"units": "um"}
    window = shown(array)
    session = window.store.session
    assert session.cursor.stack.axes == (("Z", 5),)
    assert session.cursor.channel_names == ["0: DAPI", "1: GFP"]
    assert session.pixel_size == (0.5, 0.25, "\N{MICRO SIGN}m")
    np.testing.assert_array_equal(session.cursor.source.read(0, 0, 80, 64)[..., 1], ~STACK[0])


def test_numbered_files_are_offered_as_a_stack_which_a_workspace_keeps(show, tmp_path):
    for number, frame in enumerate(STACK, 8):
        tifffile.imwrite(tmp_path / f"x{number}.tif", frame)
    window = show(tmp_path / "x9.tif", size=(80, 64))
    offer = window.browser.stack_action
    assert (offer.isVisible(), offer.text()) == (True, "Open 5 files as a stac&k")
    press(window, "Ctrl+Alt+K")
    assert not offer.isVisible()
    window.image_bar.sliders[0].setValue(4)
    window.workspaces.save(tmp_path / "w.toml")
    other = show(STACK[0], size=(80, 64))
    other.open([tmp_path / "w.toml"])
    np.testing.assert_array_equal(picture(other)[..., 0], STACK[4])


def test_a_store_opens_by_its_folder_or_its_header(show, tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=STACK[2])
    window = show(STACK[0], size=(80, 64))
    for path in (tmp_path / "a.zarr/zarr.json", tmp_path / "a.zarr", tmp_path):
        window.open([path])
        np.testing.assert_array_equal(picture(window)[..., 0], STACK[2])
        assert window.store.session.cursor.source.name == "a.zarr"
