import json
from fractions import Fraction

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


@pytest.mark.parametrize(
    ("types", "black", "white", "name"),
    [
        (("float16", "float32"), 0, 1, "float16 and float32"),
        (("float64", "float16"), 0, 1, "float64 and float16"),
        (("uint16", "float32"), 0, 65535, "uint16"),
        (("float32", "uint16"), 0, 65535, "uint16"),
        (("float16", "int8"), -128, 127, "int8"),
        (("uint8", "uint16"), 0, 65535, "uint8 and uint16"),
        (("uint16", "int16"), -32768, 65535, "uint16 and int16"),
        (("int8", "uint32"), -128, 2**32 - 1, "int8 and uint32"),
    ],
)
def test_two_types_are_compared_by_value(compare, types, black, white, name):
    metrics = pytest.importorskip("skimage.metrics")

    def image(dtype, seed):
        shares = 0.7 * noise(40, 530, 3, "float64") + 0.3 * noise(40, 530, 3, "float64", seed)
        limits = (np.finfo if dtype.startswith("f") else np.iinfo)(dtype)
        values = black + shares * (white - black)
        return values.clip(float(limits.min), float(limits.max)).astype(dtype)

    a, b = image(types[0], 1), image(types[1], 2)
    assert compare(a, b, photometric="rgb") == 0
    assert f"range               {black} to {white}\nrange of            {name}\n" in compare.out
    assert compare(a, b, "--json", photometric="rgb") == 0
    a, b, span = a.astype(float), b.astype(float), white - black
    assert json.loads(compare.out) == {
        "max_difference": np.abs(a - b).max(),
        "mae": pytest.approx(np.abs(a - b).mean(), rel=1e-9),
        "psnr": pytest.approx(metrics.peak_signal_noise_ratio(a, b, data_range=span), rel=1e-9),
        "ssim": pytest.approx(
            metrics.structural_similarity(a, b, data_range=span, channel_axis=2), rel=1e-7
        ),
        "range": [black, white],
        "range_of": name,
        "missing_in_one": 0,
    }
    assert not compare.err


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.uint64(2**63 + 1), np.int64(2**63 - 2)),
        (np.uint64(2**64 - 1), np.int64(-(2**63))),
        (np.int64(2**60 + 1), np.float64(2**60)),
        (np.int64(-1), np.float64(-1 + 2**-50)),
        (np.int32(2**24 + 1), np.float32(2**24)),
        (np.uint16(65535), np.float16(65504)),
        (np.uint8(255), np.int8(-1)),
        (np.float16(0.1), np.float32(0.1)),
    ],
    ids=repr,
)
def test_no_digit_is_lost_to_either_type(compare, a, b):
    expected = float(abs(Fraction(a.item()) - Fraction(b.item())))
    for pair in ((a, b), (b, a)):
        assert compare(*(np.full((8, 8), each) for each in pair), "--json", "--threshold", "0") == 1
        assert json.loads(compare.out)["max_difference"] == expected


def test_a_stated_bit_depth_and_a_given_white_are_named(compare, tmp_path, capsys):
    a = noise(20, 20, 1, "uint16") >> 4
    compare(a, a.astype("float32"), "--json", "--white", "5000")
    assert json.loads(compare.out)["range_of"] == "uint16, with the given white"
    pytest.importorskip("imagecodecs")  # It packs 12 bits.
    tifffile.imwrite(tmp_path / "a.tif", a[..., 0], bitspersample=12)
    main(["compare", str(tmp_path / "b.tif"), str(tmp_path / "a.tif"), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["range"], found["range_of"]) == ([0, 4095], "12 bits in uint16")


def test_floats_from_0_to_1_are_not_scaled_and_get_a_warning(compare):
    a = np.arange(256, dtype=np.uint8).reshape(16, 16)
    compare(a, a / 255)
    assert "largest difference  254\n" in compare.out
    assert "the floats reach only 1 and the integers 255" in compare.err


@pytest.mark.parametrize(
    ("dtype", "opaque", "span"), [("float32", 1, 255), ("uint16", 65535, 65535)]
)
@pytest.mark.parametrize("is_scaled", [False, True])
def test_alpha_matches_whether_or_not_it_was_scaled(compare, dtype, opaque, span, is_scaled):
    a = noise(20, 20, 4)
    a[0, 0, 3] = 255
    changed = a.astype(float)
    changed[0, 0, 3] = 250
    if is_scaled:
        changed[..., 3] *= opaque / 255
    rgba = {"photometric": "rgb", "extrasamples": ["unassalpha"]}
    assert compare(a, changed.astype(dtype), "--json", **rgba) == 0
    found, expected = json.loads(compare.out), 5 * span / 255 if is_scaled else 5
    assert found["max_difference"] == pytest.approx(expected, rel=1e-5)
    assert found["mae"] == pytest.approx(expected / a.size, rel=1e-3)
    assert ("compared as opacity" in compare.err) == is_scaled


def test_nan_in_floats_matches_nodata_in_integers(compare):
    a = noise(20, 20, 1, "uint16") | 1
    b = a.astype("float32")
    a[3, 3], b[3, 3] = 0, np.nan
    assert compare(a, b, "--threshold", "0", extratags=[nodata_tag("0")]) == 0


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
    [(noise(8, 9), "9x8 with 3 channels;"), (noise(8, 8, 1, "uint16"), "8x8 with 1 channel;")],
)
def test_other_sizes_and_channels_are_explained(compare, other, kind):
    assert compare(noise(8, 8), other) == 1
    assert "a.tif is 8x8 with 3 channels, and b.tif is" in compare.err
    assert kind in compare.err


@pytest.mark.parametrize("differs", [False, True])
def test_samples_whose_squares_overflow_get_one_line(compare, differs):
    a = noise(20, 20, 1, "float64")
    b = np.where(a < 0.1, np.finfo(np.float64).min, a)
    assert compare(a if differs else b, b, "--json") == 1
    assert (compare.out, compare.err.count("\n")) == ("", 1)
    assert "too large to compare" in compare.err
