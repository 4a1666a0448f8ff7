"""Times the window's CUDA kernels alone, on RGBA tiles, and checks every output.

Needs an NVIDIA GPU and CuPy. From the checkout: python -m benchmarks.filters [PATTERN]
"""

import re
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from statistics import median

import cupy
import numpy as np

from tileloupe.interop.engine import Engine
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.headless import headless_context
from tileloupe.kernels.reference import evaluate
from tileloupe.tiles.background import wait_for
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import ArraySource

SIZE = 4096
LEVELS = "levels:low=20,high=230,gamma=1.2"
PER_LANE_POINTS = f"{LEVELS} invert linear:gain=0.9 log curves white-balance:red=1.1 tonemap"
MATRIX = np.full((31, 31), 1 / 1024).tolist()
# A corner of the result is held against the reference, which is too slow for the whole.
CHECKED = Rect(SIZE - 300, SIZE - 100, 300, 100)


@dataclass(frozen=True)
class Case:
    filters: str
    dtype: str = "uint8"
    label: str = ""

    @property
    def name(self):
        name = self.label or self.filters or "copy"
        return name if self.dtype == "uint8" else f"{name}, {self.dtype}"


CASES = [
    Case(""),
    Case(PER_LANE_POINTS, label="7 point filters"),
    Case(f"saturation {PER_LANE_POINTS}", label="saturation, 7 point filters"),
    *(Case(f"gaussian:sigma={sigma}") for sigma in (2, 8)),
    Case(f"unsharp {LEVELS}", label="unsharp, levels"),
    *(Case(f"median:radius={radius}") for radius in (1, 4)),
    Case("open:radius=4"),
    Case(f"convolve:matrix={MATRIX}".replace(" ", ""), label="convolve 31x31"),
    Case("bilateral"),
    *(
        Case(text, dtype)
        for dtype in ("uint16", "float32")
        for text in ("", "gaussian:sigma=2", "median:radius=1")
    ),
    Case("median:radius=4", "float32"),
]

wrong_outputs = []
_hold_stream = cupy.RawKernel(
    'extern "C" __global__ void hold() { for (int i = 0; i < 3000; ++i) __nanosleep(1000); }',
    "hold",
)


def time_ms(run):
    """By CUDA events. The runs queue up behind a pause, so Python's share is not in it."""

    def batch(count):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        _hold_stream((1,), (1,), ())
        start.record()
        for _ in range(count):
            run()
        end.record()
        end.synchronize()
        return cupy.cuda.get_elapsed_time(start, end) / count

    run()
    first = batch(1)
    return first if first > 100 else median(batch(10 if first < 2 else 1) for _ in range(5))


@cache
def source_of(dtype, is_opaque):
    # Noise over patches: on noise alone, one wide window gives much the same as any other.
    random, patch = np.random.default_rng(0), np.arange(SIZE) // 97
    patches = random.random((patch[-1] + 1, patch[-1] + 1, 4), np.float32)[patch][:, patch]
    pixels = (patches + random.random((SIZE, SIZE, 4), np.float32)) / 2
    if is_opaque:
        pixels[..., 3] = 1
    if dtype != "float32":
        pixels = (pixels * np.iinfo(dtype).max).astype(dtype)
    return ArraySource(pixels, has_alpha=True)


def job_of(case, is_opaque=True):
    return Job.whole(source_of(case.dtype, is_opaque), parse_chain(case.filters.split()))


def check(found, expected, tolerance, what):
    difference = float(abs(found.astype("f4") - expected.astype("f4")).max())
    if not difference <= tolerance:
        wrong_outputs.append(f"{what} differs by {difference}, and {tolerance} is allowed")


def time_into_memory(backend, job, what):
    wait_for(backend.compiling(job, SinkKind.LINEAR, tuned=True))
    backend.prepare(job, SinkKind.LINEAR)
    result = cupy.full((SIZE, SIZE, 4), 99, job.source.format.dtype)
    sink = Sink(result.data.ptr, result.strides[0])
    elapsed_ms = time_ms(lambda: backend.begin(job, job.view).launch(job.view, sink))
    corner = result[CHECKED.slices_in(job.view)].get()
    check(corner, evaluate(job, CHECKED), 1e-4 if job.source.format.is_float else 1, what)
    return elapsed_ms, result


def time_into_texture(atlas, job, expected, what):
    wait_for(atlas.compiling(job, tuned=True))
    atlas.prepare(job)
    registration = atlas.results.registration
    with atlas.sharing.mapped(registration.resources):
        sink = Sink(registration.surface(), width=SIZE, height=SIZE)
        elapsed_ms = time_ms(lambda: atlas.backend.begin(job, job.view).launch(job.view, sink))
    check(atlas.results.read(CHECKED), expected[CHECKED.slices_in(job.view)].get(), 0, what)
    return elapsed_ms


def measure(atlas, case):
    varying_ms, _ = time_into_memory(atlas.backend, job_of(case, False), f"{case.name} with alpha")
    job = job_of(case)
    ours_ms, ours = time_into_memory(atlas.backend, job, case.name)
    cells = [case.name, len(atlas.backend.passes), f"{ours_ms:.3f}", f"{varying_ms:.3f}"]
    cells.append(f"{time_into_texture(atlas, job, ours, f'{case.name} in a texture'):.3f}")
    return cells


def main(pattern=""):
    cases = [case for case in CASES if re.search(pattern, case.name)]
    with headless_context(), closing(Engine()) as engine:
        atlas = engine.choose("cuda-atlas")
        for case in cases:
            for sink in (SinkKind.LINEAR, SinkKind.SURFACE):
                atlas.backend.compiling(job_of(case), sink, tuned=True)
        print(f"{atlas.backend.device.name}, {SIZE}x{SIZE} RGBA, ms\n")
        print("| Filter | Launches | Opaque | Varying alpha | Into a texture |")
        print("| --- |" + " ---: |" * 4)
        with cupy.cuda.Stream.from_external(atlas.backend.device.stream):
            for case in cases:
                print("|", " | ".join(map(str, measure(atlas, case))), "|", flush=True)
    if wrong_outputs:
        raise SystemExit("\n".join(wrong_outputs))


if __name__ == "__main__":
    main(*sys.argv[1:2])
