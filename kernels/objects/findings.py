"""What a search has found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from numpy.typing import NDArray

from tileloupe.kernels.objects.extents import Extents
from tileloupe.kernels.objects.runs import Flags, Integers
from tileloupe.kernels.objects.store import BlockGrid, Labelling
from tileloupe.kernels.objects.sums import Sums


class GpuLabels(Protocol):
    """Labels that lie on a GPU; see cuda/objects/labels.py."""

    def paint_on_host(self, numbers: NDArray[Any], out: NDArray[Any]) -> None: ...

    def on_host(self, grid: BlockGrid, extents: Extents) -> Labelling: ...


@dataclass(frozen=True, eq=False)
class ObjectFindings:
    """All the objects of a search, before any is left out for its measurements."""

    grid: BlockGrid
    extents: Extents
    sums: Sums | None
    pixels: Labelling | GpuLabels
    searched_area: int
    """Without the pixels that are missing."""
    least_area: float = 0
    """Smaller objects have been dropped."""
    own_labels: Integers | None = None
    """Those of a label image."""
    is_too_large: Flags | None = None
    """Given if objects were to be changed one by one. These were not."""
    parents: Integers | None = None
    """If a label image's objects were split, the label that each has come from."""

    @cached_property
    def labelling(self) -> Labelling:
        if isinstance(self.pixels, Labelling):
            return self.pixels
        return self.pixels.on_host(self.grid, self.extents)
