"""The best offscreen GL context that the machine has, in a thread of its own."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import TypeVar

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.glx import glx_context
from tileloupe.kernels.gl.headless import headless_context
from tileloupe.kernels.gl.native import native_context
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.tiles.background import result_of

T = TypeVar("T")


class OwnContext:
    """A GL context with the thread in which it is current, so that a caller's is left alone."""

    def __init__(self, make_current: Callable[[], AbstractContextManager[object]]) -> None:
        self._thread, self._owned = ThreadPoolExecutor(1, "gl"), ExitStack()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.run(lambda: self._owned.enter_context(make_current()))
            self.renderer = self.run(Renderer.current)
            on_failure.pop_all()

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
        egl = OwnContext(headless_context)
    except GpuError:
        if not has_display:
            raise
        return OwnContext(glx_context)
    if not (has_display and egl.renderer.is_software):
        return egl
    with ExitStack() as unwanted:
        unwanted.callback(egl.close)
        with suppress(GpuError):
            glx = OwnContext(glx_context)
            if not glx.renderer.is_software:
                return glx
            glx.close()
        unwanted.pop_all()
    return egl
