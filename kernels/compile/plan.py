"""Planning a chain: cutting it into fusions, each a neighbourhood and the formulas after it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from operator import attrgetter

import numpy as np

from tileloupe.kernels.chain.declaration import Formula
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.steps import Chain, Step, enabled_steps
from tileloupe.kernels.compile.neighbourhoods import Average, Neighbourhood, SideImage, Sweep
from tileloupe.kernels.errors import FilterError
from tileloupe.tiles.pixels import PixelFormat

MAX_HALO = 1024
# What is left of a CUDA kernel's 4 KiB of arguments for a table and the points' constants. The
# largest matrix is longer, but its kernel has fewer inputs.
MAX_VALUES = 934
_MAX_FUSED = 64
_TAPS_PER_COPY = 4
STRAIGHT_COLOUR = Sweep("straight", (0, 0))
_ANY_IMAGE = ImageInfo(PixelFormat(np.dtype(np.uint8), 1, False, 0, 255), 1, 1)


@dataclass(frozen=True)
class PointOp:
    """A step's formula, and the lanes that it applies to."""

    formula: Formula
    lanes: tuple[bool, ...]
    """Which of the four lanes take the formula's value."""
    most_cover: float | None = None
    """If given, the formula works on straight colour; see filters/cover.py."""
    following_alpha: tuple[bool, ...] = ()
    """The lanes that are scaled as alpha changes."""
    has_stored_window: bool = False
    """Whether `window` is an average of stored samples, which is still to be made straight."""


@dataclass(frozen=True)
class Fusion:
    """Steps that are computed together: at most one neighbourhood, then point operations."""

    window: Neighbourhood | None = None
    sweeps: tuple[Sweep, ...] = ()
    points: tuple[PointOp, ...] = ()

    def has_room_for(self, point: PointOp) -> bool:
        values = self.sweeps[-1].table_capacity if self.sweeps else 0
        for each in (*self.points, point):
            values += len(each.formula.constants)
        return len(self.points) < _MAX_FUSED and values <= MAX_VALUES


@dataclass(frozen=True, eq=False)
class Plan:
    """A chain resolved for one image and cut into fusions. It is the same for every backend."""

    format: PixelFormat
    fusions: tuple[Fusion, ...]
    """Never empty: the empty chain is one fusion that copies."""
    halo: int
    unrounded: bool
    """Whether the result stays float32, as the next filter would get it."""
    cost: float = 1
    """A rough guess at the time that it takes, as a multiple of a plain copy's."""
    reads: tuple[tuple[int | SideImage, ...], ...] = ()
    """What each sweep reads, in their order."""
    side_images: tuple[SideImage, ...] = ()


@lru_cache(maxsize=16)
def plan_chain(chain: Chain, image: ImageInfo, unrounded: bool = False) -> Plan:
    """Plan a chain for an image. Raises FilterError if the chain does not suit it."""
    fusions: list[Fusion] = []
    reads: list[tuple[int | SideImage, ...]] = []
    halo, taps = 0, 0.0
    for step in enabled_steps(chain):
        own = _lowered(step, image)
        if own.window:
            halo, taps = halo + own.window.halo, taps + own.window.taps
            reads += map(attrgetter("reads"), own.sweeps)
        if own.window or not fusions or not (last := fusions[-1]).has_room_for(*own.points):
            fusions.append(own)
        else:
            fusions[-1] = Fusion(last.window, last.sweeps, last.points + own.points)
    fusions = fusions or [Fusion()]
    cost = len(fusions) + taps / _TAPS_PER_COPY
    sides = dict.fromkeys([each for read in reads for each in read if isinstance(each, SideImage)])
    return Plan(image.format, tuple(fusions), halo, unrounded, cost, tuple(reads), tuple(sides))


@lru_cache(maxsize=16)
def _lowered(step: Step, image: ImageInfo) -> Fusion:
    """The step as a fusion of its own.

    It is cached because a slider changes only one step.
    """
    assert not step.filter.is_boundary, "a chain is cut at its boundaries before it is planned"
    assert not step.unknowns, "a whole-image filter is measured before it is planned"
    values, changed = step.resolved(image), step.changed_channels(image)
    lanes = tuple([channel in changed for channel in image.format.lane_channels])
    try:
        point = PointOp(step.filter.formula(image, **values), lanes)
        if any(lanes) and (point.formula.mixes_lanes or step.filter.reference is None):
            _refuse_split_group(image.format)
        window = step.filter.window(**values) if step.filter.window else None
        sweeps = window.sweeps(image) if window else ()
    except FilterError as error:
        raise step.named_in(error) from None
    if image.format.associated and (following := step.channels_following_alpha(image)):
        flags = tuple(channel in following for channel in image.format.lane_channels)
        point = replace(point, following_alpha=flags)
    if image.format.associated and (most := step.filter.most_cover) is not None:
        point = replace(point, most_cover=most, has_stored_window=isinstance(window, Average))
        if not point.has_stored_window and any(0 in sweep.reads for sweep in sweeps):
            sweeps = (STRAIGHT_COLOUR, *map(_one_later, sweeps))
    return Fusion(window, sweeps, (point,))


def _one_later(sweep: Sweep) -> Sweep:
    return replace(
        sweep, reads=tuple(n if isinstance(n, SideImage) else n + 1 for n in sweep.reads)
    )


def _refuse_split_group(layout: PixelFormat) -> None:
    if layout.group not in layout.groups:
        raise FilterError(
            "it mixes neighbouring channels, so it can be shown only on channels of one group of "
            "four, such as 0 to 3"
        )


def halo_of(chain: Chain) -> int:
    """How far its filters read at full resolution. That does not depend on the image."""
    return sum(map(_halo_of, filter(attrgetter("filter.window"), enabled_steps(chain))))


def check_halo(chain: Chain) -> None:
    """Refuse a chain that reaches too far."""
    if (halo := halo_of(chain)) > MAX_HALO:
        raise FilterError(
            f"the chain reads {halo} pixels around each pixel, and the limit is {MAX_HALO}; "
            f"use fewer filters or smaller radii"
        )


@lru_cache(maxsize=16)
def _halo_of(step: Step) -> int:
    assert step.filter.window
    return step.filter.window(**dict.fromkeys(step.unknowns) | step.resolved(_ANY_IMAGE)).halo
