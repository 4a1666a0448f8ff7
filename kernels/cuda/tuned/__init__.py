"""Kernels with the radius compiled in. Each does a whole window in one launch."""

from dataclasses import dataclass, replace
from functools import lru_cache

from tileloupe.kernels.compile.neighbourhoods import (
    Average,
    Extremes,
    Median,
    Neighbourhood,
    Stencil,
    Sweep,
)
from tileloupe.kernels.compile.passes import Pass, lower
from tileloupe.kernels.compile.plan import MAX_VALUES, STRAIGHT_COLOUR, Plan
from tileloupe.tiles.pixels import LANES, PixelFormat

_MAX_SLIDING_RADIUS = 64
_MAX_NETWORK_RADIUS = 3
_STRIP_ROWS = 16
_WARP = 32
_MEDIAN_TILE = 32
# Lanes take turns in a tile, so several are quicker read straight from memory for a small matrix.
_LEAST_TILED_TAPS = 10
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


def colour_lanes(layout: PixelFormat) -> int:
    """How many lanes differ, not counting straight alpha."""
    first, second, third, last = layout.lane_channels
    if layout.associated is not None:
        return LANES
    if first == second:
        return 1
    return 2 if third is None else 3 if last is None or layout.has_alpha else LANES


@lru_cache(maxsize=16)
def tuned_passes(plan: Plan, max_shared_bytes: int) -> tuple[Pass, ...]:
    """The fastest passes for a plan.

    A fusion with no tuned kernel for this GPU keeps its portable sweeps.
    """
    chosen: list[tuple[Sweep, ...]] = []
    for index, fusion in enumerate(plan.fusions):
        tuned: tuple[Sweep, ...] = ()
        # Tuned kernels read the fusion's input themselves, so nothing can come before them.
        if fusion.window and STRAIGHT_COLOUR not in fusion.sweeps:
            tuned = _tuned_sweeps(fusion.window, plan.format, index == 0, max_shared_bytes)
        if tuned and tuned[-1].table_capacity > fusion.sweeps[-1].table_capacity:
            constants = sum([len(point.formula.constants) for point in fusion.points])
            tuned = tuned if tuned[-1].table_capacity + constants <= MAX_VALUES else ()
        chosen.append(tuned or fusion.sweeps)
    return lower(plan, chosen)


@lru_cache(maxsize=16)
def _tuned_sweeps(
    window: Neighbourhood, layout: PixelFormat, reads_source: bool, max_shared_bytes: int
) -> tuple[TunedSweep, ...]:
    sweeps: tuple[TunedSweep, ...] = ()
    if not window.halo:
        return ()
    if isinstance(window, Average):
        sweeps = (_average(window, layout, max_shared_bytes),)
    elif isinstance(window, Extremes):
        sweeps = _extremes(window, layout, reads_source)
    elif isinstance(window, Median):
        is_narrow = window.radius <= _MAX_NETWORK_RADIUS
        sweeps = (_median(window.radius) if is_narrow else _wide_median(window.radius),)
    elif isinstance(window, Stencil):
        sweeps = _tiled(window.sweep, layout)
    return sweeps if all(each.shared_bytes <= max_shared_bytes for each in sweeps) else ()


def _lanes_in_use(layout: PixelFormat) -> int:
    return LANES if layout.has_alpha else colour_lanes(layout)


def _average(window: Average, layout: PixelFormat, max_shared_bytes: int) -> TunedSweep:
    radius, is_box = window.halo, len(set(window.weights)) == 1
    is_box = is_box and radius <= _MAX_SLIDING_RADIUS
    # Rounding up, with weights of 0, leaves a slider few kernels to compile.
    compiled = radius if is_box else radius + -radius % (2 if radius <= 12 else 8)
    half = window.weights + (0.0,) * (compiled - radius)
    weights = half[:1] if is_box else half[:0:-1] + half
    threads, planes = _threads_for(compiled), _lanes_in_use(layout) + layout.is_float
    has_one_plane = _strip_bytes(threads, planes) > max_shared_bytes
    if has_one_plane:
        planes = 1
        while _strip_bytes(threads, planes) > max_shared_bytes:
            threads -= _WARP
    sweep = _strips(
        "average.cu", compiled, threads, planes, IS_BOX=is_box, HAS_ONE_PLANE=has_one_plane
    )
    return replace(sweep, reach=(radius, radius), table=weights, table_capacity=len(weights))


def _extremes(window: Extremes, layout: PixelFormat, reads_source: bool) -> tuple[TunedSweep, ...]:
    sweeps, threads = [], _threads_for(window.radius)
    for index, greatest in enumerate(window.greatest):
        planes = _lanes_in_use(layout)
        if reads_source and not index and layout.tile_dtype.kind == "u":
            planes = min(planes, 2)  # 8 and 16 bits compare two to a word.
        sweep = _strips("extreme.cu", window.radius, threads, planes, GREATEST=greatest)
        sweeps.append(replace(sweep, reads=(index,)))
    return tuple(sweeps)


def _threads_for(radius: int) -> int:
    return next(count for most, count in _STRIP_THREADS if radius <= most)


def _strip_bytes(threads: int, planes: int) -> int:
    # The last run of the last row reads a little past its plane.
    return 4 * (planes * _STRIP_ROWS * (threads + 4) + _STRIP_ROWS)


def _strips(file: str, radius: int, threads: int, planes: int, **defines: int) -> TunedSweep:
    width = (threads - 2 * radius) // 8 * 8
    defines |= {"RADIUS": radius, "THREADS": threads, "WIDTH": width}
    defines["MIN_BLOCKS"] = max((512 if planes > LANES else 768) // threads, 1)
    return TunedSweep(
        "",
        (radius, radius),
        defines=tuple(defines.items()),
        files=("column.cu", "strips.cu", file),
        threads=(threads, 1),
        block_pixels=(width, _STRIP_ROWS),
        shared_bytes=_strip_bytes(threads, planes),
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
    side = _MEDIAN_TILE - 2 * radius
    return TunedSweep(
        "",
        (radius, radius),
        defines=(("RADIUS", radius),),
        files=("column.cu", "wide_median.cu"),
        threads=(32, 4),
        block_pixels=(side, side),
    )


def _tiled(sweep: Sweep, layout: PixelFormat) -> tuple[TunedSweep, ...]:
    is_small = len(sweep.table) < _LEAST_TILED_TAPS and _lanes_in_use(layout) > 1
    if sweep.shader == "bilateral":
        sweep = replace(sweep, defines=(("RADIUS", sweep.reach[0]),))
    elif sweep.shader != "convolve" or is_small:
        return ()
    tuned = TunedSweep(
        sweep.shader,
        sweep.reach,
        table=sweep.table,
        table_capacity=sweep.table_capacity,
        defines=sweep.defines,
        keeps_range=False,
        files=("column.cu", "tile.cu", f"{sweep.shader}.cu"),
        threads=(32, 8),
        block_pixels=(32, 64),
    )
    return (tuned,)
