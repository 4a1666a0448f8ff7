"""The cpu backend against worked examples and plain SciPy."""

import numpy as np
import pytest
from scipy import ndimage

from tests.support import noise
from tileloupe.kernels.cpu import apply_chain
from tileloupe.kernels.syntax import parse_chain
from tileloupe.tiles.pixels import PixelFormat


def apply(pixels, *filters, level=0, **described):
    return apply_chain(pixels, PixelFormat.of(pixels, **described), parse_chain(filters), level)


@pytest.mark.parametrize(
    ("filters", "dtype", "samples", "expected"),
    [
        (["invert"], "uint8", [0, 55], [255, 200]),
        (["invert"], "int16", [-32768, 0], [32767, -1]),
        (["invert"], "float32", [-1, 0.25, np.inf], [2, 0.75, np.inf]),
        (["levels:low=100,high=200"], "uint8", [0, 120, 255], [0, 51, 255]),
        (["levels:low=50%"], "uint16", [32767, 49151], [0, 32767]),
        (["levels:gamma=2"], "float32", [0.25, 4], [0.5, 1]),
        (["levels:low=9,high=9"], "uint8", [8, 9, 10], [0, 0, 255]),
        (["levels:low=255,high=0"], "uint8", [0, 55], [255, 200]),
        # Rounding between the two would turn 1 into 0.
        (["levels:high=2550", "levels:high=25.5"], "uint8", [1, 14], [1, 14]),
    ],
)
def test_worked_examples(filters, dtype, samples, expected):
    assert apply(np.array(samples, dtype)[None, :, None], *filters).ravel().tolist() == expected


def test_a_stated_bit_depth_sets_white():
    assert apply(np.full((1, 1, 1), 95, np.uint16), "invert", bit_depth=12).item() == 4000


def test_gaussian_and_unsharp_equal_scipy():
    pixels = noise(40, 50, 1, "float32")
    blurred = ndimage.gaussian_filter(pixels[..., 0], 3, mode="nearest")[..., None]
    np.testing.assert_allclose(apply(pixels, "gaussian:sigma=3"), blurred, atol=1e-6)
    sharpened = pixels + 2 * (pixels - blurred)
    np.testing.assert_allclose(apply(pixels, "unsharp:sigma=3,amount=2"), sharpened, atol=1e-6)


@pytest.mark.parametrize("name", ["invert", "levels:low=50", "unsharp"])
def test_other_filters_than_blurs_copy_alpha(name):
    pixels = noise(9, 9, 4)
    np.testing.assert_array_equal(apply(pixels, name)[..., 3], pixels[..., 3])


def test_a_missing_sample_stays_missing_and_spreads_nowhere():
    pixels = np.full((9, 9, 1), 0.5, np.float32)
    pixels[4, 4], pixels[0, 0] = np.nan, np.inf
    np.testing.assert_allclose(apply(pixels, "gaussian"), pixels, atol=1e-6)


def test_lengths_shrink_with_the_level():
    pixels = noise(20, 20)
    np.testing.assert_array_equal(
        apply(pixels, "gaussian:sigma=4", level=2), apply(pixels, "gaussian:sigma=1")
    )
