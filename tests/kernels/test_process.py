"""The Python API on host arrays."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

import tileloupe
from tests.support import noise, posix_only, run_python
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.cuda.exchange import producer_stream


@pytest.mark.parametrize("dtype", ["int64", "uint32", "float64", ">u2", "float16"])
def test_an_empty_chain_and_unchosen_channels_keep_every_bit(dtype):
    pixels = noise(5, 7, 3, np.dtype(dtype).newbyteorder("=")).astype(dtype)
    copy = tileloupe.process(pixels, [])
    assert copy is not pixels
    np.testing.assert_array_equal(copy, pixels, strict=True)
    blurred = tileloupe.process(pixels, "gaussian:channels=1")
    np.testing.assert_array_equal(blurred[..., ::2], pixels[..., ::2], strict=True)


def test_any_strides_and_a_read_only_input(gpu_backend):
    view = noise(30, 40, 6).transpose(1, 0, 2)[::-2, 3:, ::2]
    view.flags.writeable = False
    np.testing.assert_array_equal(tileloupe.process(view, "invert", gpu_backend), 255 - view)
    np.testing.assert_array_equal(
        tileloupe.process(view[..., 0], "invert", gpu_backend), 255 - view[..., 0]
    )


def test_threads_may_share_a_backend(gpu_backend):
    images = [noise(50 + seed, 60, seed=seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda image: tileloupe.process(image, "invert", gpu_backend), images)
    for image, result in zip(images, results, strict=True):
        np.testing.assert_array_equal(result, 255 - image)


def test_alpha_can_be_overruled():
    pixels = noise(2, 2, 4)
    np.testing.assert_array_equal(tileloupe.process(pixels, "invert", alpha=False), 255 - pixels)


def test_frozen_levels_keep_a_stack_comparable():
    bright = noise(20, 20)
    frozen = tileloupe.freeze(bright // 2, ["auto-levels:clip=0", "clahe"])
    assert frozen == ["auto-levels:clip=0,low=0,high=127", "clahe:cells=8,limit=2"]
    assert tileloupe.process(bright // 4, frozen[0]).max() == 126


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (np.zeros(4), {}, "shaped"),
        (np.zeros((2, 2), bool), {}, "bool"),
        ([[1], [1, 2]], {}, "not an array"),
        (np.ma.zeros((2, 2)), {}, "masked"),
        (noise(2, 2), {"backend": "fast"}, "auto, cuda, gl, cpu"),
        (noise(2, 2), {"filters": "invert:channels=3"}, "invert: .*last is 2"),
        (noise(2, 2), {"filters": "invert:channels=alpha"}, "has none"),
        (noise(2, 2), {"filters": [5]}, "functions, or text"),
        (noise(2, 2), {"white": 256}, "fit uint8"),
        (noise(2, 2, 1), {"alpha": True}, "one channel"),
    ],
)
def test_bad_input_is_explained(array, options, message):
    with pytest.raises(tileloupe.TileloupeError, match=message):
        tileloupe.process(array, **options)


def test_a_named_backend_never_falls_back():
    code = "import numpy, tileloupe; tileloupe.process(numpy.ones((2, 2)), 'invert', 'cuda')"
    assert "cuda backend is unavailable" in run_python("-c", code, CUDA_VISIBLE_DEVICES="").stderr


def test_a_script_with_no_display_loads_no_qt_and_exits_cleanly():
    code = (
        "import sys, numpy, tileloupe\n"
        "for backend in ('auto', 'gl'):\n"
        "    print(tileloupe.process(numpy.ones((2, 2), 'u1'), 'invert', backend).max())\n"
        "print('PySide6' in sys.modules)"
    )
    process = run_python("-c", code, DISPLAY=None)
    assert (process.returncode, process.stdout.split(), process.stderr) == (
        0,
        ["254", "254", "False"],
        "",
    )


def test_the_streams_that_an_array_interface_may_name():
    interfaces = [{}, {"stream": None}, {"stream": 1}, {"stream": 2}]
    assert list(map(producer_stream, interfaces)) == [None, None, 1, 2]
    with pytest.raises(tileloupe.TileloupeError, match="stream 0"):
        producer_stream({"stream": 0})


@pytest.mark.parametrize(
    "egl", [{}, {"__EGL_VENDOR_LIBRARY_FILENAMES": "none"}], ids=["EGL", "no EGL"]
)
def test_the_gl_backend_starts_beside_a_current_qt_context(egl):
    code = (
        "import numpy, tileloupe\n"
        "from tileloupe.gui.application import offscreen_context\n"
        "from tileloupe.kernels.gl.renderer import Renderer\n"
        "with offscreen_context():\n"
        "    before = Renderer.current()\n"
        "    print(tileloupe.process(numpy.ones((2, 2), 'u1'), 'invert', 'gl').max())\n"
        "    print(Renderer.current() == before)"
    )
    process = run_python("-c", code, **egl)
    assert (process.returncode, process.stdout.split()) == (0, ["254", "True"]), process.stderr


def test_an_array_whose_channels_seem_to_come_first_is_warned_of():
    with pytest.warns(UserWarning, match="permute"):
        tileloupe.process(np.zeros((3, 40, 50), np.float32), "invert")


def test_a_calibration_file_is_opened_again_only_when_it_has_changed(tmp_path):
    dark, pixels = tmp_path / "dark.tif", np.full((4, 4), 9, np.uint8)
    filters = [f"flat-field:dark={dark}"]
    for level in (1, 2):
        tifffile.imwrite(dark, np.full_like(pixels, level))
        os.utime(dark, (level, level))
        assert parse_chain(filters) == parse_chain(filters)
        assert (tileloupe.process(pixels, filters, "cpu") == 9 - level).all()


FORKING = """
import os, signal, numpy, tileloupe
from tileloupe.kernels.evaluate import backends
pixels = numpy.ones((2, 2), "u1")
tileloupe.process(pixels, "invert", "gl")
backends._starting.acquire()
if os.fork():
    os.wait()
else:
    signal.alarm(10)
    for backend in ("auto", "gl", "cuda"):
        try:
            print(tileloupe.process(pixels, "invert", backend).max(), flush=True)
        except tileloupe.TileloupeError as error:
            print(error, flush=True)
    os._exit(0)
"""


@posix_only("it forks")
def test_a_forked_child_is_told_to_spawn_and_auto_takes_the_cpu():
    auto, gl, cuda = run_python("-c", FORKING, CUDA_VISIBLE_DEVICES="").stdout.splitlines()
    assert auto == "254"
    assert "spawn" in gl
    assert "spawn" not in cuda
