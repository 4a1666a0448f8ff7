"""A series as the engine sees it: a source for each position along its axes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tileloupe.tiles.channel_planes import ChannelPlanes
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Metadata
from tileloupe.tiles.series import Series
from tileloupe.tiles.source import Source


@dataclass(frozen=True, eq=False)
class Stack:
    """A series as a sequence of sources, one for each position along its axes.

    Channel planes are not positions. They are the channels of each position's source.
    """

    source_at: Callable[[int], Source]
    metadata: Metadata
    axes: tuple[Axis, ...] = ()
    channel_axis: int | None = None
    """Where the channel planes lay among the file's axes."""
    has_mask: bool = False
    frame_metadata: tuple[Metadata, ...] = ()

    @classmethod
    def of_source(cls, source: Source) -> "Stack":
        return cls(lambda _: source, Metadata(is_rgb=source.format.colour_channels == 3))

    @classmethod
    def of_series(cls, series: Series, plane_at: Callable[[int], Source]) -> "Stack":
        names, has_mask = [axis.name for axis in series.axes], series.mask is not None
        if CHANNEL_AXIS not in names or series.format.channels > 1:
            own = series.frame_metadata
            return cls(plane_at, _of_samples(series), series.axes, None, has_mask, own)
        place = names.index(CHANNEL_AXIS)
        frames = frames_by_position(series.axes, place)

        def source_at(position: int) -> Source:
            return ChannelPlanes([plane_at(frame) for frame in frames[position]])

        axes = series.axes[:place] + series.axes[place + 1 :]
        return cls(source_at, series.metadata, axes, place, has_mask)

    def metadata_of(self, position: int | None) -> Metadata:
        """For an export of one position, or else of all."""
        if position and self.frame_metadata:
            return self.frame_metadata[position]
        if position is None and len(set(self.frame_metadata)) > 1:
            later = "what later parts' headers say, such as their names,"
            return replace(self.metadata, dropped=(*self.metadata.dropped, later))
        return self.metadata

    @property
    def positions(self) -> int:
        return math.prod(axis.size for axis in self.axes)


def _of_samples(series: Series) -> Metadata:
    """The series' metadata, with names and colours of whole planes kept apart from the samples'."""
    found, samples = series.metadata, series.format.channels
    planes = dict(series.axes).get(CHANNEL_AXIS, 1)
    if samples > 1 and len(found.channel_names) == planes:
        found = replace(found, channel_names=(), plane_names=found.channel_names)
    if samples > 1 and len(found.channel_colours) == planes:
        found = replace(found, channel_colours=(), plane_colours=found.channel_colours)
    return found


def frames_by_position(axes: tuple[Axis, ...], channel_axis: int) -> list[list[int]]:
    """For each position, the frame of each channel."""
    sizes = [axis.size for axis in axes]
    frames = np.moveaxis(np.arange(math.prod(sizes)).reshape(sizes), channel_axis, -1)
    listed: list[list[int]] = frames.reshape(-1, sizes[channel_axis]).tolist()
    return listed
