"""`process` on stacks and into `out`, for host and GPU arrays."""

import gc
import tracemalloc
import weakref
from itertools import product

import numpy as np
import pytest
import tifffile

import tileloupe
from tests.support import assert_agrees, noise, untiled
from tileloupe.kernels.cpu import CpuEvaluator
from tileloupe.kernels.cuda.evaluator import CudaEvaluator
from tileloupe.kernels.gl.evaluator import GlEvaluator
from tileloupe.tiles.source import ArraySource


class Place:
    """Where a test's arrays live, and the backend that filters them."""

    def __init__(self, backend, put=np.array, get=np.asarray):
        self.backend, self.put, self.get = backend, put, get

    def process(self, array, filters, **options):
        return tileloupe.process(array, filters, self.backend, **options)


@pytest.fixture(
    params=["cpu", "gl", *(pytest.param(n, marks=pytest.mark.gpu) for n in ("cuda", "cupy"))]
)
def place(request):
    if request.param != "cupy":
        return Place(request.param)
    return Place("cuda", request.getfixturevalue("cupy").asarray, lambda array: array.get())


def by_frame(frames, *filters, has_alpha=None):
    """The reference for an array whose last three axes are rows, columns and channels."""
    every = frames.reshape(-1, *frames.shape[-3:])
    results = [untiled(ArraySource(each, has_alpha=has_alpha), *filters) for each in every]
    return np.reshape(results, frames.shape)


@pytest.mark.parametrize("axes", ["TZYXC", "TZCYX", "CZTYX", "XTCYZ", "nzchw", "TCYXS"])
def test_each_frame_is_filtered_on_its_own_in_any_order_of_axes(place, axes):
    frames = noise(6 * 21, 35, 3, "uint16").reshape(2, 3, 21, 35, 3)
    letters = {"nzchw": "TZCYX", "TCYXS": "TZYXC"}.get(axes, axes)
    order, filters = ["TZYXC".index(letter) for letter in letters], ["saturation", "open:radius=1"]
    stack = place.put(np.ascontiguousarray(frames.transpose(order)))
    found = place.get(place.process(stack, filters, axes=axes))
    assert_agrees(found, by_frame(frames, *filters).transpose(order))


@pytest.mark.parametrize("axes", ["ZYX", "YXT"])
def test_a_stack_without_channels(place, axes):
    frames = noise(4 * 18, 40, 1, "float32").reshape(4, 18, 40, 1)
    frames[2, 3, 4] = np.nan
    order = ["ZYX".index(letter) for letter in axes.replace("T", "Z")]
    found = place.process(place.put(frames[..., 0].transpose(order)), "gaussian", axes=axes)
    assert_agrees(place.get(found), by_frame(frames, "gaussian")[..., 0].transpose(order))


def test_many_channels_first_with_alpha_and_a_choice_of_them(place):
    frames, text = noise(2 * 9, 33, 9, "int32").reshape(2, 9, 33, 9), "box:channels=[1,7]"
    stack = place.put(np.ascontiguousarray(frames.transpose(0, 3, 1, 2)))
    found = place.get(place.process(stack, text, axes="TCYX", alpha=True)).transpose(0, 2, 3, 1)
    assert_agrees(found[..., [1, 7]], by_frame(frames, text, has_alpha=True)[..., [1, 7]])
    np.testing.assert_array_equal(np.delete(found, [1, 7], 3), np.delete(frames, [1, 7], 3))


@pytest.mark.parametrize("text", ["unsharp", "saturation", "invert:channels=[0,5]", "otsu"])
def test_many_planes_give_what_the_same_channels_give_interleaved(place, text):
    frames = noise(2 * 12, 33, 7, "uint16").reshape(2, 12, 33, 7)
    stack = place.put(np.ascontiguousarray(frames.transpose(0, 3, 1, 2)))
    found = place.get(place.process(stack, text, axes="TCYX"))
    assert_agrees(found.transpose(0, 2, 3, 1), by_frame(frames, text))


@pytest.mark.parametrize(
    ("axes", "alpha", "last"), [("CYX", None, 255), ("CYX", True, 0), ("SYX", None, 0)]
)
def test_four_planes_have_no_alpha_unless_they_are_said_to(axes, alpha, last):
    found = tileloupe.process(np.zeros((4, 5, 6), "u1"), "invert", axes=axes, alpha=alpha)
    assert found[:, 0, 0].tolist() == [255, 255, 255, last]


def test_each_frame_has_its_own_statistics(place):
    ramp = np.arange(100, dtype=np.uint8).reshape(10, 10)
    found = place.process(place.put([ramp, ramp // 2]), "auto-levels:clip=0", axes="TYX")
    assert place.get(found).max(axis=(1, 2)).tolist() == [255, 255]
    with pytest.raises(tileloupe.TileloupeError, match="these are 2"):
        tileloupe.freeze(place.put([ramp, ramp]), "otsu", place.backend, axes="TYX")
    frozen = tileloupe.freeze(
        place.put([ramp] * 5), "auto-levels:clip=0", place.backend, axes="CYX"
    )
    assert frozen == ["auto-levels:clip=0,low=0,high=99"]


def test_every_frame_gets_the_calibration_images(place, tmp_path):
    frames, dark = noise(3 * 20, 30, 5, "uint16").reshape(3, 20, 30, 5) | 256, noise(20, 30, 1)
    tifffile.imwrite(tmp_path / "dark.tif", dark[..., 0])
    found = place.process(place.put(frames), f"flat-field:dark={tmp_path}/dark.tif", axes="TYXC")
    np.testing.assert_array_equal(place.get(found), frames - dark)


def test_out_takes_the_result_and_nothing_beside_it_is_touched(place):
    pixels, canvas = noise(20, 30, 3), place.put(np.full((3, 44, 32), 7, np.uint8))
    out = canvas[:, 41:1:-2, 1:31].transpose(1, 2, 0)
    assert place.process(place.put(pixels), "invert", out=out) is out
    expected = np.full((3, 44, 32), 7, np.uint8)
    expected[:, 41:1:-2, 1:31] = 255 - pixels.transpose(2, 0, 1)
    np.testing.assert_array_equal(place.get(canvas), expected)


@pytest.fixture
def small_blocks(monkeypatch):
    """A block that is written first must not be read afterwards as its neighbour's halo."""
    for kind in (CpuEvaluator, GlEvaluator, CudaEvaluator):
        monkeypatch.setattr(kind, "block_size", 256)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("shift", [0, 3])
def test_out_may_be_or_overlap_the_input(place, shift):
    pixels = noise(603, 20, 1, "uint16")
    array = place.put(pixels)
    place.process(array[:600], "box", out=array[shift : shift + 600])
    assert_agrees(place.get(array)[shift : shift + 600], by_frame(pixels[:600], "box"))


@pytest.mark.usefixtures("small_blocks")
def test_out_may_be_another_map_of_the_same_file(tmp_path):
    np.save(path := tmp_path / "a.npy", pixels := noise(600, 20, 1, "uint16"))
    tileloupe.process(np.load(path, mmap_mode="r"), "box", "gl", out=np.load(path, mmap_mode="r+"))
    assert_agrees(np.load(path), by_frame(pixels, "box"))


def test_a_stack_in_place_is_never_copied_whole():
    frames = noise(40 * 100, 100, 2, "float32").reshape(40, 100, 100, 2)
    stack = np.ascontiguousarray(frames.transpose(3, 0, 1, 2))
    tileloupe.process(stack[:, :1], "box", "cpu", axes="CTYX")  # So that no import is counted.
    tracemalloc.start()
    tileloupe.process(stack, "box", "cpu", axes="CTYX", out=stack)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < stack.nbytes / 2
    assert_agrees(stack.transpose(1, 2, 3, 0), by_frame(frames, "box"))


def test_a_wrong_out_is_refused_before_anything_is_written(place):
    pixels = place.put(noise(4, 5, 3))
    for wrong in (np.full((4, 5), 7, "u1"), np.full((4, 5, 3), 7, "u2")):
        with pytest.raises(tileloupe.TileloupeError, match=r"must be uint8 of shape \(4, 5, 3\)"):
            place.process(pixels, "invert", out=(out := place.put(wrong)))
        assert (place.get(out) == 7).all()
    with pytest.raises(tileloupe.TileloupeError, match="out must be"):
        place.process(pixels, "invert", out=[[0]])


def test_a_read_only_or_broadcast_out_is_refused():
    pixels, frozen = noise(4, 5, 3), np.zeros((4, 5, 3), "u1")
    frozen.flags.writeable = False
    with pytest.raises(tileloupe.TileloupeError, match="read-only"):
        tileloupe.process(pixels, "invert", out=frozen)
    repeating = np.lib.stride_tricks.as_strided(np.zeros(15, "u1"), (4, 5, 3), (0, 3, 1))
    with pytest.raises(tileloupe.TileloupeError, match="repeats"):
        tileloupe.process(pixels, "invert", out=repeating)


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (None, 'axes="TCYX"'),
        ("CYX", "one letter for each axis"),
        ("T YX", "one letter for each axis"),
        ("TZCY", r"Y \(or H\) and X"),
        ("CCYX", "C or S at most once"),
        ((0, 1), "as letters"),
    ],
)
def test_wrong_axes_are_explained(axes, message):
    with pytest.raises(tileloupe.TileloupeError, match=message):
        tileloupe.process(np.zeros((2, 3, 4, 5), "u1"), "invert", axes=axes)


def test_a_repeated_call_follows_new_addresses_alignments_and_values(place):
    pixels = noise(12, 40, 5)
    array = place.put(pixels)
    for first, gain in product((0, 1, 0), (0, 1)):
        found = place.process(array[:, :, first : first + 4], f"linear:gain={gain}", alpha=False)
        np.testing.assert_array_equal(place.get(found), pixels[:, :, first : first + 4] * gain)
    flat = place.put(pixels.ravel())
    for first in (0, 1, 4, 16):
        found = place.process(flat[first : first + 1920].reshape(12, 40, 4), "invert", alpha=False)
        np.testing.assert_array_equal(place.get(found).ravel(), ~pixels.ravel()[first:][:1920])


def test_no_array_is_kept_after_the_call(place):
    array = place.put(noise(9, 9))
    held = [weakref.ref(array), weakref.ref(place.process(array, ["otsu", "open"]))]
    del array
    gc.collect()
    assert [each() for each in held] == [None, None]


def test_a_large_result_stays_valid_while_any_view_of_it_is_held():
    def result(value):
        return tileloupe.process(np.full((2048, 2048), value, np.uint8), [], "cpu")

    corner = result(1)[:2, :2].T
    others = [result(value) for value in (2, 3, 4)]
    assert (corner == 1).all()
    assert [each.max() for each in others] == [each.min() for each in others] == [2, 3, 4]
    address = others.pop().ctypes.data
    assert result(5).ctypes.data == address


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_a_torch_batch_into_a_tensor(torch, device):
    frames = noise(5 * 30, 40, 3, "float32").reshape(5, 30, 40, 3)
    batch = torch.tensor(frames.transpose(0, 3, 1, 2).copy(), device=device)
    out = torch.empty_like(batch, memory_format=torch.channels_last)
    loss = (torch.ones_like(out, requires_grad=True) * out).sum()
    assert tileloupe.process(batch, "gaussian", axes="NCHW", out=out) is out
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    assert_agrees(out.cpu().numpy().transpose(0, 2, 3, 1), by_frame(frames, "gaussian"))
    with pytest.raises(tileloupe.TileloupeError, match="gradient"):
        tileloupe.process(batch, "gaussian", axes="NCHW", out=out.requires_grad_())
    elsewhere = torch.empty_like(batch, device="cpu" if device == "cuda" else "cuda")
    with pytest.raises(tileloupe.TileloupeError, match="out must be"):
        tileloupe.process(batch, "gaussian", axes="NCHW", out=elsewhere)
