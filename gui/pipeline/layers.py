"""Which pyramid levels a view is made of, and whether they fit the GPU's budget."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tileloupe.interop.render.viewport import Viewport
from tileloupe.interop.strategies.base import Strategy
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.compile.passes import SCRATCH_DTYPE, portable_passes
from tileloupe.kernels.compile.plan import MAX_HALO
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import jobs_read_by
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.tiles.grid import TILE_SIZE, divide_up, pixels_of, tiles_touching
from tileloupe.tiles.limits import format_size
from tileloupe.tiles.pixels import LANES, Group
from tileloupe.tiles.source import Source, bounds_of

EXACT_TILES_ON_GPU = 4096
# Enough for 24 megapixels. Allocating more would hold the window for too long.
EXACT_TILES_IN_SOFTWARE = 400
_SCRATCH_SHARE = 0.2


class BudgetError(FilterError):
    """Not even the coarsest level fits."""


@dataclass(frozen=True)
class Capacity:
    """The limits that a view's layers must keep to."""

    exact_tiles: int
    """The most full-resolution tiles that a view may cover and still be exact."""
    max_texture_size: int
    gpu_bytes: int
    result_copies: int = 1

    @classmethod
    def of(cls, renderer: Renderer, strategy: Strategy[Any], gpu_bytes: int) -> "Capacity":
        tiles = EXACT_TILES_IN_SOFTWARE if renderer.is_software else EXACT_TILES_ON_GPU
        return cls(tiles, renderer.max_texture_size, gpu_bytes, strategy.result_copies)


class LayerPlan(NamedTuple):
    """The pyramid levels that make up one view, with a job for each."""

    jobs: tuple[Job, ...]
    """Coarsest first. The last is the one to reach, and the others stand in for it."""
    sizes: tuple[int, ...]
    """The most GPU memory that each takes at this zoom."""
    room: int
    """The budget, less what filters need between their passes."""
    block_side: int
    """The longest side of a region whose passes fit the rest."""
    screen_level: int
    is_final: bool
    """False while a better level waits for the pyramid."""
    limit: str = ""
    """Why the last is not full resolution."""

    def ending_in(self, job: Job) -> "LayerPlan":
        return self._replace(jobs=(*self.jobs[:-1], job))


def view_job(source: Source, level: int, chain: Chain, group: Group, viewport: Viewport) -> Job:
    bounds = bounds_of(source, level)
    view = pixels_of(tiles_touching(viewport.at_level(level).image_region.clipped(bounds)), bounds)
    return Job(source, level, chain, view, (view,) if view.area else (), group)


def plan_layers(
    source: Source, chain: Chain, group: Group, viewport: Viewport, capacity: Capacity
) -> LayerPlan:
    """Raises FilterError if the chain does not suit the image, or if nothing fits the budget."""
    coarsest, exact = source.levels - 1, view_job(source, 0, chain, group, viewport)
    on_screen = min(viewport.level, coarsest)
    side, scratch = _scratch_for(exact, capacity.gpu_bytes)
    room, limit, is_final = capacity.gpu_bytes - scratch, "", True
    jobs: list[Job] = []
    sizes: list[int] = []

    def add(level: int) -> str:
        stand_in = source.stand_in(level)
        if stand_in is None or (jobs and jobs[-1].level <= level):
            return ""
        job = replace(view_job(source, level, chain, group, viewport), source=stand_in)
        across, down = _most_tiles(job, viewport)
        too_long = max(across, down) * TILE_SIZE > capacity.max_texture_size - 2 * MAX_HALO
        if too_long or (level < on_screen and across * down > capacity.exact_tiles):
            return "zoom in for the exact result"
        # A tile of an image that a step has shrunk is made from many of the file's.
        shrinking = 1 / math.prod(source.placement.step_lengths())
        reads_too_much = shrinking > 4 and across * down * shrinking > capacity.exact_tiles
        if reads_too_much and jobs and not level:
            return "zoom in or export, since the exact result reads so much"
        size = _size_of(job, across, down, capacity.result_copies, level < viewport.level)
        if sum(sizes) + size > room:
            return f"the GPU budget of {format_size(capacity.gpu_bytes)} holds no more"
        jobs.append(job)
        sizes.append(size)
        return ""

    for wanted in (coarsest, min(on_screen + 2, coarsest), on_screen):
        # The nearest level to the wanted one that is there and fits.
        for level in range(wanted, jobs[-1].level if jobs else source.levels):
            limit = add(level) or limit
            if jobs and jobs[-1].level == level:
                break
    limit = add(0) or limit
    if not jobs and source.stand_in(coarsest):
        raise BudgetError(f"this view cannot be shown: {limit}; raise --gpu-cache")
    if not jobs or jobs[-1].level:
        is_final = source.stand_in(on_screen) is source
    return LayerPlan(tuple(jobs), tuple(sizes), room, side, on_screen, is_final, limit)


def footprint_of(job: Job, gpu_bytes: int) -> object:
    """Equal for two jobs of one view that read the same tiles, and fit the same layers."""
    contents = {each.content for each in jobs_read_by(job).values()}
    return contents, divide_up(max(job.plan.halo, 1), TILE_SIZE), _scratch_for(job, gpu_bytes)[0]


def _most_tiles(job: Job, viewport: Viewport) -> tuple[int, int]:
    """From the zoom alone, so that the layers do not change while panning."""
    zoom, whole = viewport.at_level(job.level).zoom, tiles_touching(job.bounds)
    across, down = (
        math.ceil(side / zoom / TILE_SIZE) + 1 for side in (viewport.width, viewport.height)
    )
    return min(across, whole.width), min(down, whole.height)


def _size_of(job: Job, across: int, down: int, result_copies: int, is_halved: bool) -> int:
    whole, ring = tiles_touching(job.bounds), divide_up(max(job.plan.halo, 1), TILE_SIZE)

    def tiles_with(spare: int) -> int:
        return min(across + spare, whole.width) * min(down + spare, whole.height)

    def tile_bytes(each: Job) -> int:
        return TILE_SIZE**2 * LANES * each.source.format.tile_dtype.itemsize

    # While the resident rectangle moves, it exists twice.
    moves = 1 if whole.area == 1 else 2
    sources = moves * tiles_with(2 * ring) * sum(map(tile_bytes, jobs_read_by(job).values()))
    return sources + int(tiles_with(2) * tile_bytes(job) * (result_copies + is_halved / 3))


def _scratch_for(job: Job, budget: int) -> tuple[int, int]:
    """The side of the largest region whose passes fit a share of the budget, and their bytes."""
    buffers = len({each.output for each in portable_passes(job.plan)} - {None})
    if not buffers:
        return max(job.bounds[2:]) + TILE_SIZE, 0
    pixel_bytes, halo = buffers * LANES * SCRATCH_DTYPE.itemsize, job.plan.halo
    fitting = math.isqrt(int(budget * _SCRATCH_SHARE) // pixel_bytes) - 2 * halo
    side = max(fitting // TILE_SIZE, 1) * TILE_SIZE
    across, down = (min(side + 2 * halo, length) for length in job.bounds[2:])
    return side, across * down * pixel_bytes
