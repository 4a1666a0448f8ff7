"""The `gl` backend with no window."""

import ctypes
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from ctypes import c_int, c_void_p
from threading import Lock
from time import monotonic

from tileloupe.kernels.compile.passes import portable_passes
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.evaluate.evaluator import GpuEvaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import check_errors
from tileloupe.kernels.gl.backend import GlBackend
from tileloupe.kernels.gl.glx import make_glx_context_current
from tileloupe.kernels.gl.headless import headless_context
from tileloupe.kernels.gl.native import make_native_context_current
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.background import result_of
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels

_IGNORE_X_ERROR = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)(lambda _display, _event: 0)
_software_displays: set[str] = set()
"""Those on which GLX gave no hardware. They are not tried again, since a try is never freed."""


def _best_context() -> tuple[ThreadPoolExecutor, Renderer]:
    """On Linux by EGL, unless only GLX can make a context, or only GLX has real hardware."""
    if make_native_context_current:
        return _in_own_thread(make_native_context_current)
    display = os.environ.get("DISPLAY")
    try:
        egl = _in_own_thread(headless_context)
    except GpuError:
        if not display:
            raise
        return _in_own_thread(_try_glx)
    if display and egl[1].is_software and display not in _software_displays:
        with suppress(GpuError):
            glx = _in_own_thread(_try_glx)
            if not glx[1].is_software:
                return glx
        _software_displays.add(display)
    return egl


def _in_own_thread(make_current: Callable[[], object]) -> tuple[ThreadPoolExecutor, Renderer]:
    """The context stays current for as long as the thread lives, which ends with its executor."""
    thread = ThreadPoolExecutor(1, "gl")
    result_of(thread.submit(make_current))
    return thread, result_of(thread.submit(Renderer.current))


def _try_glx() -> None:
    """Make a GLX context with X errors ignored.

    Xlib's own handler ends the process when a display refuses, as a remote one often does.
    """
    try:
        set_handler = ctypes.CDLL("libX11.so.6").XSetErrorHandler
    except OSError as error:
        raise GpuError("libX11.so.6 is missing") from error
    set_handler.argtypes, set_handler.restype = [c_void_p], c_void_p
    earlier = set_handler(_IGNORE_X_ERROR)
    try:
        make_glx_context_current()
    finally:
        set_handler(earlier)


class GlEvaluator(GpuEvaluator):
    """The evaluator that runs chains with OpenGL.

    Its context lives in a thread of its own, so a caller's current context is left alone.
    """

    name = "gl"
    block_size = 2048

    def __init__(self) -> None:
        self._lock, self._last_used = Lock(), monotonic()
        self._thread, self.renderer = _best_context()
        self._backend = result_of(self._thread.submit(GlBackend))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                self._last_used = monotonic()
                result_of(self._thread.submit(self._backend.release_images))

    def is_unused(self, seconds: float) -> bool:
        """Whether nobody has had a turn for this long."""
        return not self._lock.locked() and monotonic() - self._last_used >= seconds

    def release(self) -> None:
        with self.in_use():
            result_of(self._thread.submit(self._backend.release_programs))

    def evaluate_lanes(self, job: Job) -> Pixels:
        return result_of(self._thread.submit(self._draw, job))

    def _draw(self, job: Job) -> Pixels:
        view, dtype = job.view, portable_passes(job.plan)[-1].output_dtype
        self._backend.prepare(job)
        with closing(Texture(view.width, view.height, dtype)) as target:
            self._backend.begin(job, view).draw(view, target, 0, 0)
            rgba = target.read(Rect(0, 0, view.width, view.height))
        check_errors("filtering")
        return rgba
