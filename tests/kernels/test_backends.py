"""Every filter on every backend, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import tileloupe
from tests.support import SAME_SIZE_FILTERS, assert_agrees, noise, untiled
from tileloupe.kernels.cpu import CpuEvaluator
from tileloupe.kernels.cuda.evaluator import CudaEvaluator
from tileloupe.kernels.evaluate.backends import choose_evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.samples import Binning
from tileloupe.kernels.gl.evaluator import GlEvaluator
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.source import ArraySource


def awkward(dtype, channels, has_alpha, height=40, width=270):
    """Noise that is opaque and whole on the left, and has every kind of hole on the right."""
    pixels = noise(height, width, channels, dtype)
    pixel_format = ArraySource(pixels).format
    if has_alpha:
        # As a float, the white of int64 is beyond the type.
        pixels[:, : width * 2 // 3, -1] = 1 if pixel_format.is_float else np.iinfo(dtype).max
        pixels[height // 2 :, width - width // 8 :, -1] = pixel_format.black
    if pixel_format.is_float:
        pixels[0, -1, 0], pixels[height // 3, -min(20, width)] = np.inf, np.nan
        pixels[height // 4 : height // 2, width - width // 30 :, -1] = -np.inf
    return pixels


def check(backend, pixels, has_alpha, *filters):
    found = tileloupe.process(pixels, filters, backend, alpha=has_alpha)
    assert found.dtype == pixels.dtype
    assert_agrees(found, untiled(ArraySource(pixels, has_alpha=has_alpha), *filters))


KINDS = [("uint8", 4, True), ("uint16", 1, False), ("float32", 4, True), ("int16", 6, False)]


@pytest.mark.parametrize(("dtype", "channels", "has_alpha"), KINDS)
@pytest.mark.parametrize("name", SAME_SIZE_FILTERS)
def test_defaults(any_backend, name, dtype, channels, has_alpha):
    check(any_backend, awkward(dtype, channels, has_alpha), has_alpha, name)


@pytest.mark.parametrize(
    ("dtype", "channels", "has_alpha"),
    [("uint8", 4, True), ("uint16", 4, True), ("float32", 3, False)],
)
@pytest.mark.parametrize(
    "text",
    [
        *("gaussian:sigma=0", "box:radius=0", "close:radius=0", "gaussian:sigma=0.3"),
        *(f"median:radius={radius}" for radius in (0, 2, 3, 7)),
        "bilateral:sigma_space=9,sigma_range=3%",
        "bilateral:sigma_space=0,sigma_range=0",
        "convolve:matrix=[[1,2,3,-1],[0,-4,0.5,2]]",
        pytest.param(f"convolve:matrix={[[0.001] * 31] * 31}", id="convolve 31x31"),
        "levels:low=10%,high=80%,gamma=2.2",
        "white-balance:red=1.3,blue=0.4",
        "clahe:cells=32,limit=64",
    ],
)
def test_the_ends_of_each_range(any_backend, text, dtype, channels, has_alpha):
    check(any_backend, awkward(dtype, channels, has_alpha, 35, 200), has_alpha, text)


@pytest.mark.parametrize(
    ("dtype", "channels", "has_alpha"),
    [("uint8", 4, True), ("uint16", 2, True), ("float32", 3, False)],
)
@pytest.mark.parametrize(
    ("text", "size", "neighbour"),
    [
        *(("gaussian:sigma", sigma, sigma * 0.9) for sigma in (2.6, 3.5, 20, 64)),
        *(("box:radius", radius, radius - 1) for radius in (1, 7, 8, 64, 65)),
        *(("dilate:radius", radius, radius - 1) for radius in (1, 5, 13, 64)),
        ("open:radius", 20, 19),
        ("close:radius", 64, 63),
    ],
)
def test_wide_windows_reach_exactly_as_far_as_they_should(
    any_backend, text, size, neighbour, dtype, channels, has_alpha
):
    # On noise alone, one wide window gives much the same as any other.
    pixels = awkward(dtype, channels, has_alpha, 280, 420)
    colour = pixels[..., : channels - has_alpha]
    colour[...] = colour / 16
    white = ArraySource(pixels).format.white
    colour[30:70, 20:59], colour[60:, 186:226], colour[200:240, 100:140] = white, white * 0.9, white
    check(any_backend, pixels, has_alpha, f"{text}={size}")
    if dtype != "uint8":  # One more pixel in a wide blur is less than an 8-bit level.
        source = ArraySource(pixels, has_alpha=has_alpha)
        with pytest.raises(AssertionError):
            assert_agrees(*(untiled(source, f"{text}={each}") for each in (size, neighbour)))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("dtype", "channels", "has_alpha"),
    [("uint8", 1, False), ("uint16", 3, False), ("float32", 1, False), ("float32", 4, True)],
)
@pytest.mark.parametrize(
    "text",
    [
        *(f"median:radius={radius}" for radius in (1, 2, 3, 4, 7)),
        *("gaussian", "gaussian:sigma=8", "open", "bilateral"),
        pytest.param(
            f"convolve:matrix={(np.arange(60).reshape(6, 10) / 2048).tolist()}", id="convolve 6x10"
        ),
    ],
)
def test_tuned_kernels_across_their_blocks_and_with_ties(text, dtype, channels, has_alpha):
    pixels = awkward(dtype, channels, has_alpha, 75, 277)
    pixels[20:50, 30:90] = pixels[21, 31:33].repeat(30, 0)
    check("cuda", pixels, has_alpha, text)


@pytest.mark.parametrize(("dtype", "channels", "has_alpha"), [*KINDS, ("uint8", 5, True)])
@pytest.mark.parametrize("flat_is_grey", [False, True])
def test_flat_field(any_backend, tmp_path, dtype, channels, has_alpha, flat_is_grey):
    pixels, colours = (
        awkward(dtype, channels, has_alpha),
        1 if flat_is_grey else channels - has_alpha,
    )
    flat, dark = 0.5 + noise(40, 270, colours, "f4", 1), 0.1 * noise(40, 270, colours, "f4", 2)
    flat[noise(40, 270, colours, seed=3) < 40], flat[:5, :5], dark[9, 9] = 0, 0, np.nan
    for name, frame in (("flat", flat), ("dark", dark)):
        options = {"planarconfig": "contig"} if colours > 1 else {}
        tifffile.imwrite(tmp_path / name, frame.squeeze(), photometric="minisblack", **options)
    check(any_backend, pixels, has_alpha, f"flat-field:flat={tmp_path}/flat,dark={tmp_path}/dark")


@pytest.mark.parametrize("name", ["invert", "gaussian", "median", "dilate", "auto-levels", "clahe"])
def test_only_the_chosen_channels_change(any_backend, name):
    pixels, text = awkward("uint16", 7, True) // 2, f"{name}:channels=[1,4,alpha]"
    changed = tileloupe.process(pixels, text, any_backend, alpha=True) != pixels
    assert np.flatnonzero(changed.any(axis=(0, 1))).tolist() == [1, 4, 6]
    check(any_backend, pixels, True, text)


@pytest.mark.parametrize("name", SAME_SIZE_FILTERS)
def test_an_image_with_nothing_but_missing_samples(any_backend, name):
    pixels = np.full((3, 3, 4), np.nan, np.float32)
    assert np.isnan(tileloupe.process(pixels, name, any_backend, alpha=True)).all()


def test_a_histogram_counts_only_the_samples_that_are_present(any_backend):
    source = ArraySource(np.array([[0, 0.5, 1, np.nan, np.inf]], np.float32))
    job = replace(Job.whole(source, ()), unrounded=True)
    evaluator = choose_evaluator(any_backend, ())
    with evaluator.in_use():
        samples = evaluator.samples(job, [0], Token())
        assert samples.extent() == (0, 1)
        assert samples.pooled(Binning.between(0, 1, 4)).tolist() == [1, 0, 1, 1]


def test_statistics_are_exact_beside_a_wild_outlier(any_backend):
    pixels = noise(30, 30, 3, "float32") - np.float32(0.5)
    pixels[0, 0] = 1e30, np.nan, -np.inf
    ordered = np.sort(pixels[np.isfinite(pixels)])
    low, high = (str(ordered[rank]) for rank in (26, -27))
    frozen = tileloupe.freeze(pixels, "auto-levels:clip=1", any_backend)
    assert frozen == [f"auto-levels:clip=1,low={low},high={high}"]


def test_a_chain_longer_than_one_kernel_holds(any_backend):
    matrix = np.pad([[1]], 15).tolist()
    pixels, filters = noise(9, 9), [f"convolve:matrix={matrix}", *["linear:offset=0.25"] * 100]
    np.testing.assert_array_equal(
        tileloupe.process(pixels, filters, any_backend), np.minimum(pixels.astype(int) + 25, 255)
    )


# None of these is steep, so rounding differences cannot grow along a chain.
GENTLE = [
    *("invert", "linear:gain=0.8,offset=5%", "curves", "saturation:amount=0.5", "tonemap"),
    *("gaussian:sigma=1", "gaussian:sigma=5", "box:radius=3", "unsharp:sigma=0.5", "median"),
    *("erode", "close:radius=1", "convolve:matrix=[[0.5,0.25],[0,0.25]]", "invert:channels=0"),
]
SIZES = [(1, 1), (3, 255), (257, 2), (255, 257), (8, 40_000)]
TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int64", "float16", "float32", "float64"]


@st.composite
def cases(draw):
    size = draw(st.sampled_from(SIZES))
    channels = draw(st.integers(1, 2 if size == SIZES[-1] else 6))
    has_alpha = channels > 1 and draw(st.booleans())
    pixels = awkward(draw(st.sampled_from(TYPES)), channels, has_alpha, *size)
    # One pixel has no range, so a wide integer's would have to be exact, and is refused.
    assume(size != (1, 1) or pixels.dtype.kind == "f" or pixels.dtype.itemsize < 4)
    filters = draw(st.lists(st.sampled_from(GENTLE), min_size=1, max_size=4))
    return (
        pixels,
        has_alpha,
        filters,
        draw(st.sampled_from([256, 1024])) * (1 + 7 * (size == SIZES[-1])),
    )


def check_in_blocks(backend, pixels, has_alpha, filters, block_size):
    with pytest.MonkeyPatch.context() as patch:
        for kind in (CpuEvaluator, GlEvaluator, CudaEvaluator):
            patch.setattr(kind, "block_size", block_size)
        check(backend, pixels, has_alpha, *filters)


@settings(max_examples=25)
@given(cases())
def test_any_chain_in_blocks_equals_the_whole_reference(any_backend, case):
    check_in_blocks(any_backend, *case)


@pytest.mark.parametrize("name", ["box:radius=3", "box:radius=40", "gaussian"])
def test_an_average_of_huge_samples_does_not_overflow(any_backend, name):
    check(any_backend, awkward("int64", 2, True, 3, 255), True, name)
    flat = np.full((40, 70), 1e38, np.float32)
    np.testing.assert_allclose(tileloupe.process(flat, name, any_backend), flat, rtol=1e-4)


@pytest.mark.parametrize(
    "name", ["auto-levels", "otsu", "li", "triangle", "noise-threshold", "clahe"]
)
def test_statistics_are_of_the_whole_frame_not_of_a_block(any_backend, name):
    ramp = (noise(300, 600, 2) // 4 + np.arange(600)[:, None] // 4).astype(np.uint8)
    check_in_blocks(any_backend, ramp, False, ["invert", name], 256)


@pytest.mark.parametrize("name", ["gaussian:sigma=3", "box:radius=4", "bilateral:sigma_range=900"])
def test_no_blur_darkens_beside_transparency(any_backend, name):
    pixels = np.zeros((20, 300, 4), np.uint8)
    pixels[:, :256] = 255
    blurred = tileloupe.process(pixels, name, any_backend)
    assert 0 < blurred[10, 257, 3] < 128
    assert blurred[blurred[..., 3] > 0][:, :3].min() >= 254
