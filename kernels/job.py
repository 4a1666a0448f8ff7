"""One piece of work for a backend."""

from dataclasses import dataclass
from functools import cached_property

from tileloupe.kernels.chain import Chain
from tileloupe.kernels.plan import Plan, plan_chain
from tileloupe.tiles.grid import Rect, tiles_touching
from tileloupe.tiles.source import Source, bounds_of


@dataclass(frozen=True, eq=False)
class Job:
    source: Source
    level: int
    chain: Chain
    view: Rect
    """The whole tiles that are on show, in the level's pixels."""
    regions: tuple[Rect, ...]
    """The whole tiles of the view to compute now, merged into rectangles."""

    @classmethod
    def whole(cls, source: Source, chain: Chain) -> "Job":
        return cls(source, 0, chain, bounds_of(source), (bounds_of(source),))

    @cached_property
    def bounds(self) -> Rect:
        return bounds_of(self.source, self.level)

    @cached_property
    def plan(self) -> Plan:
        return plan_chain(self.chain, self.source.format, self.level)

    @cached_property
    def tile_count(self) -> int:
        return sum(tiles_touching(region).area for region in self.regions)

    @property
    def content(self) -> tuple[Source, int, int]:
        """Equal for two jobs that read the same pixels."""
        return self.source, self.source.revision, self.level

    @property
    def workload(self) -> object:
        """Equal for two jobs whose times may be compared."""
        return self.content, self.chain, self.tile_count
