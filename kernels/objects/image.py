"""An image that objects are looked for in, frame by frame."""

from dataclasses import dataclass, replace

import numpy as np

from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.objects.findings import ObjectFindings
from tileloupe.kernels.objects.inputs import ObjectInputs, measured_chain
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.objects.request import Search
from tileloupe.kernels.objects.search import find_objects
from tileloupe.kernels.objects.table import Selection
from tileloupe.kernels.stages.evaluation import Evaluation, Purpose, stage_cache
from tileloupe.kernels.stages.plan import stage_after
from tileloupe.kernels.stages.shape import moved_metadata
from tileloupe.kernels.stages.stacks import Reshaper
from tileloupe.kernels.stages.stage import Stage
from tileloupe.kernels.statistics.regions import Region
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.stack import Stack


@dataclass(frozen=True)
class SearchedImage:
    """A chain's input, with all that a search of its frames needs but the chain and the options."""

    evaluation: Evaluation
    start: Stage
    band_rows: int | None = None
    labels: "SearchedImage | None" = None
    """A label image that has its objects."""

    @classmethod
    def of_stack(
        cls, stack: Stack, backend: str, token: Token | None = None, memory_share: float = 1
    ) -> "SearchedImage":
        reshaper = Reshaper(stack, Purpose.EXPORT, backend, token, stage_cache(memory_share))
        return cls(reshaper.evaluation, reshaper.start, stack.source_at(0).band_rows)

    def measured_stage(self, chain: Chain) -> Stage:
        """It has the size and the frames of the table's image. Raises FilterError."""
        return stage_after(self.start, measured_chain(chain))

    def search(
        self, chain: Chain, options: ObjectOptions, position: int, backend: str, token: Token
    ) -> Search:
        """Raises FilterError."""
        labels = (self.labels.evaluation, self.labels.start) if self.labels else None
        inputs = ObjectInputs.of(self.evaluation, self.start, chain, options, position, labels)
        if options.inside:
            placement = inputs.measured.stage.placement
            options = replace(options, inside=tuple(r.seen_in(placement) for r in options.inside))
        footprints = _footprints_in(inputs.measured.stage)
        return Search(inputs, options, backend, token, None, self.band_rows, True, footprints)

    def selection(self, search: Search, findings: ObjectFindings) -> Selection:
        stage, pixel = search.inputs.measured.stage, search.options.pixel_size
        notes = pixel and moved_metadata(Metadata(pixel_size=pixel), stage.placement)
        pixel = (notes or stage.shape.metadata).pixel_size
        shape, bounds = stage.shape, search.inputs.measured.bounds
        if bounds != shape.bounds():  # A preview, at a reduced level.
            shape = replace(shape, width=bounds.width, height=bounds.height)
        return Selection.of(findings, shape, pixel, search.options)

    def objects(
        self, chain: Chain, options: ObjectOptions, position: int, backend: str, token: Token
    ) -> Selection:
        """Those of one frame. Raises TileloupeError, and CancelledError."""
        search = self.search(chain, options, position, backend, token)
        return self.selection(search, find_objects(search))


def _footprints_in(last: Stage) -> tuple[Region, ...]:
    """Where the input of each turn by other than right angles has come to lie."""
    found = []
    for given in (stage.input for stage in last.stages if not stage.move.keeps_axes):
        whole = Region.between("", (0, 0), (given.shape.width - 1, given.shape.height - 1))
        found.append(whole.transformed(given.placement.inverse.then(last.placement)))
    return tuple(found)


def positions_of(stage: Stage, frame: int | None) -> range:
    """That one frame, or else all. Raises FilterError."""
    frames = range(stage.shape.positions)
    if frame is None:
        return frames
    if not isinstance(frame, int | np.integer) or frame not in frames:
        raise FilterError(f"there is no frame {frame!r}; give a whole number up to {frames[-1]}")
    return frames[frame : frame + 1]
