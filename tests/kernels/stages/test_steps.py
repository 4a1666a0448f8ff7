"""Each boundary, on every backend, against the program that it must equal."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage, special
from skimage import transform
from skimage.color import separate_stains
from skimage.registration import phase_cross_correlation

import tileloupe
from tests.support import assert_agrees, noise
from tileloupe import TileloupeError
from tileloupe.kernels.arrays import reshaping

TYPES = ["uint8", "uint16", "int16", "int32", "uint64", "float16", "float32", "float64"]


def stack(*shape, dtype="uint16", seed=0):
    return noise(int(np.prod(shape)), 1, 1, dtype, seed).reshape(shape)


def saved(tmp_path, array, axes=None):
    metadata = {"axes": axes} if axes else None
    kind = "rgb" if array.ndim == 3 and not axes else "minisblack"
    tifffile.imwrite(tmp_path / "other.tif", array, photometric=kind, metadata=metadata)
    return tmp_path / "other.tif"


def assert_same_bits(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


def assert_close(found, expected, dtype):
    """`expected` is not yet rounded."""
    assert found.dtype == dtype
    if found.dtype.kind != "f":
        expected = np.clip(expected, np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert_agrees(found, expected, dtype)


@pytest.mark.parametrize("dtype", TYPES)
def test_moves_keep_every_bit(process, dtype):
    image = noise(37, 70, 3, dtype)
    if image.dtype.kind == "f":
        image[3, 9] = np.nan, -np.inf, -0.0
    for text, expected in {
        "crop:x=5,y=2,width=60,height=30": image[2:32, 5:65],
        "crop:5,2": image[2:, 5:],
        "flip:axis=horizontal": image[:, ::-1],
        "flip:vertical": image[::-1],
        **{f"rotate:degrees={90 * turns}": np.rot90(image, turns) for turns in range(-2, 5)},
        "select:keep=[2,0]": image[..., [2, 0]],
        "select:keep=[1,1,2,0,0]": image[..., [1, 1, 2, 0, 0]],
        "select:green": image[..., 1],
        "resize:scale=2,method=nearest": image.repeat(2, 0).repeat(2, 1),
    }.items():
        assert_same_bits(process(image, text), expected)
    chain = ["rotate:90", "crop:3,4,20,50", "flip", "select:bgr", "rotate:270"]
    assert_same_bits(process(image, chain), np.rot90(np.rot90(image)[4:54, 3:23][:, ::-1, ::-1], 3))


@pytest.mark.parametrize("degrees", [30, -7.25, 45, 100, 179.5])
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_turn_is_scipys(process, dtype, degrees):
    image = noise(53, 90, 2, dtype)
    for text, fill in (("", 0), (",fill=0.75", 0.75)):
        expected = ndimage.rotate(
            image.astype(float), degrees, order=1, mode="grid-constant", cval=fill
        )
        assert_close(process(image, f"rotate:{degrees}{text}"), expected, dtype)


def test_a_turn_has_clear_corners_and_no_dark_rim(process):
    image = np.full((40, 60, 4), (200, 100, 50, 255), np.uint8)
    turned = process(image, "rotate:20")
    assert turned[0, 0, 3] == 0
    assert 0 < np.count_nonzero((turned[..., 3] > 0) & (turned[..., 3] < 255)) < 400
    assert (turned[turned[..., 3] > 0][:, :3] == (200, 100, 50)).all()


def test_a_turn_can_fill_with_missing(process):
    turned = process(np.ones((20, 20), "f4"), "rotate:45,fill=missing")
    assert np.isnan(turned[0, 0])
    np.testing.assert_allclose(turned[np.isfinite(turned)], 1, rtol=1e-6)
    assert 300 < np.isfinite(turned).sum() <= 400


@pytest.mark.parametrize("method", ["area", "linear", "cubic", "nearest"])
@pytest.mark.parametrize(
    "size", [0.5, 0.37, 0.1, 1, 1.7, 3, (31, 20), (200, 150), (150, 20), (1, 1), (91, 53)], ids=str
)
def test_resize_is_opencvs(process, size, method):
    cv2 = pytest.importorskip("cv2")
    flag = getattr(cv2, f"INTER_{method.upper()}")
    for dtype in ("float32", "uint16"):
        image = noise(53, 91, 3, dtype)
        if isinstance(size, tuple):
            expected = cv2.resize(image.astype("f4"), size, interpolation=flag)
            text = "width={},height={}".format(*size)
        else:
            expected = cv2.resize(image.astype("f4"), None, fx=size, fy=size, interpolation=flag)
            text = f"scale={size}"
        assert_close(process(image, f"resize:{text},method={method}"), expected, dtype)


def test_resize_by_default_does_not_alias_and_keeps_the_aspect(process):
    stripes = np.tile(np.float32([0, 1]), (50, 200))
    small = process(stripes, "resize:width=37")
    assert small.shape == (5, 37)
    assert np.abs(small - 0.5).max() < 0.05


@pytest.mark.parametrize("factor", [1, 2, 5, 32])
def test_bin_is_the_mean_of_whole_blocks(process, factor):
    image = noise(67, 101, 1, "uint16")[..., 0]
    rows, columns = 67 // factor, 101 // factor
    blocks = image[: rows * factor, : columns * factor].reshape(rows, factor, columns, factor)
    assert_close(process(image, f"bin:{factor}"), blocks.mean(axis=(1, 3)), "uint16")


def test_averages_leave_missing_samples_out_and_other_methods_spread_them(process):
    image = np.float32([[1, np.nan, 5, 7], [3, np.inf, 5, 7], [np.nan] * 4, [np.nan] * 4])
    np.testing.assert_array_equal(process(image, "bin:2"), [[2, 6], [np.nan, np.nan]])
    spread = process(image, "resize:0.5,method=linear")
    np.testing.assert_array_equal(np.isfinite(spread), [[False, True], [False, False]])


def test_resizing_weights_colour_by_alpha(process):
    image = np.uint8([[[200, 0, 0, 255], [0, 90, 0, 0]], [[100, 0, 0, 85], [0, 90, 0, 0]]])
    assert process(image, "bin:2").tolist() == [[[175, 0, 0, 85]]]


@pytest.mark.parametrize("dtype", ["uint16", "int8", "float32", "int64"])
@pytest.mark.parametrize("method", ["max", "min", "mean", "median", "sum", "deviation"])
def test_projections_are_numpys(process, method, dtype):
    array = stack(3, 6, 2, 17, 70, dtype=dtype)
    reduce = getattr(np, "std" if method == "deviation" else method)
    for text, axis, part in (
        ("Z", 1, array),
        ("T", 0, array),
        ("Z,first=1,last=3", 1, array[:, 1:4]),
    ):
        found = process(array, f"project:method={method},axis={text}", axes="TZCYX")
        if method in ("max", "min"):
            assert_same_bits(found, reduce(part, axis))
        else:
            assert_close(
                found, reduce(part.astype(float), axis), dtype if method == "median" else "f4"
            )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["max", "min", "mean", "median", "sum", "deviation"])
def test_projections_leave_missing_samples_out(process, method):
    array = stack(6, 9, 30, dtype="float32") - 0.5
    array[stack(6, 9, 30, dtype="float32", seed=1) < 0.4] = np.nan
    array[:, 0, 0] = np.nan
    expected = getattr(np, "nanstd" if method == "deviation" else f"nan{method}")(array, 0)
    expected[np.isnan(array).all(axis=0)] = np.nan
    array[:, :, ::2] = np.nan_to_num(array[:, :, ::2], nan=np.inf)
    assert_close(process(array, f"project:Z,{method}", axes="ZYX"), expected, "float32")


def test_a_deviation_is_precise_beside_an_offset(process):
    array = (stack(8, 4, 4, dtype="uint8") + np.float64(1e12)).astype("int64")
    assert_close(process(array, "project:Z,deviation", axes="ZYX"), (array - 10**12).std(0), "f4")


def test_a_projection_of_new_values_keeps_opaque_opaque(process):
    array = np.full((3, 2, 2, 4), (10, 20, 30, 255), np.uint8)
    assert process(array, "project:Z,sum", axes="ZYXC")[0, 0].tolist() == [30, 60, 90, 1]


@pytest.mark.parametrize("radius", [0, 1, 2, 9])
@pytest.mark.parametrize(("axis", "letter"), [(0, "T"), (1, "Z")])
def test_smoothing_frames_is_scipys(process, axis, letter, radius):
    array, size = stack(7, 3, 10, 40), [1] * 4
    size[axis] = 2 * radius + 1
    for method, smooth in (("mean", ndimage.uniform_filter), ("median", ndimage.median_filter)):
        found = process(array, f"smooth-frames:{letter},{radius},{method}", axes="TZYX")
        assert_close(found, smooth(array.astype(float), size, mode="nearest"), "uint16")


def test_smoothing_frames_leaves_a_missing_sample_missing(process):
    array = np.float32([1, np.nan, 5, 9]).reshape(4, 1, 1)
    np.testing.assert_array_equal(
        process(array, "smooth-frames", axes="TYX").ravel(), np.float32([1, np.nan, 7, 23 / 3])
    )


OPERATIONS = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide")},
    **{"difference": lambda a, b: np.abs(a - b), "min": np.minimum, "max": np.maximum},
}


@pytest.mark.parametrize(
    "types", [("uint8", "uint16"), ("float32", "int8"), ("int32", "int32")], ids=str
)
@pytest.mark.parametrize("operation", OPERATIONS)
def test_combine_is_numpys_by_value(process, tmp_path, operation, types):
    image, other = (noise(20, 70, 3, dtype, seed) for seed, dtype in enumerate(types))
    other[0, 0] = 0
    other[1] = image[1] // 2 * 2 if types[0] == types[1] else other[1]
    with np.errstate(all="ignore"):
        expected = OPERATIONS[operation](image.astype(float), other.astype(float)).astype("f4")
    found = process(image, f"combine:with={saved(tmp_path, other)},operation={operation}")
    assert found.dtype == "float32"
    np.testing.assert_allclose(found, expected, rtol=2e-7)


def test_combine_takes_one_frame_or_channel_for_all_or_one_for_each(process, tmp_path):
    array = stack(4, 3, 9, 11)
    text = f"combine:with={saved(tmp_path, array[1, 2])}"
    np.testing.assert_array_equal(
        process(array, text, axes="TCYX"), array - array[1, 2].astype("f4")
    )
    other = stack(4, 9, 11, seed=3)
    text = f"combine:with={saved(tmp_path, other, 'TYX')}"
    np.testing.assert_array_equal(
        process(array, text, axes="TCYX"), array - other[:, None].astype("f4")
    )


def test_a_second_image_is_read_again_once_it_has_changed(process, tmp_path):
    image = np.full((8, 8), 10, "u1")
    for value in (3, 4, 4):
        text = f"combine:with={saved(tmp_path, np.full((8, 8), value, f'u{2 ** (value - 2)}'))}"
        assert process(image, text)[0, 0] == process(image + 1, text)[0, 0] - 1 == 10 - value


def shifted(image, shift):
    """By scikit-image's cubic convolution, and by SciPy where the uncovered edge has a part."""
    move = transform.EuclideanTransform(translation=-shift[::-1])
    cubic = transform.warp(image, move, order=3, mode="edge", clip=False, preserve_range=True)
    linear, cover = (
        ndimage.shift(each, shift, order=1, mode="grid-constant")
        for each in (image, np.ones_like(image))
    )
    return np.where(cover < 0.999, linear, cubic)


@pytest.mark.parametrize("shift", [(3, -5), (-2.3, 7.6), (0, 0)], ids=str)
def test_align_applies_scikit_images_shift(process, tmp_path, shift):
    fixed = ndimage.gaussian_filter(noise(90, 121, 1, "float32")[..., 0], 1, mode="wrap")
    moving = np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(fixed), shift)).real.astype("f4")
    found_shift = phase_cross_correlation(fixed, moving, upsample_factor=10)[0]
    np.testing.assert_allclose(found_shift, np.negative(shift), atol=0.11)
    expected = shifted(moving, found_shift)
    step = f"align:to={saved(tmp_path, fixed)}"
    assert_close(process(moving, f"{step},fill=0"), expected, "float32")
    is_covered = ndimage.shift(np.ones_like(moving), found_shift, order=1, mode="grid-constant")
    np.testing.assert_array_equal(np.isnan(process(moving, step)), is_covered < 0.999)


def test_align_by_intensity_sees_past_the_noise_that_both_images_have(process, tmp_path):
    scene = ndimage.gaussian_filter(noise(90, 121, 1, "float32")[..., 0], 3, mode="wrap")
    pattern = 0.01 * np.random.default_rng(1).random(scene.shape, np.float32)
    fixed, moving = scene + pattern, np.roll(scene, (3, -5), (0, 1)) + pattern
    assert not phase_cross_correlation(fixed, moving)[0].any()
    shift = phase_cross_correlation(fixed, moving, upsample_factor=10, normalization=None)[0]
    np.testing.assert_allclose(shift, (-3, 5), atol=0.11)
    found = process(moving, f"align:to={saved(tmp_path, fixed)},match=intensity,fill=0")
    assert_close(found, shifted(moving, shift), "float32")
    with pytest.warns(UserWarning, match="no shift, but it finds one with match=intensity") as seen:
        assert_same_bits(process(moving, f"align:to={saved(tmp_path, fixed)}"), moving)
    assert seen[0].filename.endswith("conftest.py")  # Python shows one warning for each place.


@pytest.mark.filterwarnings("error")
def test_align_says_nothing_of_an_image_that_is_in_place(process, tmp_path):
    image = noise(40, 50, 1, "uint16")[..., 0]
    assert_same_bits(process(image, f"align:to={saved(tmp_path, image)}"), image)


@pytest.mark.parametrize("blur", [0.8, 1.2, 2])
@pytest.mark.parametrize("shift", [(3.2, -6.2), (3.4, -6.5)], ids=str)
def test_the_edges_of_an_aligned_part_are_no_defects(process, tmp_path, blur, shift):
    y, x = np.mgrid[:300, :400]
    random = np.random.default_rng(0)

    def part(down, across):
        depths = 130 - abs(x - across - 200), 90 - abs(y - down - 150)
        inside = np.prod([special.ndtr(depth / blur) for depth in depths], axis=0)
        return random.normal(27000 * (1 - inside / 2), 70).astype(np.float32)

    good, flawed = saved(tmp_path, part(0, 0)), part(*shift)
    flawed[100:106, 150:156] += 1000
    difference = process(flawed, [f"align:{good},match=intensity", f"combine:{good}"])
    assert tileloupe.objects(difference, "find-defects", "cpu").count == 1


@pytest.mark.parametrize("size", [(700, 1300), (1, 40), (40, 1)], ids=str)
def test_align_has_no_seams_between_blocks(process, tmp_path, monkeypatch, size):
    monkeypatch.setattr(reshaping, "_PIECE_WIDTH", 300)
    monkeypatch.setattr(reshaping, "_PIECE_HEIGHT", 200)
    fixed = noise(*size, 1, "float32")[..., 0]
    shift = -0.3 * np.array(size) + 0.4
    moving = np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(fixed), shift)).real.astype("f4")
    expected = shifted(moving, phase_cross_correlation(fixed, moving, upsample_factor=10)[0])
    found = process(moving, f"align:{saved(tmp_path, fixed)},fill=0")
    np.testing.assert_allclose(found, expected, atol=2e-4)  # scikit-image's places are float32.


def test_align_finds_each_frames_own_shift(process, tmp_path):
    fixed = noise(64, 64, 1, "uint16")[..., 0]
    drifting = np.stack([np.roll(fixed, (step, -step), (0, 1)) for step in range(4)])
    aligned = process(drifting, f"align:to={saved(tmp_path, fixed)}", axes="TYX")
    assert (aligned[:, :-3, 3:] == fixed[:-3, 3:]).all()


def test_grey_is_the_luma_of_rec_709_and_keeps_alpha(process):
    image = noise(20, 30, 4)
    luma = image[..., :3] @ [0.2126, 0.7152, 0.0722]
    assert_close(process(image[..., :3], "grey"), luma, "uint8")
    assert_close(process(image, "grey"), np.dstack([luma, image[..., 3]]), "uint8")
    assert process(image.transpose(2, 0, 1), "grey", axes="CYX").shape == (1, 20, 30)
    assert_same_bits(process(image[..., 0], "grey"), image[..., 0])


def test_convert_keeps_values_rounds_to_even_and_clips(process):
    floats = np.float32([[-3, 0.5, 1.5, 2.5, 300, np.nan, np.inf, 1e30]])
    assert process(floats, "convert:uint8").tolist() == [[0, 0, 2, 2, 255, 0, 0, 255]]
    assert process(floats, "convert:int64")[0, [0, -1]].tolist() == [-3, 2**63 - 1]
    wide = np.int64([[-5, 2**62 + 1]])
    assert process(wide, "convert:uint64").tolist() == [[0, 2**62 + 1]]
    assert process(wide, "convert:int8").tolist() == [[-5, 127]]
    assert process(np.uint8([[[1, 2, 3, 255]]]), "convert:uint16").tolist() == [[[1, 2, 3, 65535]]]


def test_nothing_is_rounded_between_steps_but_by_convert(process):
    image = np.uint8([[1, 2, 200, 201]])
    darker, lighter = "linear:gain=0.25", "linear:gain=4"
    assert process(image, [darker, "flip", lighter]).tolist() == [[201, 200, 2, 1]]
    assert process(image, [lighter, "flip", darker]).tolist() == [[201, 200, 2, 1]]
    assert process(image, [lighter, "convert:uint8", darker]).tolist() == [[1, 2, 64, 64]]


@pytest.mark.parametrize(
    ("text", "second"),
    [
        ("h-dab", (0.268, 0.570, 0.776)),
        ("H&E", (0.072, 0.990, 0.105)),
        ("[[0.65,0.704,0.286],[0.2,0.2,0.8]]", (0.2, 0.2, 0.8)),
    ],
)
def test_stains_finds_the_densities_that_made_the_colour(process, text, second):
    vectors = np.array([(0.650, 0.704, 0.286), second, np.cross((0.650, 0.704, 0.286), second)])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    densities = noise(20, 30, 3, "float64") * (0.8, 0.8, 0) + 0.1 * np.array([1, 1, 0])
    light = 10 ** -(densities @ vectors)
    found = process(np.rint(light * 65535).astype("u2"), f"stains:set={text}")
    assert found.dtype == "float32"
    np.testing.assert_allclose(found, densities, atol=2e-3)
    # scikit-image's densities count in units of log(1e-6).
    np.testing.assert_allclose(found, 6 * separate_stains(light, np.linalg.inv(vectors)), atol=2e-3)


def test_a_stain_can_be_selected_by_name(process):
    image = noise(8, 8)
    assert_same_bits(process(image, ["stains", "select:dab"]), process(image, "stains")[..., 1])


@pytest.mark.parametrize(
    ("axes", "text", "shape"),
    [
        ("NCHW", "resize:0.5", (2, 3, 4, 5)),
        ("ZCYX", "project", (3, 8, 10)),
        ("CZYX", "project", (2, 8, 10)),
        ("YZXC", "project", (2, 8, 10)),
        ("TZYX", "project", (2, 8, 10)),
        ("TZYX", "select:[0,0]", (2, 3, 8, 10, 2)),
        ("XYTC", "crop:1,1", (1, 2, 8, 10)),
    ],
)
def test_the_result_has_the_arrays_own_axes(process, axes, text, shape):
    assert process(stack(2, 3, 8, 10), text, axes=axes).shape == shape


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("crop:30,0,20,5", "crop: the image is 40x20, so 20x5 pixels at x 30, y 0 .* keep x"),
        ("crop:y=20", "crop: the image is 40x20"),
        ("project", "project: the image is one frame.*axes="),
        ("smooth-frames", "smooth-frames: the image is one frame"),
        ("resize:0.001", "resize: nothing would be left of 40x20; shrink it less"),
        ("resize:0.5,width=3", "resize: scale and a size are both given"),
        ("resize:width=16777216,height=16777216", "resize: the result would take .* crop first"),
        ("bin:21", "bin: nothing would be left"),
        ("rotate:5,fill=nan", "rotate: uint16 has no missing value"),
        ("select:[0,1]", "select: there is no channel 1; choose from 0 to 0"),
        ("stains", "stains: it needs red, green and blue"),
        ("combine", "combine: it needs a second image; name one, as in combine:with=FILE"),
        ("combine:with={other}", "combine: other.tif is 5x4 and the image is 40x20 at this step"),
        ("align:to={other}", "align: other.tif is 5x4 .* crop or resize"),
        ("flip:diagonal", "flip: axis must be horizontal or vertical"),
        ("flip:channels=0", "flip: there is no parameter 'channels'"),
    ],
)
def test_bad_input_gets_one_line_with_the_step_and_the_cure(tmp_path, text, message):
    text = text.format(other=saved(tmp_path, stack(4, 5)))
    with pytest.raises(TileloupeError, match=f"^{message}"):
        tileloupe.process(stack(20, 40), text, "cpu")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["project:T"], "project: the image has no axis T; choose Z"),
        (["project:first=2,last=3"], "project: Z runs from 0 to 2"),
        (["project", "project"], "project: the image is one frame"),
        (["resize:1000"] * 2, "resize: the result would be 40000000x20000000, and the limit"),
        (["select:[0,0,0]", "stains:[[1,2,3],[2,4,6]]"], "stains: one vector is a mixture"),
    ],
)
def test_a_step_is_checked_against_its_own_input(texts, message):
    with pytest.raises(TileloupeError, match=f"^{message}"):
        tileloupe.process(stack(3, 20, 40), texts, "cpu", axes="ZYX")
