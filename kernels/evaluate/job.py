"""One piece of work for a backend."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.compile.plan import Plan, plan_chain
from tileloupe.tiles.grid import Rect, tiles_touching
from tileloupe.tiles.pixels import Group, Pixels
from tileloupe.tiles.source import Source, bounds_of

Content = tuple[object, int, Group]


@dataclass(frozen=True, eq=False)
class Job:
    """A request to a backend: run this chain over these regions of one level of a source."""

    source: Source
    level: int
    chain: Chain
    view: Rect
    """The whole tiles that are on show, in the level's pixels."""
    regions: tuple[Rect, ...]
    """The whole tiles of the view to compute now, merged into rectangles."""
    group: Group = ()
    unrounded: bool = False
    is_one_off: bool = False
    """Whether no later job will want its source pixels, so that only those it reads are sent."""
    follows_sliders: bool = False
    """Whether its values come and go too fast to compile kernels for them."""

    @classmethod
    def whole(cls, source: Source, chain: Chain, level: int = 0) -> "Job":
        return cls(source, level, chain, bounds_of(source, level), (bounds_of(source, level),))

    def over(self, view: Rect) -> "Job":
        return replace(self, view=view, regions=(view,))

    def reach_of(self, region: Rect) -> Rect:
        """What the chain reads for a region: that and its halo, within the image."""
        return region.grown(self.plan.halo, self.plan.halo).clipped(self.bounds)

    def successor(self, source: Source, chain: Chain) -> "Job":
        """The same regions with another chain, or of another frame with the same `storage_key`."""
        job = Job(source, self.level, chain, self.view, self.regions, self.group, self.unrounded)
        # What follows from the shape alone is not derived again.
        vars(job).update(
            bounds=self.bounds, image=self.image, tile_count=self.tile_count, content=self.content
        )
        return job

    def groups_with(self, channels: Iterable[int]) -> Iterator[tuple["Job", dict[int, int]]]:
        """The job for each group that has any of these channels, and their places in that group."""
        left = set(channels)
        for group in self.source.format.groups:
            job = self if group == self.group else replace(self, group=group)
            held = job.image.format.held_channels
            if places := {channel: place for place, channel in enumerate(held) if channel in left}:
                left -= places.keys()  # Alpha travels with every group, and counts once.
                yield job, places

    @cached_property
    def bounds(self) -> Rect:
        return bounds_of(self.source, self.level)

    @cached_property
    def image(self) -> ImageInfo:
        source = self.source
        pixel_format = replace(source.format, group=self.group) if self.group else source.format
        return ImageInfo(pixel_format, source.width, source.height, self.level)

    @cached_property
    def plan(self) -> Plan:
        return plan_chain(self.chain, self.image, self.unrounded)

    @cached_property
    def tile_count(self) -> int:
        return sum(tiles_touching(region).area for region in self.regions)

    @cached_property
    def content(self) -> Content:
        """A key that is equal for two jobs that can use the same GPU memory."""
        return self.source.storage_key, self.level, self.group

    @cached_property
    def version(self) -> tuple[int, Chain]:
        """A key that is equal for two jobs of one content that give the same result."""
        return self.source.revision, self.chain

    @property
    def workload(self) -> object:
        """A key that is equal for two jobs whose times may be compared."""
        return self.content, self.chain, self.tile_count

    def read_rgba(self, region: Rect) -> Pixels:
        return self.source.read_rgba(region, self.level, self.image.format)
