"""Kernels with the radius compiled in. Each does a whole window in one launch."""

from dataclasses import dataclass
from functools import lru_cache

from tileloupe.kernels.compile.neighbourhoods import Average, Extremes, Median, Sweep
from tileloupe.kernels.compile.passes import Pass, lower
from tileloupe.kernels.compile.plan import MAX_VALUES, STRAIGHT_COLOUR, Fusion, Plan
from tileloupe.tiles.pixels import LANES, PixelFormat

_MAX_SLIDING_RADIUS = 64
_MAX_NETWORK_RADIUS = 3
_STRIP_ROWS = 16
# By radius. A strip's halo columns are wasted work, but a wide strip fills shared memory.
_STRIP_THREADS = (12, 128), (40, 256), (64, 384), (128, 512), (256, 768)


@dataclass(frozen=True, kw_only=True)
class TunedSweep(Sweep):
    """A sweep that has a CUDA kernel of its own, with that kernel's files and launch shape."""

    keeps_range: bool = True
    files: tuple[str, ...]
    threads: tuple[int, int]
    block_pixels: tuple[int, int]
    shared_bytes: int = 0


@lru_cache(maxsize=16)
def tuned_passes(plan: Plan, max_shared_bytes: int) -> tuple[Pass, ...]:
    """The fastest passes for a plan.

    A fusion with no tuned kernel for this GPU keeps its portable sweeps.
    """
    chosen = []
    for index, fusion in enumerate(plan.fusions):
        is_packed = index == 0 and plan.format.tile_dtype.kind == "u"
        tuned = _tuned_sweeps(fusion, plan.format, is_packed)
        constants = sum(len(point.formula.constants) for point in fusion.points)
        fits = tuned and all(
            sweep.shared_bytes <= max_shared_bytes
            and sweep.table_capacity + constants <= MAX_VALUES
            for sweep in tuned
        )
        chosen.append(tuned if fits else fusion.sweeps)
    return lower(plan, chosen)


def _tuned_sweeps(
    fusion: Fusion, pixel_format: PixelFormat, is_packed: bool
) -> tuple[TunedSweep, ...]:
    """`is_packed` says that the input is 8 or 16 bits, which compare two to a register."""
    window = fusion.window
    if STRAIGHT_COLOUR in fusion.sweeps:  # These kernels read the fusion's input themselves.
        return ()
    if isinstance(window, Average) and window.halo:
        return _average(window, pixel_format)
    if isinstance(window, Extremes) and window.radius:
        return tuple(
            _strips(
                "extreme.cu",
                window.radius,
                planes=2 if is_packed and not index else LANES,
                reads=index,
                GREATEST=greatest,
            )
            for index, greatest in enumerate(window.greatest)
        )
    if isinstance(window, Median) and 0 < window.radius <= _MAX_NETWORK_RADIUS:
        return (_median(window.radius),)
    if isinstance(window, Median) and window.radius and is_packed:
        return (_wide_median(window.radius),)
    return ()


def _average(window: Average, pixel_format: PixelFormat) -> tuple[TunedSweep, ...]:
    radius, is_box = window.halo, len(set(window.weights)) == 1
    is_box = is_box and radius <= _MAX_SLIDING_RADIUS
    # Rounding up, with weights of 0, leaves a slider few kernels to compile.
    compiled = radius if is_box else radius + -radius % (2 if radius <= 12 else 8)
    half = window.weights + (0.0,) * (compiled - radius)
    weights = half[:1] if is_box else half[:0:-1] + half
    planes = LANES + pixel_format.is_float
    return (_strips("average.cu", radius, planes, 0, weights, compiled, IS_BOX=is_box),)


def _strips(
    file: str,
    radius: int,
    planes: int,
    reads: int,
    table: tuple[float, ...] = (),
    compiled_radius: int = 0,
    **defines: int,
) -> TunedSweep:
    compiled_radius = compiled_radius or radius
    threads = next(count for most, count in _STRIP_THREADS if compiled_radius <= most)
    width = (threads - 2 * compiled_radius) // 8 * 8
    defines |= {"RADIUS": compiled_radius, "THREADS": threads, "WIDTH": width}
    defines["MIN_BLOCKS"] = max((512 if planes > LANES else 768) // threads, 1)
    return TunedSweep(
        "",
        (radius, radius),
        (reads,),
        table,
        max(len(table), 1),
        tuple(defines.items()),
        files=("column.cu", "strips.cu", file),
        threads=(threads, 1),
        block_pixels=(width, _STRIP_ROWS),
        # The last run of the last row reads a little past its plane.
        shared_bytes=4 * (planes * _STRIP_ROWS * (threads + 4) + _STRIP_ROWS),
    )


def _median(radius: int) -> TunedSweep:
    rows = 32 >> radius  # Longer walks share more rows, but take long to compile.
    return TunedSweep(
        "",
        (radius, radius),
        defines=(("RADIUS", radius), ("ROWS", rows)),
        files=("column.cu", "median.cu"),
        threads=(128, 1),
        block_pixels=(128, rows),
    )


def _wide_median(radius: int) -> TunedSweep:
    return TunedSweep(
        "",
        (radius, radius),
        defines=(("RADIUS", radius),),
        files=("column.cu", "wide_median.cu"),
        threads=(32, 8),
        block_pixels=(32, 8),
    )
