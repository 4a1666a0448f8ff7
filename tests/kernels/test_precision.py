"""Wide types give the right result, or a refusal that names the type and the cure."""

import numpy as np
import pytest
from scipy import ndimage

import tileloupe
from tests.support import SAME_SIZE_FILTERS, nodata_tag, noise, whole

SMALL = [[0, 10, 100, 200, 1000]]
WIDE = ["int32", "uint32", "int64", "uint64"]


@pytest.fixture
def backend(any_backend):
    return any_backend


@pytest.mark.parametrize("dtype", WIDE)
def test_levels_that_change_nothing_keep_small_samples(backend, dtype):
    pixels = np.array(SMALL, dtype)
    np.testing.assert_array_equal(tileloupe.process(pixels, "levels", backend), pixels, strict=True)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_inverting_signed_samples_is_exact(backend, dtype):
    pixels = np.array(SMALL, dtype) - 150
    np.testing.assert_array_equal(tileloupe.process(pixels, "invert", backend), ~pixels)


@pytest.mark.parametrize("dtype", WIDE)
def test_white_is_the_types_very_end(backend, dtype):
    limits = np.iinfo(dtype)
    mask = tileloupe.process(np.array(SMALL, dtype), "threshold:level=50", backend)
    assert mask.tolist() == [[limits.min] * 2 + [limits.max] * 3]
    assert tileloupe.process(mask[:, 3:], "dilate", backend).tolist() == [[limits.max] * 2]


@pytest.mark.parametrize("dtype", WIDE)
def test_filters_that_go_by_the_data_are_right(backend, dtype):
    pixels = (noise(20, 30, 1, "uint16")[..., 0] // 64).astype(dtype)
    blurred = ndimage.gaussian_filter(pixels.astype(float), 2, mode="nearest")
    found = tileloupe.process(pixels, ["gaussian:sigma=2", "linear:gain=3,offset=5"], backend)
    np.testing.assert_allclose(found, 3 * blurred + 5, atol=0.51)
    limits = np.iinfo(dtype)
    span = limits.max - limits.min
    stretched = tileloupe.process(pixels, "levels:low=0,high=1024", backend)
    np.testing.assert_allclose(stretched, limits.min + pixels / 1024 * span, atol=span * 1e-5)


@pytest.mark.parametrize(
    ("dtype", "step"),
    [
        *(("int64", step) for step in ("levels:gamma=2", "log", "curves", "tonemap")),
        *(("int32", step) for step in ("levels:low=10%,high=90%", "log", "tonemap")),
        ("uint32", "invert"),
        ("uint64", "invert"),
        ("int64", "linear:offset=25%"),
    ],
)
def test_a_step_that_would_lose_the_data_in_the_types_range_is_refused(dtype, step):
    name = step.partition(":")[0]
    with pytest.raises(tileloupe.TileloupeError, match=f"{name} .*{dtype}.* uint16 or float32"):
        tileloupe.process(np.array(SMALL, dtype), ["box", step], "cpu")


@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize("name", SAME_SIZE_FILTERS)
def test_data_that_fills_its_type_is_never_refused(dtype, name):
    pixels = noise(12, 12, 3, dtype)
    assert tileloupe.process(pixels, name, "cpu").dtype == dtype


@pytest.mark.parametrize(
    ("pixels", "cure"),
    [
        (np.array(SMALL) + 10**12, "subtract"),
        (np.array(SMALL, "uint32") + 10**9, "subtract"),
        (np.array(SMALL) / 1000 + 1.7e9, "subtract"),
        (np.array(SMALL) * 1e200, "scale"),
        (np.array(SMALL) * 1e-200, "scale"),
    ],
)
def test_samples_that_float32_cannot_tell_apart_are_refused(pixels, cure):
    with pytest.raises(tileloupe.TileloupeError, match=f"{pixels.dtype} samples.*{cure}"):
        tileloupe.process(pixels, "median", "cpu")
    np.testing.assert_array_equal(tileloupe.process(pixels, []), pixels)


def test_ordinary_float64_is_filtered():
    for pixels in (1000 + noise(9, 9, 1, "f8"), np.full((9, 9), 0.1) + [0, 1e-17, 3e-17] * 3):
        np.testing.assert_allclose(tileloupe.process(pixels, "box:radius=0"), pixels, rtol=1e-6)


def test_an_export_is_checked_too_and_nodata_is_no_part_of_the_range(run, tmp_path):
    pixels = np.array([[-(2**31), 0, 10, 1000]], "int32")
    saved = {"extratags": [nodata_tag(str(-(2**31)))]}
    np.testing.assert_array_equal(
        whole(run(pixels, "a.tif", "levels", saved=saved))[..., 0], pixels
    )
    with pytest.raises(tileloupe.TileloupeError, match="int32, in which samples from 0 to 1000"):
        run(pixels, "b.tif", "log", saved=saved)
    assert not (tmp_path / "b.tif").exists()


@pytest.mark.parametrize(
    ("samples", "offered"),
    [([0, 1000], "uint16 or float32"), ([-5, 1000], "int16 or float32"), ([-5, 40000], "float32")],
)
def test_the_cure_holds_the_samples_and_works(samples, offered):
    pixels, cure = np.array([samples], "int32"), f"convert:{offered.split()[0]}"
    with pytest.raises(tileloupe.TileloupeError, match=f"image to {offered} beforehand.* {cure}"):
        tileloupe.process(pixels, "log", "cpu")
    expected = tileloupe.process(pixels.astype(offered.split()[0]), "log", "cpu")
    np.testing.assert_array_equal(tileloupe.process(pixels, [cure, "log"], "cpu"), expected)


def test_curves_carry_small_samples_of_int32(backend):
    """The default curve rises by 60% over the middle 50%, whose centre is -0.5."""
    pixels = np.arange(-200, 998, dtype="int32")[None]
    found = tileloupe.process(pixels, "curves", backend)
    np.testing.assert_allclose(found, 1.2 * (pixels + 0.5) - 0.5, atol=0.51)
    points = [[-150, 40], [-100, -7], [0, 3], [500, 900], [700, 0]]
    found = tileloupe.process(pixels, f"curves:points={points}", backend)
    np.testing.assert_allclose(found, np.interp(pixels, *np.transpose(points)), atol=0.51)


@pytest.mark.parametrize("samples", [[0, 1], [1, 1], [999, 1200]])
def test_levels_carry_a_nearly_even_frame(backend, samples):
    found = tileloupe.process(np.array([samples], "int64"), "levels:low=0,high=1000", backend)
    expected = [-(2**63) + min(each, 1000) / 1000 * 2**64 for each in samples]
    np.testing.assert_allclose(found[0], expected, atol=2**64 * 1e-6)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_half_of_a_signed_type_lies_between_minus_1_and_0(backend, dtype):
    mask = tileloupe.process(np.array([[-1, 0, 1]], dtype), "threshold", backend)
    assert mask.tolist() == [[np.iinfo(dtype).min, *[np.iinfo(dtype).max] * 2]]
