"""Chains that mix boundaries with filters: in pieces, in place, repeated and measured."""

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import tileloupe
from tests.support import assert_agrees, noise, python_calls
from tileloupe.kernels.arrays import reshaping
from tileloupe.kernels.chain.image_info import Excerpt
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.reference import apply_chain
from tileloupe.kernels.stages import pull
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat, quantize


def resized(array, scale):
    """SciPy's linear zoom has OpenCV's positions."""
    return ndimage.zoom(array, (1, scale, scale, 1), order=1, mode="nearest", grid_mode=True)


def binned(array):
    frames, height, width, channels = array.shape
    blocks = array[:, : height // 2 * 2, : width // 2 * 2]
    return blocks.reshape(frames, height // 2, 2, width // 2, 2, channels).mean(axis=(2, 4))


# On arrays of float64 with the axes ZYXC.
BOUNDARIES = {
    "crop:1,2": lambda a: a[:, 2:, 1:],
    "flip": lambda a: a[:, :, ::-1],
    "flip:vertical": lambda a: a[:, ::-1],
    "rotate:90": lambda a: np.rot90(a, 1, (1, 2)),
    "rotate:-33": lambda a: ndimage.rotate(a, -33, (1, 2), order=1, mode="grid-constant"),
    "resize:2,method=linear": lambda a: resized(a, 2),
    "bin:2": binned,
    "select:[0,0,0]": lambda a: a[..., [0, 0, 0]],
    "smooth-frames": lambda a: ndimage.uniform_filter1d(a, 3, 0, mode="nearest"),
    "smooth-frames:method=median": lambda a: ndimage.median_filter(a, (3, 1, 1, 1), mode="nearest"),
}
PROJECTIONS = {
    "project": lambda a: a.max(0)[None],
    "project:Z,median": lambda a: np.median(a, 0)[None],
}
FILTERS = ["gaussian:sigma=1.5", "median", "invert", "erode:radius=1,channels=0", "linear:gain=0.7"]


def expected_of(array, texts):
    values = array.astype(float)
    for text in texts:
        if text in FILTERS:
            layout, (height, width) = (
                PixelFormat.of_type(array.dtype, values.shape[3], False),
                values.shape[1:3],
            )
            channels, region = tuple(range(layout.channels)), Rect(0, 0, width, height)
            image = Excerpt(layout, width, height, region=region, channels=channels)
            values = np.stack([apply_chain(frame, image, parse_chain([text])) for frame in values])
        else:
            values = (BOUNDARIES | PROJECTIONS)[text](values.astype(float))
    return quantize(values, PixelFormat.of_type(array.dtype, 1))


@st.composite
def cases(draw):
    texts = draw(st.lists(st.sampled_from([*BOUNDARIES, *FILTERS]), min_size=1, max_size=4))
    texts.insert(draw(st.integers(0, len(texts))), draw(st.sampled_from(list(BOUNDARIES))))
    if draw(st.booleans()):
        earliest = max((at + 1 for at, text in enumerate(texts) if "frames" in text), default=0)
        texts.insert(
            draw(st.integers(earliest, len(texts))), draw(st.sampled_from(list(PROJECTIONS)))
        )
    dtype, channels = draw(st.sampled_from([("uint16", 1), ("uint8", 3), ("float32", 5)]))
    frames, height, width = (
        draw(st.integers(1, 4)),
        draw(st.integers(33, 50)),
        draw(st.integers(33, 70)),
    )
    return noise(frames * height, width, channels, dtype).reshape(frames, height, width, -1), texts


@settings(max_examples=20)
@given(cases(), st.sampled_from([3000, 9000]))
def test_any_chain_equals_the_reference_whole_and_in_pieces(process, case, room):
    array, texts = case
    whole, expected = process(array, texts, axes="ZYXC"), expected_of(array, texts)
    assert_agrees(whole.reshape(expected.shape), expected)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pull.BlockPull, "room_for", lambda *_: room)
        patch.setattr(reshaping, "_PIECE_HEIGHT", 29)
        reshaping.reshape_request_for.cache_clear()
        in_pieces = process(array, texts, axes="ZYXC")
    assert_agrees(in_pieces, whole)
    if not any("gaussian" in text for text in texts):  # Its sums may be ordered otherwise.
        np.testing.assert_array_equal(in_pieces, whole)


@pytest.mark.parametrize("method", ["max", "min", "mean", "sum", "deviation"])
def test_a_projection_streams_its_frames(process, monkeypatch, method):
    array = noise(7 * 20, 30, 1, "uint16").reshape(7, 20, 30)
    whole = process(array, f"project:Z,{method}", axes="ZYX")
    monkeypatch.setattr(pull.BlockPull, "room_for", lambda *_: 2 * 20 * 30)
    reshaping.reshape_request_for.cache_clear()
    np.testing.assert_array_equal(process(array, f"project:Z,{method}", axes="ZYX"), whole)


@pytest.mark.parametrize("name", ["auto-levels", "otsu", "clahe"])
def test_a_whole_image_filter_measures_its_own_input(process, name):
    image = (noise(60, 90, 1, "uint16") // 8 + np.arange(90)[:, None] * 500).astype("uint16")
    expected = tileloupe.process(image[:, 50:], name, "cpu")
    assert_agrees(process(image, ["crop:x=50", name, "flip"]), expected[:, ::-1])


def test_channels_that_no_filter_changes_keep_every_bit(process):
    image = noise(20, 30, 6, "int32")
    found = process(image, ["flip", "gaussian:channels=[1,4]", "flip"])
    np.testing.assert_array_equal(found[..., [0, 2, 3, 5]], image[..., [0, 2, 3, 5]])
    assert_agrees(found, tileloupe.process(image, "gaussian:channels=[1,4]", "cpu"))


def test_a_wide_type_is_refused_between_boundaries_too(process):
    image = np.arange(2 * 10**9, 2 * 10**9 + 100, dtype="int32").reshape(10, 10)
    with pytest.raises(tileloupe.TileloupeError, match="float32, which cannot carry"):
        process(image, ["gaussian", "flip"])


def test_a_flat_frame_is_of_the_size_at_its_step(process, tmp_path):
    image, flat = (
        noise(40, 50, 1, "uint16")[..., 0] // 2,
        noise(30, 20, 1, "uint16")[..., 0] // 8 + 30000,
    )
    tifffile.imwrite(tmp_path / "flat.tif", flat)
    text = f"flat-field:flat={tmp_path / 'flat.tif'}"
    expected = tileloupe.process(image[10:, 30:], text, "cpu")[3:]
    assert_agrees(process(image, ["crop:30,10", text, "crop:y=3"]), expected)


def test_levels_are_frozen_on_what_reaches_them():
    array = noise(3 * 20, 30, 1, "uint16").reshape(3, 20, 30)
    texts = ["project", "crop:5,5", "flip:enabled=false", "auto-levels", "rotate:10"]
    frozen = tileloupe.freeze(array, texts, "cpu", axes="ZYX")
    assert frozen[3:4] == tileloupe.freeze(array.max(0)[5:, 5:], "auto-levels", "cpu")
    assert frozen[2].endswith("enabled=false")
    with pytest.raises(tileloupe.TileloupeError, match="frozen on one frame, and these are 3"):
        tileloupe.freeze(array, ["otsu", "project"], "cpu", axes="ZYX")


def test_a_disabled_boundary_changes_nothing():
    array = noise(6, 20, 30)
    found = tileloupe.process(array, ["project:enabled=false", "invert"], "cpu", axes="CYX")
    np.testing.assert_array_equal(found, 255 - array)


def test_out_has_the_results_shape_and_may_be_the_input():
    image = noise(30, 30, 1, "uint16")[..., 0]
    turned, out = np.rot90(image).copy(), np.empty((15, 15), ">u2")
    with pytest.raises(tileloupe.TileloupeError, match=r"out must be uint16 of shape \(15, 15\)"):
        tileloupe.process(image, "bin", "cpu", out=out)
    assert tileloupe.process(image, "rotate:90", "cpu", out=image) is image
    np.testing.assert_array_equal(image, turned)
    np.testing.assert_array_equal(
        tileloupe.process(image.astype(">u2"), "flip", "cpu"), image[:, ::-1]
    )


@pytest.mark.gpu
def test_out_may_be_the_input_on_the_gpu(cupy):
    image = noise(300, 300, 3)
    on_gpu = cupy.asarray(image)
    for _ in range(2):
        assert tileloupe.process(on_gpu, "rotate:90", out=on_gpu) is on_gpu
    np.testing.assert_array_equal(on_gpu.get(), np.rot90(image, 2))


@pytest.mark.gpu
@pytest.mark.parametrize(
    "text", ["rotate:30", "resize:0.37,method=cubic", "project", "combine:with={}"]
)
def test_a_repeated_call_only_launches_on_the_new_arrays(cupy, tmp_path, text):
    arrays = [noise(3 * 40, 50, 1, "uint16", seed).reshape(3, 40, 50) for seed in range(3)]
    tifffile.imwrite(tmp_path / "other.tif", arrays[0][0])
    text, on_gpu, results = text.format(tmp_path / "other.tif"), list(map(cupy.asarray, arrays)), []
    calls = [
        python_calls(lambda a=a: results.append(tileloupe.process(a, text, axes="ZYX")))
        for a in on_gpu
    ]
    assert calls[-1] <= 60
    for array, result in zip(arrays, results, strict=True):
        assert_agrees(result.get(), tileloupe.process(array, text, "cpu", axes="ZYX"))


@pytest.mark.gpu
def test_a_tensor_gives_a_tensor_of_the_results_type(torch):
    batch = torch.from_numpy(noise(2 * 3 * 20, 30, 1).reshape(2, 3, 20, 30)).cuda()
    found = tileloupe.process(batch, ["convert:float32", "bin"], axes="NCHW")
    assert (found.is_cuda, found.dtype) == (True, torch.float32)
    torch.testing.assert_close(found, torch.nn.functional.avg_pool2d(batch.float(), 2))


def test_pieces_are_halved_when_memory_runs_out(monkeypatch):
    from tileloupe.kernels.errors import OutOfMemoryError
    from tileloupe.kernels.stages.host import HostOperations

    image, texts = noise(700, 900, 1, "uint16"), ["invert", "rotate:10"]
    expected, refused = tileloupe.process(image, texts, "cpu"), []

    def empty(_self, shape, dtype):
        if np.prod(shape) > 100_000:
            refused.append(shape)
            raise OutOfMemoryError("out of memory")
        return np.empty(shape, dtype)

    monkeypatch.setattr(HostOperations, "empty", empty)
    np.testing.assert_array_equal(tileloupe.process(image, texts, "cpu"), expected)
    assert refused
