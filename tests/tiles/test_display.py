import numpy as np
import pytest

from tileloupe.kernels.statistics.contrast import extents_of
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.display import MISSING_COLOUR, Display
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.source import ArraySource


def fitted(pixels, metadata=None):
    pixels = np.atleast_3d(pixels)
    layout = PixelFormat.of(pixels)
    plain = Display.plain(layout, metadata)
    return plain.fitted_to([extents_of(ArraySource(pixels), (), plain, Token())], layout)


@pytest.mark.parametrize(
    ("samples", "dtype", "expected"),
    [
        ([0, 0.5, 1, np.nan, np.inf], "f4", (0, 1)),
        ([np.nan, np.nan], "f4", (0, 1)),
        ([20, 30, np.nan, -np.inf], "f4", (20, 30)),
        ([500, 500], "f4", (0, 500)),
        ([*range(100, 1100)] * 4 + [65535], "u2", (101, 1099)),
        ([0] * 5000 + [40], "u2", (0, 40)),
        ([900, 60000], "u2", (0, 65535)),
    ],
)
def test_contrast_ignores_missing_and_hot_pixels(samples, dtype, expected):
    assert fitted(np.array([samples], dtype)).ranges[0] == expected


def test_colours_share_a_range_and_dyes_do_not():
    pixels = np.array([[[0, 0, 0], [100, 200, 300]]], np.uint16)
    assert fitted(pixels).ranges == ((0, 300),) * 3
    assert fitted(pixels, Metadata()).ranges == ((0, 100), (0, 200), (0, 300))


def test_light_is_encoded_for_the_screen_and_missing_pixels_are_marked():
    values = np.array([[[0.0], [0.18], [9], [np.nan]]], np.float32)
    layout = PixelFormat.of(values)
    rgb = Display.plain(layout, Metadata(is_linear=True)).rgb(values, layout)
    assert rgb[0].tolist() == [[0] * 3, [118] * 3, [255] * 3, list(MISSING_COLOUR)]
