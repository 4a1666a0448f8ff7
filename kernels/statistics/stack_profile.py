"""A region's mean in each frame along one axis of a stack."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.backends import on_best_backend
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.filtered import FilteredSource
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.kernels.statistics.region_figures import Figures, known_samples, samples_in
from tileloupe.kernels.statistics.regions import Region
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.metadata import Spacing
from tileloupe.tiles.source import Source
from tileloupe.tiles.stack import Stack


class StackProfile(NamedTuple):
    """The means of a region along an axis."""

    region: Region
    axis_name: str
    spacing: Spacing | None
    """The step from frame to frame, if the file states it."""
    means: dict[int, NDArray[np.float64]]
    """For each channel. NaN where a frame has no sample with a value in the region."""

    @property
    def places(self) -> NDArray[np.float64]:
        """Each frame's distance from the first, in the spacing's unit or else in frames."""
        count = len(next(iter(self.means.values())))
        return np.arange(count, dtype=np.float64) * (self.spacing.size if self.spacing else 1)


def stack_profile(
    stack: Stack,
    filters: Chain,
    region: Region,
    axis: int,
    indices: Sequence[int],
    channels: Sequence[int],
    token: Token,
) -> StackProfile:
    """Measure after the filters. The stack's other axes stay at `indices`."""
    (name, count), sizes = stack.axes[axis], [each.size for each in stack.axes]
    means = {channel: np.full(count, np.nan) for channel in channels}
    for index in range(count):
        token.report(index / count)
        position = np.ravel_multi_index([*indices[:axis], index, *indices[axis + 1 :]], sizes)
        frame = stack.source_at(int(position))
        result = FilteredSource(frame, _measured(frame, filters, token.child()))
        figures = dict.fromkeys(channels, Figures())
        for stored in samples_in(result, region.seen_in(frame.placement), token):
            for channel, found in figures.items():
                figures[channel] = found.joined(Figures.of(known_samples(stored, channel)))
        for channel, found in figures.items():
            means[channel][index] = found.mean if found.pixels else np.nan
    spacing = {"Z": stack.metadata.z_step, "T": stack.metadata.time_step}.get(name)
    return StackProfile(region, name, spacing, means)


def _measured(frame: Source, filters: Chain, token: Token) -> Chain:
    """With the frame's own whole-image statistics, as when it is shown or exported."""
    measurements = Measurements(frame)

    def measure(evaluator: Evaluator) -> Chain:
        with evaluator.in_use():
            return measurements.measured(filters, evaluator, token=token)

    return on_best_backend(filters, measure) if measurements.are_needed_by(filters) else filters
