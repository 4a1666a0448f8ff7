"""Running a job on every core, in pieces that fit a core's cache."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from threading import Lock

import numpy as np

from tileloupe.kernels.chain.steps import enabled_steps
from tileloupe.kernels.cpu.chain import PreparedChain
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.background import core_count, in_background, wait_despite_interrupts
from tileloupe.tiles.grid import Rect, divide_up, split_into_blocks
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.pixels import LANES, Pixels

_ROW_SAMPLES = 4096
# A filter keeps as many rows at hand as its window has, so a tall window takes short rows.
_WINDOW_SAMPLES = 2**16
_PIECE_SAMPLES = 2**19
_LEAST_ROWS = 64
_HALOS_A_SIDE = 8
# Starting a thread takes as long as OpenCV needs for a million samples and a small window.
_LIGHT_HALO, _LIGHT_SAMPLES_A_THREAD = 2, 2**20
_REUSED_BYTES = 24 * MIB
_ANY_TIME = nullcontext()


def evaluate(
    job: Job,
    region: Rect,
    output: Pixels | None = None,
    turn: AbstractContextManager[object] = _ANY_TIME,
) -> Pixels:
    """Filter the job's group of channels over one region, into `output` if that is given.

    `turn` is held while filtering, but not while the source is read.
    """
    source, halo, held = job.source, job.plan.halo, job.image.format.held_channels
    reach = region.grown(halo, halo).clipped(job.bounds)
    pixels = source.read_channels(reach, job.level, held)
    if output is None:
        if not (enabled_steps(job.chain) or job.unrounded):
            return pixels
        dtype = np.float32 if job.unrounded else source.format.dtype
        output = np.empty((region.height, region.width, len(held)), dtype)
    chain = PreparedChain(job)

    def fill(part: Rect) -> None:
        padded = part.grown(halo, halo).clipped(reach)
        chain.apply(pixels[padded.slices_in(reach)], padded, part, output[part.slices_in(region)])

    _have_freed_memory_reused()
    threads = core_count()
    if chain.is_all_on_opencv and halo <= _LIGHT_HALO:
        threads = min(threads, divide_up(region.area * len(held), _LIGHT_SAMPLES_A_THREAD))
    with turn:
        _in_threads(fill, _pieces(region, halo, len(held), threads), threads)
    return output


@cache
def _have_freed_memory_reused() -> None:
    """Free one large block that is never touched, so that glibc keeps smaller ones for reuse.

    It otherwise returns each piece's arrays to the system, and faulting them in again takes three
    times as long as filtering. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(_REUSED_BYTES, np.uint8)


def _pieces(region: Rect, halo: int, channels: int, threads: int) -> list[Rect]:
    """Cut a region up evenly. A piece not much larger than its halo would mostly repeat work."""
    least = _HALOS_A_SIDE * halo
    row_samples = min(_ROW_SAMPLES, _WINDOW_SAMPLES // max(2 * halo, 1))
    across = divide_up(region.width, max(row_samples // channels, least))
    width = divide_up(region.width, across)
    down = divide_up(region.height, max(_PIECE_SAMPLES // (width * channels), least))
    thinnest = max(_LEAST_ROWS, 2 * halo)
    down = max(down, min(divide_up(threads, across), region.height // thinnest))
    return list(split_into_blocks(region, width, divide_up(region.height, down)))


def _in_threads(work: Callable[[Rect], None], pieces: Sequence[Rect], threads: int) -> None:
    """The threads end with the call, so a forked child misses none."""
    left = deque(pieces)

    def serve() -> None:
        try:
            while part := _taken(left):
                work(part)
        finally:
            left.clear()  # After an error or Ctrl+C, the others stop too.

    helpers = [in_background(serve) for _ in range(min(threads, len(pieces)) - 1)]
    try:
        serve()
    finally:
        wait_despite_interrupts(helpers)
    for helper in helpers:
        helper.result(0)


def _taken(pieces: deque[Rect]) -> Rect | None:
    with suppress(IndexError):
        return pieces.popleft()
    return None


class CpuEvaluator(Evaluator):
    """The evaluator that filters on the host.

    Each caller has its own. If one were shared, the window's probe would wait behind an export.
    """

    name = "cpu"
    block_size = 1024

    def __init__(self) -> None:
        # One job uses every core, so more at once would only take memory.
        self._turn = Lock()

    def evaluate_group(self, job: Job) -> Pixels:
        return evaluate(job, job.view, turn=self._turn)

    def evaluate_into(self, job: Job, output: Pixels) -> None:
        if job.source.format.channels > LANES:
            super().evaluate_into(job, output)
        else:
            evaluate(job, job.view, output, self._turn)
