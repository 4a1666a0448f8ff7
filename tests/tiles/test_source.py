import numpy as np
import pytest

from tests.support import noise
from tileloupe.tiles.chart import chart_source
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import PixelFormat, quantize, to_rgba
from tileloupe.tiles.source import ArraySource, RepeatedSource


@pytest.mark.parametrize(
    ("samples", "has_alpha", "rgba"),
    [
        ([7], False, [7, 7, 7, 255]),
        ([7, 9], True, [7, 7, 7, 9]),
        ([7, 9], False, [7, 9, 0, 255]),
        ([1, 2, 3], False, [1, 2, 3, 255]),
        ([1, 2, 3, 4, 5], False, [1, 2, 3, 4]),
        ([1, 2, 3, 4, 5], True, [1, 2, 3, 5]),
    ],
)
def test_channels_take_their_lanes(samples, has_alpha, rgba):
    pixels = np.array([[samples]], np.uint8)
    assert to_rgba(pixels, PixelFormat.of(pixels, has_alpha))[0, 0].tolist() == rgba


def test_only_four_uint8_channels_imply_alpha():
    assert ArraySource(noise(1, 1, 4)).format.has_alpha
    assert not ArraySource(noise(1, 1, 4, "uint16")).format.has_alpha


@pytest.mark.parametrize(
    ("dtype", "values", "expected"),
    [
        ("uint8", [-3, 0.5, 1.5, 2.5, 300], [0, 0, 2, 2, 255]),
        ("int32", [-1e20, 1e20], [-(2**31), 2**31 - 1]),
        ("float32", [-3, 300], [-3, 300]),
    ],
)
def test_results_round_to_even_and_clamp(dtype, values, expected):
    pixel_format = PixelFormat.of(noise(1, 1, 1, dtype))
    assert quantize(np.array(values, np.float32), pixel_format).tolist() == expected


def test_a_reduced_level_weights_colour_by_alpha():
    pixels = np.zeros((2, 600, 4), np.uint8)
    pixels[0] = 200
    assert ArraySource(pixels).read(0, 0, 1, 1, level=1)[0, 0].tolist() == [200, 200, 200, 100]


def test_a_reduced_level_leaves_missing_samples_out_and_keeps_an_odd_edge():
    pixels = np.full((1, 301), 2, np.float32)
    pixels[0, :3], pixels[0, -1] = (np.nan, np.inf, np.nan), 5
    row = ArraySource(pixels).read(0, 0, 151, 1, level=1)[0, :, 0]
    np.testing.assert_array_equal(row[[0, 1, -1]], [np.nan, 2, 5])


@pytest.mark.parametrize("pixels", [np.zeros(4), np.zeros((0, 3)), np.zeros((2, 2), complex)])
def test_an_array_that_is_no_image_is_refused(pixels):
    with pytest.raises(ImageError):
        ArraySource(pixels)


def test_reading_outside_the_image_is_refused():
    with pytest.raises(ImageError, match="outside"):
        ArraySource(noise(4, 4)).read(2, 2, 3, 1)


def test_a_repeated_source_crops_and_wraps():
    repeated = RepeatedSource(ArraySource(np.arange(6, dtype="u1").reshape(3, 2)), 5, 2)
    assert repeated.read(0, 0, 5, 2)[..., 0].tolist() == [[0, 1, 0, 1, 0], [2, 3, 2, 3, 2]]


def test_no_two_tiles_of_the_chart_are_alike():
    chart = chart_source().read(0, 0, 2048, 2048)
    tiles = chart.reshape(8, 256, 8, 256, 4).swapaxes(1, 2).reshape(64, -1)
    assert len({tile.tobytes() for tile in tiles}) == 64
