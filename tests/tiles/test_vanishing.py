"""An instrument's file that goes while it is open gives its true samples or an error."""

import os
import shutil

import numpy as np
import pytest

import tileloupe
from tests.support import noise, whole
from tests.tiles.format_files import FORMAT_NAMES, write_format

STACK = noise(3 * 96, 128, 1, "uint16").reshape(3, 96, 128) >> 4


def harm(path, fate):
    """Of a folder, all its files or only the last that has samples."""
    parts = sorted(part for part in path.rglob("*") if part.is_file() and part.suffix != ".json")
    victim = parts[-1] if parts else path
    if fate == "vanishes":
        shutil.rmtree(path) if parts else path.unlink()
    elif fate == "loses a part" and parts:
        victim.unlink()
    else:
        os.truncate(victim, victim.stat().st_size // 2 if fate == "is cut short" else 0)


@pytest.mark.parametrize("name", FORMAT_NAMES)
@pytest.mark.parametrize("fate", ["vanishes", "is cut short", "loses a part"])
def test_no_sample_is_made_up(tmp_path, capfd, name, fate):
    path = write_format(tmp_path, name, STACK)
    with tileloupe.open(path) as image:
        expected = whole(image, frame=image.frames - 1)
    with tileloupe.open(path) as image:
        if image.frames > 1:
            whole(image)
        harm(path, fate)
        try:
            found = whole(image, frame=image.frames - 1)
        except tileloupe.TileloupeError as error:
            assert name in str(error)  # noqa: PT017
        else:
            np.testing.assert_array_equal(found, expected)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "options",
    [
        {"zarr_format": 2},
        {"chunk_key_encoding": {"name": "default", "separator": "."}},
        {"shards": (1, 96, 128)},
    ],
)
def test_a_zarr_with_gaps_keeps_them_until_it_goes(tmp_path, options):
    stack = np.stack([STACK[0], 0 * STACK[0], STACK[1], STACK[2]])
    array = pytest.importorskip("zarr").create_array
    array(path := tmp_path / "a.zarr", data=stack, chunks=(1, 96, 128), fill_value=0, **options)
    (path / "._0.0.0").touch()
    with pytest.warns(UserWarning, match="1 of 4 chunks"):
        image = tileloupe.open(path)
    for frame in range(3):
        np.testing.assert_array_equal(whole(image, frame=frame)[..., 0], stack[frame])
    shutil.rmtree(path)
    with pytest.raises(tileloupe.TileloupeError, match="gone since it was opened"):
        whole(image, frame=3)
