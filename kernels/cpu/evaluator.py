"""Running a job on every core, in pieces that fit a core's cache."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, lru_cache, partial
from itertools import product
from threading import Lock
from typing import NamedTuple

import numpy as np

from tileloupe.kernels.chain.image_info import Excerpt
from tileloupe.kernels.chain.steps import enabled_steps
from tileloupe.kernels.cpu.chain import PreparedChain
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.background import core_count, share_out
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


class _Part(NamedTuple):
    """Where one piece comes from and goes to."""

    image: Excerpt
    """The piece with its halo."""
    in_source: tuple[slice, slice]
    wanted: tuple[slice, slice]
    """The piece without its halo."""
    in_output: tuple[slice, slice]


class CpuRun:
    """The prepared chain and the pieces for one region of a job. It holds no pixels."""

    def __init__(self, job: Job, region: Rect, cores: int) -> None:
        halo, channels = job.plan.halo, len(job.image.format.held_channels)
        self._chain, self._threads = PreparedChain(job), cores
        if self._chain.is_all_on_opencv and halo <= _LIGHT_HALO:
            self._threads = min(cores, divide_up(region.area * channels, _LIGHT_SAMPLES_A_THREAD))
        reach, self._parts = job.reach_of(region), []
        for part in _pieces(region, halo, channels, self._threads):
            padded = job.reach_of(part)
            places = padded.slices_in(reach), part.slices_in(padded), part.slices_in(region)
            self._parts.append(_Part(self._chain.excerpt(padded), *places))

    def carry_out(self, pixels: Pixels, output: Pixels) -> None:
        """`pixels` covers the region and its halo, and `output` the region."""
        _have_freed_memory_reused()
        _in_threads(partial(self._fill, pixels, output), self._parts, self._threads)

    def _fill(self, pixels: Pixels, output: Pixels, part: _Part) -> None:
        self._chain.apply(pixels[part.in_source], part.image, part.wanted, output[part.in_output])


def evaluate(
    job: Job,
    region: Rect,
    output: Pixels | None = None,
    turn: AbstractContextManager[object] = _ANY_TIME,
) -> Pixels:
    """Filter the job's group of channels over one region, into `output` if that is given.

    `turn` is held while filtering, but not while the source is read.
    """
    source, held = job.source, job.image.format.held_channels
    pixels = source.read_channels(job.reach_of(region), job.level, held)
    if output is None:
        if not (enabled_steps(job.chain) or job.unrounded):
            return pixels
        dtype = np.float32 if job.unrounded else source.format.dtype
        output = np.empty((region.height, region.width, len(held)), dtype)
    run = CpuRun(job, region, core_count())
    with turn:
        run.carry_out(pixels, output)
    return output


@lru_cache(maxsize=32)
def kept_run(job: Job, cores: int) -> CpuRun:
    """For the whole view of a job whose source holds no pixels, since the job is kept too."""
    return CpuRun(job, job.view, cores)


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


def _in_threads(work: Callable[[_Part], None], parts: Sequence[_Part], threads: int) -> None:
    """The threads end with the call, so a forked child misses none."""
    if len(parts) == 1:
        work(parts[0])
        return

    def serve(taken: Iterator[_Part]) -> None:
        for part in taken:
            work(part)

    share_out(parts, [serve] * min(threads, len(parts)))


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

    def filter_arrays(self, job: Job, frames: Pixels, results: Pixels) -> None:
        if frames.shape[-1] > LANES or not frames.dtype.isnative:
            super().filter_arrays(job, frames, results)
            return
        run = kept_run(job, core_count())
        for index in product(*map(range, frames.shape[:-3])):
            run.carry_out(frames[index], results[index])
