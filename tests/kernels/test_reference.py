"""The reference against worked examples and plain SciPy."""

from functools import partial

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import tileloupe
from tests.support import noise
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.evaluate import backends
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.reference import ReferenceEvaluator, evaluate
from tileloupe.tiles.source import ArraySource


@pytest.fixture(autouse=True)
def reference_as_the_backend(monkeypatch):
    monkeypatch.setattr(backends, "choose_evaluator", lambda *_: ReferenceEvaluator())


def apply(pixels, *filters, **described):
    return tileloupe.process(pixels, filters, "cpu", **described)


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
        (["threshold:level=9"], "uint8", [9, 10], [0, 255]),
        (["threshold"], "int8", [-1, 0], [-128, 127]),
        (["linear:gain=0.5,offset=10"], "uint8", [1, 3, 255], [10, 12, 138]),
        (["linear:offset=10%"], "int16", [0], [6554]),
        (["log"], "uint8", [0, 1, 15, 255], [0, 32, 128, 255]),
        (["curves:points=[[100,200],[10,20]]"], "uint8", [0, 40, 255], [20, 80, 200]),
        (["tonemap:exposure=1"], "float32", [-1, 0.5, 1.5], [0, 0.5, 0.75]),
        (["remove-outliers:threshold=9"], "uint8", [5, 14, 5, 5, 15, 5], [5, 14, 5, 5, 5, 5]),
        (["invert:enabled=false"], "uint8", [3], [3]),
        (["auto-levels:clip=20"], "uint8", [0, 10, 20, 30, 60, 250], [0, 0, 51, 102, 255, 255]),
        (["auto-levels:clip=0,low=0"], "uint8", [10, 50], [51, 255]),
        (["auto-levels"], "uint8", [7, 7], [7, 7]),
        (["invert", "auto-levels"], "uint8", [10, 20, 60], [255, 204, 0]),
        (["otsu"], "uint16", [10, 11, 12, 90, 91], [0, 0, 0, 65535, 65535]),
        (["clahe:cells=1,limit=0"], "uint8", [0, 100, 255], [0, 100, 255]),
        # Rounding between the two would turn 1 into 0.
        (["levels:high=2550", "levels:high=25.5"], "uint8", [1, 14], [1, 14]),
    ],
)
def test_worked_examples(filters, dtype, samples, expected):
    assert apply(np.array(samples, dtype)[None, :, None], *filters).ravel().tolist() == expected


def test_a_stated_bit_depth_sets_white():
    assert apply(np.full((1, 1, 1), 95, np.uint16), "invert", white=4095).item() == 4000


def nearest(function, **options):
    return partial(function, mode="nearest", **options)


BLUR = nearest(ndimage.gaussian_filter, sigma=3)
MATRIX = [[1, 2, 3, -1], [0, -4, 5, 2]]


@pytest.mark.parametrize(
    ("text", "in_scipy"),
    [
        ("gaussian:sigma=3", BLUR),
        ("unsharp:sigma=3,amount=2", lambda v: v + 2 * (v - BLUR(v))),
        ("subtract-background:sigma=3", lambda v: v - BLUR(v)),
        ("box:radius=3", nearest(ndimage.uniform_filter, size=7)),
        ("median:radius=3", nearest(ndimage.median_filter, size=7)),
        ("sobel", lambda v: np.hypot(*(nearest(ndimage.sobel)(v, axis) for axis in (0, 1)))),
        ("laplacian", nearest(ndimage.laplace)),
        (f"convolve:matrix={MATRIX}", nearest(ndimage.convolve, weights=MATRIX)),
        ("erode:radius=3", nearest(ndimage.grey_erosion, size=7)),
        ("dilate:radius=3", nearest(ndimage.grey_dilation, size=7)),
        ("open:radius=3", nearest(ndimage.grey_opening, size=7)),
        ("close:radius=3", nearest(ndimage.grey_closing, size=7)),
        ("top-hat:radius=3", nearest(ndimage.white_tophat, size=7)),
    ],
)
def test_filters_equal_scipy(text, in_scipy):
    plane = noise(200, 50, 1, "float32")[..., 0]
    np.testing.assert_allclose(apply(plane, text), in_scipy(plane), atol=2e-6)


def test_bilateral_is_the_textbook_sum():
    plane = noise(9, 9, 1, "float32")[..., 0]
    y, x = np.mgrid[-3:4, -3:4]
    window = plane[1:8, 1:8]
    weights = np.exp(-(x**2 + y**2) / (2 * 1.2**2) - (window - plane[4, 4]) ** 2 / (2 * 0.2**2))
    found = apply(plane, "bilateral:sigma_space=1.2,sigma_range=0.2")[4, 4]
    assert found == pytest.approx(np.average(window, weights=weights), abs=1e-6)


def test_colour_filters():
    pixel = np.array([[[200, 100, 50, 7, 9]]], np.uint16)
    assert apply(pixel, "white-balance:red=0.5,blue=2").ravel().tolist() == [100, 100, 100, 7, 9]
    assert apply(pixel, "saturation:amount=0").ravel().tolist() == [118, 118, 118, 7, 9]
    assert apply(pixel[..., 0], "white-balance:red=2", "saturation").item() == 200


def test_a_neutral_white_balance_keeps_small_32_bit_values():
    pixel = np.array([[[719, 452, 166]]], np.int32)
    np.testing.assert_array_equal(apply(pixel, "white-balance"), pixel)


def test_flat_field_evens_out_and_mends_a_dead_pixel(tmp_path):
    dark, gain = noise(5, 5, 1, "float32")[..., 0], 1 + noise(5, 5, 1, "float32", 1)[..., 0]
    gain[2, 2] = 0
    scene = np.arange(25, dtype="f4").reshape(5, 5) ** 2
    tifffile.imwrite(tmp_path / "flat.tif", gain + dark)
    tifffile.imwrite(tmp_path / "dark.tif", dark)
    found = apply(
        scene * gain + dark, f"flat-field:flat={tmp_path}/flat.tif,dark={tmp_path}/dark.tif"
    )
    scene[2, 2] = (11**2 + 13**2) / 2
    np.testing.assert_allclose(found, scene * gain.mean(), rtol=1e-5, atol=1e-5)


def test_a_flat_that_does_not_fit_is_explained(tmp_path):
    tifffile.imwrite(tmp_path / "flat.tif", noise(5, 6))
    text = f"flat-field:flat={tmp_path}/flat.tif"
    for pixels, cause in (
        (noise(6, 5), "6x5 and the image is 5x6"),
        (noise(5, 6, 2), "3 channels"),
    ):
        with pytest.raises(tileloupe.TileloupeError, match=f"flat-field: flat.tif .*{cause}"):
            apply(pixels, text)


def test_otsu_maximises_the_variance_between_the_classes():
    plane = (
        np.random.default_rng(0)
        .normal([[60], [150], [170]], 20, (3, 900))
        .clip(0, 255)
        .astype("u1")
    )

    def between(level):
        low, high = plane[plane <= level], plane[plane > level]
        return low.size * high.size * (low.mean() - high.mean()) ** 2

    assert tileloupe.freeze(plane, "otsu", "cpu") == [
        f"otsu:level={max(range(30, 200), key=between)}"
    ]


def test_clahe_equalises_each_cell_by_its_own_histogram():
    plane = np.hstack([noise(64, 64, 1) // 2, 128 + noise(64, 64, 1) // 2])[..., 0]
    result = apply(np.vstack([plane, plane]), "clahe:cells=2,limit=64")
    for outer in (result[:, :32], result[:, -32:]):
        np.testing.assert_allclose(np.percentile(outer, [10, 50, 90]), [26, 128, 230], atol=6)


def test_statistics_leave_missing_samples_out():
    row = np.array([[0, 0.5, 1, np.nan, np.inf]], np.float32) * 4
    assert tileloupe.freeze(row, "auto-levels:clip=0", "cpu") == ["auto-levels:clip=0,low=0,high=4"]


@pytest.mark.parametrize(
    ("text", "missing"), [("median", 9), ("sobel", 9), ("open", 1), ("bilateral", 1), ("box", 1)]
)
def test_how_far_a_missing_sample_spreads(text, missing):
    plane = noise(9, 9, 1, "float32")
    plane[4, 4] = np.nan
    assert np.isnan(apply(plane, text)).sum() == missing


@pytest.mark.parametrize("name", ["invert", "levels:low=50", "unsharp"])
def test_other_filters_than_blurs_copy_alpha(name):
    pixels = noise(9, 9, 4)
    np.testing.assert_array_equal(apply(pixels, name)[..., 3], pixels[..., 3])


def test_a_missing_sample_stays_missing_and_spreads_nowhere():
    pixels = np.full((9, 9, 1), 0.5, np.float32)
    pixels[4, 4], pixels[0, 0] = np.nan, np.inf
    np.testing.assert_allclose(apply(pixels, "gaussian"), pixels, atol=1e-6)


def test_lengths_shrink_with_the_level():
    source = ArraySource(noise(20, 1100))
    job = Job.whole(source, parse_chain(["gaussian:sigma=4", "box:radius=8"]), level=2)
    expected = apply(source.read(*job.view, 2), "gaussian:sigma=1", "box:radius=2")
    np.testing.assert_array_equal(evaluate(job, job.view), expected)
