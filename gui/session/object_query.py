"""All that the objects of the frame on show depend on."""

from contextlib import suppress
from dataclasses import dataclass, replace

from tileloupe.gui.session.cursor import ImageCursor
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.objects.inputs import ObjectStages, measured_chain, stages_for
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.stages.stacks import ReshapedSource, position_in
from tileloupe.kernels.stages.stage import Stage


@dataclass(frozen=True)
class ObjectQuery:
    """A frame, a chain and the options. Equal queries have the same objects."""

    cursor: ImageCursor
    chain: Chain
    """Its enabled steps."""
    options: ObjectOptions
    """With the user's own pixel size."""

    @property
    def stages(self) -> ObjectStages | None:
        """None if the chain or the channel does not suit, which the search will say."""
        start, chain, options = self.cursor.reshaper.start, self.chain, self.options
        with suppress(FilterError):
            if options.from_labels:
                return ObjectStages(start, self.cursor.reshaper.stage_for(measured_chain(chain)))
            return stages_for(start, chain, options.channel)
        return None

    @property
    def needed_stages(self) -> set[Stage]:
        return {each for last in self.stages or () for each in last.stages}

    @property
    def measured_steps(self) -> Chain:
        """Its chain, with the statistics that searches have found for it so far."""
        cursor = self.cursor
        if self.options.from_labels or not (stages := self.stages):
            return self.chain
        position = position_in(stages.objects, cursor.position)
        frame = ReshapedSource(cursor.reshaper.evaluation, stages.objects, position, cursor.source)
        pairs = zip(self.chain, frame.measured_steps, strict=False)  # It may select a channel too.
        return tuple(replace(step, found=measured.found) for step, measured in pairs)

    def searches_as(self, other: "ObjectQuery") -> bool:
        """Whether the two differ at most in which of the objects count."""
        return self._without_choice() == other._without_choice()

    def _without_choice(self) -> "ObjectQuery":
        inside = tuple(replace(each, name="") for each in self.options.inside)
        options = replace(self.options, min_area=0, max_area=None, exclude_edges=False, limits=())
        return replace(self, options=replace(options, inside=inside, pixel_size=None))
