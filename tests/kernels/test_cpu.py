"""What is particular to the cpu backend. test_backends.py has the contract of all backends."""

from dataclasses import replace
from functools import partial
from threading import Barrier, Event, current_thread, main_thread
from time import sleep

import numpy as np
import pytest
from scipy import ndimage

import tileloupe
from tests.support import assert_agrees, noise, posix_only, python_calls, run_python, untiled
from tileloupe.kernels import reference
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.cpu import CpuEvaluator, evaluator, opencv
from tileloupe.kernels.cpu.routines import ROUTINES
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import ArraySource

pytestmark = pytest.mark.usefixtures("with_opencv")

ON_OPENCV = [
    *(declared.name for declared in ROUTINES),
    *("box:radius=11", "median:radius=2", "remove-outliers:radius=3", "unsharp:amount=3"),
    "convolve:matrix=[[1,2,3,-1],[0,-4,0.5,2]]",
    f"convolve:matrix={(np.arange(80).reshape(8, 10) / 3000).round(4).tolist()}",
]
TYPES = ["uint8", "int8", "uint16", "int16", "int32", "uint64", "float16", "float32", "float64"]
each_on_opencv = pytest.mark.parametrize("text", ON_OPENCV, ids=lambda text: text[:24])


@pytest.fixture
def small_pieces(monkeypatch):
    for name, value in (("_ROW_SAMPLES", 64), ("_PIECE_SAMPLES", 1024), ("_HALOS_A_SIDE", 1)):
        monkeypatch.setattr(evaluator, name, value)


def check(source, *filters):
    output = np.empty((source.height, source.width, source.format.channels), source.format.dtype)
    CpuEvaluator().evaluate_into(Job.whole(source, parse_chain(filters)), output)
    assert_agrees(output, untiled(source, *filters))
    return output


def patchy(dtype, channels):
    """With alpha, its bands are opaque, evenly translucent, clear and varying."""
    pixels = noise(40, 150, channels, dtype)
    layout = ArraySource(pixels).format
    if channels in (2, 4):
        highest = 1 if layout.is_float else np.iinfo(dtype).max
        for left, alpha in ((0, highest), (40, highest / 2), (80, layout.black)):
            pixels[:, left : left + 40, -1] = alpha
    if layout.is_float:
        pixels[3, 5, 0], pixels[30, 140], pixels[-1, 70, -1] = np.inf, np.nan, -np.inf
    return ArraySource(pixels, has_alpha=channels in (2, 4))


@pytest.mark.parametrize("dtype", TYPES)
@each_on_opencv
def test_every_type_and_layout_in_many_pieces(small_pieces, text, dtype):
    for channels in (1, 2, 3, 4):
        check(patchy(dtype, channels), text)


@pytest.mark.parametrize("channels", ["", "0", "alpha"])
@each_on_opencv
def test_associated_alpha(small_pieces, text, channels):
    source = patchy("float32", 4)
    source.format = replace(source.format, associated=(0, 1))
    check(source, f"{text}{',' if ':' in text else ':'}channels={channels}" if channels else text)


@pytest.mark.parametrize("shape", [(1, 1), (4, 1), (1, 4), (2, 3)])
@each_on_opencv
def test_images_so_small_that_opencv_might_take_them_for_scalars(text, shape):
    for dtype, channels in (("uint8", 1), ("uint8", 4), ("uint16", 2)):
        check(ArraySource(noise(*shape, channels, dtype), has_alpha=channels > 1), text)
    # The offset gives the tolerance a magnitude where the whole result is 0.
    check(ArraySource(noise(*shape, 1, "float32")), text, "linear:offset=1")


@each_on_opencv
def test_it_needs_no_scipy_on_8_bits(monkeypatch, text):
    source = patchy("uint8", 4)
    expected = untiled(source, text)
    for name in ndimage.__all__:
        monkeypatch.setattr(ndimage, name, None)
    assert_agrees(tileloupe.process(source.read(0, 0, 150, 40), text, "cpu"), expected)


@each_on_opencv
def test_the_reference_needs_no_opencv(monkeypatch, text):
    job = Job.whole(patchy("uint8", 3), parse_chain([text]))
    found = CpuEvaluator().evaluate(job)
    monkeypatch.setattr(opencv, "_imported", None)
    assert_agrees(found, reference.evaluate(job, job.view))


@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize("first", ["box", "gaussian", "median", "top-hat"])
def test_nothing_is_rounded_before_the_end(first, channels):
    source = ArraySource(noise(30, 30, channels) // 32)
    check(source, first, "linear:gain=30")
    job = replace(Job.whole(source, parse_chain([first])), unrounded=True)
    assert_agrees(CpuEvaluator().evaluate(job), reference.evaluate(job, job.view))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
def test_ties_go_to_even_and_any_excess_is_clamped(dtype):
    pixels, limits = np.array([[1, 3, 5, 7, 0]], dtype), np.iinfo(dtype)
    assert tileloupe.process(pixels, "convolve:matrix=[[0.5]]", "cpu").tolist() == [[0, 2, 2, 4, 0]]
    for sign, end in (("", limits.max), ("-", limits.min)):
        filters = ["convolve:matrix=[[100000]]", f"linear:gain={sign}100000"]
        assert tileloupe.process(pixels, filters, "cpu").tolist() == [[end] * 4 + [0]]


@pytest.mark.parametrize("wild", [1e25, -3e38])
@pytest.mark.parametrize("text", ["gaussian", "box", "box:radius=11", "sobel", ON_OPENCV[-1]])
def test_a_wild_sample_spoils_nothing_beyond_its_window(text, wild):
    pixels = noise(60, 60, 1, "float32")
    pixels[2:5, 2:5] = wild if text != "sobel" else wild / 8
    source = ArraySource(pixels)
    assert_agrees(check(source, text)[20:], untiled(source, text)[20:])


@pytest.mark.parametrize("radius", [2, 5, 30])
@pytest.mark.parametrize("faintest", [1, 1e-3, 1e-20])
def test_a_box_leaves_nothing_in_a_black_background(radius, faintest):
    pixels = np.zeros((150, 150), np.float32)
    pixels[:50, :50] = 0.1 * faintest ** noise(50, 50, 1, "float32")[..., 0]
    found = tileloupe.process(pixels, f"box:radius={radius}", "cpu")
    assert_agrees(found, ndimage.uniform_filter(pixels, 2 * radius + 1, mode="nearest"))
    assert not found[50 + radius :].any()
    assert not found[:, 50 + radius :].any()


@pytest.mark.parametrize("sigma", [0.3, 0.85, 2, 9])
def test_an_8_bit_gaussian_does_not_round_its_weights(sigma):
    pixels = noise(90, 90, 1)[..., 0] // 128 * np.uint8(255)
    exact = ndimage.gaussian_filter(pixels.astype(float), sigma, mode="nearest")
    found = tileloupe.process(pixels, f"gaussian:sigma={sigma}", "cpu")
    assert np.abs(found - exact).max() < 0.501


def test_weights_that_cancel_stay_within_a_16_bit_level():
    pixels, matrix = 60_000 + noise(40, 40, 1, "uint16") % 4, np.full((15, 15), -10.0)
    matrix[7, 7] = 2240.5
    found = tileloupe.process(pixels, f"convolve:matrix={matrix.tolist()}", "cpu")
    expected = ndimage.convolve(pixels[..., 0].astype(float), matrix, mode="nearest")
    assert np.abs(found[..., 0] - expected).max() <= 1


def test_the_sobel_of_a_small_slope_on_a_high_level():
    pixels = 293 + noise(40, 40, 1, "float32")[..., 0] / 25
    slopes = [ndimage.sobel(pixels.astype(float), axis, mode="nearest") for axis in (0, 1)]
    assert_agrees(tileloupe.process(pixels, "sobel", "cpu"), np.hypot(*slopes).astype("f4"))


@pytest.mark.parametrize("fails_here", [True, False], ids=["caller", "worker"])
def test_an_error_in_any_thread_is_raised_once_all_have_stopped(fails_here):
    both_at_work, has_failed, done = Barrier(2, timeout=60), Event(), []

    def work(_part):
        both_at_work.wait()
        if (current_thread() is main_thread()) == fails_here:
            has_failed.set()
            raise KeyboardInterrupt if fails_here else MemoryError
        has_failed.wait(60)
        sleep(0.1)
        done.append(True)

    with pytest.raises(KeyboardInterrupt if fails_here else MemoryError):
        evaluator._in_threads(work, [Rect(0, 0, 1, 1)] * 2, 2)
    assert done == [True]


def test_the_sobel_of_tiny_floats_does_not_underflow():
    check(ArraySource(noise(9, 9, 1, "float32") * np.float32(1e-25)), "sobel")


@pytest.mark.parametrize("text", ["gaussian:sigma=6", "box:radius=5", "box:radius=20"])
def test_sums_keep_what_wide_integers_differ_by(text):
    pixels = noise(50, 50, 1).astype("int32") + 16_000_000
    found = tileloupe.process(pixels, text, "cpu")
    assert np.abs(found - untiled(ArraySource(pixels), text)).max() <= 1


@pytest.mark.parametrize("kind", [CpuEvaluator, reference.ReferenceEvaluator])
@pytest.mark.parametrize(("dtype", "channels"), [("uint16", 3), ("int64", 3), ("float64", 6)])
@pytest.mark.parametrize("order", "<>")
def test_a_result_goes_into_any_memory_and_keeps_other_channels(kind, dtype, channels, order):
    pixels = noise(30, 40, channels, dtype)
    source = ArraySource(pixels[::-1])
    planes = np.zeros((channels, 60, 40), pixels.dtype.newbyteorder(order))
    output = np.moveaxis(planes, 0, 2)[::2, ::-1]
    kind().evaluate_into(Job.whole(source, parse_chain(["gaussian:channels=1"])), output)
    assert_agrees(output, untiled(source, "gaussian:channels=1"))
    np.testing.assert_array_equal(np.delete(output, 1, 2), np.delete(pixels[::-1], 1, 2))
    assert not planes[:, 1::2].any()


@each_on_opencv
def test_the_input_is_never_written(text):
    for dtype in ("uint8", "float32"):
        pixels = noise(20, 20, 4, dtype)
        tileloupe.process(pixels, [text, "erode:radius=0"], "cpu", alpha=True)
        np.testing.assert_array_equal(pixels, noise(20, 20, 4, dtype))


@pytest.mark.parametrize("text", ["gaussian", "box", "median", "erode"])
def test_a_repeated_call_on_one_piece_makes_at_most_60_python_calls(text):
    call = partial(tileloupe.process, noise(100, 100, 1, "uint16"), text, "cpu")
    call()
    assert python_calls(call) <= 60


def test_the_number_of_cores_does_not_change_a_result_without_alpha(monkeypatch):
    pixels, results = noise(700, 300, 3, "float32"), []
    for cores in (1, 7):
        monkeypatch.setattr(evaluator, "core_count", lambda cores=cores: cores)
        results.append(tileloupe.process(pixels, ["unsharp", "box:radius=9", "sobel"], "cpu"))
    np.testing.assert_array_equal(*results)


BLUR = "print(tileloupe.process(numpy.full((900, 900), 7, 'u1'), 'gaussian', 'cpu').max())\n"


def test_opencv_is_imported_only_for_a_filter_that_runs_on_it():
    code = (
        "import sys, numpy, tileloupe, tileloupe.cli, tileloupe.gui.window\n"
        "for text, backend in (('gaussian', 'gl'), ('invert', 'cpu'), ('gaussian', 'cpu')):\n"
        "    tileloupe.process(numpy.ones((2, 2), 'u1'), text, backend)\n"
        "    print('cv2' in sys.modules)\n"
        "print('scipy.ndimage' in sys.modules)"
    )
    assert run_python("-c", code).stdout.split() == ["False", "False", "True", "False"]


@pytest.mark.parametrize(
    "module", ["raise ImportError('libGL.so.1: no such file')", "", "__version__ = '3.4.2'"]
)
def test_scipy_serves_beside_a_broken_or_old_cv2(tmp_path, module):
    (tmp_path / "cv2.py").write_text(module)
    process = run_python("-c", f"import numpy, tileloupe\n{BLUR}", cwd=tmp_path)
    assert (process.stdout, process.stderr) == ("7\n", "")


@pytest.mark.parametrize(("qt", "expected"), [("import PySide6", "None mine"), ("", "cv2 cv2")])
def test_opencvs_qt_settings_are_undone_only_beside_our_qt(tmp_path, qt, expected):
    names = "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"
    settings = f"import os; os.environ.update(dict.fromkeys({names}, 'cv2')); __version__ = '4.10'"
    (tmp_path / "cv2.py").write_text(settings)
    code = (
        f"{qt}\nimport os; from tileloupe.kernels.cpu import opencv\n"
        f"assert opencv.library(); print(*map(os.environ.get, {names}))"
    )
    process = run_python("-c", code, cwd=tmp_path, **dict(zip(names, (None, "mine"), strict=True)))
    assert process.stdout.strip() == expected, process.stderr


@posix_only("it forks")
def test_a_forked_child_filters_after_its_parent_has_used_opencvs_threads():
    code = (
        "import os, signal, cv2, numpy, tileloupe\n"
        "cv2.setNumThreads(4)\n"
        "cv2.GaussianBlur(numpy.ones((2000, 2000), 'u1'), (9, 9), 1)\n"
        f"{BLUR}"
        "if os.fork():\n"
        "    print(os.wait()[1], cv2.getNumThreads())\n"
        "else:\n"
        "    signal.alarm(20)\n"
        f"    for _ in range(3): {BLUR}"
        "    print(cv2.getNumThreads(), flush=True)\n"
        "    os._exit(0)"
    )
    assert run_python("-u", "-c", code).stdout.split() == ["7", "7", "7", "7", "1", "0", "4"]
