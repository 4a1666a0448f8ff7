"""The best offscreen GL context that the machine has, in a thread of its own."""

import ctypes
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from ctypes import c_int, c_void_p
from threading import Lock
from typing import TypeVar

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.glx import glx_context
from tileloupe.kernels.gl.headless import headless_context
from tileloupe.kernels.gl.native import native_context
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.tiles.background import result_of

T = TypeVar("T")
_IGNORE_X_ERROR = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)(lambda _display, _event: 0)
_ignoring = Lock()
"""The process has one handler, which two threads at once would put back too early."""


class OwnContext:
    """A GL context with the thread in which it is current, so that a caller's is left alone."""

    def __init__(self, make_current: Callable[[], AbstractContextManager[object]]) -> None:
        def start() -> tuple[Renderer, ExitStack]:
            with ExitStack() as stack:
                stack.enter_context(make_current())
                return Renderer.current(), stack.pop_all()

        self._thread = ThreadPoolExecutor(1, "gl")
        self.renderer, self._owned = self.run(start)

    def run(self, work: Callable[[], T]) -> T:
        return result_of(self._thread.submit(work))

    def close(self) -> None:
        """Free the context and every GL object in it."""
        self.run(self._owned.close)
        self._thread.shutdown()


def best_context() -> OwnContext:
    """On Linux by EGL, unless only GLX can make a context, or only GLX has real hardware."""
    if native_context:
        return OwnContext(native_context)
    has_display = bool(os.environ.get("DISPLAY"))
    try:
        best = OwnContext(headless_context)
    except GpuError:
        if not has_display:
            raise
        return OwnContext(_try_glx)
    if has_display and best.renderer.is_software:
        with suppress(GpuError):
            other = OwnContext(_try_glx)
            if not other.renderer.is_software:
                best, other = other, best
            other.close()
    return best


def _try_glx() -> AbstractContextManager[object]:
    """A GLX context that is made and ended with X errors ignored."""
    with _x_errors_ignored():
        context = glx_context()

    def end() -> None:
        with _x_errors_ignored():
            context.close()

    (ending := ExitStack()).callback(end)
    return ending


@contextmanager
def _x_errors_ignored() -> Iterator[None]:
    """Xlib's own handler ends the process when a display refuses, as a remote one often does."""
    try:
        set_handler = ctypes.CDLL("libX11.so.6").XSetErrorHandler
    except OSError as error:
        raise GpuError("libX11.so.6 is missing") from error
    set_handler.argtypes, set_handler.restype = [c_void_p], c_void_p
    with _ignoring:
        earlier = set_handler(_IGNORE_X_ERROR)
        try:
            yield
        finally:
            set_handler(earlier)
