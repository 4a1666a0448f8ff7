"""What a search is asked to do."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tileloupe.kernels.objects.inputs import ObjectInputs
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.objects.passes import MOST_OBJECTS
from tileloupe.kernels.objects.runs import Flags
from tileloupe.kernels.objects.store import BlockGrid
from tileloupe.kernels.stages.evaluation import Evaluation
from tileloupe.kernels.statistics.regions import Region
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import TILE_SIZE, Rect

BLOCK_SIDE = 1024
_CHANNELS_AT_THE_LIMIT = 4


@dataclass(frozen=True)
class Search:
    """What to look for, where, and with what."""

    inputs: ObjectInputs
    options: ObjectOptions
    backend: str
    """By its name, and so not `auto`."""
    token: Token
    region: Rect | None = None
    """For a preview: only this part, in the pixels of the inputs' level."""
    band_rows: int | None = None
    """As the file's source has it."""
    is_measured: bool = True
    footprints: tuple[Region, ...] = ()
    """Only what lies in all of these is part of the scene, and no corner that a turn has added."""

    @property
    def is_confined(self) -> bool:
        return bool(self.options.inside or self.footprints)

    @cached_property
    def grid(self) -> BlockGrid:
        bounds = self.region or self.inputs.objects.bounds
        if boxes := [each.box for each in self.options.inside]:
            left, top = min(box.x for box in boxes), min(box.y for box in boxes)
            right, bottom = max(box.right for box in boxes), max(box.bottom for box in boxes)
            # On tile corners, so that no tile of a file is decoded for two blocks.
            left, top = left - left % TILE_SIZE, top - top % TILE_SIZE
            bounds = Rect.from_edges(left, top, right, bottom).clipped(bounds)
        rows = BLOCK_SIDE
        while rows > max(self.band_rows or rows, TILE_SIZE):
            rows //= 2
        return BlockGrid(bounds if bounds.area else Rect(0, 0, 1, 1), BLOCK_SIDE**2 // rows, rows)

    @property
    def channels(self) -> int:
        return self.inputs.measured.stage.shape.format.colour_channels * self.is_measured

    @property
    def most_objects(self) -> int:
        """Each channel takes four columns of the table."""
        return MOST_OBJECTS * _CHANNELS_AT_THE_LIMIT // max(self.channels, _CHANNELS_AT_THE_LIMIT)

    @property
    def suits_cuda_kernels(self) -> bool:
        """Whatever its size."""
        needs_runs = self.options.split or self.is_confined or self.inputs.holds_labels
        return self.backend == "cuda" and not needs_runs

    def as_preview(self, evaluation: Evaluation, region: Rect, level: int) -> "Search":
        """Of a region of that level. Only at full resolution does it heed limits on columns."""
        options, share = self.options, 1 / (1 << level)
        scale = Affine.scale(share, share)
        options = replace(
            options,
            min_area=options.min_area * share**2,
            max_area=options.max_area and options.max_area * share**2,
            inside=tuple(each.transformed(scale) for each in options.inside),
            limits=() if level else options.limits,
        )
        is_measured = bool(options.limits or (self.is_confined and options.exclude_edges))
        inputs = self.inputs.as_preview(evaluation, level)
        footprints = tuple(each.transformed(scale) for each in self.footprints)
        return Search(
            inputs, options, self.backend, self.token, region, None, is_measured, footprints
        )

    def is_searched(self, block: Rect) -> Flags:
        flags = np.full((block.height, block.width), not self.options.inside)
        for region in self.options.inside:
            if region.box.clipped(block).area:
                flags |= region.covers(block)
        for region in self.footprints:
            flags &= region.covers(block)
        return flags
