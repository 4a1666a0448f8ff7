import json

import numpy as np
import pytest
import tifffile

from tests.support import nodata_tag, noise
from tileloupe.cli import main


@pytest.fixture
def compare(tmp_path, capsys):
    def compare(a, b, *words, **saved):
        for name, pixels in (("a.tif", a), ("b.tif", b)):
            layout = {"planarconfig": "contig"} if pixels.shape[2:] in ((2,), (3,)) else {}
            tifffile.imwrite(tmp_path / name, pixels.squeeze(), **layout, **saved)
        status = main(["compare", str(tmp_path / "a.tif"), str(tmp_path / "b.tif"), *words])
        compare.out, compare.err = capsys.readouterr()
        return status

    return compare


@pytest.mark.parametrize(
    ("dtype", "channels", "span"),
    [("uint8", 3, 255), ("int16", 1, 65535), ("float32", 2, 1), ("float64", 1, 1)],
)
@pytest.mark.parametrize("region", [None, (30, 2, 600, 514)])
def test_the_figures_are_scikit_images_across_blocks(compare, dtype, channels, span, region):
    metrics = pytest.importorskip("skimage.metrics")
    a = noise(517, 1030, channels, dtype)
    b = (0.7 * a + 0.3 * noise(517, 1030, channels, dtype, seed=1)).astype(dtype)
    words = ["--region", ",".join(map(str, region))] if region else []
    assert compare(a, b, "--json", *words) == 0
    a, b = ((each[2:516, 30:630] if region else each).astype(float) for each in (a, b))
    expected = {
        "max_difference": np.abs(a - b).max(),
        "mae": np.abs(a - b).mean(),
        "psnr": metrics.peak_signal_noise_ratio(a, b, data_range=span),
        "ssim": metrics.structural_similarity(a, b, data_range=span, channel_axis=2),
    }
    found = json.loads(compare.out)
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-9)
    assert not compare.err


def test_equal_images_have_no_psnr_and_tiny_ones_no_ssim(compare):
    assert compare(noise(6, 9), noise(6, 9), "--json", "--threshold", "0") == 0
    found = json.loads(compare.out)
    assert [found[key] for key in ("max_difference", "mae", "psnr", "ssim")] == [0, 0, None, None]


@pytest.mark.parametrize(("dtype", "value"), [("uint64", 2**64 - 4), ("int8", -128)])
def test_the_threshold_fails_only_when_it_is_exceeded_in_any_frame(compare, dtype, value):
    a = np.full((5, 8, 8), value, dtype)
    b = a.copy()
    b[4, 7, 7] += 3
    assert [compare(a, b, "--threshold", n) for n in ("3", "2")] == [0, 1]
    assert "largest difference  3\n" in compare.out
    assert "differ by up to 3, and the threshold is 2" in compare.err


def test_12_bits_in_16_get_a_warning_until_white_is_given(compare):
    a, b = (noise(20, 20, 1, "uint16", seed) >> 4 for seed in (0, 1))
    compare(a, b)
    assert "range               0 to 65535" in compare.out
    assert "of the range, so PSNR and SSIM look too good" in compare.err
    compare(a, b, "--white", "4095", "--json")
    assert abs(json.loads(compare.out)["ssim"]) < 0.2
    assert not compare.err


def test_missing_samples_are_left_out_but_fail_a_threshold(compare):
    a = noise(20, 20, 1) | 1
    b = a.copy()
    b[3, 3] = 0
    assert compare(a, b, "--json", "--threshold", "9", extratags=[nodata_tag("0")]) == 1
    found = json.loads(compare.out)
    assert (found["max_difference"], found["ssim"], found["missing_in_one"]) == (
        0,
        pytest.approx(1),
        1,
    )


@pytest.mark.parametrize(
    ("other", "kind"),
    [
        (noise(8, 9), "9x8 with 3 channels of uint8"),
        (noise(8, 8, 1, "uint16"), "1 channel of uint16"),
    ],
)
def test_other_sizes_and_types_are_explained(compare, other, kind):
    assert compare(noise(8, 8), other) == 1
    assert "a.tif is 8x8 with 3 channels of uint8, and b.tif is" in compare.err
    assert kind in compare.err


@pytest.mark.parametrize("differs", [False, True])
def test_samples_whose_squares_overflow_get_one_line(compare, differs):
    a = noise(20, 20, 1, "float64")
    b = np.where(a < 0.1, np.finfo(np.float64).min, a)
    assert compare(a if differs else b, b, "--json") == 1
    assert (compare.out, compare.err.count("\n")) == ("", 1)
    assert "too large to compare" in compare.err
