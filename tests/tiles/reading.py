"""What the tests of the instruments' readers ask of every file."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import tileloupe
from tests.support import whole
from tests.tiles.instruments import all_frames
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import ImageFile


def series_of(path):
    return ImageFile(path).contents.series


def assert_reads(path, expected, series=0):
    """`expected` has the frames in their order, each upright and with its samples last."""
    with tileloupe.open(path, series=series) as image:
        frames = all_frames(image)
    assert frames.dtype == expected.dtype.newbyteorder("=")
    np.testing.assert_array_equal(frames, expected.reshape(frames.shape))
    assert frames.shape[1:3] in (expected.shape[-2:], expected.shape[-3:-1])


def assert_threads_agree_and_nothing_stays_open(path):
    with tileloupe.open(path) as image:
        expected = all_frames(image)
    with tileloupe.open(path) as image, ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(lambda frame: whole(image, frame=frame), range(image.frames)))
        assert str(path) not in [each.path for each in psutil.Process().open_files()]
    np.testing.assert_array_equal(frames, expected)


def assert_called_cut_off(path, folder):
    content, short = path.read_bytes(), folder / f"short-{path.name}"
    for share in (0.3, 0.6):
        short.write_bytes(content[: int(len(content) * share)])
        with pytest.raises(ImageError, match="cut off"):
            tileloupe.open(short)
