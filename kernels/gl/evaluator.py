"""The `gl` backend with no window."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from threading import Lock
from time import monotonic
from typing import NamedTuple

from tileloupe.kernels.compile.passes import portable_passes
from tileloupe.kernels.evaluate.evaluator import GpuEvaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import check_errors
from tileloupe.kernels.gl.backend import GlBackend
from tileloupe.kernels.gl.own_context import OwnContext, best_context
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels


class _Running(NamedTuple):
    context: OwnContext
    backend: GlBackend


class GlEvaluator(GpuEvaluator):
    """The evaluator that runs chains with OpenGL, in a context of its own."""

    name = "gl"
    block_size = 2048

    def __init__(self) -> None:
        self._lock, self._last_used = Lock(), monotonic()
        self._running: _Running | None = None
        self._started()

    def _started(self) -> _Running:
        if not self._running:
            with ExitStack() as on_failure:
                context = on_failure.enter_context(closing(best_context()))
                self._running = _Running(context, context.run(GlBackend))
                on_failure.pop_all()
            self.renderer = context.renderer
        return self._running

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                self._last_used = monotonic()
                if self._running:
                    self._running.context.run(self._running.backend.release_images)

    def is_unused(self, seconds: float) -> bool:
        """Whether nobody has had a turn for this long."""
        return not self._lock.locked() and monotonic() - self._last_used >= seconds

    def release(self) -> None:
        """The context goes too, since Mesa keeps about 25 MiB in one that has been emptied."""
        with self._lock:
            running, self._running = self._running, None
            if running:
                running.context.close()

    def evaluate_lanes(self, job: Job) -> Pixels:
        context, backend = self._started()
        return context.run(partial(_draw, backend, job))


def _draw(backend: GlBackend, job: Job) -> Pixels:
    view, dtype = job.view, portable_passes(job.plan)[-1].output_dtype
    backend.prepare(job)
    with closing(Texture(view.width, view.height, dtype)) as target:
        backend.begin(job, view).draw(view, target, 0, 0)
        rgba = target.read(Rect(0, 0, view.width, view.height))
    check_errors("filtering")
    return rgba
