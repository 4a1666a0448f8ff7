"""The Python API on host arrays."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

import tileloupe
from tests.support import noise, posix_only, run_python
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.cuda.exchange import producer_stream
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl import headless
from tileloupe.kernels.gl.own_context import OwnContext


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


CHOOSING_A_CONTEXT = """
import sys, numpy, tileloupe
from tileloupe.kernels.evaluate import backends
from tileloupe.kernels.gl.glx import current_glx
from tileloupe.kernels.gl.renderer import Renderer
real = Renderer.current
def current():
    is_hardware = ("GLX" if current_glx() else "EGL") in sys.argv[1]
    name = ("GPU" if is_hardware else "llvmpipe") + (" GLX" if current_glx() else " EGL")
    return Renderer(name, *list(vars(real()).values())[1:])
Renderer.current = current
print(tileloupe.process(numpy.ones((2, 2), "u1"), "invert", "gl").max())
print(backends.choose_evaluator("gl", ()).renderer.name)
"""


@posix_only("Windows has neither EGL nor GLX")
@pytest.mark.parametrize(
    ("hardware", "chosen"), [("GLX", "GPU GLX"), ("EGL GLX", "GPU EGL"), ("none", "llvmpipe EGL")]
)
def test_the_gl_backend_prefers_hardware_and_then_egl(hardware, chosen):
    process = run_python("-c", CHOOSING_A_CONTEXT, hardware)
    assert (process.returncode, process.stdout) == (0, f"254\n{chosen}\n"), process.stderr


RELEASING_OFTEN = """
import sys, numpy, psutil, tileloupe
from tileloupe.kernels.evaluate.backends import release_unused_gl
from tileloupe.kernels.gl.glx import current_glx
from tileloupe.kernels.gl.renderer import Renderer
real, process = Renderer.current, psutil.Process()
def current():
    is_hardware = ("GLX" if current_glx() else "EGL") in sys.argv[1]
    return Renderer("GPU" if is_hardware else "llvmpipe", *list(vars(real()).values())[1:])
Renderer.current = current
for _ in range(4):
    assert tileloupe.process(numpy.ones((2, 2), "u1"), "invert", "gl").max() == 254
    release_unused_gl(0)
    print(process.num_fds(), process.num_threads())
"""


@posix_only("Windows has neither EGL nor GLX")
@pytest.mark.parametrize("hardware", ["GLX", "EGL", "none"])
def test_contexts_that_are_released_or_only_tried_leave_no_connection_or_thread(hardware):
    process = run_python("-c", RELEASING_OFTEN, hardware)
    assert process.returncode == 0, process.stderr
    first, *_, last = (np.array(line.split(), int) for line in process.stdout.splitlines())
    assert (last <= first + 1).all()  # A thread may be on its way out.


@posix_only("Windows has neither EGL nor GLX")
def test_an_egl_context_that_cannot_be_made_current_is_destroyed(monkeypatch):
    """NVIDIA's driver refuses at that point if the process uses GLX."""
    real, done = headless._egl, Counter()

    def refusing(name, *arguments, **options):
        if name == "eglMakeCurrent":
            raise GpuError("eglMakeCurrent failed")
        result = real(name, *arguments, **options)
        done[name] += 1
        return result

    monkeypatch.setattr(headless, "_egl", refusing)
    with pytest.raises(GpuError):
        OwnContext(headless.headless_context)
    assert done["eglDestroyContext"] == done["eglCreateContext"] > 0


A_DISPLAY_THAT_REFUSES = """
import ctypes, sys, numpy, tileloupe
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl import own_context
real = own_context.glx_context
def provoke():
    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    display = ctypes.c_void_p(x11.XOpenDisplay(None))
    x11.XFreePixmap(display, ctypes.c_ulong(0))
    x11.XSync(display, 0)
def at_the_start():
    provoke()
    raise GpuError("glXCreateNewContext failed")
def at_the_end():
    (context := real()).callback(provoke)
    return context
own_context.glx_context = globals()[sys.argv[1]]
own_context.Renderer.is_software = True
print(tileloupe.process(numpy.ones((2, 2), "u1"), "invert", "gl").max())
"""


@posix_only("Windows has neither EGL nor GLX")
@pytest.mark.parametrize("when", ["at_the_start", "at_the_end"])
def test_an_x_error_while_trying_glx_does_not_end_the_process(when):
    process = run_python("-c", A_DISPLAY_THAT_REFUSES, when)
    assert (process.returncode, process.stdout) == (0, "254\n"), process.stderr
