"""Choosing an offscreen GL context on Linux, and leaving nothing of one behind."""

import subprocess
import threading
from collections import Counter

import numpy as np
import pytest

from tests.support import posix_only, run_python
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl import headless
from tileloupe.kernels.gl.evaluator import GlEvaluator
from tileloupe.kernels.gl.renderer import Renderer

pytestmark = posix_only("Windows has neither EGL nor GLX")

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


@pytest.mark.parametrize("hardware", ["GLX", "EGL", "none"])
def test_contexts_that_are_released_or_only_tried_leave_no_connection_or_thread(hardware):
    process = run_python("-c", RELEASING_OFTEN, hardware)
    assert process.returncode == 0, process.stderr
    first, *_, last = (np.array(line.split(), int) for line in process.stdout.splitlines())
    assert (last <= first + 1).all()  # A thread may be on its way out.


@pytest.fixture
def egl_calls(monkeypatch):
    """How often each has succeeded."""
    real, done = headless._egl, Counter()

    def counted(name, *arguments, **options):
        result = real(name, *arguments, **options)
        done[name] += 1
        return result

    monkeypatch.setattr(headless, "_egl", counted)
    return done


def gl_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("gl_")}


def test_releasing_destroys_every_egl_context(egl_calls):
    GlEvaluator().release()
    assert egl_calls["eglDestroyContext"] == egl_calls["eglCreateContext"] > 0


def test_an_egl_context_that_cannot_be_made_current_is_destroyed(egl_calls, monkeypatch):
    """NVIDIA's driver refuses at that point if the process uses GLX."""
    counted = headless._egl

    def refusing(name, *arguments, **options):
        if name == "eglMakeCurrent":
            raise GpuError("eglMakeCurrent failed")
        return counted(name, *arguments, **options)

    monkeypatch.setattr(headless, "_egl", refusing)
    with pytest.raises(GpuError):
        headless.headless_context()
    assert egl_calls["eglDestroyContext"] == egl_calls["eglCreateContext"] > 0


@pytest.mark.parametrize(
    "failing", ["evaluator.GlBackend", "own_context.glx_context", "own_context.Renderer.current"]
)
def test_an_interrupted_start_leaves_no_context_or_thread(egl_calls, monkeypatch, failing):
    def interrupt():
        raise KeyboardInterrupt

    before = gl_threads()
    monkeypatch.setattr(Renderer, "is_software", True)
    monkeypatch.setattr(f"tileloupe.kernels.gl.{failing}", interrupt)
    with pytest.raises(KeyboardInterrupt):
        GlEvaluator()
    assert egl_calls["eglDestroyContext"] == egl_calls["eglCreateContext"] > 0
    assert gl_threads() <= before


TWO_CONTEXTS = """
import time
from tileloupe.kernels.gl.glx import glx_context
for _ in range(2):
    with glx_context():
        print("made")
    time.sleep(0.5)
"""


def test_an_x_server_that_ends_with_its_last_client_outlives_a_context():
    command = ["Xvfb", "-displayfd", "1", "-terminate", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            process = run_python("-c", TWO_CONTEXTS, DISPLAY=f":{server.stdout.readline().strip()}")
        finally:
            server.terminate()
    assert (process.returncode, process.stdout) == (0, "made\nmade\n"), process.stderr


A_DISPLAY_THAT_REFUSES = """
import ctypes, sys, numpy, tileloupe
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl import glx, own_context
real = glx._new_context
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
glx._new_context = globals()[sys.argv[1]]
own_context.Renderer.is_software = True
print(tileloupe.process(numpy.ones((2, 2), "u1"), "invert", "gl").max())
"""


@pytest.mark.parametrize("when", ["at_the_start", "at_the_end"])
def test_an_x_error_while_trying_glx_does_not_end_the_process(when):
    process = run_python("-c", A_DISPLAY_THAT_REFUSES, when)
    assert (process.returncode, process.stdout) == (0, "254\n"), process.stderr
