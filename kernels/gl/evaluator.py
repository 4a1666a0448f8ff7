"""The `gl` backend with no window."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Lock

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.evaluator import GpuEvaluator
from tileloupe.kernels.gl.api import check_errors
from tileloupe.kernels.gl.backend import GlBackend
from tileloupe.kernels.gl.glx import make_glx_context_current
from tileloupe.kernels.gl.headless import headless_context
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.kernels.gl.texture import Texture
from tileloupe.kernels.job import Job
from tileloupe.kernels.passes import portable_passes
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels


class GlEvaluator(GpuEvaluator):
    """Its context lives in a thread of its own, so a caller's current context is left alone."""

    name = "gl"
    block_size = 2048

    def __init__(self) -> None:
        self._lock = Lock()
        self._thread = ThreadPoolExecutor(1, "gl")
        self.renderer, self._backend = self._thread.submit(self._start).result()

    def _start(self) -> tuple[Renderer, GlBackend]:
        try:
            headless_context()  # It stays current for as long as the thread lives.
        except GpuError:
            if not os.environ.get("DISPLAY"):
                raise
            make_glx_context_current()
        return Renderer.current(), GlBackend()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                self._thread.submit(self._backend.release_images).result()

    def evaluate_lanes(self, job: Job) -> Pixels:
        return self._thread.submit(self._draw, job).result()

    def _draw(self, job: Job) -> Pixels:
        view, dtype = job.view, portable_passes(job.plan)[-1].output_dtype
        self._backend.prepare(job)
        with closing(Texture(view.width, view.height, dtype)) as target:
            self._backend.begin(job, view).draw(view, target, 0, 0)
            rgba = target.read(Rect(0, 0, view.width, view.height))
        check_errors("filtering")
        return rgba
